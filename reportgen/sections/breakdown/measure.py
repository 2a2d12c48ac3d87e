"""Where the error comes from: Andrew Ng's gaps between reference, training and held-out error."""

from collections.abc import Callable, Generator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from reportgen.data.cases import Labels
from reportgen.measure.eval_set import EvalSet, Measured, Summed, of_headline, of_sets
from reportgen.measure.study import Loss, Study, class_shares, error_weights
from reportgen.results.records import Finding, Metric, Skipped
from reportgen.stats.arrays import Floats
from reportgen.stats.intervals import Estimate, independent_difference, undefined
from reportgen.summary.counts import Cells, Counts
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums

# The reference error: a stated number, the labelers' own error, or the noise around a known function.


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
    """Gives each row's commonest vote, and NaN where there is a tie or no vote.

    >>> plurality(np.array([[1, 1, 0], [1, 0, np.nan]])).tolist()
    [1.0, nan]
    """
    counts = np.array([(votes == each).sum(axis=1) for each in range(int(np.nanmax(votes, initial=0)) + 2)])
    alone = (counts == counts.max(axis=0)).sum(axis=0) == 1
    return np.where(alone, counts.argmax(axis=0), np.nan)


def _labelled(study: Study, names: tuple[str, ...]) -> tuple[Labels, Floats]:
    """Gives the rows of every set together, with a column of votes for each labeler. Such a table is always held."""
    # Cross-validated rows are the training rows over again.
    eval_sets = [study.rows_of(each) for each in study.eval_sets.values() if not each.sizes.is_cross_validated]

    def votes(rows: ScoredRows) -> Floats:
        no_votes = np.full(len(rows), np.nan)
        return np.column_stack([rows.reference(name) if name in rows.source.reference else no_votes for name in names])

    starts = np.cumsum([0, *(len(each.cases) for each in eval_sets)])
    groups = [
        each.cases.group + start for each, start in zip(eval_sets, starts, strict=False) if each.cases.group is not None
    ]
    truth = np.concatenate([each.cases.truth for each in eval_sets])
    weight = np.concatenate([each.cases.weight for each in eval_sets])
    return Labels(truth, weight, {}, np.concatenate(groups) if groups else None), np.vstack(list(map(votes, eval_sets)))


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


def _loss(study: Study, model: str) -> Loss | None:
    """Gives the one loss, at one threshold, that serves every set. Raw scores have none without training rows."""
    first = _chain(study, model)[0]
    return first.remembered((_loss, model), lambda: study.loss_on(model, first))


def declare_totals(study: Study, eval_set: EvalSet) -> Callable[[ScoredRows], dict[str, Cells | Sums]]:
    found = {model: _loss(study, model) for model in study.rankers if eval_set in _chain(study, model)}
    losses = {model: loss for model, loss in found.items() if loss}
    return lambda rows: {model: loss.totals(rows, rows.output(model)) for model, loss in losses.items()}


TOTALS = Summed(declare_totals, of_sets)


def measure(study: Study) -> Measured:
    headline = study.headline
    reference = yield from reference_error(study)
    limits = []
    for model in study.rankers:
        errors = _errors(study, model)
        chain = _chain(study, model)
        if errors is None:
            yield Skipped(section="breakdown", model=model, reason="Balanced error needs every class in every set.")
            continue
        for eval_set in chain if errors else []:
            yield eval_set.row("breakdown_error", errors[eval_set.name], model)
        if errors and (highest := headline.row("breakdown_error", errors[headline.name], model).high) is not None:
            limits.append(highest)
        if reference is not None:
            yield headline.row("unavoidable_error", reference, model)
        if "train" in errors:
            yield from _parts(study, model, errors, reference)
        else:
            reason = "It has no predictions on training rows. Add a train set with this model's predictions."
            yield Skipped(section="breakdown", model=model, reason=reason)
    if limits:
        yield headline.row("bayes_error_bound", min(limits))


def _chain(study: Study, model: str) -> list[EvalSet]:
    eval_sets = map(study.eval_sets.get, dict.fromkeys(["train", "train_dev", "dev", study.headline.name]))
    return [eval_set for eval_set in eval_sets if eval_set and model in eval_set.models]


def _errors(study: Study, model: str) -> dict[str, Estimate] | None:
    """Gives the error on each set, or None when a balanced error lacks a class."""
    chain = _chain(study, model)
    classes = len(study.data.target.names)
    if study.loss_kind == "balanced_error" and not all(class_shares(each.labels, classes).all() for each in chain):
        return None
    loss = _loss(study, model)
    return {eval_set.name: loss.estimate(eval_set.totals(TOTALS)[model]) for eval_set in chain} if loss else {}


def _parts(study: Study, model: str, errors: dict[str, Estimate], reference: Estimate | None) -> Measured:
    headline, sets = study.headline, study.data.sets
    if reference is None:
        yield headline.row("bias", errors["train"], model)
        yield headline.row("avoidable_bias", undefined("not available: there is no reference error"), model)
    else:
        yield headline.row("avoidable_bias", independent_difference(errors["train"], reference), model)
    for earlier, later in pairwise(errors):
        gap = independent_difference(errors[later], errors[earlier])
        if earlier == "train" and later != "train_dev" and sets[earlier].source != sets[later].source:
            gap = gap.marked("not_separable")
        part = {"train": "variance", "train_dev": "data_mismatch", "dev": "dev_overfit"}[earlier]
        yield headline.row(part, gap, model)
