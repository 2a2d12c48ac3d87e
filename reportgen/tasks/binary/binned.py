"""A model's scores on a set that is read in parts, as a tally."""

from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.data.cases import Cases
from reportgen.measure.rows import RowSet
from reportgen.models.scores import Scores
from reportgen.stats.arrays import Floats, repeated
from reportgen.stats.grid import Grid


def binned_scores(
    rows: RowSet, model: str, grid: Grid | None = None, *, by_day: bool = False, by_fold: bool = False
) -> Scores:
    """`by_day` is for the tally on which decisions are made."""
    predictor = rows.predictors[model]
    if predictor.constant:
        assert isinstance(rows.cases, Cases)
        return predictor.scores(repeated(rows.outputs[model][0], len(rows.cases)), rows.cases)

    def scores_of(part: Any) -> Scores:
        return predictor.scores(part.outputs[model], part.cases)

    def values_of(part: Any) -> Floats:
        values = scores_of(part).values
        # A row whose amount is not yet known has no expected gain, and comes last.
        return np.nan_to_num(values, nan=np.finfo(float).min) if predictor.ranks_by_gain else values

    values, cases = rows.tallied(values_of, grid, by_day=by_day, by_fold=by_fold)
    assert isinstance(cases, Cases)
    if not predictor.ranks_by_gain:
        return predictor.scores(predictor.sign * values, cases)
    # A bin of expected gain has no one probability.
    scores = Scores(values, repeated(np.nan, len(values)), cases)
    if not by_day or grid is not None:
        return scores
    chances, by_chance = rows.tallied(lambda part: scores_of(part).probability)
    assert isinstance(by_chance, Cases)
    return replace(scores, binned_by_probability=Scores(chances, chances, by_chance))
