"""The scores at which a model's decisions turn. In a large set, the bins that hold them are refined."""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.stats.budget import Acted
from reportgen.summary.counts import Cuts, ScoreCounts
from reportgen.tasks.binary.eval_set import BinarySet

# A bin may hold the best threshold if its gain is within this many of its own standard deviations of the best.
REACH = 2.0
MOST_CANDIDATES = 64


def at_thresholds(samples: Sequence[BinarySet], model: str, others: Sequence[float | None]) -> Cuts:
    """A threshold that was found by counting lies on the edge of a bin, so the bin below it is taken too."""
    policies = [each.policies[model] for each in samples]
    policies += [policy for each in samples if each.cross_fits(model) for policy in each.fold_policies(model)]
    found = np.array(
        [*others, *(each for policy in policies for each in (policy.threshold, *(policy.band or ())))], float
    )
    found = found[np.isfinite(found)]
    return Cuts(np.concatenate([found, np.nextafter(found, -np.inf)]))


def at_limits(sample: BinarySet, model: str) -> Iterator[Cuts]:
    """Gives where a budget or the reviewers' capacity runs out, among the rows with labels and those without."""
    parts = [sample.scores[model], *([sample.unlabelled.scores[model]] if sample.unlabelled else [])]
    values = np.concatenate([each.values for each in parts])
    days = None if parts[0].day is None else np.concatenate([each.day for each in parts if each.day is not None])
    order = np.argsort(values, kind="stable") if days is None else np.lexsort((values, days))
    for acted in _limited(sample, model):
        changes = np.flatnonzero(np.diff(acted()[order]))
        if days is not None:
            changes = changes[days[order[changes]] == days[order[changes + 1]]]
        entries = np.concatenate([order[changes], order[changes + 1], np.flatnonzero(acted.is_split)])
        yield Cuts(values[entries], None if days is None else days[entries])


def _limited(sample: BinarySet, model: str) -> Iterator[Acted]:
    if sample.budget is not None:
        everyone = sample.spending.queue(model, at_threshold=False)
        yield from (everyone.acted(times * sample.budget.limit) for times in (1, 2))
        if sample.cross_fits(model):
            # The folds' thresholds differ, so only the limit itself is a cut.
            acted = sample.spending.queue(model, at_threshold=True).acted(sample.budget.limit)
            yield Acted.of(acted.is_split)
    if sample.review is not None and sample.review.capacity is not None:
        yield sample.reviewed_within(model, sample.review.capacity)


def near_the_best(scores: ScoreCounts) -> Cuts:
    """Gives the bins inside which a threshold might earn more than the best one between bins does."""
    ranking = scores.ranking
    cuts = np.arange(ranking.last_cut + 1)
    gains = scores.gain_at(cuts)
    spread = np.sqrt(np.maximum(np.diff(ranking.cumulative(np.square(scores.gain) * scores.sizes.squares)), 0))
    reach = np.maximum(gains[:-1], gains[1:]) + REACH * spread
    likeliest = np.argsort(-reach, kind="stable")[:MOST_CANDIDATES]
    return Cuts(ranking.thresholds(likeliest[reach[likeliest] >= gains.max()] + 1))
