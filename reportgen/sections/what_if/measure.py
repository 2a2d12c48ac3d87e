"""The running totals from which the what-if panel redoes the decisions in a browser."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from reportgen.measure.eval_set import Measured
from reportgen.results.explorer import Calibration, Explorer, PanelModel, RunningTotals, Term
from reportgen.results.records import Skipped
from reportgen.sections.what_if.rungs import Rungs
from reportgen.stats.arrays import OfRows
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.policy import Policy
from reportgen.tasks.binary.rules import fixed, tuned
from reportgen.tasks.binary.study import BinaryStudy

NO_ROWS = RunningTotals(scores=(), tp=(), fp=())
PRESETS = (0.5, 1.0, 1.5, 2.0, 3.0)
OUTCOMES = ("tp", "fp", "fn", "tn")


def measure(study: BinaryStudy) -> Measured:
    builder, sample = _Builder(study), study.headline
    if not study.rankers:
        return
    if builder.presets and any(map(sample.cross_fits, study.rankers)):
        reason = "Under a daily or shared budget it needs pinned thresholds, or a dev set."
        yield Skipped(section="what_if", reason=reason)
        return
    key, value = builder.budget
    yield Explorer(
        terms=builder.terms,
        models=tuple(builder.panel_model(name) for name in [*study.rankers, "all_positive", "all_negative"]),
        budget_key=key,
        budget=value,
        presets=tuple(builder.presets),
        per_action=study.budget and study.budget.per_action,
        per_day=study.spec.per_day,
        population=sample.population,
        holds_decisions=builder.holds_decisions,
        costs_vary=builder.holds_decisions or not any(each.ranks_by_gain for each in study.lineup.predictors.values()),
        needs_budget=builder.needs_budget,
    )


@dataclass(frozen=True)
class _Builder:
    study: BinaryStudy

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        spec, costs = self.study.spec, self.study.costs
        given = {(side, outcome): amount for side, outcome, amount in spec.amounts()}

        def term(side: str, outcome: str) -> Term:
            amount, unpriced = given.get((side, outcome)), not spec.has_money and side == "costs" and outcome[0] == "f"
            fields = {"side": side, "outcome": outcome, "times": amount.factor if amount else float(unpriced)}
            if amount and amount.column:
                amounts = costs.sums[side, outcome, "sum"] / costs.weight
                mean = costs.typical(amounts, positive=outcome in ("tp", "fn"))
                fields |= {"column": amount.column, "other_columns": amount.columns[1:], "mean": mean}
            return Term.model_validate(fields)

        return tuple(term(side, outcome) for outcome in OUTCOMES for side in ("costs", "benefits"))

    @cached_property
    def budget(self) -> tuple[Literal["total", "actions", "share"], float | None]:
        budget = self.study.spec.budget
        if budget is None or budget.share is not None:
            return "share", budget.share if budget else None
        return ("actions", budget.actions) if budget.total is None else ("total", float(budget.total))

    @cached_property
    def presets(self) -> dict[float, float]:
        """Each budget on offer, with its limit, where days or rows without labels keep the cut off the ranking."""
        budget, (key, value), spending = self.study.budget, self.budget, self.study.headline.spending
        if self.holds_decisions or not (self.study.spec.per_day or spending.waiting):
            return {}
        if budget is None or value is None:
            return {share: share for share in (0.05, 0.1, 0.2, 0.5)}
        values = [float(f"{value * each:.12g}") for each in PRESETS]
        if key == "share":
            return {each: each for each in values if each <= 1}
        values = [float(int(each)) for each in values] if key == "actions" else values
        everyone = 1 if budget.per_day else self.study.spec.population or spending.total
        return {each: int(each / (budget.per_action or 1) + 1e-9) / everyone for each in values}

    @property
    def holds_decisions(self) -> bool:
        """A requirement or review is chosen from rows that the panel does not have."""
        return bool(self.study.spec.require or self.study.review)

    @property
    def needs_budget(self) -> bool:
        spec = self.study.spec
        named = [spec.decide_by, *(gate.metric for gate in spec.gates)]
        definitions = (self.study.catalogue.metrics.get(str(name)) for name in named)
        return any(each is not None and each.needs == "budget" for each in definitions)

    def _rungs(self, sample: BinarySet, model: str) -> Rungs:
        return Rungs(sample, model, tuple(term for term in self.terms if term.column))

    def _held(self, model: str) -> PanelModel:
        sample = self.study.headline
        rungs = self._rungs(sample, model)
        acted = sample.acted(model)
        return PanelModel(
            name=model,
            rule=fixed.RULE.name,
            threshold=None,
            sign=sample.predictors[model].sign,
            logit=False,
            prior_shift=0.0,
            parts=(rungs.totals(),),
            tuning=(),
            slack=rungs.slack(acted),
            held=_without_scores(rungs.totals(acted, rungs.cuts[[0, -1]])),
            review_price=sample.price_of_review(model) / sample.scale,
        )

    def panel_model(self, model: str) -> PanelModel:
        if self.holds_decisions:
            return self._held(model)
        sample = self.study.headline
        predictor = self.study.lineup.predictors[model]
        policy = self.study.policy_at_other_costs(model)
        rungs = self._rungs(sample, model)
        parts: list[OfRows | None] = [None]
        # For each part: its policy, and the rows which that was fitted to.
        fitted: list[tuple[Policy, Rungs, OfRows | None]] = []
        if policy.refit is not None:
            fold = sample.folds(model)
            masks = [fold == each for each in np.unique(fold)]
            parts = [mask.__getitem__ for mask in masks]
            fitted = [(policy.refit(~mask), rungs, (~mask).__getitem__) for mask in masks]
        elif policy.rule.is_retuned and self.study.dev is not None:
            fitted = [(policy, self._rungs(self.study.dev, model), None)]
        reaches = self._reaches(model)
        first, *others = map(rungs.totals, parts)
        slacks = [np.sum([rungs.slack(part) for part in parts], axis=0), *map(rungs.slack, reaches)]
        return PanelModel(
            name=model,
            rule=tuned.RULE.name if fitted else policy.rule.name,
            threshold=None if policy.threshold == np.inf else max(policy.threshold, np.finfo(float).min),
            sign=predictor.sign,
            logit=predictor.kind == "logit",
            prior_shift=predictor.prior_shift,
            parts=(first, *map(_without_scores, others)),
            tuning=tuple(NO_ROWS if each.score_map else own.for_tuning(part) for each, own, part in fitted),
            maps=tuple(_calibration(each) for each, _, _ in fitted),
            slack=tuple(np.max(slacks, axis=0).tolist()),
            tuning_slack=tuple(own.slack(part) for _, own, part in fitted if own.terms),
            afforded=tuple(_without_scores(rungs.totals(reach)) for reach in reaches),
        )

    def _reaches(self, model: str) -> list[OfRows]:
        """The rows that each of the preset budgets acts on."""
        if not self.presets:
            return []
        sample = self.study.headline
        queue = sample.spending.queue(model, at_threshold=False)
        return [queue.acted(limit).rows(slice(len(sample.entries(model)))) for limit in self.presets.values()]


def _without_scores(totals: RunningTotals) -> RunningTotals:
    return totals.model_copy(update={"scores": ()})


def _calibration(policy: Policy) -> Calibration | None:
    if policy.score_map is None:
        return None
    return Calibration(scores=policy.score_map.scores.tolist(), log_odds=policy.score_map.log_odds.tolist())
