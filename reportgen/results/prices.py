"""What a binary task's stated costs come to."""

from typing import NamedTuple

from reportgen.results.records import Evidence


class Regrets(NamedTuple):
    """What each mistake costs beyond the right decision on the same case."""

    miss: float
    false_alarm: float


def regrets(evidence: Evidence) -> Regrets:
    return Regrets(
        miss=evidence.number("cost_fn") - evidence.number("cost_tp"),
        false_alarm=evidence.number("cost_fp") - evidence.number("cost_tn"),
    )


def uncharged_price(evidence: Evidence) -> float | None:
    """The budget's price of an action, if the costs leave it out."""
    budget = evidence.setting.budget
    if budget is None or not budget.per_action or not evidence.setting.has_money:
        return None
    is_charged = regrets(evidence).false_alarm >= budget.per_action * (1 - 1e-9)
    return None if is_charged else budget.per_action
