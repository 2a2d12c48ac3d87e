"""What if? The running totals from which a binary task's panel redoes the decisions in a browser."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any, Literal

import numpy as np

from reportgen.decision import thresholds
from reportgen.decision.thresholds import Policy
from reportgen.measure.eval_set import Measured
from reportgen.numerals import magnitude, rough
from reportgen.results.definitions import BINARY
from reportgen.results.details import Calibration, Explorer, PanelModel, RunningTotals, Term
from reportgen.results.figures import Figures, uncharged_price
from reportgen.results.judged import Results
from reportgen.results.records import Skipped
from reportgen.sections.section import Section
from reportgen.stats import disclosure
from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, Positions, take
from reportgen.stats.curves import concave_corners
from reportgen.stats.ranking import reached
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.study import BinaryStudy
from reportgen.verdict.decision import Decision

# A ranking with more distinct scores than are kept is thinned to about this many rungs.
MOST_KEPT = 1000
RUNGS = 400


@dataclass(frozen=True)
class Rungs:
    """One model's ranking of one set, thinned and blurred until it is small and safe enough to publish.

    A rung is a cut that is kept. In every method, `part` is the fraction of each entry that counts.
    """

    eval_set: BinarySet
    model: str
    # The cost and benefit terms whose amounts come from a column.
    terms: tuple[Term, ...]

    @cached_property
    def cuts(self) -> Ints:
        """Every cut, or else an even spread with those that the audit itself stops at."""
        scores = self.eval_set.scores[self.model]
        budget = self.eval_set.budget
        acted = scores.tally.acted
        last = scores.ranking.last_cut
        if last <= MOST_KEPT:
            return np.arange(last + 1)
        even = reached(acted, np.linspace(0, acted[-1], RUNGS + 1))
        # Both ends of a long tie, so that the line across it is exact.
        tied = even[acted[np.minimum(even + 1, last)] - acted[even] > acted[-1] / RUNGS / 4]
        edge = reached(acted, np.array([budget.limit * acted[-1]]))[0] if budget else 0
        used = np.unique(self.eval_set.thresholds(self.model))
        stops = [scores.best_cut, edge, edge + 1, *map(scores.ranking.cut, used)]
        return np.unique(np.minimum(np.concatenate([even, tied + 1, stops]), last))

    def _payers(self, term: Term) -> Bools:
        payers: Bools = self.eval_set.entries(self.model).label == (term.outcome in ("tp", "fn"))
        return payers

    def _summed(self, term: Term, name: str) -> Floats:
        """Gives one of the `sums_of_amounts` of a term, which are 0 for the class that does not pay it."""
        return self.eval_set.scores[self.model].sums[term.side, term.outcome, name]

    @cached_property
    def _amounts(self) -> list[Floats]:
        """The mean amount in each entry, by term."""
        return [self._summed(term, "sum") / self.eval_set.scores[self.model].weight for term in self.terms]

    @cached_property
    def _blurred(self) -> list[Floats]:
        """The amounts, each replaced by the mean of a stretch of the ranking in which several rows have one."""
        scores = self.eval_set.scores[self.model]
        weight = self.eval_set.entries(self.model).weight
        blurred: list[Floats] = []
        for term, amounts in zip(self.terms, self._amounts, strict=True):
            paying = scores.ranking.cumulative(self._summed(term, "rows"))[self.cuts]
            lowest = scores.ranking.thresholds(self.cuts[_stretch_ends(paying)])
            stretch = np.searchsorted(-lowest, -scores.values)
            payers = self._payers(term)
            sizes = np.bincount(stretch, weight * payers)
            means = np.bincount(stretch, weight * amounts) / np.where(sizes > 0, sizes, 1)
            if paying[-1] < disclosure.FEWEST_ROWS:
                means = np.array([rough(mean) for mean in means])
            blurred.append(means[stretch] * payers)
        return blurred

    def _running(self, values: Floats | Bools, cuts: Ints, part: OfRows | None) -> Floats:
        weight = self.eval_set.entries(self.model).weight

        def of_rows(rows: Positions) -> Floats:
            terms: Floats = take(weight, rows) * values[rows] * (part(rows) if part else 1)
            return terms

        return self.eval_set.scores[self.model].ranking.cumulative(of_rows)[cuts]

    def _counts(self, cuts: Ints, part: OfRows | None) -> tuple[Floats, Floats]:
        if part is None:
            return self.eval_set.scores[self.model].tally.at(cuts)
        label = self.eval_set.entries(self.model).label
        return self._running(label, cuts, part), self._running(~label, cuts, part)

    def totals(self, part: OfRows | None = None, cuts: Ints | None = None) -> RunningTotals:
        cuts = self.cuts if cuts is None else cuts
        tp, fp = self._counts(cuts, part)
        amounts = tuple(_short(self._running(each, cuts, part)) for each in self._blurred)
        lowest = self.eval_set.scores[self.model].ranking.thresholds(cuts[1:]).tolist()
        return RunningTotals(scores=lowest, tp=_short(tp), fp=_short(fp), amounts=amounts)

    def slack(self, part: OfRows | None = None) -> tuple[float, ...]:
        """Bounds the error of `totals` at any threshold: its blur at a rung, plus a step that was thinned."""
        is_thinned = np.diff(self.cuts) > 1

        def largest_step(running: Floats) -> float:
            return float(np.diff(running)[is_thinned].max(initial=0))

        slack = [largest_step(each) for each in self._counts(self.cuts, part)]
        weight = self.eval_set.scores[self.model].weight
        for term, amounts, blurred in zip(self.terms, self._amounts, self._blurred, strict=True):
            blur = float(np.abs(self._running(amounts - blurred, self.cuts, part)).max())
            step = largest_step(
                self._running(np.maximum(self._summed(term, "size") / weight, np.abs(blurred)), self.cuts, part)
            )
            slack.append(_rounded_up(blur + step))
        return tuple(slack)

    def for_tuning(self, part: OfRows | None = None) -> RunningTotals:
        """Gives the totals to tune a threshold on.

        With fixed costs, only a corner of the convex hull can be cheapest.
        """
        if self.terms:
            return self.totals(part)
        scores = self.eval_set.scores[self.model]
        if part is None:
            return self.totals(cuts=scores.tally.corners)
        weight = self.eval_set.entries(self.model).weight * part(slice(None))
        acted = scores.ranking.cumulative(weight)
        tp = scores.ranking.cumulative(weight * self.eval_set.entries(self.model).label)
        cuts = np.flatnonzero(np.append(True, np.diff(acted) > 0))
        return self.totals(part, cuts[concave_corners(acted[cuts], tp[cuts])])


def _stretch_ends(paying: Floats | Ints) -> list[int]:
    """Gives the rungs at which stretches end, from the running count of rows that have an amount.

    >>> _stretch_ends(np.array([0, 2, 5, 6, 11, 12, 14]))
    [2, 6]
    """
    ends = []
    before = 0
    for rung, so_far in enumerate(paying.tolist()):
        if min(so_far - before, paying[-1] - so_far) >= disclosure.FEWEST_ROWS:
            ends.append(rung)
            before = so_far
    return [*ends, len(paying) - 1]


def _rounded_up(amount: float) -> float:
    """Rounds up to two digits, since the amount may be little more than one row's."""
    step = 10.0 ** (magnitude(amount) - 1)
    return rough(ceil(amount / step) * step)


def _short(values: Floats) -> tuple[float, ...]:
    return tuple(int(value) if value.is_integer() else float(f"{value:.13g}") for value in values.tolist())


# Building the panel's data.


NO_ROWS = RunningTotals(scores=(), tp=(), fp=())
PRESETS = (0.5, 1.0, 1.5, 2.0, 3.0)
OUTCOMES = ("tp", "fp", "fn", "tn")


def measure(study: BinaryStudy) -> Measured:
    builder, eval_set = _Builder(study), study.headline
    if not study.rankers:
        return
    if builder.presets and any(map(eval_set.cross_fits, study.rankers)):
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
        population=eval_set.population,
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
        """The budgets on offer and their limits, where days or unlabelled rows keep the cut off the ranking."""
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
        """Whether the decisions are fixed, since a requirement or review needs rows that the panel does not have."""
        return bool(self.study.spec.require or self.study.review)

    @property
    def needs_budget(self) -> bool:
        spec = self.study.spec
        named = [spec.decide_by, *(gate.metric for gate in spec.gates)]
        definitions = (self.study.catalogue.metrics.get(str(name)) for name in named)
        return any(each is not None and each.needs == "budget" for each in definitions)

    def _rungs(self, eval_set: BinarySet, model: str) -> Rungs:
        return Rungs(eval_set, model, tuple(term for term in self.terms if term.column))

    def _held(self, model: str) -> PanelModel:
        eval_set = self.study.headline
        rungs = self._rungs(eval_set, model)
        acted = eval_set.acted(model)
        return PanelModel(
            name=model,
            rule=thresholds.FIXED.name,
            threshold=None,
            sign=eval_set.predictors[model].sign,
            logit=False,
            prior_shift=0.0,
            parts=(rungs.totals(),),
            tuning=(),
            slack=rungs.slack(acted),
            held=_without_scores(rungs.totals(acted, rungs.cuts[[0, -1]])),
            review_price=eval_set.price_of_review(model) / eval_set.scale,
            price=eval_set.prices.get(model, 0.0),
        )

    def panel_model(self, model: str) -> PanelModel:
        if self.holds_decisions:
            return self._held(model)
        eval_set = self.study.headline
        predictor = self.study.lineup.predictors[model]
        policy = self.study.policy_at_other_costs(model)
        rungs = self._rungs(eval_set, model)
        parts: list[OfRows | None] = [None]
        # For each part: its policy, and the rows which that was fitted to.
        fitted: list[tuple[Policy, Rungs, OfRows | None]] = []
        if policy.refit is not None:
            fold = eval_set.folds(model)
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
            rule=thresholds.TUNED.name if fitted else policy.rule.name,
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
            price=eval_set.prices.get(model, 0.0),
        )

    def _reaches(self, model: str) -> list[OfRows]:
        """Gives the rows that each of the preset budgets acts on."""
        if not self.presets:
            return []
        eval_set = self.study.headline
        queue = eval_set.spending.queue(model, at_threshold=False)
        return [queue.acted(limit).rows(slice(len(eval_set.entries(model)))) for limit in self.presets.values()]


def _without_scores(totals: RunningTotals) -> RunningTotals:
    return totals.model_copy(update={"scores": ()})


def _calibration(policy: Policy) -> Calibration | None:
    if policy.score_map is None:
        return None
    return Calibration(scores=policy.score_map.scores.tolist(), log_odds=policy.score_map.log_odds.tolist())


def view(results: Results) -> dict[str, Any]:
    explorer = results.explorer
    assert explorer is not None
    figures = Figures(results.setting)
    return {
        "explorer": explorer,
        "budget_label": _budget_label(results, explorer),
        # A share is typed as a percentage.
        "per": 100 if explorer.budget_key == "share" else 1,
        "for_script": {
            "data": explorer.model_dump(),
            "affixes": figures.affixes,
            "hasCents": figures.has_cents,
            "priceIsCharged": results.setting.has_money and uncharged_price(results) is None,
            "recommended": results.verdict.recommended and results.verdict.model,
            "audited": [_audited(results, model.name) for model in explorer.models],
        },
    }


def _audited(results: Results, name: str) -> dict[str, Any]:
    """Gives what the panel starts from, as values and as page one prints them."""
    figures = Figures(results.setting)
    decision = Decision(results, name)
    info = decision.info
    rows = {metric: decision.row(metric) for metric in ("gain", "profit", "share")}
    cut = decision.cut if decision.cut.printed else decision.threshold
    return {
        "label": results.setting.label(name),
        "ranks": info.ranks,
        "canPin": info.role == "model",
        "isRuledOut": name in results.verdict.missing_requirement,
        "isProbability": info.kind == "probability" and not info.ranks_by_gain,
        "values": {metric: row.value for metric, row in rows.items()},
        "printed": {metric: figures.value(row) for metric, row in rows.items()} | {"cut": cut.printed},
    }


def _budget_label(results: Results, explorer: Explorer) -> str:
    labels = {
        "total": "Budget",
        "actions": "Budget, in actions",
        "share": f"Budget, as a percentage of {results.setting.cases}",
    }
    return labels[explorer.budget_key] + (" a day" if explorer.per_day else "")


SECTION = Section(
    key="what_if",
    question="What if?",
    tasks=BINARY,
    place="panel",
    measure=measure,
    view=view,
)
