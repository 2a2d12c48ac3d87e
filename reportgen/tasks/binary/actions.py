"""Each row's action in a binary task, and what it loses."""

from collections.abc import Callable

import numpy as np

from reportgen.measure.actions import Actions
from reportgen.stats.arrays import Bools, Floats, OfRows, Positions
from reportgen.stats.budget import Acted
from reportgen.tasks.binary.sample import BinarySample

WORDS = np.array(["leave", "act", "review"], object)


def actions_of(sample: BinarySample, model: str, acted: Acted, reviewed: Acted | None) -> Actions:
    cases = sample.cases
    rng = np.random.default_rng([sample.spec.seed, 12])
    acts = acted.picked(cases.weight, rng)
    regret = np.where(cases.label, cases.miss_regret, cases.false_alarm_regret)
    action = acts * 1
    loss = np.where(acts == cases.label, 0.0, regret)
    if reviewed is not None and sample.review is not None:
        is_reviewed = reviewed.picked(cases.weight, rng)
        action[is_reviewed] = 2
        loss = np.where(is_reviewed, sample.review.cost + sample.review.error_rate * regret, loss)
    return Actions(score_of(sample, model), WORDS[action], np.where(np.isnan(cases.truth), np.nan, loss))


def score_of(sample: BinarySample, model: str) -> Floats | None:
    return sample.outputs[model] if model in sample.rankers else None


def whole_decisions(sample: BinarySample, model: str) -> Bools:
    """Budget aside. The seed picks the rows on which a reviewer errs."""
    if sample.review is None:
        return sample.eligible[model]
    if sample.subset is not None:
        return whole_decisions(sample.subset.whole, model)[sample.subset.rows]
    luck = np.random.default_rng([sample.spec.seed, 13]).random(len(sample.cases))
    return luck < sample.acted_budget_aside(model)()


def expected_regrets(sample: BinarySample, model: str, acted: Acted) -> Callable[[BinarySample], OfRows]:
    acted_in = sample.on_rows(model, acted)
    reviewed = sample.reviewed(model)
    reviewed_in = reviewed and sample.on_rows(model, reviewed)
    return lambda part: _regrets(part, acted_in(part), reviewed_in(part) if reviewed_in else None)


def _regrets(sample: BinarySample, acted: Acted, reviewed: Acted | None) -> OfRows:
    cases = sample.cases

    def of_rows(rows: Positions) -> Floats:
        regrets: Floats = (cases.label[rows] - acted(rows)) * cases.gain_of(rows)
        return regrets if reviewed is None or sample.review is None else regrets + sample.review.cost * reviewed(rows)

    return of_rows
