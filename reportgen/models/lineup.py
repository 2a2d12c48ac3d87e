"""Every model and baseline of an audit, scored on the rows that they share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reportgen.data.cases import Cases
from reportgen.data.load import Data
from reportgen.errors import Problems, Refused
from reportgen.models.estimators import fit_and_predict, logistic_regression
from reportgen.models.fitted import score_fitted
from reportgen.models.scores import Predictor, Scores, detect_kind
from reportgen.spec.load import LoadedSpec
from reportgen.spec.schema import Model


@dataclass(frozen=True)
class ScoredSet:
    cases: Cases
    scores: dict[str, Scores]


@dataclass
class Lineup:
    predictors: dict[str, Predictor] = field(default_factory=dict)
    sets: dict[str, ScoredSet] = field(default_factory=dict)
    # Each model that raised, with its error.
    failures: dict[str, str] = field(default_factory=dict)

    def add(self, predictor: Predictor) -> None:
        self.predictors[predictor.name] = predictor

    @contextmanager
    def surviving(self, name: str) -> Iterator[None]:
        try:
            yield
        except Refused:
            raise
        except Exception as error:
            self.failures[name] = f"{type(error).__name__}: {error}"


def column_predictors(loaded: LoadedSpec, data: Data) -> dict[str, Predictor]:
    predictors = {}
    for name, model in loaded.spec.models.items():
        if model.predictions is not None:
            outputs = {key: each.predictions[name] for key, each in data.sets.items() if name in each.predictions}
            kind = model.kind or detect_kind(outputs.values())
            predictors[name] = Predictor(name, f'column "{model.predictions}"', kind, outputs, model)
    check_options(loaded, predictors)
    return predictors


def check_options(loaded: LoadedSpec, predictors: Mapping[str, Predictor]) -> None:
    """Refuse options that the model's kind of score cannot honour."""
    problems = Problems()
    for name, predictor in predictors.items():
        own = predictor.options.threshold
        threshold = loaded.spec.threshold if own is None else own
        path = ("threshold",) if own is None else ("models", name, "threshold")
        out_of_range = isinstance(threshold, float) and not 0 <= threshold <= 1
        lacking = f'the scores of "{name}" are not probabilities'
        if predictor.ranks_by_gain and not predictor.has_probabilities:
            problems.append(loaded.origin.problem(("models", name, "rank_by"), lacking, "remove `rank_by`"))
        elif threshold == "bayes" and predictor.kind == "raw":
            problems.append(loaded.origin.problem(path, lacking, "use auto or a number, or set `kind: logit`"))
        elif out_of_range and predictor.kind == "probability" and not predictor.ranks_by_gain:
            cause = f'{threshold} is outside [0, 1], and the scores of "{name}" are probabilities'
            problems.append(loaded.origin.problem(path, cause, "write 0.3 for 30%, or set `kind: raw`"))
        if loaded.spec.decide_by in ("brier", "log_loss") and not predictor.has_probabilities:
            problems.append(loaded.origin.problem(("decide_by",), lacking, "decide by another metric"))
    problems.refuse_if_any()


def line_up(loaded: LoadedSpec, data: Data, estimators: Mapping[str, Any], fitted: Mapping[str, Any]) -> Lineup:
    lineup, columns = Lineup(), column_predictors(loaded, data)
    for name, options in loaded.spec.models.items():
        with lineup.surviving(name):
            if name in estimators:
                lineup.add(fit_and_predict(name, estimators[name], options, data, loaded.spec.seed))
            else:
                lineup.add(columns.get(name) or score_fitted(loaded, name, fitted[name], data))
    check_options(loaded, lineup.predictors)
    _add_baselines(lineup, data, loaded.spec.seed)

    for key, each in data.sets.items():
        shared = np.full(len(each.cases), True)
        for values in each.predictions.values():
            shared &= ~np.isnan(values)
        cases = each.cases.rows(shared)
        scoring = [predictor for predictor in lineup.predictors.values() if key in predictor.outputs]
        lineup.sets[key] = ScoredSet(cases, {p.name: p.scores(p.outputs[key][shared], cases) for p in scoring})
    return lineup


def _add_baselines(lineup: Lineup, data: Data, seed: int) -> None:
    def constant(name: str, source: str, value: float) -> Predictor:
        outputs = {key: np.full(len(each.cases), value) for key, each in data.sets.items()}
        return Predictor(name, source, "label", outputs, role="baseline", always_acts=value > 0.5)

    train = data.sets.get("train")
    if train is not None and train.features is not None and train.cases.smaller_class:
        with lineup.surviving("logistic_baseline"):
            logistic = fit_and_predict("logistic_baseline", logistic_regression(), Model(), data, seed)
            lineup.add(replace(logistic, role="baseline"))
    lineup.add(constant("all_negative", "acts on no row", 0.0))
    lineup.add(constant("all_positive", "acts on every row", 1.0))
    if train is not None:
        source = "the training rows' commoner class and share of positives"
        majority = constant("majority_baseline", source, train.cases.mean(train.cases.label))
        lineup.add(replace(majority, kind="probability"))
