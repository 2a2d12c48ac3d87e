"""The default: a smooth threshold from dev. Without dev, a model's probabilities are trusted unless clearly off."""

from reportgen.results.definitions import RuleInfo
from reportgen.tasks.binary.policy import Choice, Policy
from reportgen.tasks.binary.rules import bayes, matched, smooth, tuned

RULE = RuleInfo("auto", "chosen here", in_spec=True)


def choose(choice: Choice) -> Policy:
    if choice.predictor.ranks_by_gain:
        return _on_expected_gain(choice)
    if policy := matched.choose(choice):
        return policy
    threshold = choice.predictor.bayes_threshold(choice.costs)
    has_dev = choice.dev is not None or choice.headline_is_dev
    if has_dev or threshold is None or (choice.has_money and smooth.probabilities_are_off(choice, threshold)):
        return smooth.choose(choice)
    return bayes.choose(choice)


def _on_expected_gain(choice: Choice) -> Policy:
    """An expected gain is in money already, so acting pays from 0 unless dev shows otherwise."""
    dev = choice.dev
    if dev is not None and smooth.earns_clearly_more(dev, dev.cheapest_threshold, 0.0):
        return tuned.choose(choice)
    return bayes.choose(choice)
