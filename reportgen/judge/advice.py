"""Will more data help? Read from the error breakdown, and only where a gap is clear of its noise."""

from itertools import combinations

from reportgen.judge.brief import Brief, Sentences
from reportgen.results.catalogue import NOT_SEPARABLE
from reportgen.results.figures import percent, plain
from reportgen.results.records import Metric
from reportgen.stats.intervals import Estimate, independent_difference

RARE = 0.1
# Shares of positives differ clearly when the gap passes both this many standard errors and this fraction.
PREVALENCE_ERRORS, PREVALENCE_FRACTION = 2.58, 0.1
# A training error under this fraction of the held-out error means that the model recalls its training rows.
MEMORISED = 0.1


def advise(brief: Brief, model: str) -> list[str]:
    """The advice, then its grounds. Empty when the breakdown supports none."""
    names = ("avoidable_bias", "bias", "variance", "data_mismatch", "dev_overfit")
    parts = {name: row for name in names if (row := brief.get(name, model)).value is not None}
    if "variance" not in parts or _shifted_prevalence(brief):
        return []
    largest = max(parts.values(), key=lambda row: row.value or 0)
    if not _clearly_above(largest, 0):
        return []
    size, variance = brief.figures.full(largest), parts["variance"]
    if largest.metric == "bias":
        # It includes the unavoidable error, so being above zero says nothing.
        if not _clearly_above(largest, variance.high or 0):
            return []
        return [
            f"More data is unlikely to help {model} much: most of its error is there on the training rows too.",
            f"Training error is {size}; variance adds {brief.figures.full(variance)}.",
        ]
    if largest.metric == "avoidable_bias":
        return [
            f"More data will not help {model}: reduce bias with better features or a more flexible model.",
            f"The largest part is avoidable bias, {size}; variance is {brief.figures.full(variance)}.",
        ]
    if largest.metric == "data_mismatch":
        return [
            f"More of the same data will not help {model}: train on rows more like the held-out ones.",
            f"The largest part is data mismatch, {size}.",
        ]
    if largest.metric == "dev_overfit":
        return [
            f"More training data is not the first need of {model}: get a larger or fresher dev set.",
            f"The largest part is the gap from dev to {brief.setting.headline}, {size}.",
        ]
    return _on_variance(brief, model, variance)


def _on_variance(brief: Brief, model: str, variance: Metric) -> list[str]:
    size = brief.figures.full(variance)
    training = brief.evidence.number("breakdown_error", model, on="train")
    memorises = training < MEMORISED * brief.evidence.number("breakdown_error", model)
    if memorises or (brief.get("avoidable_bias", model).value or 0) < 0:
        return [
            f"{model} fits its training rows too closely to show whether more data would help; a learning curve would.",
            f"Its error rises by {size} on new rows.",
        ]
    if NOT_SEPARABLE in variance.note:
        return [
            f"More data may help {model}, if it is like the held-out rows. Add a train_dev set to find out.",
            f"The largest part, {size}, is {NOT_SEPARABLE}.",
        ]
    return [
        f"More data is likely to help {model}, and so is stronger regularisation.",
        f"The largest part is variance, {size}.",
    ]


def _clearly_above(row: Metric, level: float) -> bool:
    return row.low is not None and row.low > level


def _shifted_prevalence(brief: Brief) -> str:
    sets = dict.fromkeys(["train", "train_dev", "dev", brief.setting.headline])
    rows = [row for name in sets if (row := brief.evidence.get("prevalence", on=name)).value is not None]
    for first, second in combinations(rows, 2):
        a, b = first.value or 0, second.value or 0
        se = independent_difference(Estimate(a, se=first.se), Estimate(b, se=second.se)).se or 0
        if abs(a - b) > max(PREVALENCE_ERRORS * se, PREVALENCE_FRACTION * min(a, b, 1 - a, 1 - b)):
            return f"{percent(a)} of {first.dataset} and {percent(b)} of {second.dataset}"
    return ""


def answer(brief: Brief) -> Sentences:
    model, evidence, headline = brief.subject, brief.evidence, brief.setting.headline
    has_parts = brief.get("variance", model).value is not None
    if not has_parts:
        yield (
            f"Whether more data would help {model} cannot be told without its error on the training rows. "
            "Add a train set with its predictions."
        )
    elif shift := _shifted_prevalence(brief):
        yield f"No advice: positives are {shift}, so the sets' errors are not comparable."
    else:
        unclear = f"No advice on more data: no part of the error of {model} stands clear of its sampling noise."
        yield from advise(brief, model) or [unclear]

    reference, error = brief.get("unavoidable_error", model).value, brief.get("breakdown_error", model).value
    avoidable = brief.get("avoidable_bias", model)
    if avoidable.value is not None and avoidable.value < 0:
        yield (
            f"Avoidable bias is {brief.figures.value(avoidable)}: on its training rows the model beats the "
            "reference, which is therefore no floor there."
        )
    if reference is not None and error is not None and error > reference:
        yield (
            f"The Bayes error is at most the reference, {percent(reference)}, so at least "
            f"{plain(100 * (error - reference))} points of the {percent(error)} on {headline} are avoidable."
        )
    elif reference is not None and error is not None:
        yield f"At {percent(error)} on {headline}, it already matches the reference, {percent(reference)}."
    elif brief.get("bayes_error_bound").value is not None:
        how = "" if brief.setting.breakdown_loss == "cost" else "; set reference.human_error to split it off"
        yield f"With no reference, the unavoidable part is at most {brief.value('bayes_error_bound')}{how}."
    prevalence = evidence.number("prevalence")
    if has_parts and brief.setting.breakdown_loss == "error" and min(prevalence, 1 - prevalence) < RARE:
        yield (
            f"With {percent(prevalence)} positives the plain error rate says little: "
            "set breakdown.loss to balanced_error or cost."
        )
