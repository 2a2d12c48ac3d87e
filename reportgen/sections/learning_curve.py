"""Will more data help? Training and held-out error against the size of the training set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import hypot, sqrt
from typing import NamedTuple

import altair as alt
import numpy as np

from reportgen.data.cases import Labels
from reportgen.measure.curves import series
from reportgen.measure.eval_set import Measured
from reportgen.measure.refits import Holdout, Refits, failed
from reportgen.measure.study import Loss, Study
from reportgen.models.recipe import Recipe
from reportgen.numerals import Sentences, percent
from reportgen.render.charts.plot import INK, Axis, Chart, Plot, extent, metric_axis, panel_width
from reportgen.render.frame import SOLID, Look, looks
from reportgen.results.definitions import LOWER, Definition
from reportgen.results.figures import Figures
from reportgen.results.judged import MoreData, Results
from reportgen.results.records import Skipped
from reportgen.sections.breakdown.judging import is_one_lucky_fit, learning_trend
from reportgen.sections.breakdown.wording import advise
from reportgen.sections.section import Section
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.intervals import Estimate, normal
from reportgen.verdict.audit import Audit

KEY = "learning_curve"
SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)
# The fits at each share. Those on a half also show how much one fit owes to luck, which takes more of them.
REPEATS = {1 / 16: 4, 1 / 8: 4, 1 / 4: 4, 1 / 2: 8}
FEWEST_ROWS = 10


@dataclass(frozen=True)
class _Refit:
    rows: Labels
    on_training: Floats
    held_out: Bools
    on_held_out: Floats


def _refit(holdout: Holdout, recipe: Recipe, share: float, repeat: int) -> list[_Refit]:
    refits = []
    for training, held_out in holdout.splits():
        part = training if share == 1 else training.take(training.deal(share, [recipe.seed, 7, repeat]))
        fitted = recipe.fit(part)
        on_training = fitted.predict(part.features)
        refits.append(_Refit(part.rows, on_training, held_out, fitted.predict(holdout.features[held_out])))
    return refits


def measure(refits: Refits) -> Measured:
    if not (models := (yield from refits.refittable(KEY))):
        return
    holdout = refits.holdout
    shares = [share for share in SHARES if share * len(holdout.training) >= FEWEST_ROWS]
    repeats = {share: 1 if share == 1 else max(2, REPEATS[share] // holdout.parts) for share in shares}
    keys = [(model, share, repeat) for model in models for share in shares for repeat in range(repeats[share])]
    calls = [partial(_refit, holdout, refits.recipe(model), share, repeat) for model, share, repeat in keys]
    results = dict(zip(keys, refits.workers.run("Learning curve", calls), strict=True))
    drawn = False
    for model in models:
        runs = {share: [results[model, share, repeat] for repeat in range(repeats[share])] for share in shares}
        errors = [each for share in shares for each in runs[share] if isinstance(each, Exception)]
        # A small share may be too few rows for the estimator. The curve then starts later.
        fitted = {s: ok for s in shares if len(ok := [r for r in runs[s] if isinstance(r, list)]) == repeats[s]}
        if {0.5, 1.0} <= fitted.keys():
            drawn = True
            yield from _in_errors(refits.study, model, fitted)
            if refits.study.spec.has_money:
                yield from _in_money(refits.study, model, fitted)
        elif errors:
            yield failed(KEY, model, errors[-1])
    if not drawn:
        yield Skipped(section=KEY, reason="No model could be fitted on half the training rows. Add rows.")


LossOf = Callable[[Floats, Labels], Loss | None]


class _Curve(NamedTuple):
    """A learning curve: the errors at each training size, and the error that the last doubling saved."""

    sizes: list[int]
    on_training: list[float]
    held_out: list[Estimate]
    saved: Estimate


def _losses(study: Study, loss_of: LossOf, run: list[_Refit]) -> tuple[float, Floats]:
    """Gives the mean training loss, and the loss on each headline row."""
    cases = study.rows_of(study.headline).cases
    training = []
    held_out = np.zeros(len(cases))
    for each in run:
        rows = study.data.target.as_deployed(each.rows, study.spec) if np.ptp(each.rows.truth) else each.rows
        loss = loss_of(each.on_training, rows)
        assert loss is not None
        training.append(rows.mean(loss.of_rows(each.on_training, rows)))
        held_out[each.held_out] = loss.of_rows(each.on_held_out, cases.rows(each.held_out))
    return float(np.mean(training)), held_out


def _curve(study: Study, loss_of: LossOf, runs: dict[float, list[list[_Refit]]]) -> _Curve:
    cases = study.rows_of(study.headline).cases
    sizes = []
    on_training = []
    held_out = []
    by_row = {}
    for share, repeats in runs.items():
        training, by_row[share] = zip(*(_losses(study, loss_of, run) for run in repeats), strict=True)
        sizes.append(round(float(np.mean([len(each.rows) for run in repeats for each in run]))))
        on_training.append(float(np.mean(training)))
        mean = scoring.mean(np.mean(by_row[share], axis=0), cases.weight)
        held_out.append(normal(mean.value, cases.standard_error(mean.influence), floor=0))
    saved = scoring.mean(np.mean(by_row[0.5], axis=0) - by_row[1.0][0], cases.weight)
    # The halves' luck averages out over their repeats. The one fit on all the rows keeps the whole of its own.
    luck = _luck_of_a_fit(cases, by_row[0.5]) * sqrt(1 + 1 / len(by_row[0.5]))
    return _Curve(sizes, on_training, held_out, normal(saved.value, hypot(cases.standard_error(saved.influence), luck)))


def _luck_of_a_fit(cases: Labels, losses: Sequence[Floats]) -> float:
    """Gives the standard deviation of a fit's true error, from each fit's loss on each headline row.

    Fits also differ by which rows judge them. A paired standard error counts that already, so it is taken out.
    """
    average = np.mean(losses, axis=0)
    gaps = [scoring.mean(each - average, cases.weight) for each in losses]
    squares = sum(gap.value**2 - cases.standard_error(gap.influence) ** 2 for gap in gaps)
    return sqrt(max(squares, 0) / (len(losses) - 1))


def _in_errors(study: Study, model: str, runs: dict[float, list[list[_Refit]]]) -> Measured:
    eval_set = study.headline
    curve = _curve(study, partial(study.loss, model, training=True), runs)
    for size, on_training, held_out in zip(curve.sizes, curve.on_training, curve.held_out, strict=True):
        yield eval_set.row("learning_training_error", on_training, model, variant=f"rows={size}")
        yield eval_set.row("learning_error", held_out, model, variant=f"rows={size}")
    yield eval_set.row("gain_from_doubling", curve.saved, model)
    yield from _lines("learning", model, curve, 1)


def _in_money(study: Study, model: str, runs: dict[float, list[list[_Refit]]]) -> Measured:
    eval_set = study.headline
    curve = _curve(study, partial(study.paid_loss, model), runs)
    for size, held_out in zip(curve.sizes, curve.held_out, strict=True):
        yield eval_set.row("learning_cost", held_out.times(eval_set.population), model, variant=f"rows={size}")
    yield eval_set.row("money_from_doubling", curve.saved.times(eval_set.population), model)
    yield from _lines("learning_in_money", model, curve, eval_set.population)


def _lines(kind: str, model: str, curve: _Curve, scale: float) -> Measured:
    yield series(f"{kind}_training", model, curve.sizes, np.array(curve.on_training) * scale)
    yield series(kind, model, curve.sizes, np.array([each.value for each in curve.held_out]) * scale)


# Wording and charts.


OPENINGS: dict[MoreData, str] = {"helps": "Probably", "does_not_help": "Not much", "unknown": "These rows cannot tell"}


def answer(audit: Audit) -> Sentences:
    model = audit.subject_with("gain_from_doubling")
    trend = learning_trend(audit.evidence, model)
    advice = advise(audit, model)
    advised = advice.more_data
    doubling = f"the last doubling of the training rows of {audit.name(model)} {_effect(audit, model)}"
    is_lucky = is_one_lucky_fit(audit.evidence, model)
    if is_lucky:
        doubling += ", but that is one fit, and the doubling before it gave little"
    shows_no_fall = is_lucky or not audit.get("gain_from_doubling", model).is_clearly_above(0)
    if trend == advised:
        yield f"{OPENINGS[trend]}: {doubling}."
    elif advised == "does_not_help" and shows_no_fall:
        yield f"{OPENINGS[advised]}. The curve is flat within its noise: {doubling}."
    else:
        yield f"{OPENINGS[advised]}, for the reason that the breakdown gives."
        yield f"As for the curve, {doubling}."
    if advised == "does_not_help" and advice.grounds:
        yield advice.text
    if advised == "helps":
        yield "The next doubling will usually give less."
    yield from _other_models(audit, model)


def _effect(audit: Audit, model: str) -> str:
    money = audit.get("money_from_doubling", model)
    if money.value is not None:
        amount = audit.figures.unsigned(money, "losing {}", "saving {}")
        return f"saved {amount}" if money.value >= 0 else f"lost {amount}"
    gain = audit.get("gain_from_doubling", model)
    if audit.setting.breakdown_loss == "squared_error":
        before = audit.evidence.every("learning_error", model)[-2].number
        amount = percent(round(abs(gain.number) / before, 3) if before else 0)
    else:
        amount = audit.figures.unsigned(gain, "adding {}", "taking off {}")
    return f"took {amount} off its error" if gain.number >= 0 else f"added {amount} to its error"


def _other_models(audit: Audit, model: str) -> Sentences:
    others = [name for name in audit.evidence.having("gain_from_doubling") if name != model]
    falling = [name for name in others if learning_trend(audit.evidence, name) == "helps"]
    flat = [name for name in others if learning_trend(audit.evidence, name) == "does_not_help"]
    if falling:
        yield f"{audit.opening(falling, 'is', 'are')} still improving."
    if flat:
        yield f"{audit.opening(flat, 'has', 'have')} little to gain."


def learning(results: Results, model: str) -> alt.LayerChart:
    """Draws one model's learning curve, on a scale that all the models' panels share."""
    in_money = bool(results.drawn("learning_in_money"))
    kind = "learning_in_money" if in_money else "learning"
    (held_out,) = results.drawn(kind, model)
    (training,) = results.drawn(f"{kind}_training", model)
    colour = looks(results.setting)[model].colour
    reference = None if in_money else results.get("unavoidable_error", model).value
    errors = [curve.y for curve in results.drawn(kind) + results.drawn(f"{kind}_training")]
    if reference is not None:
        errors.append((reference,))
    # A flexible model on a handful of rows can be off by any amount.
    highest = min(extent(errors)[1], 2.5 * max(line[-1] for line in errors))

    sizes = held_out.x
    x = Axis("Training rows", (sizes[0] / 1.2, sizes[-1] * 1.2), ",d", log=True, ticks=sizes[::-2])
    figures = Figures(results.setting)
    metric = "learning_cost" if in_money else "learning_error"
    y = metric_axis(results, metric, figures.label(metric) if in_money else figures.loss_name, 0, highest)
    plot = Plot(results, x, y, panel_width(len(results.drawn("learning"))), 175)
    if reference is not None:
        plot.line(x.domain, (reference, reference), Look(INK, SOLID), 0.9)

    def capped(heights: tuple[float, ...]) -> list[float]:
        """A PDF viewer lays out a line even where it is clipped, and may run out of memory on a wild one."""
        return [min(height, 20 * highest) for height in heights]

    plot.line(training.x, capped(training.y), Look(colour, (2, 2)), 1.4, "Training rows")
    plot.line(sizes, capped(held_out.y), Look(colour, SOLID), 2, "Held-out rows")
    plot.dots(sizes, held_out.y, colour, 28, fillOpacity=1)
    return plot.chart()


METRICS = {
    "learning_error": Definition("Held-out error", "breakdown", LOWER, variant="size"),
    "learning_training_error": Definition("Training error", "breakdown", LOWER, variant="size"),
    "gain_from_doubling": Definition("Error saved by the last doubling", "breakdown", span="gap"),
    "learning_cost": Definition("Cost of errors", "money", LOWER, variant="size", needs="costs"),
    "money_from_doubling": Definition("Money saved by the last doubling", "money", needs="costs"),
}

SECTION = Section(
    key="learning_curve",
    question="Will more data help?",
    metrics=METRICS,
    curves=("learning", "learning_training", "learning_in_money", "learning_in_money_training"),
    is_analysis=True,
    refit=measure,
    answer=answer,
    charts={"learning": Chart(learning, "Training and held-out error against training size")},
)
