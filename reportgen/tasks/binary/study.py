"""A binary study: each model's policy, the budget, and the sets seen through them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from reportgen.data.cases import Cases, Rows
from reportgen.measure.actions import Actions
from reportgen.measure.lens import Lens
from reportgen.measure.losses import Loss
from reportgen.measure.rows import places_in
from reportgen.measure.study import LOGISTIC_BASELINE, Study, Words
from reportgen.models.scores import Scores
from reportgen.results.records import BudgetInfo, Evidence, Finding, ReviewInfo
from reportgen.spec.money import Budget
from reportgen.spec.schema import TRAINING_ROLES
from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, repeated
from reportgen.stats.budget import Acted
from reportgen.stats.calibration import recalibrated
from reportgen.stats.grid import Grid
from reportgen.stats.intervals import Estimate
from reportgen.stats.threads import cached
from reportgen.tasks.binary.actions import actions_of, expected_regrets, score_of, whole_decisions
from reportgen.tasks.binary.binned import binned_scores
from reportgen.tasks.binary.lens import BinaryLens
from reportgen.tasks.binary.losses import binary_loss, cost_loss
from reportgen.tasks.binary.operating import Trials, operating_policy
from reportgen.tasks.binary.policy import Choice, Policy
from reportgen.tasks.binary.reviewing import review_levels
from reportgen.tasks.binary.row_checks import daily_budget, telling_amounts
from reportgen.tasks.binary.rules import DEFAULT, asked_of, choose_policy, one_action
from reportgen.tasks.binary.sample import BinarySample
from reportgen.tasks.binary.sharpening import cuts_of, divides_a_bin, finer_grid, grid_of, has_folds, is_coarse
from reportgen.tasks.binary.spending import Unlabelled
from reportgen.tasks.binary.trial import Rules, Trial

# The most times that a coarse tally is made finer.
MOST_ROUNDS = 3


@dataclass(frozen=True)
class BinaryStudy(Study):
    # For tables in parts, by set and model: the tallies that an earlier study of them has made.
    tallied: Mapping[tuple[str, str], Scores] = field(default_factory=dict)

    if TYPE_CHECKING:

        @cached
        def samples(self) -> Mapping[str, BinarySample]: ...
        @cached
        def waiting(self) -> Mapping[str, BinarySample]: ...
        @property
        def headline(self) -> BinarySample: ...

    def _sample(self, name: str, key: str) -> BinarySample:
        held_out = [self._scores[each] for each in self.data.sets if each not in TRAINING_ROLES]
        return BinarySample(
            **vars(super()._sample(name, key)),
            scores=self._scores[key],
            policies=self.policies,
            budget=self.budget,
            review=self.review,
            unlabelled=self._unlabelled(key),
            held_out_scores=held_out,
        )

    def _cases(self, key: str) -> Cases:
        cases = self.lineup.sets[key].cases
        assert isinstance(cases, Cases)
        return cases

    @cached
    def _scores(self) -> dict[str, dict[str, Scores]]:
        """By set and model. Policies and samples share them, so that each is sorted once."""
        places = [(key, model) for key, scored in self.lineup.sets.items() for model in scored.outputs]
        scores: dict[str, dict[str, Scores]] = {key: {} for key in self.lineup.sets}
        for (key, model), each in zip(places, self.together(lambda place: self._scored(*place), places), strict=True):
            scores[key][model] = each
        return scores

    def _scored(self, key: str, model: str) -> Scores:
        if not self.streams:
            return self.lineup.predictors[model].scores(self.lineup.sets[key].outputs[model], self._cases(key))
        return self.tallied.get((key, model)) or self._binned(key, model, None)

    def _binned(self, key: str, model: str, grid: Grid | None, *, cross_fits: bool = False) -> Scores:
        # Under these, a policy is also chosen in other ways, any of which may be cross-fitted.
        has_other_policies = self.spec.require or self.spec.review or self.costs.bayes_threshold is None
        by_fold = key == self._headline_key and bool(cross_fits or has_other_policies)
        return binned_scores(self.plain_sample(key, key), model, grid, by_day=True, by_fold=by_fold)

    def settled(self) -> Self:
        """In parts, tallies are made again until they are fine enough where the decisions that they give turn."""
        if not self.streams:
            return self
        study = self._with_folds()
        for round_number in range(MOST_ROUNDS):
            grids = dict(
                each for model in self.rankers for each in study._finer_grids(model, is_first=round_number == 0)
            )
            if not grids:
                break
            study = study._tallied_on(grids)._with_folds()
        return study

    def _with_folds(self) -> Self:
        """Only a policy shows whether its tally needs folds."""
        headline = self.headline
        refitted = list(filter(headline.cross_fits, self.rankers))
        if lacking := [model for model in refitted if not has_folds(headline.scores[model])]:
            grids = {(self._headline_key, model): grid_of(headline.scores[model]) for model in lacking}
            return self._tallied_on(grids)._with_folds()
        self.together(headline.fold_policies, refitted)
        return self

    def _tallied_on(self, grids: dict[tuple[str, str], Grid]) -> Self:
        """`grids` are by set and model."""

        def again(place: tuple[str, str]) -> Scores:
            key, model = place
            finer = self._binned(key, model, grids[place], cross_fits=self.is_cross_fitted(model))
            return replace(finer, binned_by_probability=self._scores[key][model].binned_by_probability)

        tallied = {(key, model): each for key, of_set in self._scores.items() for model, each in of_set.items()}
        return replace(self, tallied=tallied | dict(zip(grids, self.together(again, grids), strict=True)))

    def _finer_grids(self, model: str, *, is_first: bool) -> Iterator[tuple[tuple[str, str], Grid]]:
        coarse = {key: each[model] for key, each in self._scores.items() if model in each and is_coarse(each[model])}
        if not coarse:
            return
        others = [self.tuned_on_dev(model), self.lineup.predictors[model].bayes_threshold(self.costs)]
        if is_first and self.has_labels:
            others.append(self.headline.scores[model].cheapest_threshold)
        # Rows that await their labels share the limits of any labelled rows of their set.
        samples = {**self.waiting, **self.samples}
        cuts = {name: cuts_of(each, model, others) for name, each in samples.items() if model in each.scores}
        cuts |= {self.data.waiting_key(name): each for name, each in cuts.items()}
        thresholds = np.concatenate([each.thresholds for each in cuts.values()])
        for key, scores in coarse.items():
            # A threshold that was found by counting lies on an edge, but may belong between two.
            if is_first or cuts[key].is_blurred or divides_a_bin(scores, thresholds):
                most_added = self.headline.most_bins(grid_of(scores).days) // 2
                yield (key, model), finer_grid(scores, thresholds, cuts[key], most_added)

    def _unlabelled(self, key: str) -> Unlabelled | None:
        # Rows without labels cannot be reweighted to a stated prevalence.
        if key not in self.data.sets or key not in self.data.waiting or self._cases(key).fixed_shares:
            return None
        waiting = self.data.waiting_key(key)
        return Unlabelled(self._cases(waiting), self._scores[waiting])

    def _has_both_classes(self, name: str) -> bool:
        return name in self.data.sets and self._cases(name).smaller_class > 0

    @property
    def _can_tune(self) -> bool:
        """Whether thresholds can be fitted on dev and then judged elsewhere."""
        return self.data.headline != "dev" and self._has_both_classes("dev")

    @property
    def dev(self) -> BinarySample | None:
        return self.samples["dev"] if self._can_tune else None

    @property
    def _cost_key(self) -> str:
        return next(filter(self._has_both_classes, ("dev", "train")), self._headline_key)

    @property
    def cost_sample(self) -> BinarySample:
        """The set whose average costs give the Bayes threshold that policies use."""
        return self.samples.get(self._cost_key, self.headline)

    @property
    def costs(self) -> Cases:
        return self._cases(self._cost_key)

    @cached
    def budget(self) -> BudgetInfo | None:
        return self._limit(self.spec.budget)

    @cached
    def review(self) -> ReviewInfo | None:
        review = self.spec.review
        if review is None:
            return None
        return ReviewInfo(cost=review.cost, error_rate=review.error_rate, capacity=self._limit(review.capacity))

    def _limit(self, budget: Budget | None) -> BudgetInfo | None:
        if budget is None:
            return None
        if isinstance(self.whole, BinaryStudy):
            return self._share_of(self.whole._limit(budget), self.whole)
        actions = budget.allowed_actions
        per_day = budget.per == "day"
        if actions is None:
            assert budget.share is not None
            limit = float(budget.share)
        elif per_day:
            limit = actions
        else:
            limit = min(1.0, actions / self._everyone)
        return BudgetInfo(
            limit=limit,
            unit="actions" if per_day and actions is not None else "share",
            per_day=per_day,
            total=None if budget.total is None else float(budget.total),
            per_action=None if budget.per_action is None else float(budget.per_action),
        )

    def _share_of(self, limit: BudgetInfo | None, whole: "BinaryStudy") -> BudgetInfo | None:
        """A sample gets its share of each day's actions."""
        if limit is None or limit.unit == "share":
            return limit
        share = self._cases(self._headline_key).total / whole.headline.cases.total
        return limit.model_copy(update={"limit": limit.limit * share})

    @property
    def _everyone(self) -> float:
        """The cases that a budget is for."""
        if self.spec.population:
            return self.spec.population
        unlabelled = self._unlabelled(self._headline_key)
        return self._cases(self._headline_key).total + (unlabelled.cases.total if unlabelled else 0)

    def tuned_on_dev(self, model: str) -> float | None:
        scores = self._choice(model).dev
        return None if scores is None else scores.cheapest_threshold

    def _choice(self, model: str) -> Choice:
        predictor = self.lineup.predictors[model]
        return Choice(
            predictor=predictor,
            asked=asked_of(predictor, self.spec.threshold),
            costs=self.costs,
            dev=self._scores["dev"].get(model) if self._can_tune else None,
            headline=self._scores[self._headline_key][model],
            headline_is_dev=self.data.headline == "dev",
            has_money=self.spec.has_money,
            share_to_match=self._share_to_match,
        )

    @property
    def _share_to_match(self) -> float | None:
        """Where AUC would have to choose between decisions and scores: the share that the decisions act on."""
        spec = self.spec
        if spec.has_money or spec.require or spec.budget or spec.decide_by:
            return None
        scores = self._scores[self._headline_key]
        gives = {name: self.lineup.predictors[name].gives(each.ranking.last_cut) for name, each in scores.items()}
        deciding = [name for name in gives if gives[name] == "decisions"]
        if not deciding or "scores" not in gives.values():
            return None
        matched = scores[spec.champion if spec.champion in deciding else deciding[0]]
        return float(matched.tally.acted[1] / matched.cases.total)

    @property
    def rules(self) -> Rules:
        return Rules(self.spec.require.limits if self.spec.require else {}, self.review, self.budget)

    def _policy(self, model: str, rules: Rules) -> Policy:
        choice = replace(self._choice(model), other_levels=review_levels(self.costs, rules.review))
        if rules.review is None and choice.predictor.options.threshold_review is not None:
            # That threshold was pinned to end a review, and nobody would decide alone by it.
            choice = replace(choice, asked=self.spec.threshold if isinstance(self.spec.threshold, str) else DEFAULT)

        def trials(name: str, key: str) -> Trials:
            return partial(Trial, name, choice.predictor, self._scores[key][model], self._unlabelled(key), rules)

        on_headline = trials(self.data.headline, self._headline_key)
        return operating_policy(choice, None if choice.dev is None else trials("dev", "dev"), on_headline)

    @cached
    def policies(self) -> dict[str, Policy]:
        if isinstance(self.whole, BinaryStudy):
            return {name: replace(policy, refit=None) for name, policy in self.whole.policies.items()}
        return self._policies_under(self.rules)

    def _policies_under(self, rules: Rules) -> dict[str, Policy]:
        # Here, so that the threads below do not each make their own.
        _ = self._scores
        models = self.lineup.predictors
        headline = self.plain_sample(self.data.headline, self._headline_key)
        return dict(zip(models, headline.each(partial(self._policy, rules=rules), models), strict=True))

    def headline_under(self, rules: Rules) -> BinarySample:
        """The headline set, with every policy chosen again."""
        policies = self._policies_under(rules)
        return replace(self._sample(self.data.headline, self._headline_key), policies=policies, review=rules.review)

    def actions(self, sample: BinarySample, part: BinarySample, model: str, evidence: Evidence) -> Actions:
        has_threshold = evidence.has_operating_point(model)
        spends_budget = not has_threshold and evidence.setting.decide_by == "precision_at_budget"
        if not (spends_budget or (has_threshold and not self.threshold_needs_labels(model))):
            return Actions(score_of(part, model), None, None)
        acted, reviewed = self.routes(sample, model, at_threshold=has_threshold)
        places = places_in(sample.entries(model))(part)
        return actions_of(part, model, acted.rows(places), reviewed and reviewed.rows(places))

    def routes(self, sample: BinarySample, model: str, *, at_threshold: bool = True) -> tuple[Acted, Acted | None]:
        """The part of each row that is acted on if nobody reviews it, after the budget, and the part that is reviewed.

        Rows that await their labels share both limits with the labelled rows of their set.
        """
        labelled = self.samples.get(sample.name)
        shared = labelled if sample is self.waiting.get(sample.name) and labelled and labelled.unlabelled else None
        if self.budget is not None and shared:
            return shared.spending.spent_on_waiting(model, at_threshold=at_threshold), None
        if self.budget is not None:
            return sample.spent(model, at_threshold=at_threshold)[0], None
        reviewed = shared.reviewed_of_waiting(model) if shared and self.review else sample.reviewed(model)
        return Acted.of(sample.eligible[model]), reviewed

    def threshold_needs_labels(self, model: str) -> bool:
        """Whether the rows that it would be chosen on have none."""
        policy = self.policies[model]
        if policy.rule is one_action.RULE:
            return bool(np.isnan(self.costs.regrets).any())
        awaits_requirement = self.spec.require is not None and policy.rule.is_chosen_here and not policy.shown
        return not self.has_labels and (policy.refit is not None or awaits_requirement)

    def policy_at_other_costs(self, model: str) -> Policy:
        """The rule that a model would follow if both mistakes cost something."""
        costs = self.costs
        if costs.bayes_threshold is not None:
            return self.policies[model]
        unit_costs = {outcome: repeated(float(outcome in ("fp", "fn")), len(costs)) for outcome in costs.cost}
        return choose_policy(replace(self._choice(model), costs=replace(costs, cost=unit_costs)))

    @property
    def default_metric(self) -> str:
        # Without costs, counting errors would rate a good model of a rare outcome no better than doing nothing.
        can_rank = not self.has_labels or self._has_both_classes(self.data.headline)
        if not self.spec.has_money and can_rank:
            if self.spec.require:
                left_free = "false_positive_rate" if set(self.spec.require.limits) == {"recall"} else "recall"
                return f"{left_free}_within_budget" if self.budget else left_free
            if self.budget is None:
                return "roc_auc" if self._share_to_match is None else "balanced_accuracy"
            if self.budget.limit and not self._has_given_threshold and "precision_at_budget" not in self.spec.metrics:
                return "precision_at_budget"
        if self.spec.budget:
            return "gain_within_budget"
        return "gain" if self.spec.has_money else "error_rate"

    @property
    def _has_given_threshold(self) -> bool:
        own = (name for name, each in self.lineup.predictors.items() if each.role == "model")
        return any(self.policies[name].rule.is_pinned or self.policies[name].rule.follows_model for name in own)

    def baseline_words(self, name: str) -> Words:
        action = self.spec.report.action
        verb = action[:1].upper() + action[1:]
        budget = self.budget
        if name == "all_negative":
            return Words("Do nothing", "doing nothing")
        if name == "majority_baseline":
            return Words("Always the commoner outcome", "always predicting the commoner outcome")
        if name != "all_positive":
            return LOGISTIC_BASELINE
        if budget is None or (budget.unit == "share" and budget.limit == 1):
            return Words(f"{verb} everybody", "acting on everybody")
        period = " a day" if budget.per_day else ""
        return Words(f"{verb} {budget.printed_limit}{period} at random", "acting at random")

    @property
    def cost_set(self) -> str | None:
        return self._cost_key if self._cost_key != self._headline_key else None

    def threshold_rule(self, model: str) -> str:
        return self.policies[model].rule.name

    def is_cross_fitted(self, model: str) -> bool:
        return self.policies[model].refit is not None

    def doubts(self) -> Iterator[Finding]:
        yield from telling_amounts(self.sampled.headline)
        yield from daily_budget(self.headline)

    def loss(self, model: str, output: Floats, rows: Rows, *, training: bool) -> Loss | None:
        assert isinstance(rows, Cases)
        predictor = self.lineup.predictors[model]
        return binary_loss(self.loss_kind, predictor, predictor.scores(output, rows), self.costs, training=training)

    def loss_on(self, model: str, sample: BinarySample) -> Loss | None:
        predictor = self.lineup.predictors[model]
        return binary_loss(self.loss_kind, predictor, sample.scores[model], self.costs, training=sample.name == "train")

    def paid_loss(self, model: str, output: Floats, rows: Rows) -> Loss:
        assert isinstance(rows, Cases)
        share = self.headline.spending.share_of_all if self.budget else None
        return cost_loss(self.lineup.predictors[model], output, rows, self.costs, share)

    def error_of_truth(self, column: str) -> Estimate:
        cases = self.headline.cases
        cut = cases.mean(cases.truth) if self.loss_kind == "balanced_error" else 0.5
        loss = Loss(self.loss_kind, lambda true, rows: np.not_equal(true >= cut, rows.truth) * 1.0)
        return loss.estimate(self.headline, lambda part: part.reference[column])

    def regrets(self, model: str, output: Floats | None = None) -> Callable[[BinarySample], OfRows]:
        sample = self.headline if output is None else self.headline.with_output(model, output)
        return expected_regrets(sample, model, self._acted(sample, model))

    def readjusted(self, model: str, output: Floats, rows: Bools, lens: Lens) -> Floats:
        """Under a requirement, as many of the class that it is about are acted on as before."""
        if self.spec.require is None or self.lineup.predictors[model].kind == "label":
            return output
        sample = self.headline
        rows = rows & (sample.cases.label == ("recall" in self.spec.require.limits))
        if not rows.any():
            return output
        left = 1 - self.acted(model)(sample)[rows].mean()
        before, after = (np.quantile(lens.score(each[rows]), left) for each in (sample.outputs[model], output))
        return lens.moved(output, "", float(before - after))

    def acted(self, model: str, sample: BinarySample | None = None) -> Callable[[BinarySample], Floats]:
        """`sample` may be the rows without labels, of which none is then reviewed."""
        sample = sample or self.headline
        if sample is self.waiting.get(sample.name):
            acted, _ = self.routes(sample, model, at_threshold=not self._spends_whole_budget(model))
        else:
            acted = self._acted(sample, model)
        acted_in = sample.on_rows(model, acted)
        return lambda part: acted_in(part)()

    def _acted(self, sample: BinarySample, model: str) -> Acted:
        return sample.spent(model, at_threshold=False)[0] if self._spends_whole_budget(model) else sample.acted(model)

    def _spends_whole_budget(self, model: str) -> bool:
        spends_budget = self.deciding_metric == "precision_at_budget"
        has_own_cut = self.policies[model].rule.is_pinned or self.policies[model].rule.follows_model
        return spends_budget and not (has_own_cut or self.spec.has_money or self.spec.require) and model in self.rankers

    def lens(self, model: str, output: Floats, cases: Rows) -> Lens:
        return BinaryLens(self.lineup.predictors[model], output, cases)

    def label_doubts(self, sample: BinarySample, part: BinarySample, model: str) -> Floats | None:
        scores = part.scores[model]
        if scores.probability is None and not sample.cases.smaller_class:
            return None
        chance = (
            recalibrated(sample.scores[model].tally, scores.values)
            if scores.probability is None
            else scores.probability
        )
        return np.abs(part.cases.label - chance)

    def truth_for_users(self, rows: Rows) -> Ints:
        return rows.classes

    def predictions_for_users(self, sample: BinarySample, model: str, *, as_decisions: bool) -> Any:
        if as_decisions:
            return whole_decisions(sample, model) * 1
        return sample.scores[model].probability_or_value
