"""With no dev set: each fold of the headline set is judged at a threshold that was fitted to the other folds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reportgen.results.definitions import RuleInfo
from reportgen.stats.arrays import Bools
from reportgen.tasks.binary.policy import Choice, Policy

RULE = RuleInfo("cross_fitted", "cross-fitted", is_chosen_here=True, is_retuned=True, is_cross_fitted=True)


def choose(choice: Choice) -> Policy:
    """The cheapest threshold."""
    scores = choice.headline

    def cheapest(rows: Bools) -> Policy:
        gains = scores.gain * scores.weight * rows
        return Policy(RULE, scores.ranking.best_threshold(gains))

    return Policy(RULE, scores.cheapest_threshold, cheapest)


def across_folds(choice: Choice, fit: Callable[[Bools], Policy]) -> Policy:
    """Any other way of fitting a threshold to some of the headline rows."""
    on_all_rows = fit(np.full(len(choice.headline), True))
    return replace(on_all_rows, rule=RULE, refit=fit)
