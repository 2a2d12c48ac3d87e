"""The hand-off: a spec with the chosen model as champion, and a file for each model or table that had none."""

import gzip
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from reportgen.handover.gates import own_gates, suggested_gates
from reportgen.handover.pins import pins
from reportgen.handover.pipelines import as_pipeline
from reportgen.handover.sources import Sources
from reportgen.handover.writing import Beside, Handoff
from reportgen.models.recipe import Fitted
from reportgen.models.saved.pickled_code import pickled
from reportgen.results.judged import Results
from reportgen.verdict.decision import Decision

Keys = dict[str, Any]
FITTING_KEYS = ("estimator", "params", "preprocess", "select")
# What still describes a dataset once it is a Parquet file.
KEYS_OF_ANY_TABLE = ("where", "split", "window", "decimal", "date_format")


def handoff_of(sources: Sources, results: Results) -> Handoff | None:
    """None where there is no decision to act on."""
    if not results.verdict.model_to_act_on or not results.has_labels:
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
        keys["champion"] = champion if champion in (*models, *spec.task_keys.constant_baselines) else None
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
        return bool(pins(self.results)) and self.sources.study.is_cross_fitted(self.results.verdict.about)

    def _introduction(self) -> list[str]:
        results = self.results
        date = f" --date {results.date}" if self.sources.loaded.dated else ""
        lines = [
            f"Handed over on {results.date}: {results.verdict.headline}",
            f"To run it: reportgen run audit.yaml{date}",
        ]
        verdict = results.verdict
        if results.setting.budget and verdict.cut not in (None, verdict.threshold):
            cut = Decision(results, verdict.about).cut.printed
            lines.append(f"Acting pays from `threshold`, but on these rows the budget ran out at the score {cut}.")
        if self._is_cross_fitted:
            lines.append("The report chose the threshold or shift fold by fold, so this spec's figures can differ.")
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
        name = self.results.verdict.about
        predictor = self.sources.study.lineup.predictors[name]
        if predictor.role == "baseline" and predictor.fitted is not None:
            name = _unused(name.replace("_baseline", "_regression"), models)
            keys = _as_estimator(predictor.fitted.estimator)
            if self.results.setting.decide_by == "pinball_loss" and self.sources.loaded.spec.quantile:
                keys["quantile"] = self.sources.loaded.spec.quantile
            models[name] = self._fitted_here(name, predictor.fitted, keys)
        if name in models:
            models[name] |= pins(self.results)
        return name

    def _features(self) -> Keys:
        """Listed, since with no estimator left they would not be read."""
        features = self.sources.loaded.spec.features
        if not self.results.setting.features:
            return {}
        categorical = {"categorical": list(features.categorical)} if features and features.categorical else {}
        return {"features": {"include": list(self.results.setting.features), **categorical}}

    def _other_paths(self) -> Keys:
        loaded = self.sources.loaded
        spec = loaded.spec
        keys: Keys = {"report": _with_paths(dict(loaded.written.get("report") or {}), "logo", "templates") or None}
        imports = spec.metrics or any(model.predictions is None for model in spec.models.values())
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
    """A linear baseline, as a spec names it."""
    defaults = type(estimator)().get_params()
    params = {key: value for key, value in estimator.get_params().items() if value != defaults[key]}
    return {"estimator": f"sklearn.linear_model.{type(estimator).__name__}", "params": params}


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" for number in count(2))
    return name if name not in taken else next(each for each in numbered if each not in taken)
