"""What measuring needs to know of a regression."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from reportgen.data.cases import Rows
from reportgen.measure.actions import Actions
from reportgen.measure.lens import Lens
from reportgen.measure.losses import Loss
from reportgen.measure.sample import Sample
from reportgen.measure.study import Study, Words
from reportgen.results.records import Evidence, LossKind
from reportgen.stats.arrays import Bools, Floats, OfRows
from reportgen.stats.intervals import Estimate
from reportgen.tasks.regression.doubts import residual_doubts
from reportgen.tasks.regression.lens import RegressionLens
from reportgen.tasks.regression.shifts import (
    FEWEST_ROWS,
    RegressionSample,
    cheapest_shift,
    constant_shift,
    costs_of,
    cross_fitted_shifts,
    pinball_losses,
    tallied_residuals,
)

SQUARED_ERROR = Loss("squared_error", lambda output, rows: np.square(output - rows.truth))


@dataclass(frozen=True)
class RegressionStudy(Study):
    _shifts: dict[str, float | None] = field(default_factory=dict, init=False)

    def _sample(self, name: str, key: str) -> RegressionSample:
        sample = super()._sample(name, key)
        has_costs = self.spec.has_money and key in self.data.sets
        models = list(sample.outputs) if has_costs else []
        shifts = dict(zip(models, self.together(partial(self._shift_by_row, sample), models), strict=True))
        return RegressionSample(**vars(sample), shifts=shifts)

    def shifts_on_dev(self, model: str) -> bool:
        if self.data.headline == "dev" or "dev" not in self.data.sets:
            return False
        dev = self.lineup.sets["dev"]
        return model in dev.outputs and dev.cases.size >= FEWEST_ROWS

    def shift(self, model: str) -> float | None:
        """From the spec, or else from dev, or else from all the headline rows."""
        if isinstance(self.whole, RegressionStudy):
            return self.whole.shift(model)
        pinned = self.lineup.predictors[model].options.shift
        if pinned is not None:
            return pinned
        if model not in self._shifts:
            name = "dev" if self.shifts_on_dev(model) else self.data.headline
            residuals, cases = tallied_residuals(self.plain_sample(name, name), model)
            self._shifts[model] = cheapest_shift(residuals, cases) if cases.size >= FEWEST_ROWS else None
        return self._shifts[model]

    def is_cross_fitted(self, model: str) -> bool:
        return self.lineup.predictors[model].options.shift is None and not self.shifts_on_dev(model)

    def _shift_by_row(self, sample: Sample, model: str) -> Floats:
        if sample.is_headline and self.is_cross_fitted(model) and self.whole is None:
            return cross_fitted_shifts(sample, model)
        shift = self.shift(model) if self.has_labels else None
        return constant_shift(sample, shift or 0.0)

    @property
    def default_metric(self) -> str:
        if self.spec.has_money:
            return "average_cost_shifted"
        # RMSE would rate a good upper quantile below a poor mean.
        return "pinball_loss" if self.spec.quantile else "rmse"

    def baseline_words(self, name: str) -> Words:
        if name == self.lineup.linear_baseline_name:
            return Words("Plain linear regression", "plain linear regression")
        return Words("One value for all", "one value for all")

    @property
    def loss_kind(self) -> LossKind:
        return SQUARED_ERROR.kind

    def loss(self, model: str, output: Floats, rows: Rows, *, training: bool) -> Loss:
        return SQUARED_ERROR

    def paid_loss(self, model: str, output: Floats, rows: Rows) -> Loss:
        return Loss("cost", lambda output, rows: costs_of(rows, output - rows.truth))

    def error_of_truth(self, column: str) -> Estimate:
        return SQUARED_ERROR.estimate(self.headline, lambda part: part.reference[column])

    def actions(self, sample: Sample, part: RegressionSample, model: str, evidence: Evidence) -> Actions:
        predicted = part.outputs[model]
        action = predicted
        if evidence.setting.shifts_predictions:
            action = predicted + (part.shifts[model] if part.shifts else self._shift_without_labels(model))
        return Actions(predicted, action, self._losses(part.cases, action - part.cases.truth))

    def _shift_without_labels(self, model: str) -> float:
        is_known = self.has_labels or not self.is_cross_fitted(model)
        return (self.shift(model) or 0.0) if is_known else 0.0

    def regrets(self, model: str, output: Floats | None = None) -> Callable[[RegressionSample], OfRows]:
        def of_part(part: RegressionSample) -> OfRows:
            error = (part.outputs[model] if output is None else output) - part.cases.truth
            return self._losses(part.cases, error + part.shifts[model] if self._is_shifted else error).__getitem__

        return of_part

    def _losses(self, cases: Rows, error: Floats) -> Floats:
        if self.spec.has_money:
            return np.abs(costs_of(cases, error))
        if self.deciding_metric == "pinball_loss":
            return np.abs(pinball_losses(error, self.spec.quantile or 0.5))
        return np.abs(error)

    @property
    def _is_shifted(self) -> bool:
        return self.deciding_metric == "average_cost_shifted"

    def readjusted(self, model: str, output: Floats, rows: Bools, lens: Lens) -> Floats:
        """A shift that made up for a weak segment is no longer needed once that is corrected."""
        if not self._is_shifted or self.lineup.predictors[model].options.shift is not None:
            return output
        cases = self.headline.cases.rows(rows)
        before, after = (
            cheapest_shift(cases.truth - each[rows], cases) or 0.0 for each in (self.headline.outputs[model], output)
        )
        return output + (after - before)

    def lens(self, model: str, output: Floats, cases: Rows) -> Lens:
        return RegressionLens(self.lineup.predictors[model], output, cases)

    def label_doubts(self, sample: Sample, part: Sample, model: str) -> Floats | None:
        known = self.sampled.samples[sample.name]
        return residual_doubts(part.outputs[model], part.cases.truth, known.outputs[model], known.cases.truth)

    def truth_for_users(self, rows: Rows) -> Floats:
        return rows.truth

    def predictions_for_users(self, sample: Sample, model: str, *, as_decisions: bool) -> Floats:
        return sample.outputs[model]
