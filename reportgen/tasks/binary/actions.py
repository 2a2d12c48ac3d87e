"""Each row's action in a binary task, and what it loses."""

from collections.abc import Callable

import numpy as np

from reportgen.data.sample import HASHES
from reportgen.measure.actions import Actions
from reportgen.stats.arrays import Bools, Floats, sum_by
from reportgen.stats.budget import Acted
from reportgen.summary.rows import ScoredRows
from reportgen.tasks.binary.eval_set import BinarySet

WORDS = np.array(["leave", "act", "review"], object)
# A sum of weights may pass what it should equal by this share, through rounding.
ROUNDING = 1e-9


def actions_of(sample: BinarySet, model: str, acted: Acted, reviewed: Acted | None) -> Callable[[ScoredRows], Actions]:
    acts_in = _WholeRows(sample, model, acted)
    reviews_in = _WholeRows(sample, model, reviewed) if reviewed else None

    def of_rows(rows: ScoredRows) -> Actions:
        cases = rows.binary
        acts = acts_in(rows)
        regret = np.where(cases.label, cases.miss_regret, cases.false_alarm_regret)
        action = acts * 1
        loss = np.where(acts == cases.label, 0.0, regret)
        if reviews_in is not None and sample.review is not None:
            is_reviewed = reviews_in(rows)
            action[is_reviewed] = 2
            loss = np.where(is_reviewed, sample.review.cost + sample.review.error_rate * regret, loss)
        return Actions(score_of(sample, model, rows), WORDS[action], np.where(np.isnan(cases.truth), np.nan, loss))

    return of_rows


class _WholeRows:
    """Picks whole rows from each tie that is acted on in part, as many as fit, from batches that come in order.

    Each tied row is picked with the chance: what is still allowed / the weight that is still to come (Knuth's
    selection sampling). The picks therefore do not depend on where the batches end.
    """

    def __init__(self, sample: BinarySet, model: str, acted: Acted) -> None:
        self.acted_in = sample.on_rows(model, acted)
        to_come = sum_by(acted.code, sample.entries(model).weight, len(acted.fraction))
        self.to_come = to_come.tolist()
        self.allowed = (to_come * acted.fraction * (1 + ROUNDING)).tolist()

    def __call__(self, rows: ScoredRows) -> Bools:
        acted = self.acted_in(rows)
        picked = np.array(acted.having(acted.fraction >= 1))
        tied = np.flatnonzero(acted.is_split)
        if not len(tied):
            return picked
        # The hash is reversed, since the sample has the rows with the lowest.
        luck = rows.row_hashes[tied].astype(np.uint32).byteswap() / HASHES
        columns = (tied, acted.code[tied], rows.cases.weight[tied], luck)
        for row, code, weight, chance in zip(*(each.tolist() for each in columns), strict=True):
            if weight <= self.allowed[code] and chance * self.to_come[code] < self.allowed[code]:
                picked[row] = True
                self.allowed[code] -= weight
            self.to_come[code] -= weight
        return picked


def score_of(sample: BinarySet, model: str, rows: ScoredRows) -> Floats | None:
    return rows.output(model) if model in sample.rankers else None


def whole_decisions(sample: BinarySet, model: str, rows: ScoredRows) -> Bools:
    """Gives the decisions for a set's rows in hand, budget aside. The seed picks the rows on which a reviewer errs."""
    acted = sample.on_rows(model, sample.acted_budget_aside(model))(rows)()
    rng = np.random.default_rng([sample.spec.seed, 13])
    luck = rows.inherited("luck of reviewers", lambda of_set: rng.random(len(of_set)))
    return luck < acted


def expected_regrets(sample: BinarySet, model: str, acted: Acted) -> Callable[[ScoredRows], Floats]:
    acted_in = sample.on_rows(model, acted)
    reviewed = sample.reviewed(model)
    reviewed_in = reviewed and sample.on_rows(model, reviewed)
    price = sample.review.cost if sample.review else 0.0

    def of_rows(rows: ScoredRows) -> Floats:
        regrets: Floats = (rows.binary.label - acted_in(rows)()) * rows.binary.gain
        return regrets + price * reviewed_in(rows)() if reviewed_in else regrets

    return of_rows
