"""A regression's two bands, for the mean and for a new observation, and its Gaussian likelihood."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from reportgen.measure.curves import MOST_DOTS, as_drawn, series, some_rows
from reportgen.measure.refits import Refits
from reportgen.measure.sample import Measured, Sample, Scored
from reportgen.measure.study import Study
from reportgen.models.fitting import training_rows
from reportgen.models.workers import all_of
from reportgen.results.records import Curve, Skipped
from reportgen.stats import scoring
from reportgen.stats.arrays import Bools, Floats, sum_by
from reportgen.stats.bands import conformal_half_width, least_squares_half_widths, t_quantile
from reportgen.stats.intervals import Estimate, normal, undefined
from reportgen.tasks.regression.measure import mean_loss

BOOTSTRAP_FITS = 20
# With more rows than this, a band is drawn through the averages of this many runs of them.
BAND_POINTS = 60
UNSOUND = "a band is crossed or infinite"


@dataclass(frozen=True)
class Band:
    """How far each row's band reaches below and above its prediction."""

    below: Floats
    above: Floats
    method: str
    # The half-width for the mean, where it is exact.
    of_mean: Floats | None = None
    # A conformal band assumes no distribution, so its width says nothing of a Gaussian's spread.
    is_conformal: bool = False

    @property
    def is_sound(self) -> Bools:
        """A band that was supplied may be crossed or infinite in some rows."""
        return np.isfinite(self.below) & np.isfinite(self.above) & (-self.below <= self.above)


def measure(study: Study) -> Measured:
    for sample in study.samples.values():
        bands = {model: band_of(study, sample, model) for model in sample.outputs} if sample.held_out else {}
        for model, band in bands.items():
            if band is not None:
                yield from _coverage(sample, model, band)
            elif sample.is_headline and model in study.rankers:
                level = study.lineup.predictors[model].options.level
                reason = (
                    f"A band needs a separate dev set of {np.ceil(level / (1 - level) - 1e-9):.0f} rows or more, "
                    "or columns for lower and upper."
                )
                yield Skipped(section="bands", model=model, reason=reason)
        yield from sample.compared(
            "gaussian_nll", {model: _likelihood(study, sample, model, bands[model]) for model in bands}
        )
        yield from _interval_scores(sample, {model: band for model, band in bands.items() if band})
        if sample.is_headline and not any(bands[model] for model in study.rankers):
            yield Skipped(section="bands", reason="No model has a prediction band.")


def band_of(study: Study, sample: Sample, model: str) -> Band | None:
    predicted = sample.outputs[model]
    if (ends := sample.source.bands.get(model)) is not None:
        lower, upper = ends[sample.kept].T
        return Band(predicted - lower, upper - predicted, "as supplied")
    return _exact(study, sample, model) or _conformal(study, sample, model)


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
    return widths and Band(widths[1], widths[1], "exact t interval", widths[0])


def _calibration_rows(study: Study, sample: Sample, model: str) -> list[tuple[Floats, Floats]]:
    """The residuals and weights that a band may learn from: for each fold the other folds', or else dev's."""
    fold = sample.cases.fold
    if fold is not None:
        residuals = sample.cases.truth - sample.outputs[model]
        return [(residuals[fold != k], sample.cases.weight[fold != k]) for k in range(fold.max() + 1)]
    others = (study.samples.get(name) for name in ("dev", "train_dev") if name != sample.name)
    source = next((each for each in others if each and model in each.outputs), None)
    return [(source.cases.truth - source.outputs[model], source.cases.weight)] if source else []


def _by_fold(sample: Sample, values: list[float]) -> Floats:
    return np.full(len(sample.cases), values[0]) if sample.cases.fold is None else np.array(values)[sample.cases.fold]


def _conformal(study: Study, sample: Sample, model: str) -> Band | None:
    level = sample.predictors[model].options.level
    widths = [conformal_half_width(*each, level) for each in _calibration_rows(study, sample, model)]
    if not widths or not np.isfinite(widths).all():
        return None
    return Band(_by_fold(sample, widths), _by_fold(sample, widths), "split conformal", is_conformal=True)


def _coverage(sample: Sample, model: str, band: Band) -> Measured:
    cases = sample.cases
    residual = cases.truth - sample.outputs[model]
    covered = cases.proportion((-band.below <= residual) & (residual <= band.above))
    yield sample.row("interval_level", sample.predictors[model].options.level, model)
    yield sample.row("interval_coverage", covered, model)
    sound = band.is_sound
    if sound.any():
        width = cases.rows(sound).mean(band.below[sound] + band.above[sound])
        yield sample.row("interval_width", Estimate(width, note=band.method), model)
    else:
        yield sample.row("interval_width", undefined(UNSOUND), model)


def _interval_scores(sample: Sample, bands: dict[str, Band]) -> Measured:
    """width + 2 / (1 - level) * (how far the outcome lies outside), after Gneiting and Raftery (2007).

    Only bands of the same level are compared.
    """
    cases = sample.cases
    by_level: dict[float, dict[str, Scored]] = {}
    for model, band in bands.items():
        level = sample.predictors[model].options.level
        if not band.is_sound.all():
            yield sample.row("interval_score", undefined(UNSOUND), model)
            continue
        residual = cases.truth - sample.outputs[model]
        outside = np.maximum(-band.below - residual, 0) + np.maximum(residual - band.above, 0)
        by_level.setdefault(level, {})[model] = mean_loss(cases, band.below + band.above + 2 / (1 - level) * outside)
    for scored in by_level.values():
        yield from sample.compared("interval_score", scored)


def _likelihood(study: Study, sample: Sample, model: str, band: Band | None) -> Scored:
    cases, note = sample.cases, ""
    residual = cases.truth - sample.outputs[model]
    if band is not None and not band.is_sound.all():
        return undefined(UNSOUND), None
    if band is not None and not band.is_conformal:
        sigma = (band.below + band.above) / (2 * ndtri((1 + sample.predictors[model].options.level) / 2))
    else:
        if not (sources := _calibration_rows(study, sample, model)):
            sources, note = [(residual, cases.weight)], "the spread is from these rows"
        sigma = _by_fold(sample, [float(np.sqrt(np.average(each**2, weights=weight))) for each, weight in sources])
    if not sigma.all():
        return undefined("the predicted spread is 0"), None
    result = scoring.mean(np.log(2 * np.pi * sigma**2) / 2 + np.square(residual / sigma) / 2, cases.weight)
    estimate = normal(result.value, cases.standard_error(result.influence))
    return estimate.marked("optimistic", note) if note else estimate, result


def draw(refits: Refits) -> Measured:
    """Both bands of the leading model that has any, and of least squares."""
    study = refits.study
    bands = {model: band_of(study, study.headline, model) for model in refits.preference}
    usable = [(model, band) for model, band in bands.items() if band and band.is_sound.any()]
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

    sound = band.is_sound
    order = np.argsort(x[sound], kind="stable")
    rank = np.argsort(order)
    run = rank * min(BAND_POINTS, len(rank)) // len(rank)

    def ribbon(kind: str, below: Floats, above: Floats) -> Curve:
        means = (sum_by(run, each[sound]) / np.bincount(run) for each in (x, predicted - below, predicted + above))
        return series(kind, model, *means, label=label, digits=14)

    yield ribbon("prediction_band", band.below, band.above)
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
