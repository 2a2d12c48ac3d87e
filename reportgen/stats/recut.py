"""Bringing each bootstrap draw back to its budget.

The observed policy acts on a share q of the weight. A draw reweights the rows, so the same rows make up more or less
than q, and the policy would have cut elsewhere. To first order, moving the cut adds or drops rows like those around it:

    unspent = q * (the draw's total weight) - (the weight that it acts on)
    outcome += unspent * (what acting on one unit of weight at the cut adds to that outcome)

That fails where a few heavy rows decide the cut, as when negatives were down-sampled. `exact_cut` then walks down the
front of the queue in every draw.
"""

from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints

# The rows of a table of draws are tp, fp, fn, tn, gain, idle cost and reviews. Column 0 is the observed value.
TP = 0
FP = 1
CELLS = slice(0, 4)


class MarginalRow(NamedTuple):
    """The average row at the cut: its chance of being positive, and what acting on it earns."""

    positive: float
    gain: float


class Front(NamedTuple):
    """The rows that the budget could reach in any draw, best first."""

    label: Bools
    weight: Floats
    bundle: Ints
    # What acting on each earns.
    gain: Floats
    # The place at which each run of tied rows begins.
    starts: Ints
    # The budget, as a share of the weight.
    share: float


def exact_cut(front: Front, drawn_weight: Floats, pseudo: Floats, total: Floats) -> tuple[Floats, Floats]:
    """The weight that each draw acts on, by row, and the share of its pseudo-rows that it acts on.

    The pseudo-rows stand at the head of the queue. Tied rows are taken in equal parts.
    """
    allowed = front.share * total
    pseudo_share = np.minimum(1, np.divide(allowed, pseudo, out=np.ones_like(pseudo), where=pseudo > 0))
    of_runs = np.add.reduceat(drawn_weight, front.starts)
    before = pseudo + np.cumsum(of_runs, axis=0) - of_runs
    fraction = np.clip((allowed - before) / of_runs, 0, 1)
    run_sizes = np.diff(front.starts, append=len(front.label))
    return drawn_weight * fraction.repeat(run_sizes, axis=0), pseudo_share


def recut(
    draws: Floats, spent: Floats, marginal: MarginalRow, class_gain: tuple[float, float], budget_share: float
) -> None:
    """Change `draws` in place. `spent` is the weight that each column acts on under the budget."""
    unspent = _unspent(draws[CELLS].sum(axis=0), spent, budget_share)
    positive = marginal.positive
    # Acting on a positive moves it from fn to tp, and on a negative from tn to fp.
    effect_of_acting = [positive, 1 - positive, -positive, positive - 1, marginal.gain, 0, 0]
    draws[:, 1:] += np.outer(effect_of_acting, unspent)

    # A draw cannot drop more rows of a class than it acted on: the rest come from the other class.
    negative_gain, positive_gain = class_gain
    swapped = np.minimum(draws[FP], 0) - np.minimum(draws[TP], 0)
    effect_of_positive_for_negative = [1, -1, -1, 1, positive_gain - negative_gain, 0, 0]
    draws += np.outer(effect_of_positive_for_negative, swapped)


def _unspent(total: Floats, spent: Floats, share: float) -> Floats:
    """The weight that each draw has yet to act on, which is negative where it overspent.

    When these rows are only a share s of all that compete for the budget, the rows without labels move the cut too.
    Their noise is independent, so another draw's u' stands in for it: s * u + sqrt(s * (1 - s)) * u'.
    """
    observed_rate = spent[0] / total[0]
    own = (observed_rate * total - spent)[1:]
    of_another_draw = np.roll(own, 1)
    unspent: Floats = share * own + np.sqrt(share * (1 - share)) * of_another_draw
    return unspent
