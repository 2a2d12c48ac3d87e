"""A regression's two bands, for the mean and for a new observation, and its Gaussian likelihood."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from reportgen.measure.curves import MOST_DOTS, as_drawn, series, some_rows
from reportgen.measure.refits import Refits
from reportgen.measure.sample import Measured, Sample
from reportgen.measure.spread import Scored
from reportgen.measure.study import Study
from reportgen.models.fitting import training_rows
from reportgen.models.workers import all_of
from reportgen.results.records import Curve, Skipped
from reportgen.stats.arrays import Bools, Floats, dot, sum_by
from reportgen.stats.bands import conformal_half_width, least_squares_half_widths, t_quantile
from reportgen.stats.intervals import Estimate, normal, undefined
from reportgen.tasks.regression.errors import mean_loss

BOOTSTRAP_FITS = 20
# With more rows than this, a band is drawn through the averages of this many runs of them.
BAND_POINTS = 60
UNSOUND = "a band is crossed or infinite"


class Reach(NamedTuple):
    """How far each row's band reaches below and above its prediction."""

    below: Floats
    above: Floats

    @property
    def is_sound(self) -> Bools:
        """A band that was supplied may be crossed or infinite in some rows."""
        return np.isfinite(self.below) & np.isfinite(self.above) & (-self.below <= self.above)


@dataclass(frozen=True)
class Band:
    reach_in: Callable[[Sample], Reach]
    method: str
    # The half-width for the mean, where it is exact.
    of_mean: Floats | None = None
    # A conformal band assumes no distribution, so its width says nothing of a Gaussian's spread.
    is_conformal: bool = False
    has_unsound_rows: bool = False


def measure(study: Study) -> Measured:
    return study.on_each_set(partial(_of_set, study))


def _of_set(study: Study, sample: Sample) -> Measured:
    models = list(sample.outputs) if sample.held_out else []
    bands = dict(zip(models, sample.together(partial(band_of, study, sample), models), strict=True))
    yield from sample.all_of(
        lambda: sample.gathered(lambda model: _coverage(sample, model, bands[model]), bands),
        lambda: sample.compared("gaussian_nll", lambda model: _likelihood(study, sample, model, bands[model]), bands),
        lambda: _interval_scores(sample, {model: band for model, band in bands.items() if band}),
    )
    if sample.is_headline and not any(bands[model] for model in study.rankers):
        yield Skipped(section="bands", reason="No model has a prediction band.")


def band_of(study: Study, sample: Sample, model: str) -> Band | None:
    if model not in sample.source.bands:
        return _exact(study, sample, model) or _conformal(study, sample, model)

    def reach_in(part: Sample) -> Reach:
        lower, upper = part.source.bands[model][part.kept].T
        return Reach(part.outputs[model] - lower, upper - part.outputs[model])

    unsound = sample.summed(lambda part: int(np.count_nonzero(~reach_in(part).is_sound)))
    return Band(reach_in, "as supplied", has_unsound_rows=unsound > 0)


def _exact(study: Study, sample: Sample, model: str) -> Band | None:
    predictor = sample.predictors[model]
    if predictor.recipe is None or predictor.recipe.select or sample.cases.fold is not None:
        return None
    from sklearn.linear_model import LinearRegression

    estimator, training = predictor.recipe.estimator, training_rows(study.data)
    if type(estimator) is not LinearRegression or not estimator.fit_intercept or estimator.positive:
        return None
    features = sample.source.features
    if features is None or not training.rows.plain:
        return None
    new = training.encoded.encoder.transform(features[sample.kept])
    widths = least_squares_half_widths(training.encoded.x, training.rows.truth, new, predictor.options.level)
    if widths is None:
        return None
    of_mean, of_row = widths
    return Band(lambda _: Reach(of_row, of_row), "exact t interval", of_mean)


def _residuals(model: str, part: Sample) -> Floats:
    return part.cases.truth - part.outputs[model]


def _calibration_sets(study: Study, sample: Sample, model: str) -> list[Sample]:
    """The rows that a band may learn from: for each fold the other folds', or else dev's."""
    fold = sample.cases.fold
    if fold is not None:
        return [sample.of_rows("", np.flatnonzero(fold != k)) for k in range(fold.max() + 1)]
    others = (study.samples.get(name) for name in ("dev", "train_dev") if name != sample.name)
    return [each for each in others if each and model in each.outputs][:1]


def _by_fold(part: Sample, values: list[float]) -> Floats:
    return np.full(len(part.cases), values[0]) if part.cases.fold is None else np.array(values)[part.cases.fold]


def _conformal(study: Study, sample: Sample, model: str) -> Band | None:
    level = sample.predictors[model].options.level
    widths = []
    for source in _calibration_sets(study, sample, model):
        sizes, cases = source.tallied(lambda part: np.abs(_residuals(model, part)))
        widths.append(conformal_half_width(sizes, cases.weight, level, cases.size))
    if not widths or not np.isfinite(widths).all():
        return None
    return Band(lambda part: Reach(*[_by_fold(part, widths)] * 2), "split conformal", is_conformal=True)


def _coverage(sample: Sample, model: str, band: Band | None) -> Measured:
    level = sample.predictors[model].options.level
    if band is None:
        if sample.is_headline and model in sample.rankers:
            reason = (
                f"A band needs a separate dev set of {np.ceil(level / (1 - level) - 1e-9):.0f} rows or more, "
                "or columns for lower and upper."
            )
            yield Skipped(section="bands", model=model, reason=reason)
        return

    def is_covered(part: Sample) -> Bools:
        below, above = band.reach_in(part)
        residual = _residuals(model, part)
        return (-below <= residual) & (residual <= above)

    def sound_widths(part: Sample) -> tuple[float, float]:
        reach = band.reach_in(part)
        sound = reach.is_sound
        weight = part.cases.weight[sound]
        return dot(reach.below[sound] + reach.above[sound], weight), float(weight.sum())

    covered, sums = sample.both(lambda: sample.share(is_covered), lambda: sample.summed(sound_widths))
    widths, weight = sums
    yield sample.row("interval_level", level, model)
    yield sample.row("interval_coverage", covered, model)
    yield sample.row(
        "interval_width", Estimate(widths / weight, note=band.method) if weight else undefined(UNSOUND), model
    )


def _interval_scores(sample: Sample, bands: dict[str, Band]) -> Measured:
    """width + 2 / (1 - level) * (how far the outcome lies outside), after Gneiting and Raftery (2007).

    Only bands of the same level are compared.
    """

    def scores(model: str, part: Sample) -> Floats:
        below, above = bands[model].reach_in(part)
        residual = _residuals(model, part)
        outside = np.maximum(-below - residual, 0) + np.maximum(residual - above, 0)
        score: Floats = below + above + 2 / (1 - part.predictors[model].options.level) * outside
        return score

    by_level: dict[float, list[str]] = {}
    for model, band in bands.items():
        if band.has_unsound_rows:
            yield sample.row("interval_score", undefined(UNSOUND), model)
        else:
            by_level.setdefault(sample.predictors[model].options.level, []).append(model)
    for models in by_level.values():
        yield from sample.compared("interval_score", lambda model: mean_loss(sample, partial(scores, model)), models)


def _likelihood(study: Study, sample: Sample, model: str, band: Band | None) -> Scored | Estimate:
    if band is not None and band.has_unsound_rows:
        return undefined(UNSOUND)
    stated = band if band is not None and not band.is_conformal else None
    sources = [] if stated else _calibration_sets(study, sample, model)
    own_rows = [] if stated or sources else [sample]
    spreads = [sqrt(each.average(lambda part: np.square(_residuals(model, part)))) for each in sources + own_rows]

    def sigma_in(part: Sample) -> Floats:
        if stated is None:
            return _by_fold(part, spreads)
        below, above = stated.reach_in(part)
        sigma: Floats = (below + above) / (2 * ndtri((1 + part.predictors[model].options.level) / 2))
        return sigma

    def losses(part: Sample) -> Floats:
        sigma = sigma_in(part)
        loss: Floats = np.log(2 * np.pi * sigma**2) / 2 + np.square(_residuals(model, part) / sigma) / 2
        return loss

    def interval(value: float, se: float) -> Estimate:
        estimate = normal(value, se)
        return estimate.marked("optimistic", "the spread is from these rows") if own_rows else estimate

    if sample.summed(lambda part: int(np.count_nonzero(sigma_in(part) == 0))) if stated else not all(spreads):
        return undefined("the predicted spread is 0")
    return sample.mean(losses, interval)


def draw(refits: Refits) -> Measured:
    """Both bands of the leading model that has any, and of least squares."""
    study = refits.study
    bands = {model: band_of(study, study.headline, model) for model in refits.preference}
    usable = [(model, band) for model, band in bands.items() if band and band.reach_in(study.headline).is_sound.any()]
    for place, (model, band) in enumerate(usable):
        if place == 0 or band.of_mean is not None:
            yield from _drawn(refits, model, band)


def _drawn(refits: Refits, model: str, band: Band) -> Measured:
    sample = refits.study.headline
    cases = sample.cases
    predicted = sample.outputs[model]
    features = sample.source.features
    x = predicted
    label = ""
    of_mean = band.of_mean
    if features is not None and sample.predictors[model].recipe is not None:
        if of_mean is None:
            of_mean = _bootstrap_half_width(refits, model)
        has_one_number = features.dtypes.tolist() == [np.float64] and features.notna().all(axis=None)
        if has_one_number:
            x = refits.trial.features.iloc[:, 0].to_numpy()
            label = str(features.columns[0])

    reach = band.reach_in(sample)
    sound = reach.is_sound
    order = np.argsort(x[sound], kind="stable")
    rank = np.argsort(order)
    run = rank * min(BAND_POINTS, len(rank)) // len(rank)

    def ribbon(kind: str, below: Floats, above: Floats) -> Curve:
        means = (sum_by(run, each[sound]) / np.bincount(run) for each in (x, predicted - below, predicted + above))
        return series(kind, model, *means, label=label, digits=14)

    yield ribbon("prediction_band", *reach)
    if of_mean is not None:
        yield ribbon("mean_band", of_mean, of_mean)
    dots = some_rows(cases.weight, MOST_DOTS, sample.spec.seed)
    yield series("band_rows", model, as_drawn(x[dots]), as_drawn(cases.truth[dots]), label=label)
    if of_mean is not None:
        method = band.method if band.of_mean is not None else f"{BOOTSTRAP_FITS} bootstrap refits"
        yield sample.row("mean_interval_width", Estimate(2 * cases.mean(of_mean), note=method), model)


def _bootstrap_half_width(refits: Refits, model: str) -> Floats:
    predictor = refits.study.lineup.predictors[model]
    calls = [partial(refits.trial.bootstrap, refits.recipe(model), number) for number in range(BOOTSTRAP_FITS)]
    spread: Floats = np.std(all_of(refits.workers.run("Band of the mean", calls)), axis=0, ddof=1)
    return t_quantile(predictor.options.level, BOOTSTRAP_FITS - 1) * spread
