"""Warnings about a binary task's amounts and daily budget."""

from collections.abc import Iterator

from reportgen.data.features import amounts_that_tell
from reportgen.data.sets import DataSet
from reportgen.data.table import name_key
from reportgen.measure.eval_set import EvalSet
from reportgen.numerals import plain
from reportgen.results.records import Finding
from reportgen.tasks.binary.eval_set import BinarySet

NOTABLY_UNSEEN = 0.02


def telling_amounts(sample: EvalSet, data: DataSet) -> Iterator[Finding]:
    # Each model is asked, since a saved one has features of its own.
    frames = [each.rescorer.features for each in sample.predictors.values() if each.rescorer]
    features = {name_key(name) for frame in frames for name in frame.columns}
    for column in amounts_that_tell(sample.spec, data.table, data.cases.truth):
        opening = f'The amount "{column}" is 0 for one whole class, so it gives away the answer'
        uses = []
        if name_key(column) in features:
            uses.append("a feature")
        if any(each.ranks_by_gain for each in sample.predictors.values()):
            uses.append("ranked by")
        if uses:
            text = (
                f"{opening}, and it is {' and '.join(uses)}. "
                "If it is known only after the outcome, these results are not real."
            )
            yield Finding(level="warning", code="telling_amount", text=text)
        elif features:
            yield Finding(level="note", code="telling_amount", text=f"{opening}. No model fitted here reads it.")


def daily_budget(sample: BinarySet, data: DataSet) -> Iterator[Finding]:
    budget = sample.budget
    cases = sample.labels
    if budget is None or cases.period is None:
        return
    seen = cases.size + (sample.unlabelled.cases.size if sample.unlabelled else 0)
    unseen = 1 - seen / (data.rows_read + data.left_out.unlabelled)
    actions_a_day = budget.limit * cases.total / (cases.period.max() + 1)
    if budget.unit == "actions" and unseen > NOTABLY_UNSEEN:
        text = (
            f"Each day's actions all go to the rows that have scores, though {unseen:.0%} were left out, so the "
            "gain is off."
        )
        yield Finding(level="warning", code="daily_budget", text=text)
    elif budget.unit == "share" and 0 < actions_a_day < 1:
        text = (
            f"The budget allows {plain(actions_a_day, 2)} of an action on an average day. "
            "The figures count such fractions."
        )
        yield Finding(level="warning", code="daily_budget", text=text)
