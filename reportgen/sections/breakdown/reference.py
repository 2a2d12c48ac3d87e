"""The reference error: a stated number, the labelers' own error, or the noise around a known function."""

from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from reportgen.data.cases import Rows
from reportgen.measure.eval_set import EvalSet, Summed, of_headline
from reportgen.measure.losses import error_weights
from reportgen.measure.study import Study
from reportgen.results.records import Finding, Metric
from reportgen.stats.arrays import Floats
from reportgen.stats.intervals import Estimate
from reportgen.summary.counts import Cells, Counts
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums

FEWEST_VOTERS = 3


def declare_truth(study: Study, _: EvalSet) -> Callable[[ScoredRows], Cells | Sums] | None:
    reference = study.spec.reference
    if reference is None or reference.truth is None or study.spec.breakdown.loss == "cost":
        return None
    loss, column = study.loss_of_truth(), reference.truth
    return lambda rows: loss.totals(rows, rows.reference(column))


OF_TRUTH = Summed(declare_truth, of_headline)


def reference_error(study: Study) -> Generator[Metric | Finding, None, Estimate | None]:
    """Yields what was measured on the way, and returns the reference in the breakdown's loss."""
    reference = study.spec.reference
    # An error rate is not in the unit of a cost.
    if reference is None or study.spec.breakdown.loss == "cost":
        return None
    if reference.labelers:
        return (yield from _labelers(study))
    if reference.truth is None:
        return Estimate(reference.noise_variance if reference.human_error is None else reference.human_error)
    return study.loss_of_truth().estimate(study.headline.totals(OF_TRUTH))


def plurality(votes: Floats) -> Floats:
    """Each row's commonest vote, and NaN where there is a tie or no vote.

    >>> plurality(np.array([[1, 1, 0], [1, 0, np.nan]])).tolist()
    [1.0, nan]
    """
    counts = np.array([(votes == each).sum(axis=1) for each in range(int(np.nanmax(votes, initial=0)) + 2)])
    alone = (counts == counts.max(axis=0)).sum(axis=0) == 1
    return np.where(alone, counts.argmax(axis=0), np.nan)


def _labelled(study: Study, names: tuple[str, ...]) -> tuple[Rows, Floats]:
    """Gives the rows of every set together, with a column of votes for each labeler. Such a table is always held."""
    # Cross-validated rows are the training rows over again.
    samples = [study.rows_of(each) for each in study.samples.values() if not each.sizes.is_cross_validated]

    def votes(rows: ScoredRows) -> Floats:
        no_votes = np.full(len(rows), np.nan)
        return np.column_stack([rows.reference(name) if name in rows.source.reference else no_votes for name in names])

    starts = np.cumsum([0, *(len(each.cases) for each in samples)])
    groups = [
        each.cases.group + start for each, start in zip(samples, starts, strict=False) if each.cases.group is not None
    ]
    truth = np.concatenate([each.cases.truth for each in samples])
    weight = np.concatenate([each.cases.weight for each in samples])
    return Rows(truth, weight, {}, np.concatenate(groups) if groups else None), np.vstack(list(map(votes, samples)))


def _labelers(study: Study) -> Generator[Metric | Finding, None, Estimate | None]:
    assert study.spec.reference is not None
    names = study.spec.reference.labelers
    rows, votes = _labelled(study, names)
    vote = plurality(votes)
    own_vote = len(names) >= FEWEST_VOTERS and bool(((vote == rows.truth) | np.isnan(vote)).all())
    if own_vote:
        answers = np.column_stack([plurality(np.delete(votes, each, axis=1)) for each in range(len(names))])
    else:
        answers = np.repeat(rows.truth[:, None], len(names), axis=1)
    judged = ~np.isnan(votes) & ~np.isnan(answers)
    stake = error_weights(study.loss_kind, rows)
    wrong = judged & (votes != answers)
    for number, name in enumerate(names):
        if judged[:, number].any():
            error = Counts.of_rows(rows, rows.truth).proportion(wrong[:, number], stake * judged[:, number])
            yield study.headline.row("labeler_error", error, variant=name)
    if not judged.any():
        yield Finding(
            level="warning", code="no_labelers", text="No labeler's answer can be judged, so there is no reference."
        )
        return None
    against = "the vote of the others, since the target is their own vote" if own_vote else "the target"
    if own_vote:
        yield study.headline.row("labeler_ties", int((~np.isnan(votes) & np.isnan(answers)).sum()))
    elif copies := [names[each] for each in np.flatnonzero(judged.any(axis=0) & ~wrong.any(axis=0))]:
        text = (
            f"The labeler {copies[0]} never differs from the target. If the target is their work, the reference is "
            "too low."
        )
        yield Finding(level="warning", code="labeler_is_target", text=text)
    # One row's answers are not independent, so the row, or its group, stays the unit.
    row = np.nonzero(judged)[0]
    pooled = replace(rows.rows(row), group=row if rows.group is None else rows.group[row])
    estimate: Estimate = Counts.of_rows(pooled, pooled.truth).proportion(wrong[judged], stake[row])
    return estimate.marked("reference", f"the labelers' mean error against {against}")
