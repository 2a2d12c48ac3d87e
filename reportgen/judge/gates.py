"""Each gate's outcome, in one sentence with its value and its limit."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import sqrt
from statistics import fmean

from reportgen.errors import count
from reportgen.results.catalogue import ESTIMATE, LAST_RUN
from reportgen.results.figures import Figures
from reportgen.results.judged import Gate, GateRule, PastRun, Results
from reportgen.results.records import Evidence, Metric

# A drop must pass this many standard errors, which chance does on one night in 200.
NOISE_ERRORS = 2.58
YARDSTICK_RUNS = 7
# Sums that are equal on paper differ in their last bits.
ROUNDING = 1e-12
# Whether it passed, or None while it is pending, and the sentence from its verb on.
Judged = tuple[bool | None, str]


@dataclass(frozen=True)
class Gatekeeper:
    """`history` is newest first, and None when there is no site."""

    evidence: Evidence
    date: datetime.date
    history: Sequence[PastRun] | None

    @property
    def figures(self) -> Figures:
        return Figures(self.evidence.setting)

    def judge(self, rules: Sequence[GateRule]) -> Iterator[Gate]:
        for rule in (each for general in rules for each in self._for_each_slice(general)):
            row = rule.row_in(self.evidence)
            if row.value is None:
                passed, text = self._without_value(rule, row)
            elif rule.condition == "max_drop":
                passed, text = self._drop(rule, row, row.value)
            else:
                passed, text = (
                    self._beats(rule, row, row.value)
                    if rule.condition == "beats"
                    else self._bound(rule, row, row.value)
                )
            subject = self._subject(rule)
            limit = rule.versus if rule.condition == "beats" else f"{rule.limit:g}"
            name = f"{subject}: {rule.condition} {limit}"
            if passed is False:
                yield Gate(
                    rule=rule,
                    outcome="failed" if rule.level == "fail" else "warned",
                    name=name,
                    text=f"{subject} {text}.",
                )
            else:
                yield Gate(rule=rule, outcome="passed" if passed else "pending", name=name, text=f"{subject} {text}.")

    def _for_each_slice(self, rule: GateRule) -> list[GateRule]:
        if not rule.slice or "=" in rule.slice:
            return [rule]
        counted = (row for row in self.evidence.metrics if row.metric == "rows" and row.dataset == rule.dataset)
        return [
            rule.model_copy(update={"slice": row.slice}) for row in counted if row.slice.startswith(f"{rule.slice}=")
        ] or [rule]

    def _subject(self, rule: GateRule) -> str:
        who = f" of {rule.model}" * bool(rule.model) + f" minus {rule.versus}" * (
            bool(rule.versus) and rule.condition != "beats"
        )
        which = f" for {rule.of_class}" * bool(rule.of_class) + f" ({rule.variant})" * bool(rule.variant)
        where = f" on {rule.dataset}" * (rule.dataset != self.evidence.setting.headline) + f" in {rule.slice}" * bool(
            rule.slice
        )
        return self.figures.label(rule.metric) + who + which + where

    def _without_value(self, rule: GateRule, row: Metric) -> Judged:
        evidence = self.evidence
        ran = {"", *(model.name for model in evidence.setting.models)}
        if absent := [name for name in (rule.model, rule.versus) if name not in ran]:
            return False, f"is missing: {absent[0]} did not run"
        if rule.variant == LAST_RUN and not self.history:
            return None, "awaits a second run"
        not_due = next(each.not_due for each in evidence.setting.sets if each.name == rule.dataset)
        has_rows = evidence.get("rows", on=rule.dataset, within=rule.slice).value is not None
        # Late labels excuse a lack of rows, not a metric that this model can never have.
        if not_due and rule.variant != ESTIMATE and (not has_rows or "row" in row.note or "class" in row.note):
            return None, f"awaits labels that are not yet due, for {count(not_due, 'row')}"
        if row.note:
            return False, f"is undefined: {row.note}"
        lack = "the slice has no rows" if rule.slice else "there are no labels"
        return False, f"is missing: {'it was not measured' if has_rows else lack}"

    def _apart(self, row: Metric, value: float, limit: float) -> str:
        """The value, with as many digits as it takes to show which side of the limit it is on."""
        figures = next((n for n in range(3, 12) if (float(f"{value:.{n}g}") - limit) * (value - limit) > 0), 11)
        return self.figures.exact(row, value, figures)

    def _bound(self, rule: GateRule, row: Metric, value: float) -> Judged:
        excess = (rule.limit - value) * (1 if rule.condition == "min" else -1)
        passed = excess <= ROUNDING * abs(rule.limit)
        side = {"min": ("below", "meeting"), "max": ("above", "within")}[rule.condition][passed]
        return (
            passed,
            f"is {self._apart(row, value, rule.limit)}, {side} the {rule.condition}imum of "
            f"{self.figures.exact(row, rule.limit)}",
        )

    def _beats(self, rule: GateRule, row: Metric, value: float) -> Judged:
        better = self.evidence.setting.define(rule.metric).better
        passed = row.low is not None and row.high is not None and min(row.low * better, row.high * better) > 0
        verb = "beats" if passed else "does not clearly beat" if value * better > 0 else "does not beat"
        return passed, f"{verb} {rule.versus}: the difference is {self.figures.full(row)}"

    def _yardstick(self, rule: GateRule) -> list[Metric]:
        def counts(results: Results | None) -> bool:
            # A warning does not fail a run, but its figure must not become the standard.
            warned = results and any(gate.rule == rule and gate.outcome == "warned" for gate in results.gates)
            return results is not None and (rule.against is not None or not warned)

        wanted = (
            run
            for run in self.history or ()
            if (run.date == rule.against if rule.against else run.status not in ("failed", "broken"))
        )
        rows = (rule.row_in(results) for results in (run.load() for run in wanted) if results and counts(results))
        return list(islice((row for row in rows if row.value is not None), YARDSTICK_RUNS))

    def _drop(self, rule: GateRule, row: Metric, value: float) -> Judged:
        now = f"is {self.figures.value(row)}"
        if self.history is None:
            return None, f"{now}; max_drop needs a history, so run with --site"
        if not (earlier := self._yardstick(rule)):
            if rule.against and rule.against < self.date and self.history:
                return False, f"{now}, but the site holds no value of it from {rule.against} to compare with"
            return None, f"{now}; there is no earlier passing run to compare with yet"
        level = fmean(each.value or 0 for each in earlier)
        se = sqrt((row.se or 0) ** 2 + sum((each.se or 0) ** 2 for each in earlier) / len(earlier) ** 2)
        drop, smallest = (
            (level - value) * self.evidence.setting.define(rule.metric).better,
            max(rule.limit, NOISE_ERRORS * se),
        )
        gap = row.model_copy(update={"versus": row.versus or LAST_RUN})
        source = (
            f"on {rule.against}"
            if rule.against
            else f"over the last {len(earlier)} passing runs"
            if earlier[1:]
            else "in the last passing run"
        )
        change = f"{self._apart(gap, drop, rule.limit)} worse than" if drop > ROUNDING else "no worse than"
        passed = drop <= smallest * (1 + ROUNDING) + ROUNDING
        side = (
            "within"
            if drop <= rule.limit + ROUNDING
            else "within noise, though past"
            if passed
            else "beyond noise and past"
        )
        return passed, (
            f"{now}, {change} its {self.figures.value(row.model_copy(update={'value': level}))} {source}: {side} "
            f"the limit of {self.figures.exact(gap, rule.limit)} "
            f"(these rows can show a drop of {self.figures.exact(gap, smallest, 2)})"
        )
