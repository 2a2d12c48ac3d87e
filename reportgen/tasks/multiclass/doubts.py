"""The suspicion that a model numbers the classes in another order than the data does."""

from collections.abc import Iterator
from math import log, sqrt

import numpy as np

from reportgen.phrases import listed
from reportgen.verdict.audit import Audit
from reportgen.verdict.suspicions import Suspicion, given_models

# Another order must raise the mean recall of the classes that it moves by this much, and by this many standard errors.
BETTER_ORDER = 0.1
BEYOND_CHANCE = 2.5
# Where one class is so common that the answers show nothing, an AUC this low still does.
SUSPECT_AUC = 0.4
CHANCE_AUC = 0.5
MOST_EXAMPLES = 3


def class_order(audit: Audit) -> Iterator[Suspicion]:
    for model in given_models(audit):
        auc = audit.get("roc_auc", model)
        if meanings := _better_order(audit, model):
            examples = [f'"{answer}" for "{actual}"' for answer, actual in meanings.items()][:MOST_EXAMPLES]
            sign = f"it tends to answer {listed(examples)}"
        elif auc.is_clearly_below(CHANCE_AUC) and auc.number < SUSPECT_AUC:
            sign = f"its AUC is {audit.figures.value(auc)}, which is worse than guessing"
        else:
            continue
        name = audit.name(model)
        fix = f"List the data's label for each class of {name}, in the model's own order, in its `classes`."
        if audit.context.origins[model] == "columns":
            fix = f"Give each class its own column in the `predictions` of {name}."
        yield Suspicion(
            code="class_order",
            headline=f"Check the order of the classes of {name}: they seem to be mixed up.",
            evidence=f"The predictions of {name} seem to have the classes in another order: {sign}.",
            fix=fix,
            # Read in the right order, it may be the best of all.
            leads=True,
        )


def _better_order(audit: Audit, model: str) -> dict[str, str]:
    """The class that each answer seems to stand for, of those that clearly stand for another."""
    from scipy.optimize import linear_sum_assignment

    classes = audit.setting.classes
    place = {name: number for number, name in enumerate(classes)}
    table = np.zeros((len(classes), len(classes)))
    for cell in audit.evidence.every("confusion", model):
        table[place[cell.of_class], place[cell.variant]] = cell.number
    # Shares of each actual class, so that a model that favours one answer gains nothing from another order.
    totals = table.sum(axis=1)
    shares = table / np.where(totals > 0, totals, 1)[:, None]
    actual, answer = linear_sum_assignment(shares, maximize=True)
    moved = (actual != answer) & (totals > 0)
    if not moved.any():
        return {}
    actual, answer = actual[moved], answer[moved]
    reordered, as_read = shares[actual, answer], shares[actual, actual]
    rows = totals[actual] / totals.sum() * audit.evidence.number("rows")
    gain = reordered - as_read
    noise = sqrt(np.sum((reordered + as_read) / rows))
    # The best of many orders gains something by luck alone.
    limit = BEYOND_CHANCE + sqrt(len(actual) * log(len(classes)))
    if gain.mean() <= BETTER_ORDER or gain.sum() <= limit * noise:
        return {}
    return {classes[given]: classes[true] for given, true in zip(answer, actual, strict=True)}
