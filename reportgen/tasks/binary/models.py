"""A binary model's output, its baselines, its link scale and its loss in the breakdown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, ndtri

from reportgen.data.cases import Binary, BinaryLabels, Labels
from reportgen.data.load import Data
from reportgen.data.table import class_key
from reportgen.measure.study import LinkScale, Loss, error_weights, log_odds
from reportgen.models.estimators import (
    ModelClasses,
    Modelling,
    Unusable,
    class_probabilities,
    classes_of,
    finds_outliers,
    gives_margins,
    gives_probabilities,
    margins_of,
    single_output,
)
from reportgen.models.lineup import Baselines, adjusted, constant_outputs, people_alone
from reportgen.models.scores import Predictor
from reportgen.results.records import LossKind
from reportgen.spec.models import ALL_REVIEW, Model
from reportgen.spec.schema import Spec
from reportgen.stats import money
from reportgen.stats.arrays import Floats, is_ones, repeated
from reportgen.stats.budget import Queue
from reportgen.stats.segment_search import Channel
from reportgen.summary.counts import Counts, ScoreCounts


class BinaryModelling(Modelling):
    assumed_classes = 2

    def output(self, estimator: Any, features: Any, labels: list[Any]) -> Any:
        return np.reshape(_score(estimator, features, positive=labels[1]), len(features))

    def match_classes(self, model: Any, classes: ModelClasses, names: Sequence[str]) -> list[Any]:
        negative, positive = (class_key(name) for name in names)
        own = classes.by_key
        if len(own) != 2 or (positive not in own and set(own) != {"0", "1"}):
            raise Unusable(f'its classes are {classes.listed}, not "{names[1]}" and one other', classes.FIX)
        if positive not in own:
            if negative in own:
                # Its 1 is the data's negative class, as when a model of 0 and 1 meets labels of 1 and 2.
                raise classes.mismatch(names)
            negative = "0"
            positive = "1"
        return [own.get(negative), own[positive]]

    def with_direction(self, options: Model, estimator: Any, labels: list[Any], names: Sequence[str]) -> Model:
        if "direction" in options.model_fields_set:
            return options
        if finds_outliers(estimator):
            # Outliers are the positives, unless the labels are the detector's own, in which 1 is an inlier.
            is_lower = [class_key(name) for name in names] != ["-1", "1"]
        else:
            # A lone score is for the model's second class.
            is_lower = not classes_of(estimator) and not hasattr(estimator, "predict_proba") and labels[1] == 0
        return options.model_copy(update={"direction": "lower"}) if is_lower else options

    def thresholded_label(self, labels: list[Any]) -> Any:
        return labels[1]


def _score(estimator: Any, features: Any, positive: Any) -> Any:
    classes = classes_of(estimator)
    if gives_probabilities(estimator):
        return class_probabilities(estimator, features) @ np.array([each == positive for each in classes or (0, 1)])
    if gives_margins(estimator):
        margins = margins_of(estimator, features)
        return -margins if classes and classes[0] == positive else margins
    output = single_output(estimator, features)
    return output == positive if classes else output


class BinaryBaselines(Baselines):
    def constants(self, spec: Spec, data: Data) -> Iterator[Predictor]:
        yield _always(data, "all_negative", "acts on no row", acts=False)
        reach = "acts at random, as far as the budget goes" if spec.has_budget else "acts on every row"
        yield _always(data, "all_positive", reach, acts=True)
        if "train" in data.sets:
            yield _majority(spec, data)
        if ALL_REVIEW in spec.constant_baselines:
            yield people_alone({key: repeated(0.0, len(each.cases)) for key, each in data.scored.items()})

    def twins(self, spec: Spec, champion: Predictor) -> Iterator[Predictor]:
        has_aim = (spec.has_money or spec.require) and spec.decide_by in (None, "gain", "gain_within_budget")
        if has_aim and (champion.kind != "label" or champion.options.cascade):
            yield from adjusted(spec, champion)


def _always(data: Data, name: str, source: str, *, acts: bool) -> Predictor:
    outputs = {key: repeated(float(acts), len(each.cases)) for key, each in data.scored.items()}
    return Predictor(name, source, "label", outputs, role="baseline", constant=True, always_acts=acts)


def _majority(spec: Spec, data: Data) -> Predictor:
    def positive_share(rows: Labels) -> Floats:
        return np.array(spec.prevalence or rows.mean(rows.truth))

    return Predictor(
        "majority_baseline",
        "the training rows' commoner class and share of positives",
        "probability",
        constant_outputs(data, "train", positive_share),
        role="baseline",
        constant=True,
        always_acts=bool(positive_share(data.sets["train"].cases) > 0.5),
    )


@dataclass(frozen=True)
class BinaryLinkScale(LinkScale):
    def channels(self) -> list[Channel]:
        truth = self.cases.truth.astype(np.float64)
        is_literal = self.predictor.has_probabilities
        return [Channel("", truth, self.score(self.output), True, self.no_extras, self.cases.weight, is_literal)]

    @property
    def _sign(self) -> int:
        return -1 if self.predictor.options.direction == "lower" else 1

    @cached_property
    def _normal_scores(self) -> tuple[Floats, Floats]:
        """The distinct raw scores, and the normal quantile of each one's mid-rank."""
        values, counts = np.unique(self.output, return_counts=True)
        return values, ndtri((np.cumsum(counts) - counts / 2) / len(self.output))

    def score(self, output: Floats) -> Floats:
        if self.predictor.kind == "probability":
            return self._sign * log_odds(output)
        return self._sign * (np.interp(output, *self._normal_scores) if self.predictor.kind == "raw" else output)

    def _output(self, score: Floats) -> Floats:
        if self.predictor.kind == "probability":
            probability: Floats = expit(self._sign * score)
            return probability
        if self.predictor.kind == "raw":
            values, normal_scores = self._normal_scores
            return np.interp(self._sign * score, normal_scores, values)
        return self._sign * score

    def moved(self, output: Floats, channel: str, step: float) -> Floats:
        if self.predictor.kind == "label":
            # A decision cannot be moved by degrees.
            return np.full(len(output), float(self._sign * step > 0))
        return self._output(self.score(output) + step)

    def recalibrated(self, output: Floats, lines: dict[str, tuple[float, float]]) -> Floats:
        intercept, slope = lines[""]
        return self._output(intercept + slope * self.score(output))


# The breakdown's loss in a binary task.


def counts_by_probability(predictor: Predictor, output: Floats, rows: Labels) -> ScoreCounts:
    assert isinstance(rows, BinaryLabels)
    counts: ScoreCounts = Counts.of_rows(rows, predictor.probability_or_score(output, rows))
    return counts


def binary_loss(
    kind: LossKind, predictor: Predictor, scores: ScoreCounts, costs: Binary, *, training: bool
) -> Loss | None:
    """Gives the loss at the threshold that minimises it, or None if that needs training rows and these are not."""
    threshold = _threshold(kind, predictor, scores, costs, training=training)
    if threshold is None:
        return None

    def of_rows(output: Floats, rows: Labels) -> Any:
        assert isinstance(rows, BinaryLabels)
        acts = predictor.probability_or_score(output, rows) >= threshold
        wrong = acts != rows.label
        stakes = _stakes(kind, rows)
        return wrong.view(np.uint8) if is_ones(stakes) else wrong * stakes

    return Loss(kind, of_rows)


def cost_loss(predictor: Predictor, output: Floats, cases: Labels, costs: Binary, share: float | None) -> Loss:
    """Gives each row's regret when the model acts from its cheapest threshold, on at most this `share` of the rows."""
    threshold = _threshold("cost", predictor, counts_by_probability(predictor, output, cases), costs, training=True)
    assert threshold is not None

    def of_rows(output: Floats, rows: Labels) -> Floats:
        assert isinstance(rows, BinaryLabels)
        ranking = counts_by_probability(predictor, output, rows).ranking
        queue = Queue.of(ranking, rows.weight, ranking.cut(threshold), None, relative=True)
        acted = queue.acted(1.0 if share is None else share)()
        return money.regret_of_action(rows.label, acted, rows.gain)

    return Loss("cost", of_rows)


def _threshold(
    kind: LossKind, predictor: Predictor, cases: ScoreCounts, costs: Binary, *, training: bool
) -> float | None:
    """Cuts probabilities at 0.5, at the share of positives or at the Bayes threshold, by the kind of loss.

    Raw scores, and probabilities that `balance` or `prevalence` shifts, are cut where they do best on training rows.
    """
    if predictor.has_probabilities and not predictor.prior_shift:
        cuts = {"error": 0.5, "balanced_error": cases.mean(cases.label)}
        return cuts.get(kind, costs.bayes_threshold or 0.5)
    if predictor.kind == "label":
        return 1.0 if predictor.sign == 1 else 0.0
    if not training:
        return None
    gains = np.where(cases.label, 1, -1) * _stakes(kind, cases) * cases.weight
    return cases.ranking.best_threshold(gains)


def _stakes(kind: LossKind, cases: Binary) -> Floats:
    """Gives what a mistake on each row counts for."""
    if kind == "cost":
        return cases.mistake_regret
    return error_weights(kind, cases)
