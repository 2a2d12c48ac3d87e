"""Moving a policy until it meets the requirement."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reportgen.results.definitions import RuleInfo
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.bisection import first_true
from reportgen.stats.ranking import best_cut
from reportgen.tasks.binary.policy import Policy
from reportgen.tasks.binary.trial import Trial

RULE = RuleInfo("required", "to meet the requirement", is_chosen_here=True, is_retuned=True)
# A surcharge is sought between these multiples of the two mistakes' cost, as powers of 2.
SURCHARGES = np.arange(-8.0, 13, 2)
STEPS = 8
ROUNDS = 6


def at_cheapest_cut(policy: Policy, trial: Trial, *, has_money: bool) -> Policy:
    """The cheapest threshold that qualifies, or else the one that comes nearest."""
    if has_money and _meets(policy, trial):
        return policy
    ladder = trial.ladder
    allowed = np.full(len(ladder.tp), True)
    for metric in trial.rules.required:
        failures = trial.failures(metric, ladder.tp, ladder.fp)
        qualifying = allowed & failures.qualify
        allowed = qualifying if qualifying.any() else _least(failures.at_worst, allowed)
    cuts = np.flatnonzero(allowed)
    cut = int(cuts[best_cut(_merit(trial, has_money=has_money)[cuts])])
    return Policy(RULE, trial.scores.ranking.threshold(cut))


def _least(values: Floats, among: Bools) -> Bools:
    is_least: Bools = among & (values <= values[among].min() + 1e-12)
    return is_least


def _merit(trial: Trial, *, has_money: bool) -> Floats:
    """With no costs, the best is the most of whatever the requirement leaves free."""
    ladder = trial.ladder
    if has_money:
        return ladder.saved - ladder.lost
    return -ladder.fp if set(trial.rules.required) == {"recall"} else ladder.tp


def _meets(policy: Policy, trial: Trial, metrics: list[str] | None = None) -> bool:
    shown = trial.shown(policy)
    return all(shown[metric].holds for metric in (shown if metrics is None else metrics))


def at_least_surcharge(priced: Callable[[float, float], Policy], trial: Trial) -> Policy:
    """For a policy with review, which has several thresholds to move at once.

    To require recall is to charge more for a miss, and to require any other rate is to charge more for a false alarm.
    `priced` gives the best policy under those two surcharges. Each is raised in turn, as little as will do.
    """
    policy = priced(0.0, 0.0)
    if _meets(policy, trial):
        return policy
    floors = [metric for metric in trial.rules.required if metric == "recall"]
    caps = [metric for metric in trial.rules.required if metric != "recall"]
    scale = sum(map(abs, trial.scores.regrets))
    on_miss = 0.0
    on_false_alarm = 0.0

    def has_recall(surcharge: float) -> bool:
        return _meets(priced(surcharge, on_false_alarm), trial, floors)

    def keeps_caps(surcharge: float) -> bool:
        return _meets(priced(on_miss, surcharge), trial, caps)

    for _ in range(ROUNDS):
        on_miss = _raised(has_recall, on_miss, scale)
        on_false_alarm = _raised(keeps_caps, on_false_alarm, scale)
        policy = priced(on_miss, on_false_alarm)
        if _meets(policy, trial) or not (floors and caps):
            break
        # Each of the two undoes some of the other, so the next round starts from further on.
        on_miss = 1.5 * on_miss
    if policy.rule.is_pinned:
        # Where review alone cannot make up for a pinned threshold, it stays where it pays.
        return policy if _meets(policy, trial) else priced(0.0, 0.0)
    return replace(policy, rule=RULE)


def _raised(suffices: Callable[[float], bool], surcharge: float, scale: float) -> float:
    """The least from this surcharge up that suffices, or else the largest."""
    if suffices(surcharge):
        return surcharge

    def raised_by(power: float) -> float:
        return float(surcharge + scale * 2**power)

    enough = next((power for power in SURCHARGES if suffices(raised_by(power))), SURCHARGES[-1])
    return raised_by(first_true(lambda power: suffices(raised_by(power)), enough - 2, enough, STEPS))
