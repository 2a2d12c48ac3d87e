"""A number from the spec, or from the model itself."""

from reportgen.results.definitions import RuleInfo
from reportgen.tasks.binary.policy import Choice, Policy

RULE = RuleInfo("fixed", "set in the spec", is_pinned=True)


def choose(choice: Choice) -> Policy | None:
    if isinstance(choice.asked, str):
        return None
    return Policy(RULE, choice.predictor.pinned(choice.asked))
