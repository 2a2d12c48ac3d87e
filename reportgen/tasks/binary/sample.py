"""A binary set or slice, seen through each model's policy, the budget and review."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from reportgen.data.cases import Cases
from reportgen.data.sets import DataSet
from reportgen.measure.curves import as_drawn
from reportgen.measure.rows import RowSet, places_in
from reportgen.measure.sample import ENOUGH, Sample
from reportgen.measure.tallying import FOLDS
from reportgen.models.scores import Scores
from reportgen.numerals import marks
from reportgen.results.records import BudgetInfo, Metric, ReviewInfo
from reportgen.stats.arrays import Bools, Floats, Ints, is_stored_once, repeated, take, total_of
from reportgen.stats.budget import Acted, Margin
from reportgen.stats.dealing import deal_in_order
from reportgen.stats.disclosure import is_few
from reportgen.stats.intervals import Estimate, undefined_by
from reportgen.stats.resample import BUNDLES
from reportgen.stats.threads import cached
from reportgen.tasks.binary.binned import binned_scores
from reportgen.tasks.binary.policy import Policy, printed_threshold
from reportgen.tasks.binary.routing import Claims, after_review, claims_of, reviewed_rows
from reportgen.tasks.binary.spending import Spending, Unlabelled


@dataclass(frozen=True, kw_only=True)
class BinarySample(Sample):
    cases: Cases
    scores: Mapping[str, Scores]
    policies: Mapping[str, Policy]
    budget: BudgetInfo | None
    review: ReviewInfo | None
    # The rows of the same set that take their part of the budget, or of the reviews, while they await their labels.
    unlabelled: Unlabelled | None
    # The scores on every held-out set. A printed threshold must select the same rows in all of them.
    held_out_scores: Sequence[Mapping[str, Scores]]
    _fold_policies: dict[str, list[Policy]] = field(default_factory=dict, init=False)
    _reviewed: dict[str, Acted] = field(default_factory=dict, init=False)

    def as_part(self, source: DataSet, kept: Bools, memory: dict[Any, Any]) -> Self:
        return super().as_part(source, kept, memory)._with_own_scores()

    def of_rows(self, name: str, rows: Ints) -> Self:
        return super().of_rows(name, rows)._with_own_scores()

    def _with_own_scores(self) -> Self:
        scores = {model: self.predictors[model].scores(output, self.cases) for model, output in self.outputs.items()}
        return replace(self, scores=scores)

    def with_tallies(self) -> Self:
        tallied, of_rankers = self.both(
            super().with_tallies, lambda: self.together(partial(binned_scores, self), self.rankers)
        )
        binned = dict(zip(self.rankers, of_rankers, strict=True))
        return replace(
            tallied, scores={model: binned.get(model) or binned_scores(tallied, model) for model in self.outputs}
        )

    def entries(self, model: str) -> Cases:
        """What the model's actions are given for: the rows or, in parts, the bins of the whole set."""
        whole: BinarySample = self.subset.whole if self.subset and self.stream else self
        return whole.scores[model].cases

    def on_rows(self, model: str, acted: Acted) -> Callable[[RowSet], Acted]:
        """A model's actions, for the rows of any part."""
        if is_stored_once(acted.code):
            return lambda part: Acted(repeated(acted.code[0], len(part.cases)), acted.fraction)
        places = places_in(self.entries(model))
        return lambda part: acted.rows(places(part))

    def probability(self, model: str) -> Floats:
        """For each row of a part, from a model that gives one."""
        probability = self.scores[model].probability
        assert probability is not None
        return probability

    def known_order(self, model: str) -> Ints | None:
        scores = self.scores[model]
        falling = scores.ranking.order if scores.values is self.outputs[model] else None
        return None if falling is None else falling[::-1]

    def with_output(self, model: str, output: Floats) -> Self:
        """The set with one model, which has other outputs and the thresholds from all the rows."""
        is_same = output is self.outputs[model]
        scores = self.scores[model] if is_same else self.predictors[model].scores(output, self.cases)
        policy = replace(self.policies[model], refit=None)
        return replace(self, outputs={model: output}, scores={model: scores}, policies={model: policy})

    @cached
    def idle_profit(self) -> float:
        """The profit of acting on nobody."""
        cases = self.cases
        if not cases.fixed_costs:
            return -total_of(cases.idle_cost_of, cases.weight) * self.scale
        positives = total_of(cases.label.__getitem__, cases.weight)
        negatives = cases.total - positives
        return -float(positives * cases.cost["fn"][0] + negatives * cases.cost["tn"][0]) * self.scale

    @cached
    def bundle(self) -> Ints:
        """Each row's bundle for the bootstrap."""
        if self.subset is not None and self.cases.group is None and len(self.cases) > BUNDLES:
            inherited: Ints = self.subset.whole.bundle[self.subset.rows]
            return inherited
        return self.units(self._telling_columns, BUNDLES)

    def _telling_columns(self) -> list[Floats]:
        amounts = [] if self.cases.fixed_costs else [self.cases.gain, self.cases.idle_cost_of(slice(None))]
        return [*amounts, *(self.scores[name].values for name in sorted(self.rankers))]

    @cached
    def eligible(self) -> dict[str, Bools]:
        """The rows that each model acts on, budget and review aside."""
        if self.subset is not None:
            return {name: take(acts, self.subset.rows) for name, acts in self.subset.whole.eligible.items()}
        return {name: scores.acts(self.thresholds(name)) for name, scores in self.scores.items()}

    def cross_fits(self, model: str) -> bool:
        whole = self.subset.whole if self.subset else self
        return self.policies[model].refit is not None and whole.is_headline

    def folds(self, model: str) -> Ints:
        if self.cases.fold is not None:
            return self.cases.fold
        if bins := self.scores[model].cases.bins:
            assert bins.fold is not None
            return bins.fold
        amounts = [self.column(name) for _, _, each in self.spec.amounts() for name in each.columns]
        # Not stratified: that would tell each fold's threshold the held-out rows' share of positives.
        return deal_in_order(self.units(lambda: [self.scores[model].values, *amounts]), [1 / FOLDS] * FOLDS)

    def fold_policies(self, model: str) -> list[Policy]:
        """For each fold, a cross-fitted model's policy from the other folds."""
        if model not in self._fold_policies:
            refit = self.policies[model].refit
            assert refit is not None
            fold = self.folds(model)
            self._fold_policies[model] = self.together(refit, [fold != number for number in range(fold.max() + 1)])
        return self._fold_policies[model]

    def thresholds(self, model: str) -> Floats | float:
        if not self.cross_fits(model):
            return float(self.policies[model].unreviewed_threshold)
        by_fold = np.array([policy.unreviewed_threshold for policy in self.fold_policies(model)])
        return by_fold[self.folds(model)]

    @cached
    def spending(self) -> Spending:
        """For a whole set. A slice takes its part of the set's spending: see `spent`."""
        return Spending(
            cases=self.cases,
            scores=self.scores,
            thresholds={model: policy.threshold for model, policy in self.policies.items()},
            cross_fitted={model: self.eligible[model] for model in self.scores if self.cross_fits(model)},
            budget=self.budget,
            scale=self.scale,
            waiting=self.unlabelled,
        )

    def spent(self, model: str, *, at_threshold: bool = True) -> tuple[Acted, Margin | None]:
        """The rows that are acted on within the budget, and where it runs out if it does."""
        if self.subset is None:
            return self.spending.spent(model, at_threshold=at_threshold)
        acted, margin = self.subset.whole.spent(model, at_threshold=at_threshold)
        # The set as a whole fixes the cut, so no row of the slice is at the margin.
        return acted.rows(self.subset.rows), margin and Margin(None, slice(0))

    def acted(self, model: str) -> Acted:
        """The decision: the part of each row that is acted on, after the threshold, review and the budget."""
        return self.spent(model)[0] if self.budget else self.acted_budget_aside(model)

    def acted_budget_aside(self, model: str) -> Acted:
        reviewed = self.reviewed(model)
        if reviewed is None or self.review is None:
            return Acted.of(self.eligible[model])
        return after_review(self.eligible[model], reviewed, self.entries(model).label, self.review.error_rate)

    def reviewed(self, model: str) -> Acted | None:
        """The part of each row that a person decides. None if the audit has no review."""
        if self.review is None:
            return None
        if self.subset is not None:
            of_whole: Acted = self.subset.whole.reviewed(model)
            return of_whole.rows(self.subset.rows)
        return self._all_reviewed(model).rows(slice(len(self.entries(model))))

    def reviewed_of_waiting(self, model: str) -> Acted:
        return self._all_reviewed(model).rows(slice(len(self.entries(model)), None))

    def _all_reviewed(self, model: str) -> Acted:
        assert self.review is not None
        if model not in self._reviewed:
            self._reviewed[model] = self.reviewed_within(model, self.review.capacity)
        return self._reviewed[model]

    def reviewed_within(self, model: str, capacity: BudgetInfo | None) -> Acted:
        """The set's own rows, and then any that await their labels."""
        assert self.review is not None
        claims = [self.claims(model)]
        parts = [self.entries(model)]
        if self.unlabelled is not None and model in self.unlabelled.scores:
            waiting = self.unlabelled.scores[model]
            claims.append(claims_of(self.predictors[model], waiting, self.policies[model], self.review))
            parts.append(waiting.cases)
        return reviewed_rows(claims, parts, capacity)

    def claims(self, model: str) -> Claims:
        assert self.review is not None
        of_policy = partial(claims_of, self.predictors[model], self.scores[model], review=self.review)
        if not self.cross_fits(model):
            return of_policy(self.policies[model])
        by_fold = [of_policy(policy) for policy in self.fold_policies(model)]
        own = self.folds(model), np.arange(len(self.entries(model)))
        wanted, priority = (np.array(each)[own] for each in zip(*by_fold, strict=True))
        return Claims(wanted, priority)

    def price_of_review(self, model: str) -> float:
        """Over the population."""
        reviewed = self.reviewed(model)
        if reviewed is None or self.review is None:
            return 0.0
        return self.review.cost * total_of(reviewed, self.entries(model).weight) * self.scale

    def drawable(self, money: Floats) -> Floats:
        """The heights of a curve. With amounts by row, each exact step would give one of them away."""
        return money if self.cases.fixed_costs else as_drawn(money)

    def shortage(self) -> str:
        return f"under {ENOUGH} rows of a class" if self.cases.smaller_class < ENOUGH else ""

    @property
    def missing_class(self) -> Estimate:
        return undefined_by("no_negatives" if self.cases.positives else "no_positives")

    def exposes_amounts(self, among: Callable[[Self], Bools | bool] = lambda _: True) -> bool:
        by_row = [outcome for _, outcome, amount in self.spec.amounts() if amount.column]

        def paying(part: Self) -> list[int]:
            cases = part.cases
            pays = ((cases.cost[each] != 0) & (cases.label == (each in ("tp", "fn"))) for each in by_row)
            return [int(np.count_nonzero(each & among(part))) for each in pays]

        return bool(by_row) and any(map(is_few, self.summed(paying)))

    @property
    def lack_of_variety(self) -> str:
        return self.missing_class.note

    def threshold_row(
        self, metric: str, model: str, threshold: float, note: str = "", *, splits_tie: bool = False
    ) -> Metric:
        sign = self.predictors[model].sign
        if np.isinf(threshold):
            estimate = undefined_by("nobody" if threshold > 0 else "everybody").noting(note)
            printed = "nobody" if threshold > 0 else "everybody"
        else:
            estimate = Estimate(sign * threshold, note=note)
            rankings = (scores[model].ranking for scores in self.held_out_scores if model in scores)
            printed = printed_threshold(threshold, sign, rankings).replace(".", marks().decimal)
        if splits_tie:
            estimate = estimate.marked("tie_split")
        return self.row(metric, estimate, model).model_copy(update={"printed": printed})
