"""What measuring needs to know of a multiclass task."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.data.cases import Rows, Weighted
from reportgen.measure.actions import Actions
from reportgen.measure.eval_set import EvalSet
from reportgen.measure.lens import Lens
from reportgen.measure.losses import Loss, class_shares, error_weights
from reportgen.measure.study import LOGISTIC_BASELINE, Study, Words
from reportgen.results.records import Evidence, LossKind
from reportgen.stats.arrays import Floats
from reportgen.summary.rows import ScoredRows
from reportgen.tasks.multiclass.answers import answers
from reportgen.tasks.multiclass.baselines import MulticlassBaselines
from reportgen.tasks.multiclass.lens import MulticlassLens


@dataclass(frozen=True)
class MulticlassStudy(Study):
    baselines = MulticlassBaselines()

    @property
    def default_metric(self) -> str:
        return "average_cost" if self.spec.has_money else "error_rate"

    def baseline_words(self, name: str) -> Words:
        if name == self.lineup.linear_baseline_name:
            return LOGISTIC_BASELINE
        target = self.data.target
        given = answers(target, self.lineup.predictors[name], self.rows_of(self.headline).output(name))
        kind = "cheapest fixed" if self.spec.has_money else "commonest"
        if np.ptp(given):
            # Each fold has its own.
            return Words(f"Always the {kind} answer", f"always giving the {kind} answer")
        answer = target.names[given[0]]
        return Words(f"Always {answer} (the {kind} answer)", f"always answering {answer}")

    def loss(self, model: str, output: Floats, rows: Rows, *, training: bool) -> Loss:
        return self._loss(self.loss_kind, model, rows)

    def loss_on(self, model: str, sample: EvalSet) -> Loss:
        return self._loss(self.loss_kind, model, sample.labels)

    def paid_loss(self, model: str, output: Floats, rows: Rows) -> Loss:
        return self._loss("cost", model, rows)

    def _loss(self, kind: LossKind, model: str, rows: Weighted) -> Loss:
        target = self.data.target
        predictor = self.lineup.predictors[model]
        shares = class_shares(rows, len(target.names))

        def of_rows(output: Floats, rows: Rows) -> Floats:
            actual = rows.classes
            given = answers(target, predictor, output, kind, shares)
            if kind != "cost":
                return np.not_equal(actual, given) * error_weights(kind, rows)
            regret: Floats = target.cost[actual, given] - target.cost[actual, actual]
            return regret

        return Loss(kind, of_rows)

    def actions(self, sample: EvalSet, model: str, evidence: Evidence) -> Callable[[ScoredRows], Actions]:
        """The score is the probability of the class that is given."""
        target = self.data.target
        predictor = sample.predictors[model]
        has_scores = predictor.has_probabilities and not predictor.constant

        def of_rows(rows: ScoredRows) -> Actions:
            output = rows.output(model)
            given = answers(target, predictor, output)
            loss = self.paid_loss(model, output, rows.cases).of_rows(output, rows.cases) if sample.is_labelled else None
            score = output[np.arange(len(given)), given] if has_scores else None
            return Actions(score, np.array(target.names, object)[given], loss)

        return of_rows

    def regrets(self, model: str) -> Callable[[ScoredRows], Floats]:
        loss = self._loss("cost", model, self.headline.labels)
        return lambda rows: loss.of_rows(rows.output(model), rows.cases)

    def regrets_with(self, model: str, output: Floats) -> Floats:
        return self._loss("cost", model, self.headline.labels).of_rows(output, self.rows_of(self.headline).cases)

    def lens(self, model: str, output: Floats, cases: Rows) -> Lens:
        return MulticlassLens(self.lineup.predictors[model], output, cases, self.data.target.names)

    def label_doubts(self, sample: EvalSet, model: str, rows: ScoredRows) -> Floats | None:
        if not sample.predictors[model].has_probabilities:
            return None
        given: Floats = rows.output(model)[np.arange(len(rows)), rows.cases.classes]
        return (1 - given).clip(0, 1)

    @cached_property
    def _labels(self) -> Any:
        """The classes as typed, or as integers if they all are."""
        names = self.data.target.names
        are_integers = all(re.fullmatch(r"-?(0|[1-9]\d{0,15})", name) for name in names)
        return np.array(names, dtype=int if are_integers else str)

    def truth_for_users(self, rows: Rows) -> Any:
        return self._labels[rows.classes]

    def predictions_for_users(self, sample: EvalSet, model: str, rows: ScoredRows, *, as_decisions: bool) -> Any:
        output = rows.output(model)
        if as_decisions:
            return self._labels[answers(sample.target, sample.predictors[model], output)]
        # scikit-learn's metrics take the columns in the order of the sorted labels.
        return output[:, np.argsort(self._labels)]
