"""Training and held-out error against the size of the training set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from reportgen.data.cases import Rows
from reportgen.measure.curves import series
from reportgen.measure.eval_set import Measured
from reportgen.measure.losses import Loss
from reportgen.measure.refits import Refits, Trial, failed
from reportgen.measure.study import Study
from reportgen.models.recipe import Recipe
from reportgen.results.records import Skipped
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.intervals import Estimate, normal

SECTION = "learning_curve"
SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)
# The fits at each share. Those on a half also show how much one fit owes to luck, which takes more of them.
REPEATS = {1 / 16: 4, 1 / 8: 4, 1 / 4: 4, 1 / 2: 8}
FEWEST_ROWS = 10


@dataclass(frozen=True)
class _Refit:
    rows: Rows
    on_training: Floats
    held_out: Bools
    on_held_out: Floats


def _refit(trial: Trial, recipe: Recipe, share: float, repeat: int) -> list[_Refit]:
    refits = []
    for training, held_out in trial.splits():
        part = training if share == 1 else training.take(training.deal(share, [recipe.seed, 7, repeat]))
        fitted = recipe.fit(part)
        on_training = fitted.predict(part.features)
        refits.append(_Refit(part.rows, on_training, held_out, fitted.predict(trial.features[held_out])))
    return refits


def measure(refits: Refits) -> Measured:
    if not (models := (yield from refits.refittable(SECTION))):
        return
    trial = refits.trial
    shares = [share for share in SHARES if share * len(trial.training) >= FEWEST_ROWS]
    repeats = {share: 1 if share == 1 else max(2, REPEATS[share] // trial.parts) for share in shares}
    keys = [(model, share, repeat) for model in models for share in shares for repeat in range(repeats[share])]
    calls = [partial(_refit, trial, refits.recipe(model), share, repeat) for model, share, repeat in keys]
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
            yield failed(SECTION, model, errors[-1])
    if not drawn:
        yield Skipped(section=SECTION, reason="No model could be fitted on half the training rows. Add rows.")


LossOf = Callable[[Floats, Rows], Loss | None]


class _Curve(NamedTuple):
    """By size, and then what the last doubling took off."""

    sizes: list[int]
    on_training: list[float]
    held_out: list[Estimate]
    saved: Estimate


def _losses(study: Study, loss_of: LossOf, run: list[_Refit]) -> tuple[float, Floats]:
    """The training loss, and each headline row's."""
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


def _luck_of_a_fit(cases: Rows, losses: Sequence[Floats]) -> float:
    """The standard deviation of a fit's true error, from each fit's loss on each headline row.

    Fits also differ by which rows judge them. A paired standard error counts that already, so it is taken out.
    """
    average = np.mean(losses, axis=0)
    gaps = [scoring.mean(each - average, cases.weight) for each in losses]
    squares = sum(gap.value**2 - cases.standard_error(gap.influence) ** 2 for gap in gaps)
    return sqrt(max(squares, 0) / (len(losses) - 1))


def _in_errors(study: Study, model: str, runs: dict[float, list[list[_Refit]]]) -> Measured:
    sample = study.headline
    curve = _curve(study, partial(study.loss, model, training=True), runs)
    for size, on_training, held_out in zip(curve.sizes, curve.on_training, curve.held_out, strict=True):
        yield sample.row("learning_training_error", on_training, model, variant=f"rows={size}")
        yield sample.row("learning_error", held_out, model, variant=f"rows={size}")
    yield sample.row("gain_from_doubling", curve.saved, model)
    yield from _lines("learning", model, curve, 1)


def _in_money(study: Study, model: str, runs: dict[float, list[list[_Refit]]]) -> Measured:
    sample = study.headline
    curve = _curve(study, partial(study.paid_loss, model), runs)
    for size, held_out in zip(curve.sizes, curve.held_out, strict=True):
        yield sample.row("learning_cost", held_out.times(sample.population), model, variant=f"rows={size}")
    yield sample.row("money_from_doubling", curve.saved.times(sample.population), model)
    yield from _lines("learning_in_money", model, curve, sample.population)


def _lines(kind: str, model: str, curve: _Curve, scale: float) -> Measured:
    yield series(f"{kind}_training", model, curve.sizes, np.array(curve.on_training) * scale)
    yield series(kind, model, curve.sizes, np.array([each.value for each in curve.held_out]) * scale)
