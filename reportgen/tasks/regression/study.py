"""What measuring needs to know of a regression."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from reportgen.data.cases import Rows
from reportgen.measure.actions import Actions
from reportgen.measure.eval_set import EvalSet
from reportgen.measure.lens import Lens
from reportgen.measure.losses import Loss
from reportgen.measure.study import Place, Study, Words
from reportgen.results.records import Evidence, LossKind
from reportgen.stats.arrays import Bools, Floats
from reportgen.summary.counts import Counts
from reportgen.summary.rows import ScoredRows
from reportgen.tasks.regression.baselines import RegressionBaselines
from reportgen.tasks.regression.doubts import residual_doubts
from reportgen.tasks.regression.lens import RegressionLens
from reportgen.tasks.regression.shifts import (
    FEWEST_ROWS,
    RESIDUALS,
    RegressionSet,
    cheapest_shift,
    costs_of,
    cross_fitted_shifts,
    pinball_losses,
)

SQUARED_ERROR = Loss("squared_error", lambda output, rows: np.square(output - rows.truth))


@dataclass(frozen=True)
class RegressionStudy(Study):
    baselines = RegressionBaselines()

    if TYPE_CHECKING:

        @cached_property
        def samples(self) -> Mapping[str, RegressionSet]: ...

        @property
        def headline(self) -> RegressionSet: ...

    def with_decisions(self, eval_set: EvalSet) -> RegressionSet:
        if eval_set.is_slice:
            return RegressionSet(**eval_set.fields, shifts=eval_set.whole.shifts)
        models = eval_set.models if self.spec.has_money and eval_set.is_labelled else ()
        return RegressionSet(**eval_set.fields, shifts={model: self._shifts(eval_set, model) for model in models})

    def _residuals(self, key: str, model: str) -> Counts:
        residuals: Counts = self.without_decisions(Place(key)).counts(RESIDUALS)[model]
        return residuals

    def shifts_on_dev(self, model: str) -> bool:
        if self.data.headline == "dev" or "dev" not in self.data.sets:
            return False
        dev = self.without_decisions(Place("dev"))
        return model in dev.models and dev.sizes.rows >= FEWEST_ROWS

    def shift(self, model: str) -> float | None:
        """Gives the shift from the spec, or else from dev, or else from all the headline rows."""
        pinned = self.lineup.predictors[model].options.shift
        if pinned is not None:
            return pinned
        residuals = self._residuals("dev" if self.shifts_on_dev(model) else self.data.headline, model)
        return cheapest_shift(residuals.values, residuals) if residuals.size >= FEWEST_ROWS else None

    def is_cross_fitted(self, model: str) -> bool:
        return self.lineup.predictors[model].options.shift is None and not self.shifts_on_dev(model)

    def _shifts(self, sample: EvalSet, model: str) -> Floats:
        if sample.is_headline and self.is_cross_fitted(model):
            return cross_fitted_shifts(self._residuals(sample.key, model))
        return np.array([(self.shift(model) if self.has_labels else None) or 0.0])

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

    def loss_on(self, model: str, sample: EvalSet) -> Loss:
        return SQUARED_ERROR

    def loss_of_truth(self) -> Loss:
        return SQUARED_ERROR

    def actions(self, sample: RegressionSet, model: str, evidence: Evidence) -> Callable[[ScoredRows], Actions]:
        is_shifted = evidence.setting.shifts_predictions
        without_labels = self._shift_without_labels(model) if is_shifted and not sample.shifts else 0.0

        def of_rows(rows: ScoredRows) -> Actions:
            predicted = rows.output(model)
            action = predicted + (sample.shifts_on(model, rows) if is_shifted and sample.shifts else without_labels)
            return Actions(predicted, action, self._losses(rows.cases, action - rows.cases.truth))

        return of_rows

    def _shift_without_labels(self, model: str) -> float:
        is_known = self.has_labels or not self.is_cross_fitted(model)
        return (self.shift(model) or 0.0) if is_known else 0.0

    def regrets(self, model: str) -> Callable[[ScoredRows], Floats]:
        regrets_of = self._regrets(model)
        return lambda rows: regrets_of(rows, rows.output(model))

    def regrets_with(self, model: str, output: Floats) -> Floats:
        return self._regrets(model)(self.rows_of(self.headline), output)

    def _regrets(self, model: str) -> Callable[[ScoredRows, Floats], Floats]:
        sample, losses, is_shifted = self.headline, self._losses, self._is_shifted

        def of_rows(rows: ScoredRows, output: Floats) -> Floats:
            error = output - rows.cases.truth
            return losses(rows.cases, error + sample.shifts_on(model, rows) if is_shifted else error)

        return of_rows

    @property
    def _losses(self) -> Callable[[Rows, Floats], Floats]:
        """Turns the rows' errors into what the deciding metric counts."""
        if self.spec.has_money:
            return lambda cases, error: np.abs(costs_of(cases, error))
        if self.deciding_metric == "pinball_loss":
            quantile = self.spec.quantile or 0.5
            return lambda _, error: np.abs(pinball_losses(error, quantile))
        return lambda _, error: np.abs(error)

    @property
    def _is_shifted(self) -> bool:
        return self.deciding_metric == "average_cost_shifted"

    def readjusted(self, model: str, output: Floats, rows: Bools, lens: Lens) -> Floats:
        """A shift that made up for a weak segment is no longer needed once that is corrected."""
        if not self._is_shifted or self.lineup.predictors[model].options.shift is not None:
            return output
        in_hand = self.rows_of(self.headline)
        cases = in_hand.cases.rows(rows)
        before, after = (
            cheapest_shift(cases.truth - each[rows], cases) or 0.0 for each in (in_hand.output(model), output)
        )
        return output + (after - before)

    def lens(self, model: str, output: Floats, cases: Rows) -> Lens:
        return RegressionLens(self.lineup.predictors[model], output, cases)

    def label_doubts(self, sample: EvalSet, model: str, rows: ScoredRows) -> Floats | None:
        known = self.batches.sample(sample.key)
        return residual_doubts(rows.output(model), rows.cases.truth, known.output(model), known.cases.truth)

    def truth_for_users(self, rows: Rows) -> Floats:
        return rows.truth

    def predictions_for_users(self, sample: EvalSet, model: str, rows: ScoredRows, *, as_decisions: bool) -> Floats:
        return rows.output(model)
