"""Finer bins for a coarse tally, around the scores at which a model's decisions turn."""

from collections.abc import Iterator

import numpy as np

from reportgen.models.scores import Scores
from reportgen.stats.arrays import Floats
from reportgen.tasks.binary.sample import BinarySample

# The bins around a cut are divided into this many, or fewer where there are many cuts.
DIVISIONS = 768
MOST_ADDED = 8192


def is_coarse(scores: Scores) -> bool:
    return scores.cases.bins is not None and not scores.cases.bins.is_tied.all()


def finer_edges(scores: Scores, cuts: Floats) -> Floats:
    """The edges that it has, one at each cut, and many more in that cut's bin and the two beside it."""
    edges = np.unique(scores.values)
    cuts = np.unique(cuts[np.isfinite(cuts)])
    places = np.searchsorted(edges, cuts, "right")
    starts = edges[np.maximum(places - 2, 0)]
    stops = edges[np.minimum(places + 1, len(edges) - 1)]
    added = np.linspace(starts, stops, min(DIVISIONS, MOST_ADDED // max(len(cuts), 1)))
    return np.unique(np.concatenate([edges, cuts, added[np.isfinite(added)]]))


def cuts_of(sample: BinarySample, model: str) -> Iterator[Floats]:
    """The scores at which a model's action changes on this set."""
    policy = sample.policies[model]
    for each in [policy, *(sample.fold_policies(model) if sample.cross_fits(model) else ())]:
        yield np.array([each.threshold, *(each.band or ())])
    values = sample.spending.ranking(model).scores
    limited = []
    if sample.budget is not None:
        queue = sample.spending.queue(model, at_threshold=False)
        limited += [queue.acted(times * sample.budget.limit) for times in (1, 2)]
        limited.append(sample.spending.queue(model, at_threshold=True).acted(sample.budget.limit))
    if sample.review is not None:
        limited.append(sample.reviewed_within(model, sample.review.capacity))
    for acted in limited:
        yield values[acted.is_split]
