"""The hand-off: a spec with the chosen model as champion, and a file for each model or table that had none."""

import gzip
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from reportgen.handover.pipelines import as_pipeline
from reportgen.handover.sources import Sources
from reportgen.models.recipe import Fitted
from reportgen.models.saved.loading import pickled
from reportgen.numerals import magnitude, rough
from reportgen.render.notices import printable
from reportgen.results.definitions import Definition
from reportgen.results.judged import Results
from reportgen.results.records import Metric
from reportgen.spec.document import as_plain, as_yaml
from reportgen.spec.models import CORRECTIONS, NEVER
from reportgen.spec.monitoring import Gate
from reportgen.spec.schema import Spec
from reportgen.verdict.decision import Decision

# The gates of a handed-over spec: the audit's own, held to the chosen model, and some to start from.


Keys = dict[str, Any]
# A floor lies this many standard errors from today's value, so that new rows seldom cross it by chance.
MARGIN = 4
LARGE_PSI = 0.25


def own_gates(spec: Spec, results: Results, champion: str) -> Iterator[Keys]:
    """Yields the spec's own gates, applied to the chosen model.

    One that fails today only warns. One that needs an analysis is dropped, as the analyses are.
    """
    for gate in spec.gates:
        definition = results.setting.define(gate.metric)
        keys = gate.model_dump(by_alias=True, exclude_defaults=True)
        if gate.model is None and not definition.of_a_set:
            if champion in (gate.beats, gate.versus) or not results.model(results.verdict.option).ranks:
                continue
            keys = {"metric": gate.metric, "model": champion} | keys
        if definition.analysis is None:
            yield keys | {"level": "warn"} if _fails(gate, results) else keys


def _fails(gate: Gate, results: Results) -> bool:
    """Says whether a gate failed today or was not judged, as when a baseline is chosen and the gate names no model."""
    chosen = results.setting.model_of(results.verdict.option)
    is_of_a_set = results.setting.define(gate.metric).of_a_set
    model = gate.model or ("" if is_of_a_set else chosen)
    judged = [each for each in results.gates if (each.rule.metric, each.rule.model) == (gate.metric, model)]
    return not judged or any(each.outcome == "failed" for each in judged)


def suggested_gates(spec: Spec, results: Results, champion: str, *, are_reproduced: bool) -> list[Keys]:
    """Suggests gates on metrics that have none yet. They only warn unless the new spec gives today's figures."""
    gated = {gate.metric for gate in spec.gates} | (spec.metrics.keys() & {"psi"})
    is_model = results.model(results.verdict.option).ranks
    limits = _suggested_limits(results) if is_model else ()
    level = {} if are_reproduced else {"level": "warn"}
    return [{"metric": metric, "model": champion, **keys, **level} for metric, keys in limits if metric not in gated]


def _suggested_limits(results: Results) -> Iterator[tuple[str, Keys]]:
    setting = results.setting
    model = results.verdict.option
    deciding = results.get(setting.watched[0], model)
    if deciding.se:
        yield deciding.metric, _bound(deciding, setting.define(deciding.metric))
    score = results.get(setting.facts.slices_judged_by, model)
    if score.se:
        yield score.metric, {"max_drop": rough(score.se, 1)}
    yield "psi", {"max": LARGE_PSI, "level": "warn"}


def _bound(row: Metric, definition: Definition) -> Keys:
    margin = MARGIN * row.noise
    limit = round(row.number - definition.better * margin, 1 - magnitude(margin))
    # No share leaves its range, and a model that clearly gains should not come to lose.
    if definition.span == "share":
        limit = min(max(limit, 0.0), 1.0)
    elif row.is_clearly_above(0):
        limit = max(limit, 0.0)
    return {"min" if definition.better > 0 else "max": limit}


THRESHOLDS = ("threshold", "threshold_review", "threshold_overflow")


def pins(results: Results) -> dict[str, Any]:
    model = results.verdict.option
    info = results.model(model)
    if info.stages:
        return _pins_of_stages(results, model)
    if results.setting.shifts_predictions:
        kind, row = results.correction(model) or ("shift", results.get("cheapest_shift", model))
        return {kind: row.value}
    if not results.has_operating_point(model) or info.kind == "label" or info.own_threshold:
        return {}
    names = THRESHOLDS if results.setting.review else THRESHOLDS[:1]
    rows = [row for row in (results.get(name, model) for name in names) if row.printed]
    numbers = {row.metric: _as_number(results, row) for row in rows}
    if results.setting.review and not info.ranks_by_gain:
        # Where review does not pay, it starts and ends at the threshold.
        numbers.setdefault("threshold_review", numbers["threshold"])
    return numbers


def _pins_of_stages(results: Results, model: str) -> Keys:
    """Gives a cascade's stages with their thresholds, or the thresholds of a model that is its own one stage."""
    stages: dict[str, Keys] = {name: {} for name in results.model(model).stages}
    for key in (*THRESHOLDS, "threshold_saving"):
        for row in results.every(f"stage_{key}", model):
            if row.of_class:
                stages[row.variant].setdefault("threshold_by_answer", {})[row.of_class] = row.value
            else:
                stages[row.variant][key] = row.value
    if len(stages) == 1:
        (own,) = stages.values()
        return own
    return {"cascade": [{"model": name, **own} if own else name for name, own in stages.items()]}


def _as_number(results: Results, row: Metric) -> float:
    if row.value is not None:
        return row.value
    is_high = ("nobody" in row.facts) != results.model(row.model).acts_below
    return NEVER if is_high else -NEVER


# A handed-over spec as YAML, with its paths made to work from where it lies.


FOLDER = "handoff"
SPEC = "audit.yaml"


@dataclass(frozen=True)
class Beside:
    """A path as the audited spec wrote it, relative to that spec."""

    path: str


@dataclass(frozen=True)
class Handoff:
    """A handed-over spec and its files. `home` is the audited spec's folder, and `files` go beside the new one."""

    comments: list[str]
    keys: dict[str, Any]
    gates: list[dict[str, Any]]
    suggested_gates: list[dict[str, Any]]
    home: Path
    files: dict[str, bytes]

    def files_for(self, report_folder: Path) -> dict[str, bytes]:
        """Gives the files by their paths in that folder. The spec comes last, so that it never names a missing file."""
        files = self.files | {SPEC: self._text((report_folder / FOLDER).resolve()).encode()}
        return {f"{FOLDER}/{name}": content for name, content in files.items()}

    def _text(self, folder: Path) -> str:
        lines = [f"# {' '.join(printable(comment).split())}\n" for comment in self.comments]
        lines += ["\n", as_yaml(as_plain(self.keys, partial(self._moved, folder)))]
        if self.gates or self.suggested_gates:
            lines.append("\ngates:\n")
        if self.gates:
            lines.append(as_yaml(self.gates))
        if self.suggested_gates:
            lines += [
                "# Starting points: a min or max lies well beyond today's noise. `max_drop` needs --site.\n",
                as_yaml(self.suggested_gates),
            ]
        return "".join(lines)

    def _moved(self, folder: Path, value: Any) -> Any:
        """Makes a path work from this folder. Any other value stays as it is."""
        if not isinstance(value, Beside):
            return value
        path = value.path
        is_address = "://" in path or path.startswith(("models:/", "runs:/"))
        if is_address or path.startswith("~/") or Path(path).is_absolute():
            return path
        return os.path.normpath(Path(os.path.relpath(self.home, folder), path)).replace(os.sep, "/")


FITTING_KEYS = ("estimator", "params", "preprocess", "select")
# What still describes a dataset once it is a Parquet file.
KEYS_OF_ANY_TABLE = ("where", "split", "window", "decimal", "date_format")


def handoff_of(sources: Sources, results: Results) -> Handoff | None:
    """Builds the hand-off, or gives None where there is no decision to act on."""
    if not results.verdict.option_to_act_on or not results.has_labels:
        return None
    return _Builder(sources, results).build()


@dataclass
class _Builder:
    sources: Sources
    results: Results
    files: dict[str, bytes] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)

    def build(self) -> Handoff:
        spec = self.sources.loaded.spec
        keys = {"name": spec.name, **self.sources.loaded.written}
        keys["datasets"] = {name: self._dataset(name) for name in spec.datasets}
        models = {name: self._model(name) for name in spec.models if name in self.sources.study.lineup.predictors}
        champion = self._champion(models)
        keys["models"] = models
        keys["champion"] = champion if champion in (*models, *spec.constant_baselines) else None
        keys |= self._features() | self._other_paths()
        return Handoff(
            comments=[*self._introduction(), *self.comments],
            keys={key: value for key, value in keys.items() if value is not None and key not in ("gates", "analyses")},
            gates=list(own_gates(spec, self.results, champion)),
            suggested_gates=suggested_gates(spec, self.results, champion, are_reproduced=not self._is_cross_fitted),
            home=self.sources.home,
            files=self.files,
        )

    @property
    def _is_cross_fitted(self) -> bool:
        return bool(pins(self.results)) and self.sources.study.is_cross_fitted(self.results.verdict.option)

    def _introduction(self) -> list[str]:
        results = self.results
        date = f" --date {results.date}" if self.sources.loaded.dated else ""
        lines = [
            f"Handed over on {results.date}: {results.verdict.headline}",
            f"To run it: reportgen run audit.yaml{date}",
        ]
        verdict = results.verdict
        if results.setting.budget and verdict.cut not in (None, verdict.threshold):
            cut = Decision(results, verdict.option).cut.printed
            lines.append(f"Acting pays from `threshold`, but on these rows the budget ran out at the score {cut}.")
        if any(model.price > model.price_per_case for model in results.setting.models):
            lines.append("A `fixed` price is for the cases of one report. For a nightly audit, give one night's part.")
        if self._is_cross_fitted:
            lines.append(
                "The report chose the threshold or correction fold by fold, so this spec's figures can differ."
            )
        return lines

    def _written(self, section: str, name: str) -> Keys:
        entries = {str(key): entry for key, entry in self.sources.loaded.written.get(section, {}).items()}
        entry = entries.get(name, {})
        return dict(entry) if isinstance(entry, Mapping) else {"path": entry}

    def _dataset(self, name: str) -> Keys:
        keys = self._written("datasets", name)
        frame = self.sources.frames.get(name)
        if frame is None:
            return _with_paths(keys, "path")
        content = frame.rename(columns=str).to_parquet(index=False)
        kept = {key: value for key, value in keys.items() if key in KEYS_OF_ANY_TABLE}
        return {"path": self._add_file(name, ".parquet", content), **kept}

    def _model(self, name: str) -> Keys:
        keys = self._written("models", name)
        if name in self.sources.models:
            return {"file": self._save(name, self.sources.models[name]), "trust": True, **keys}
        fitted = self.sources.study.lineup.predictors[name].fitted
        return _with_paths(keys, "path", "file") if fitted is None else self._fitted_here(name, fitted, keys)

    def _fitted_here(self, name: str, fitted: Fitted, keys: Keys) -> Keys:
        data = self.sources.study.data
        file = self._save(name, as_pipeline(fitted, data))
        classes = [data.target.names[int(each)] for each in getattr(fitted.estimator, "classes_", ())]
        numbered = f" Its classes 0, 1, ... are: {', '.join(classes)}." if classes else ""
        self.comments.append(
            f"{file} opens with joblib.load, and takes a DataFrame with the features by name. "
            f"Read a CSV file for it with pandas.read_csv(path, dtype=str, keep_default_na=False).{numbered}"
        )
        if data.fold is not None:
            self.comments.append(
                f"It was fitted on all these rows, so {name} is fitted again in folds. Use the file on new rows."
            )
            return keys
        kept = {key: value for key, value in keys.items() if key not in FITTING_KEYS}
        return {"file": file, "trust": True, **({"classes": classes} if classes else {}), **kept}

    def _champion(self, models: dict[str, Keys]) -> str:
        """Pins the chosen model among the `models`, and gives its name there."""
        name = self.results.setting.model_of(self.results.verdict.option)
        predictor = self.sources.study.lineup.predictors[name]
        if predictor.role == "baseline" and predictor.fitted is not None:
            name = _unused(name.replace("_baseline", "_regression"), models)
            keys = _as_estimator(predictor.fitted.estimator)
            if self.results.setting.decide_by == "pinball_loss" and self.sources.loaded.spec.quantile:
                keys["quantile"] = self.sources.loaded.spec.quantile
            models[name] = self._fitted_here(name, predictor.fitted, keys)
        if name in models:
            pinned = pins(self.results)
            # Any that the model came with give way to the new ones.
            is_routed = pinned and self.results.model(self.results.verdict.option).stages
            outdated = ("threshold",) if is_routed else CORRECTIONS if pinned else ()
            kept = {key: each for key, each in models[name].items() if not key.startswith(outdated)}
            models[name] = kept | pinned
        return name

    def _features(self) -> Keys:
        """Lists the features for the new spec, since with no estimator left they would not be read."""
        features = self.sources.loaded.spec.features
        if not self.results.setting.features:
            return {}
        categorical = {"categorical": list(features.categorical)} if features and features.categorical else {}
        return {"features": {"include": list(self.results.setting.features), **categorical}}

    def _other_paths(self) -> Keys:
        loaded = self.sources.loaded
        spec = loaded.spec
        keys: Keys = {"report": _with_paths(dict(loaded.written.get("report") or {}), "logo", "templates") or None}
        if labels := loaded.written.get("labels"):
            keys["labels"] = _with_paths(dict(labels) if isinstance(labels, Mapping) else {"path": labels}, "path")
        imports = spec.metrics or any(not (model.predictions or model.cascade) for model in spec.models.values())
        has_code = any(self.sources.home.glob("*.py")) or any(self.sources.home.glob("*/*.py"))
        if spec.modules or (imports and has_code):
            keys["modules"] = Beside(loaded.origin.modules)
        return keys

    def _save(self, name: str, model: Any) -> str:
        content = gzip.compress(pickled(model), compresslevel=3, mtime=0)
        return self._add_file(name, ".joblib", content)

    def _add_file(self, name: str, suffix: str, content: bytes) -> str:
        taken = [Path(each).stem.casefold() for each in self.files]
        file = _unused(re.sub(r"[^\w-]+", "_", name.casefold())[:60], taken) + suffix
        self.files[file] = content
        return file


def _with_paths(keys: Keys, *names: str) -> Keys:
    def beside(value: Any) -> Any:
        return {key: beside(each) for key, each in value.items()} if isinstance(value, Mapping) else Beside(str(value))

    return {key: beside(value) if key in names and value is not None else value for key, value in keys.items()}


def _as_estimator(estimator: Any) -> Keys:
    """Gives the keys with which a spec names a linear baseline as an estimator."""
    defaults = type(estimator)().get_params()
    params = {key: value for key, value in estimator.get_params().items() if value != defaults[key]}
    return {"estimator": f"sklearn.linear_model.{type(estimator).__name__}", "params": params}


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" for number in count(2))
    return name if name not in taken else next(each for each in numbered if each not in taken)
