"""Signs that a column holds the confidence in each answer, not the probability of the positive class."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.data.answers import places_of
from reportgen.data.class_scores import of_positive_class
from reportgen.data.table import Table, name_key
from reportgen.errors import Caveat, Problem, Refused
from reportgen.spec.models import Model
from reportgen.stats.arrays import Floats, Ints

ENOUGH_ROWS = 30
# The first rows are enough to see a pattern that holds in every row.
ROWS_TO_CHECK = 5000
ANSWER_HEADER = re.compile(r"pred|label|class|answer|decision|hat")
# By this much the mean score must exceed the share of positives.
OVERCONFIDENCE = 0.1


def follows(answers: Floats, scores: Floats) -> bool:
    """Whether some threshold on the scores gives these answers of 0 and 1."""
    known = ~np.isnan(scores)
    highest_negative = scores[known & (answers == 0)].max(initial=-np.inf)
    lowest_positive = scores[known & (answers == 1)].min(initial=np.inf)
    return bool(highest_negative <= lowest_positive)


def is_confidence(scores: Floats, answers: Floats) -> bool:
    """Whether the scores give the answers only when read as the confidence in each answer."""
    if not (answers == 1).any():
        return bool((answers == 0).any() and not (scores < 0.5).any())
    if follows(answers, scores) or follows(1 - answers, scores):
        return False
    return follows(answers, of_positive_class(scores, answers))


def confidence_doubts(
    table: Table, name: str, model: Model, scores: Floats, truth: Floats, classes: Sequence[str]
) -> Iterator[Caveat]:
    """`classes` are the negative class and the positive one."""
    if not isinstance(model.predictions, str) or len(table) < ENOUGH_ROWS:
        return
    if model.of or model.kind or model.direction == "lower":
        # The spec has said what the scores mean.
        return
    column = model.in_table(model.predictions)
    known = np.flatnonzero(~np.isnan(scores[:ROWS_TO_CHECK]))
    some = scores[known]
    labels = truth[known]
    if len(some) > 0 and some.min() >= 50 and some.max() <= 100:
        # Confidences in per cent.
        scores = scores / 100
        some = some / 100
    if len(np.unique(some)) <= 2 or some.min() < 0 or some.max() > 1:
        return
    errors = {}
    for header, answers in _answer_columns(table, column, classes):
        answers = answers[known]
        if not np.isnan(answers).any() and (answers != labels).any() and is_confidence(some, answers):
            errors[header] = np.mean((of_positive_class(some, answers) - labels) ** 2)
    best = min(errors, key=errors.__getitem__, default=None)
    cause = f'scores of {name} look like the confidence in the predicted class, not the chance of "{classes[1]}"'
    if best is not None and errors[best] < np.mean((some - labels) ** 2):
        fix = f"give the model `of: {best}`, or `kind: probability` if they are that chance after all"
        raise Refused(Problem(table.source, None, f'column "{column}"', f"the {cause}", fix))
    if np.nanmin(scores) >= 0.5 and np.nanmean(scores) - truth.mean() > OVERCONFIDENCE:
        fix = 'name the column of predicted classes in its key "of"'
        yield Caveat("confidence_scores", f"The {cause}: none is below 0.5. If so, its figures are wrong: {fix}.")


def _answer_columns(table: Table, column: str, classes: Sequence[str]) -> Iterator[tuple[str, Floats]]:
    """The columns of classes in the file that holds the scores."""
    files: list[tuple[Table, Ints | None]] = [(part.table, part.match) for part in table.parts(column)]
    for file, match in files or [(table, None)]:
        for header in file.headers:
            if not ANSWER_HEADER.search(name_key(header)) or len(file.positions(header)) > 1:
                continue
            if file.column(header).iloc[:ROWS_TO_CHECK].map(str).nunique() > 3:
                continue
            codes, cells = file.codes(header)
            answers = places_of(cells, classes, None)
            if match is None:
                yield header, answers[codes[:ROWS_TO_CHECK]]
            else:
                yield header, np.where(match >= 0, answers[codes[match]], np.nan)
