"""Beside a model that gives only decisions, one that gives scores acts on as many rows.

The AUC of decisions is lower than that of the scores behind them, even for one and the same model. With no costs to
set a threshold, the fair question is which model does better with the same number of actions.
"""

import numpy as np

from reportgen.results.definitions import RuleInfo
from reportgen.tasks.binary.policy import Choice, Policy

RULE = RuleInfo("matched", "to act as often as the model that gives decisions", is_chosen_here=True, is_retuned=True)


def choose(choice: Choice) -> Policy | None:
    if choice.share_to_match is None:
        return None
    scores = choice.headline
    shares = scores.tally.acted / scores.total
    return Policy(RULE, scores.ranking.threshold(int(np.abs(shares - choice.share_to_match).argmin())))
