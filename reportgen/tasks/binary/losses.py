"""The breakdown's loss in a binary task."""

from typing import Any

import numpy as np

from reportgen.data.cases import Binary, Cases, Rows
from reportgen.measure.losses import Loss, error_weights
from reportgen.models.scores import Predictor
from reportgen.results.records import LossKind
from reportgen.stats.arrays import Floats, is_ones
from reportgen.stats.budget import Queue
from reportgen.summary.counts import Counts, ScoreCounts


def counts_by_probability(predictor: Predictor, output: Floats, rows: Rows) -> ScoreCounts:
    assert isinstance(rows, Cases)
    counts: ScoreCounts = Counts.of_rows(rows, predictor.probability_or_score(output, rows))
    return counts


def binary_loss(
    kind: LossKind, predictor: Predictor, scores: ScoreCounts, costs: Binary, *, training: bool
) -> Loss | None:
    """At the threshold that minimises this loss. None when that needs training rows and these are not."""
    threshold = _threshold(kind, predictor, scores, costs, training=training)
    if threshold is None:
        return None

    def of_rows(output: Floats, rows: Rows) -> Any:
        assert isinstance(rows, Cases)
        acts = predictor.probability_or_score(output, rows) >= threshold
        wrong = acts != rows.label
        stakes = _stakes(kind, rows)
        return wrong.view(np.uint8) if is_ones(stakes) else wrong * stakes

    return Loss(kind, of_rows)


def cost_loss(predictor: Predictor, output: Floats, cases: Rows, costs: Binary, share: float | None) -> Loss:
    """Each row's regret when the model acts from its cheapest threshold, on at most this `share` of the rows."""
    threshold = _threshold("cost", predictor, counts_by_probability(predictor, output, cases), costs, training=True)
    assert threshold is not None

    def of_rows(output: Floats, rows: Rows) -> Floats:
        assert isinstance(rows, Cases)
        ranking = counts_by_probability(predictor, output, rows).ranking
        queue = Queue.of(ranking, rows.weight, ranking.cut(threshold), None, relative=True)
        acted = queue.acted(1.0 if share is None else share)()
        regret: Floats = (rows.label - acted) * rows.gain
        return regret

    return Loss("cost", of_rows)


def _threshold(
    kind: LossKind, predictor: Predictor, cases: ScoreCounts, costs: Binary, *, training: bool
) -> float | None:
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
    """What a mistake on each row counts for."""
    if kind == "cost":
        return np.where(cases.label, cases.gain, -cases.gain)
    return error_weights(kind, cases)
