"""The sentences of a regression."""

from reportgen.judge.brief import Brief, Sentences, listed
from reportgen.judge.verdict import excludes_zero
from reportgen.numerals import percent, plain

# A band may miss its promise by this much before that is worth a warning, however many rows show it.
COVERAGE_SLACK = 0.02


def worth(brief: Brief) -> Sentences:
    model, baseline, disputed = (
        brief.verdict.model,
        brief.best_baseline,
        brief.verdict.outcome == "dev_and_test_disagree",
    )
    if brief.setting.has_money:
        yield from brief.cost_against_baseline(model if disputed else "It")
    else:
        against = f", against {brief.value('rmse', baseline)} for {brief.best_baseline_in_words}" if baseline else ""
        yield f"{f'The RMSE of {model}' if disputed else 'Its RMSE'} is {brief.full('rmse', model)}{against}."


def _shift(brief: Brief, model: str) -> Sentences:
    shift, gain = brief.get("cheapest_shift", model), brief.get("gain_from_shift", model)
    if shift.value is not None and (gain.low or 0) > 0:
        change = f"Add {brief.figures.size(shift)} to" if shift.value > 0 else f"Take {brief.figures.size(shift)} off"
        yield f"{change} every prediction of {model}: at these costs that saves {brief.figures.full(gain)}."


def steps(brief: Brief) -> Sentences:
    model = brief.subject
    yield from (shift := list(_shift(brief, model)))
    width = brief.get("interval_width", model)
    quote = "Quote the band around each unshifted prediction" if shift else "Quote each prediction with its band"
    if width.value is not None and not _falls_short(brief, model):
        yield (
            f"{quote}, {brief.figures.value(width)} wide on average: "
            f"{brief.value('interval_coverage', model)} of outcomes fell inside."
        )


def residuals(brief: Brief) -> Sentences:
    model, figures = brief.subject, brief.figures
    bias, slope, faults = brief.get("mean_error", model), brief.get("calibration_slope", model), []
    if excludes_zero(bias):
        faults.append(f"too {'high' if (bias.value or 0) > 0 else 'low'} by {figures.size(bias)} on average")
    if slope.low is not None and slope.high is not None and not slope.low - 1e-9 <= 1 <= slope.high + 1e-9:
        faults.append(
            f"too {'extreme' if slope.high < 1 else 'timid'} (slope {figures.value(slope)}, where 1 is right)"
        )
    if faults:
        yield f"The predictions of {model} are {listed(faults)}."
    else:
        yield f"No clear lean shows for {model}: its mean error is {figures.full(bias)}."
    halves = sorted(brief.evidence.every("rmse_in_half", model), key=lambda row: row.value or 0)
    if halves and (halves[0].high or 0) < (halves[-1].low or 0):
        yield (
            f"It misses by more on its {halves[-1].variant}: "
            f"an RMSE of {figures.value(halves[-1])} against {figures.value(halves[0])}."
        )


def _falls_short(brief: Brief, model: str) -> bool:
    coverage, level = brief.get("interval_coverage", model), brief.get("interval_level", model).value
    if level is None or coverage.value is None or coverage.high is None:
        return False
    return coverage.high < level and coverage.value < level - COVERAGE_SLACK


def bands(brief: Brief) -> Sentences:
    banded = brief.evidence.having("interval_coverage")
    drawn = [each.model for each in brief.evidence.drawn("prediction_band")]
    model = next(name for name in [*drawn, *brief.verdict.leaderboard] if name in banded)
    promise = percent(brief.evidence.number("interval_level", model))
    yield (
        f"The {promise} prediction band of {model} is {brief.value('interval_width', model)} wide and holds "
        f"{brief.full('interval_coverage', model)} of the outcomes{', which falls short' * _falls_short(brief, model)}."
    )
    if brief.get("mean_interval_width", model).value is not None:
        yield (
            f"The band of its mean is {brief.value('mean_interval_width', model)} wide: that is how far other "
            "training rows could move the prediction, and says nothing of a single outcome."
        )


def narrow_bands(brief: Brief) -> Sentences:
    for model in brief.evidence.rankers:
        if _falls_short(brief, model) and brief.evidence.model(model).role == "model":
            promise = percent(brief.evidence.number("interval_level", model))
            yield (
                f"The {promise} prediction band of {model} holds only {brief.value('interval_coverage', model)} of "
                "the outcomes."
            )


def risk(brief: Brief) -> Sentences:
    model, evidence = brief.subject, brief.evidence
    if not brief.setting.has_money:
        yield (
            f"The spec has no costs, so errors count by their square: the RMSE of {model} is "
            f"{brief.full('rmse', model)}."
        )
    else:
        yield (
            f"The errors of {model} cost {brief.figures.size(brief.get('profit', model))} across "
            f"{plain(evidence.number('population'))} {brief.setting.cases}: {brief.full('average_cost', model)} each."
        )
        yield from _shift(brief, model)
    yield from brief.risks_disagree("gaussian_nll", "average_cost" if brief.setting.has_money else "rmse")
