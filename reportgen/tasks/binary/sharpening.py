"""Finer bins for a coarse tally, around the scores at which a model's decisions turn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.data.cases import Bins
from reportgen.models.scores import Scores
from reportgen.stats.arrays import Floats, Ints, dot
from reportgen.stats.budget import Acted
from reportgen.stats.grid import Grid
from reportgen.tasks.binary.sample import BinarySample

# The bins around a cut are divided into this many, or fewer where there are many cuts.
DIVISIONS = 768
MOST_DIVISIONS = 40_000
# Splitting a bin at random, where it should be split by score, may move money by this share of its standard error.
BLUR = 0.002


class Cuts(NamedTuple):
    """Where a model's action changes on one set."""

    thresholds: Floats
    # The scores at which a budget or a capacity runs out, and the day of each if it is daily.
    limits: Floats
    days: Ints | None
    is_blurred: bool


def cuts_of(sample: BinarySample, model: str, other_thresholds: Sequence[float | None]) -> Cuts:
    policies = [sample.policies[model], *(sample.fold_policies(model) if sample.cross_fits(model) else ())]
    thresholds = [each for policy in policies for each in (policy.threshold, *(policy.band or ()))]
    tallies = [sample.scores[model], *([sample.unlabelled.scores[model]] if sample.unlabelled else [])]
    values = np.concatenate([each.values for each in tallies])
    bins = [_bins(each) for each in tallies]
    rows = np.concatenate([each.sizes.rows for each in bins])
    is_coarse = ~np.concatenate([each.is_tied for each in bins])
    is_split = np.zeros(len(values), bool)
    is_blurred = False
    for acted in _limited(sample, model):
        part = acted()
        is_split |= acted.is_split & is_coarse
        is_blurred |= dot(part * (1 - part), rows * is_coarse) > BLUR**2 * dot(part, rows * 1.0)
    days = [each.cases.day for each in tallies if each.cases.day is not None]
    known = np.array([*thresholds, *other_thresholds], np.float64)
    return Cuts(
        known[np.isfinite(known)], values[is_split], np.concatenate(days)[is_split] if days else None, is_blurred
    )


def _limited(sample: BinarySample, model: str) -> Iterator[Acted]:
    """What each limit allows, of the set's entries and then of any that await their labels."""
    if sample.budget is not None:
        everyone = sample.spending.queue(model, at_threshold=False)
        yield from (everyone.acted(times * sample.budget.limit) for times in (1, 2))
        yield sample.spending.queue(model, at_threshold=True).acted(sample.budget.limit)
    if sample.review is not None:
        yield sample.reviewed_within(model, sample.review.capacity)


def _bins(scores: Scores) -> Bins:
    assert scores.cases.bins is not None
    return scores.cases.bins


def grid_of(scores: Scores) -> Grid:
    grid: Grid = _bins(scores).source.grid
    return grid


def is_coarse(scores: Scores) -> bool:
    return not _bins(scores).is_tied.all()


def has_folds(scores: Scores) -> bool:
    return _bins(scores).fold is not None


def divides_a_bin(scores: Scores, thresholds: Floats) -> bool:
    return not np.isin(thresholds, np.append(grid_of(scores).edges, scores.values)).all()


def finer_grid(scores: Scores, thresholds: Floats, cuts: Cuts, most_added: int) -> Grid:
    """With an edge at each threshold, and more around those and around the limits of `cuts`.

    The edges around thresholds hold on every day, so there are only `most_added`.
    """
    grid = grid_of(scores)
    assert not isinstance(grid.edges, int)
    thresholds = np.unique(thresholds)
    around = _around(grid.edges, thresholds, min(DIVISIONS, most_added // max(len(thresholds), 1)))
    finer = replace(grid, edges=np.unique(np.concatenate([grid.edges, thresholds, around])))
    if not len(cuts.limits):
        return finer
    days = np.zeros(len(cuts.limits), np.intp)
    if cuts.days is not None:
        days = np.searchsorted(_bins(scores).source.days, cuts.days)
    by_day = {day: np.unique(cuts.limits[days == day]) for day in np.unique(days).tolist()}
    divisions = min(DIVISIONS, MOST_DIVISIONS // sum(map(len, by_day.values())))
    added = [_around(grid.edges_on(day), limits, divisions) for day, limits in by_day.items()]
    return finer.divided(np.repeat(list(by_day), list(map(len, added))), np.concatenate(added))


def _around(edges: Floats, cuts: Floats, divisions: int) -> Floats:
    """Evenly spaced in each cut's bin, and in the two beside it."""
    places = np.searchsorted(edges, cuts, "right")[:, None] + np.arange(-2, 2)
    ends = edges[places.clip(0, len(edges) - 1)]
    with np.errstate(over="ignore", invalid="ignore"):
        added: Floats = np.linspace(ends[:, :-1], ends[:, 1:], max(divisions // 3, 3))
    return added[np.isfinite(added)]
