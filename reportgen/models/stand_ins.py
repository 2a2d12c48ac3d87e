"""Weighting untreated rows to stand in for the treated ones that have the same scores.

A small tree finds the ranges of the scores in which the share of treated rows differs, such as either side of the
threshold in use. Within a range, the untreated rows are taken to have been held out at random.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.data.load import Data
from reportgen.data.sets import DataSet, without_stand_ins
from reportgen.models.lineup import Lineup, align
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Floats, sum_by

MOST_RANGES = 12
FEWEST_ROWS = 10
# A split must lower the deviance by this much, which chance rarely does even at the best of all cuts.
DEVIANCE = 25.0
FEWEST_STAND_INS = 5


class StandIns(NamedTuple):
    # For each labelled row.
    factor: Floats
    unmatched: int


def find_stand_ins(data: Data, lineup: Lineup) -> dict[str, StandIns]:
    return {name: _stand_ins(data, lineup, name) for name in data.wholes}


def _stand_ins(data: Data, lineup: Lineup, name: str) -> StandIns:
    from sklearn.tree import DecisionTreeClassifier

    whole = data.wholes[name]
    assert whole.treated is not None
    keys = (data.whole_key(name), name)
    models = [each for each in lineup.predictors.values() if each.role == "model" and set(keys) <= set(each.outputs)]
    is_counted = ~np.isnan(whole.treated)
    of_whole, of_labelled = (
        np.column_stack([np.zeros(len(data.scored[key].cases)), *(each.outputs[key] for each in models)])
        for key in keys
    )
    scores = _ranks(of_whole[is_counted], of_whole)
    treated = whole.treated[is_counted]
    # The tree's impurity is in bits a row, and a deviance is in twice the nats.
    least_gain = DEVIANCE / (2 * np.log(2) * len(treated))
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=MOST_RANGES,
        min_samples_leaf=FEWEST_ROWS,
        min_impurity_decrease=least_gain,
        random_state=0,
    ).fit(scores, treated)

    ranges = tree.apply(scores)
    size = tree.tree_.node_count
    weight = whole.cases.weight[is_counted]
    stand_ins = sum_by(ranges, 1 - treated, size)
    is_unmatched = stand_ins < np.minimum(FEWEST_STAND_INS, sum_by(ranges, treated, size))
    untreated_weight = sum_by(ranges, weight * (1 - treated), size)
    factor = np.divide(sum_by(ranges, weight, size), untreated_weight, out=np.ones(size), where=untreated_weight > 0)
    return StandIns(factor[tree.apply(_ranks(of_labelled, of_whole))], int(treated[is_unmatched[ranges]].sum()))


def _ranks(scores: Floats, among: Floats) -> Floats:
    """Ranks the scores, since the tree works in single precision, which would tie scores that are near 1."""
    columns = zip(np.sort(among, axis=0).T, scores.T, strict=True)
    return np.column_stack([np.searchsorted(ordered, column) for ordered, column in columns]).astype(np.float64)


def with_stand_ins(spec: Spec, data: Data, lineup: Lineup, found: dict[str, StandIns]) -> tuple[Data, Lineup]:
    """Reweights the untreated rows. A set with treated rows for which nothing can stand in loses its labels."""
    sets = dict(data.sets)
    waiting = dict(data.waiting)
    # For a key of the new data: the key that its outputs had.
    former_keys = {}
    for name, (factor, unmatched) in found.items():
        if unmatched:
            del sets[name]
            waiting[name] = without_stand_ins(data.wholes[name], unmatched)
            former_keys[name] = data.whole_key(name)
        else:
            sets[name] = _reweighted(sets[name], factor)
    weighted = replace(data, sets=sets, waiting=waiting, wholes={})
    keys = {key: former_keys.get(key, key) for key in weighted.scored}
    predictors = {
        name: replace(each, outputs={key: each.outputs[old] for key, old in keys.items() if old in each.outputs})
        for name, each in lineup.predictors.items()
    }
    return weighted, align(spec, weighted, replace(lineup, predictors=predictors))


def _reweighted(labelled: DataSet, factor: Floats) -> DataSet:
    return replace(labelled, cases=replace(labelled.cases, weight=labelled.cases.weight * factor))
