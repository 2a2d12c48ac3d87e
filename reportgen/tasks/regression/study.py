"""A regression's target, output and baselines, and what measuring needs to know of the task."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from reportgen.data.cases import Labels
from reportgen.data.load import Data
from reportgen.data.numbers import read_numbers
from reportgen.data.score_cells import CellScores
from reportgen.data.table import Table
from reportgen.data.target import Target, cost_refusal
from reportgen.measure.eval_set import EvalSet
from reportgen.measure.study import Actions, LinkScale, Loss, Place, Study, Words
from reportgen.models.estimators import ModelClasses, Modelling, OutputKind, single_output
from reportgen.models.lineup import Baselines, constant_outputs, set_to_learn_from
from reportgen.models.scores import Predictor
from reportgen.results.records import Evidence, LossKind
from reportgen.spec.load import LoadedSpec
from reportgen.spec.models import Model
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.quantiles import weighted_quantile
from reportgen.stats.segment_search import Channel
from reportgen.summary.counts import Counts
from reportgen.summary.rows import ScoredRows
from reportgen.tasks.regression.losses import (
    FEWEST_ROWS,
    RESIDUALS,
    RegressionSet,
    cheapest_shift,
    costs_of,
    cross_fitted_shifts,
    pinball_losses,
)


class RegressionBaselines(Baselines):
    linear_name = "linear_baseline"

    def linear_estimator(self) -> Any:
        from sklearn.linear_model import LinearRegression

        return LinearRegression()

    def constants(self, spec: Spec, data: Data) -> Iterator[Predictor]:
        learnt_on = set_to_learn_from(data)
        if learnt_on is None:
            return
        quantile = spec.quantile

        def constant_of(rows: Labels) -> Floats:
            return np.array(weighted_quantile(rows.truth, rows.weight, quantile) if quantile else rows.mean(rows.truth))

        outputs = constant_outputs(data, learnt_on, constant_of)
        source = f"the {quantile:g} quantile of {learnt_on}" if quantile else f"the mean of {learnt_on}"
        yield Predictor("mean_baseline", source, "quantity", outputs, role="baseline", constant=True)

    def twins(self, spec: Spec, champion: Predictor) -> Iterator[Predictor]:
        """A model without a `shift` is measured at its cheapest, but runs with none."""
        if not spec.has_money or spec.decide_by not in (None, "average_cost_shifted") or champion.constant:
            return
        if champion.options.shift is None:
            yield champion.twin("as_it_runs", shift=0.0)
        if champion.options.adjust:
            yield champion.twin("adjusted", shift=None)


# Three standard deviations of a normal, in median absolute deviations.
FAR_RESIDUAL = 3 * 1.4826
ROWS_PER_BAND = 100
MOST_BANDS = 20


def residual_doubts(predicted: Floats, truth: Floats, known_predicted: Floats, known_truth: Floats) -> Floats | None:
    """Rates each label's doubt from 0 to 1: a half at three robust standard deviations from like predictions' errors.

    Errors usually grow with the prediction, so one spread for all would only doubt the largest rows.
    """
    residual = known_truth - known_predicted
    order = np.argsort(known_predicted, kind="stable")
    bands = np.array_split(order, np.clip(len(order) // ROWS_PER_BAND, 1, MOST_BANDS))
    middles = [np.median(known_predicted[rows]) for rows in bands]
    centres = [np.median(residual[rows]) for rows in bands]
    known = np.abs(residual - np.interp(known_predicted, middles, centres))
    if not known.any():
        return None
    spreads = [np.median(known[rows]) or known.mean() for rows in bands]
    distance = np.abs(truth - predicted - np.interp(predicted, middles, centres))
    far = FAR_RESIDUAL * np.interp(predicted, middles, spreads)
    doubts: Floats = distance**2 / (distance**2 + far**2)
    return doubts


@dataclass(frozen=True)
class RegressionLinkScale(LinkScale):
    def channels(self) -> list[Channel]:
        return [Channel("", self.cases.truth, self.output, False, self.no_extras, self.cases.weight)]

    def moved(self, output: Floats, channel: str, step: float) -> Floats:
        return output + step


# What measuring needs to know of a regression.


SQUARED_ERROR = Loss("squared_error", lambda output, rows: np.square(output - rows.truth))


@dataclass(frozen=True)
class RegressionStudy(Study):
    baselines = RegressionBaselines()

    if TYPE_CHECKING:

        @cached_property
        def eval_sets(self) -> Mapping[str, RegressionSet]: ...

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

    def _shifts(self, eval_set: EvalSet, model: str) -> Floats:
        if eval_set.is_headline and self.is_cross_fitted(model):
            return cross_fitted_shifts(self._residuals(eval_set.key, model))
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
        return Words("One value for all", "always predicting the same value")

    @property
    def loss_kind(self) -> LossKind:
        return SQUARED_ERROR.kind

    def loss(self, model: str, output: Floats, rows: Labels, *, training: bool) -> Loss:
        return SQUARED_ERROR

    def paid_loss(self, model: str, output: Floats, rows: Labels) -> Loss:
        return Loss("cost", lambda output, rows: costs_of(rows, output - rows.truth))

    def loss_on(self, model: str, eval_set: EvalSet) -> Loss:
        return SQUARED_ERROR

    def loss_of_truth(self) -> Loss:
        return SQUARED_ERROR

    def actions(self, eval_set: RegressionSet, model: str, evidence: Evidence) -> Callable[[ScoredRows], Actions]:
        is_shifted = evidence.setting.shifts_predictions
        without_labels = self._shift_without_labels(model) if is_shifted and not eval_set.shifts else 0.0

        def of_rows(rows: ScoredRows) -> Actions:
            predicted = rows.output(model)
            action = predicted + (eval_set.shifts_on(model, rows) if is_shifted and eval_set.shifts else without_labels)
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
        eval_set, losses, is_shifted = self.headline, self._losses, self._is_shifted

        def of_rows(rows: ScoredRows, output: Floats) -> Floats:
            error = output - rows.cases.truth
            return losses(rows.cases, error + eval_set.shifts_on(model, rows) if is_shifted else error)

        return of_rows

    @property
    def _losses(self) -> Callable[[Labels, Floats], Floats]:
        """The function that turns the rows' errors into what the deciding metric counts."""
        if self.spec.has_money:
            return lambda cases, error: np.abs(costs_of(cases, error))
        if self.deciding_metric == "pinball_loss":
            quantile = self.spec.quantile or 0.5
            return lambda _, error: np.abs(pinball_losses(error, quantile))
        return lambda _, error: np.abs(error)

    @property
    def _is_shifted(self) -> bool:
        return self.deciding_metric == "average_cost_shifted"

    def readjusted(self, model: str, output: Floats, rows: Bools, link_scale: LinkScale) -> Floats:
        """Moves a corrected output by the change in its cheapest shift, which may have made up for a weak segment."""
        if not self._is_shifted or self.lineup.predictors[model].options.shift is not None:
            return output
        in_hand = self.rows_of(self.headline)
        cases = in_hand.cases.rows(rows)
        before, after = (
            cheapest_shift(cases.truth - each[rows], cases) or 0.0 for each in (in_hand.output(model), output)
        )
        return output + (after - before)

    def link_scale(self, model: str, output: Floats, cases: Labels) -> LinkScale:
        return RegressionLinkScale(self.lineup.predictors[model], output, cases)

    def label_doubts(self, eval_set: EvalSet, model: str, rows: ScoredRows) -> Floats | None:
        known = self.sample_of(eval_set)
        return residual_doubts(rows.output(model), rows.cases.truth, known.output(model), known.cases.truth)

    def truth_for_users(self, rows: Labels) -> Floats:
        return rows.truth

    def predictions_for_users(self, eval_set: EvalSet, model: str, rows: ScoredRows, *, as_decisions: bool) -> Floats:
        return rows.output(model)


class RegressionModelling(Modelling):
    unsuited_estimators = ("classifier",)
    # These give numbers from 0 to 1, which are as good a quantity as a probability.
    plain_objectives = ("reg:logistic", "cross_entropy")

    def output(self, estimator: Any, features: Any, labels: list[Any]) -> Any:
        return single_output(estimator, features)

    def kind_of_estimator(self, estimator: Any, outputs: Iterable[Floats]) -> OutputKind:
        return "quantity"

    def kind_of_column(self, model: Model, outputs: Iterable[Floats]) -> OutputKind:
        return "quantity"

    def match_classes(self, model: Any, classes: ModelClasses, names: Sequence[str]) -> list[Any]:
        if classes.by_key:
            raise classes.mismatch(names)
        return []


@dataclass(frozen=True)
class Quantity(Target):
    noun: ClassVar[str] = "value"

    @classmethod
    def find(cls, tables: Sequence[Table], loaded: LoadedSpec) -> Self:
        return cls(names=())

    def truth(self, table: Table, name: str) -> Floats:
        values = read_numbers(table, name)
        infinite = np.isinf(values)
        if infinite.any():
            raise table.refusal(name, infinite, "{cell} is not a finite number", "correct or empty the cell")
        return values

    def strata(self, truth: Floats) -> Ints:
        return np.zeros(len(truth), dtype=np.intp)

    def as_fitted(self, rows: Labels) -> Floats:
        return rows.truth

    def rows(self, read: Labels) -> Labels:
        return read

    def default_costs(self, spec: Spec) -> dict[str, float]:
        return {"over": 0.0, "under": 0.0}

    def check_costs(self, rows: Labels, loaded: LoadedSpec) -> None:
        if not loaded.spec.costs:
            return
        earns = any(amounts.min() < 0 for amounts in rows.cost.values())
        costs_something = any(amounts.any() for amounts in rows.cost.values())
        if earns or not costs_something:
            raise cost_refusal(loaded, "an error must cost something, and cannot earn money")

    def read_column(self, table: Table, name: str, model: Model) -> Floats:
        return read_numbers(table, name)

    def from_score_cells(self, table: Table, name: str, cells: CellScores, model: Model) -> Floats:
        width = cells.values.shape[1]
        if width > 1:
            cause = f"{{cell}} holds {width} numbers, and a regression predicts one"
            raise table.refusal(name, ~np.isnan(cells.values[:, 0]), cause, "name a column of numbers")
        return cells.values[:, 0]
