"""Each gate's outcome, in one sentence with its value and limit, and the night's status that follows."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import isclose
from typing import Literal, NamedTuple

import numpy as np

from reportgen.monitor.data_checks import data_gates, outcome_gates
from reportgen.monitor.history import AT_CHANCE, LOST, History, is_near_chance, skill_of
from reportgen.monitor.silence import is_quiet_night
from reportgen.monitor.usual import Track, needs_labels, nights_of
from reportgen.numerals import count, day_and_month, listed, percent, slice_key
from reportgen.results.definitions import COMPARISONS
from reportgen.results.figures import Figures
from reportgen.results.judged import Gate, GateOutcome, GateRule, Results, Status
from reportgen.results.records import LAST_RUN, USUAL, Evidence, Finding, Metric
from reportgen.stats.nights import CLEAR, ROUNDING, Limit, Usual, find_fall, is_back

# Judging one condition.


MOST_FIGURES = 11


class Judgement(NamedTuple):
    # None while it is pending.
    passed: bool | None
    # The gate's sentence, from its verb on.
    predicate: str
    # See `Gate`.
    is_watched: bool = False
    began: datetime.date | None = None


def judge_bound(figures: Figures, rule: GateRule, row: Metric) -> Judgement:
    """Judges a `min` or `max` gate."""
    allowance = ROUNDING * abs(rule.limit)
    if rule.condition == "min":
        passed = rule.limit - row.number <= allowance
        side = "meeting the minimum" if passed else "below the minimum"
    else:
        passed = row.number - rule.limit <= allowance
        side = "within the maximum" if passed else "above the maximum"
    value = beside_limit(figures, row, row.number, rule.limit)
    return Judgement(passed, f"is {value}, {side} of {figures.exact(row, rule.limit)}")


def why_not_passed(evidence: Evidence, rule: GateRule, row: Metric) -> str:
    """Says why a fairness figure that meets its `min` or `max` still cannot pass, or gives ""."""
    setting = evidence.setting
    figures = Figures(setting)
    if setting.define(rule.metric).needs == "fairness":
        end = row.low if rule.condition == "min" else row.high
        if end is None or not judge_bound(figures, rule, row.with_value(end)).passed:
            return f"the rows cannot tell (95%: {figures.interval(row) or 'no interval'})"
        doubt = doubt_about_fairness(evidence, row)
        return doubt and f"it cannot pass, since {doubt}"
    if (rule.metric, rule.condition) != ("selection_rate_ratio", "min") or rule.metric in setting.own_metrics:
        return ""
    other_side = rule.model_copy(update={"metric": "left_alone_ratio"}).row_in(evidence)
    if other_side.value is None or judge_bound(figures, rule, other_side).passed:
        return ""
    found = (
        f"the ratio of the shares left alone is {beside_limit(figures, other_side, other_side.value, rule.limit)} "
        f"({other_side.facts['extremes']}). "
    )
    if any(each.metric == "impact_ratio" for each in evidence.metrics):
        return f"{found}To judge the outcome that people want, gate impact_ratio in its place"
    return f"{found}Which counts depends on the outcome that people want: state it in fairness, and gate impact_ratio"


def doubt_about_fairness(evidence: Evidence, row: Metric) -> str:
    """Says why a row of the fairness review may not describe the decision that people meet, if there is a reason."""
    if not (evidence.has_operating_point(row.model) or evidence.setting.decide_by == "precision_at_budget"):
        return "no costs or threshold say how far the model acts"
    if "omitted" in row.facts and not evidence.has_typical_labels:
        return "the labelled rows are not typical"
    return ""


def judge_lead(figures: Figures, rule: GateRule, difference: Metric) -> Judgement:
    """Judges a `beats` gate: the whole interval must lie on the better side of zero."""
    is_ahead = difference.number * figures.setting.define(rule.metric).better > 0
    passed = is_ahead and difference.excludes_zero
    if passed:
        verb = "beats"
    elif is_ahead:
        verb = "does not clearly beat"
    else:
        verb = "does not beat"
    return Judgement(
        passed, f"{verb} {figures.setting.phrase(rule.versus)}: the difference is {figures.full(difference)}"
    )


def judge_drop(figures: Figures, rule: GateRule, track: Track) -> Judgement | None:
    """Judges a `max_drop` gate, which fails from a clear fall past the limit until the usual level is clearly back.

    None if there is nothing to compare with.
    """
    usual = _pinned(rule.against, track) if rule.against else track.usual
    row = track.row
    if usual is None:
        if not any(track.falls_of(rule)[-1:]):
            return None
        return Judgement(False, f"is {figures.value(row)}, and has failed so long that no usual night is left")
    if row.slice and row.model and usual.is_early and not usual.sampling:
        return Judgement(None, f"is {figures.value(row)}; its rows are too few to judge until there are more nights")
    level = usual.level(track.weekday)
    limit = Limit(rule.limit, rule.is_relative).below(level)
    # As a difference, a rate is written in points.
    gap = replace(row, versus=row.versus or LAST_RUN)
    the_limit = f"the limit of {percent(rule.limit) if rule.is_relative else figures.exact(gap, limit)}"
    judgement = _against_usual(rule, track, usual, the_limit)

    drop = (level - row.number) * track.better
    finding = judgement.predicate
    if judgement.passed:
        clear = abs(usual.reached(track.weekday, track.size, usual.errors(CLEAR)) - level)
        side = "within noise, though past" if drop > limit + ROUNDING else "within"
        finding = f"{side} {the_limit} (one night can show a drop of {figures.exact(gap, max(limit, clear), 2)})"
    size = beside_limit(figures, gap, drop, limit) if drop > ROUNDING else "no"
    its_level = f"its {figures.value(track.as_usual(level))} {_when(rule, usual, track.history.date)}"
    return judgement._replace(predicate=f"is {figures.value(row)}, {size} worse than {its_level}: {finding}")


def _against_usual(rule: GateRule, track: Track, usual: Usual, the_limit: str) -> Judgement:
    """Judges a figure against its usual level. The predicate holds only the finding, and is empty for a pass."""
    limit = Limit(rule.limit, rule.is_relative)
    is_fallen = track.falls_of(rule)
    is_open = bool(is_fallen) and is_fallen[-1]
    # The nights of the open fall, or else those since the last one ended.
    start = max((place + 1 for place, each in enumerate(is_fallen) if each != is_open), default=0)
    nights = track.nights.at(slice(start, None))
    if is_open:
        if is_back(usual, nights, limit):
            return Judgement(True, "")
        alone = find_fall(lambda _: usual, nights.at(slice(-1, None)), limit)
        if alone and alone.is_clear:
            return Judgement(False, f"beyond noise and past {the_limit}")
        fell = day_and_month(track.points[start].night.date)
        return Judgement(False, f"it fell in the run of {fell}, and is not yet clearly back")

    fall = find_fall((lambda _: usual) if rule.against else track.series.usual, nights, limit)
    if fall is None:
        return Judgement(True, "")
    past = f"past {the_limit}" + (f" over the last {fall.nights} nights together" if fall.nights > 1 else "")
    if fall.is_clear:
        return Judgement(False, f"beyond noise and {past}", began=_first_of_last(track, fall.nights))
    if not rule.slice and _is_near_chance(track):
        return Judgement(False, f"{past}, and near chance", began=_first_of_last(track, fall.nights))
    return Judgement(None, f"{past}, which is likely real but not yet clear", is_watched=True)


def _is_near_chance(track: Track) -> bool:
    """Says whether the model's skill is near chance tonight, and is not likely to be there by luck."""
    skill = skill_of(track.history.tonight, track.row.model, track.row.dataset)
    if skill is None or not is_near_chance(skill.number - AT_CHANCE[skill.metric], track.usual_lead(skill)):
        return False
    of_skill = Track.of(track.history, skill)
    return find_fall(of_skill.series.usual, of_skill.nights, Limit()) is not None


def onset(track: Track) -> datetime.date | None:
    """Finds the earlier night from which a figure has clearly been falling, if there is one."""
    if track.usual is None or track.points[-1].kind == "fallen":
        return None
    start = max((place + 1 for place, point in enumerate(track.points) if point.kind == "fallen"), default=0)
    fall = find_fall(track.series.usual, track.nights.at(slice(start, None)), Limit())
    return _first_of_last(track, fall.nights) if fall and fall.is_clear else None


def _first_of_last(track: Track, nights: int) -> datetime.date | None:
    return track.points[1 - nights].night.date if nights > 1 else None


def _pinned(date: datetime.date, track: Track) -> Usual | None:
    night = track.history.night_of(date)
    row = night.row(track.row) if night else None
    if night is None or row is None:
        return None
    alone = nights_of([(night.results, row, date)])
    usual = track.usual or Usual.of(alone, np.array([True]), track.better)
    are_usual = np.array([*(point.kind == "usual" for point in track.points), False])
    return usual.pinned_to(row.number, alone.size[0], track.nights.at(are_usual))


def _when(rule: GateRule, usual: Usual, date: datetime.date) -> str:
    if rule.against:
        return f"on {rule.against}"
    if usual.is_by_weekday:
        return f"on a usual {date:%A}"
    if usual.is_early:
        return f"over only {count(usual.nights, 'earlier night')}"
    return f"over {usual.nights} usual nights"


def beside_limit(figures: Figures, row: Metric, value: float, limit: float) -> str:
    """Writes the value, with as many digits as it takes to show which side of the limit it is on."""
    for significant in range(3, MOST_FIGURES):
        rounded = float(f"{value:.{significant}g}")
        if (rounded - limit) * (value - limit) > 0:
            return figures.exact(row, value, significant)
    return figures.exact(row, value, MOST_FIGURES)


# Judging all of a night's gates.


BETTER_THAN_CHANCE = ": better than chance"


def is_built_in(gate: Gate) -> bool:
    """Says whether it is one of the gates that no spec asks for, which a night lists only if they find something."""
    return gate.rule.condition == "usual" or gate.name == f"{gate.rule.model}{BETTER_THAN_CHANCE}"


@dataclass(frozen=True)
class Gatekeeper:
    """Judges gates on tonight's evidence. `history` is None for a single night without a site."""

    evidence: Evidence
    history: History | None = None

    @property
    def figures(self) -> Figures:
        return Figures(self.evidence.setting)

    def judge(self, rules: Sequence[GateRule]) -> Iterator[Gate]:
        for general in rules:
            expanded = self._expanded(general) or [general]
            yield from (self._gate(rule, tries=len(expanded)) for rule in expanded)

    def all_gates(self, rules: Sequence[GateRule]) -> list[Gate]:
        """Judges the spec's own gates, and adds the built-in ones that found something."""
        gates = [self.if_labels_allow(gate) for gate in self.judge(rules)]
        if self.history is None:
            return [*gates, *outcome_gates(self.evidence, rules)]
        return [*gates, *self._at_chance(gates, self.history), *data_gates(self.history, rules)]

    def _at_chance(self, gates: Sequence[Gate], history: History) -> Iterator[Gate]:
        """Yields a gate of its own for each gated model, or the one in use, that has fallen to near chance."""
        setting = self.evidence.setting
        models = [gate.rule.model for gate in gates] + [setting.model_in_use or ""] * bool(gates)
        for model in filter(None, dict.fromkeys(models)):
            skill = skill_of(self.evidence, model, setting.headline)
            own = [gate for gate in gates if gate.rule.model == model] or gates
            level: Literal["fail", "warn"] = "fail" if any(gate.rule.level == "fail" for gate in own) else "warn"
            drops = (gate for gate in own if (gate.rule.condition, gate.rule.level) == ("max_drop", level))
            if skill is None or any(gate.has_tripped and gate.rule.row_in(self.evidence) is skill for gate in drops):
                continue
            track = Track.of(history, skill)
            limit = LOST * track.usual_lead(skill)
            rule = GateRule(
                metric=skill.metric, model=model, dataset=skill.dataset, condition="max_drop", limit=limit, level=level
            )
            if limit > 0 and track.usual and (gate := self._gate(rule)).has_tripped:
                usual = self.figures.value(track.as_usual(track.usual.level(track.weekday)))
                text = (
                    f"{setting.label(model)} has fallen to near chance or below, and is not clearly back: its "
                    f"{self.figures.label(skill.metric)} is {self.figures.value(skill)}, against a usual {usual}."
                )
                yield gate.model_copy(update={"name": f"{model}{BETTER_THAN_CHANCE}", "text": text})

    def if_labels_allow(self, gate: Gate) -> Gate:
        """Turns a pass into pending if the gate needs labels and the labelled rows are not typical."""
        is_fair = self.evidence.has_typical_labels or not needs_labels(self.evidence, gate.rule.row_in(self.evidence))
        # A fairness review counts the rows without labels where it can, and its bounds say where it could not.
        is_fair |= self._is_of_fairness(gate.rule) and gate.rule.condition in ("min", "max")
        if is_fair or gate.outcome != "passed":
            return gate
        text = f"{gate.text} It cannot pass, since the labelled rows are not typical."
        return gate.model_copy(update={"outcome": "pending", "text": text})

    def failing(self, rules: Sequence[GateRule], names: Sequence[str]) -> dict[str, Gate | None]:
        """Gives the options that are ruled out, each with a gate that it fails, or all of them if none passes.

        A baseline that a gate cannot judge is not ruled out, but does not count as passing either. Its metric may not
        be measured for baselines, or be one of scores, which using no model does without.
        """
        failing: dict[str, Gate] = {}
        unjudged = set()
        binding = (rule for rule in rules if rule.binds or self._is_met_today(rule))
        for rule in dict.fromkeys(each.model_copy(update={"model": "", "binds": True}) for each in binding):
            gates = [(name, gate) for name in names if name != rule.versus for gate in self._of_option(rule, name)]
            unmeasured = [gate.rule.row_in(self.evidence).basis == "missing" for _, gate in gates]
            if all(unmeasured):
                continue
            of_scores = self.evidence.setting.define(rule.metric).of_scores
            for (name, gate), is_unmeasured in zip(gates, unmeasured, strict=True):
                model = self.evidence.model(name)
                if model.role == "baseline" and (is_unmeasured or (of_scores and not model.ranks)):
                    unjudged.add(name)
                elif gate.outcome == "failed":
                    failing.setdefault(name, gate)
        something_passes = bool(set(names) - failing.keys() - unjudged)
        return {name: failing.get(name) for name in names if name in failing or (failing and not something_passes)}

    def _is_met_today(self, rule: GateRule) -> bool:
        """Says whether it is a limit on the champion's decisions that they meet, and so one that a change must keep."""
        setting = self.evidence.setting
        if rule.model != setting.champion or rule.condition not in ("min", "max") or rule.versus:
            return False
        definition = setting.define(rule.metric)
        if definition.of_scores or definition.variant == "reference" or definition.analysis or rule.asks_for_estimate:
            return False
        return all(gate.outcome == "passed" for gate in self.judge([rule]))

    def _of_option(self, rule: GateRule, option: str) -> list[Gate]:
        """Holds an option to a rule. Keeping goes by the champion's figures, as does whatever a twin lacks."""
        setting = self.evidence.setting
        own = rule.model_copy(update={"model": option})
        is_measured = any(each.row_in(self.evidence).basis != "missing" for each in self._expanded(own) or [own])
        name = option if is_measured and option != setting.today else setting.model_of(option)
        return list(self.judge([rule.model_copy(update={"model": name})]))

    def tripped_by_advice(self, rules: Sequence[GateRule], option: str) -> Iterator[Finding]:
        """Warns of the champion's gates that only warn, and that pass today but would not after the change."""
        for rule in filter(self._is_met_today, rules):
            if tripped := next((gate for gate in self._of_option(rule, option) if gate.outcome == "warned"), None):
                text = f"The advice would trip a gate that passes today. {tripped.text}"
                yield Finding(level="warning", code="advice_trips_gate", text=text)

    def blind_spots(self, gates: Sequence[Gate], last: Results | None) -> Iterator[Finding]:
        """Warns of gates that have stopped guarding, for want of a history or because their slice has gone."""
        if last is not None:
            yield from self._without_history(gates, last)
            yield from self._vanished_slices(gates, last)

    def _is_of_fairness(self, rule: GateRule) -> bool:
        return self.evidence.setting.define(rule.metric).needs == "fairness"

    def _expanded(self, rule: GateRule) -> list[GateRule]:
        """Expands a rule on a bare column to each of its slices, and one on a drift or gap to each comparison."""
        rows = (row for row in self.evidence.metrics if row.dataset == rule.dataset)
        if rule.slice and rule.slice == rule.column:
            column_of = {name: key for key, names in self.evidence.setting.slices.items() for name in names}
            column_of |= {each.slice: "" for each in self.evidence.segments}
            if self._is_of_fairness(rule):
                # A reference is not held against itself.
                names = [row.slice for row in rows if row.metric == "impact_ratio" and not _is_reference(rule, row)]
            else:
                names = [row.slice for row in rows if row.metric == "rows" and row.slice]
            slices = [
                name
                for name in dict.fromkeys(names)
                if (column_of[name] == rule.column if name in column_of else name.startswith(f"{rule.column}="))
            ]
            if not slices and self.evidence.setting.is_of_versions(rule.column):
                # One version has all the rows, or all but too few to be shown.
                slices = [""]
            return [rule.model_copy(update={"slice": name}) for name in slices]
        if self.evidence.setting.define(rule.metric).variant in COMPARISONS:
            alike = (row for row in rows if (row.metric, row.model, row.slice) == (rule.metric, rule.model, rule.slice))
            # A drift from the usual nights is gated only by name.
            by_name = USUAL if self.evidence.setting.define(rule.metric).span == "gap" else None
            asked = (
                row for row in alike if rule.variant == row.variant or not (rule.variant or row.variant == by_name)
            )
            wanted = (row for row in asked if rule.of_class in ("", row.of_class))
            return [rule.model_copy(update={"variant": row.variant, "of_class": row.of_class}) for row in wanted]
        return []

    def _gate(self, rule: GateRule, tries: int = 1) -> Gate:
        row = rule.row_in(self.evidence)
        judgement = self._judgement(rule, row, tries)
        setting = self.evidence.setting
        aside = ", budget aside," if self._budgeted(rule) else ""
        if self._ignores_shift(rule):
            aside = ", before its correction,"
        limit = rule.versus if rule.condition == "beats" else f"{rule.limit:g}"
        if rule.is_relative:
            limit = percent(rule.limit)
        return Gate(
            rule=rule,
            outcome=_outcome(rule, judgement),
            name=f"{self._subject(rule, str)}: {rule.condition} {limit}",
            text=f"{self._subject(rule, setting.phrase)}{aside} {judgement.predicate}.",
            is_watched=judgement.is_watched,
            began=judgement.began,
            is_of_data=setting.define(rule.metric).of_data,
        )

    def _ignores_shift(self, rule: GateRule) -> bool:
        is_shifted = self.evidence.setting.shifts_predictions and self.evidence.correction(rule.model)
        return bool(is_shifted) and self.evidence.setting.define(rule.metric).moves_with_shift

    def _budgeted(self, rule: GateRule) -> GateRule | None:
        """Gives the same gate on the figure within the budget, if the budget changes that figure."""
        setting = self.evidence.setting
        metric = setting.budgeted(rule.metric)
        if metric == rule.metric or metric not in setting.catalogue.metrics:
            return None
        twin = rule.model_copy(update={"metric": metric})
        value = twin.row_in(self.evidence).value
        aside = rule.row_in(self.evidence).value
        return None if value is None or aside is None or isclose(value, aside) else twin

    def turned_by_budget(self, gates: Sequence[Gate], model: str | None) -> Iterator[Finding]:
        """Warns of gates that ignore the budget, where heeding it would change their outcome."""
        for gate in gates:
            twin = self._budgeted(gate.rule) if gate.rule.condition in ("min", "max") else None
            if twin is None:
                continue
            judged = self._gate(twin)
            if gate.outcome == "passed" and judged.outcome != "passed" and gate.rule.model == model:
                opening = "The decision itself would fail a gate that ignores the budget."
            elif gate.outcome == "failed" and judged.outcome == "passed":
                opening = "A gate fails only because it ignores the budget."
            else:
                continue
            text = f"{opening} {judged.text} To hold it to that, gate {twin.metric}."
            yield Finding(level="warning", code="gate_ignores_budget", text=text)

    def _subject(self, rule: GateRule, called: Callable[[str], str]) -> str:
        words = [self.figures.label(rule.metric)]
        if rule.model:
            words.append(f"of {called(rule.model)}")
        if rule.versus and rule.condition != "beats":
            words.append(f"minus {called(rule.versus)}")
        if rule.of_class:
            words.append(f"for {rule.of_class}")
        if rule.variant:
            words.append(f"({rule.variant})")
        if rule.dataset != self.evidence.setting.headline:
            words.append(f"on {rule.dataset}")
        if rule.slice:
            words.append(f"in {rule.slice}")
        return " ".join(words)

    def _judgement(self, rule: GateRule, row: Metric, tries: int) -> Judgement:
        if row.value is None:
            return self._without_value(rule, row)
        if rule.condition == "max_drop":
            return self._against_history(rule, row, tries)
        if rule.condition == "beats":
            return judge_lead(self.figures, rule, row)
        judgement = judge_bound(self.figures, rule, row)
        if judgement.passed and (reason := why_not_passed(self.evidence, rule, row)):
            return Judgement(None, f"{judgement.predicate}, but {reason}")
        is_bad_side = self.evidence.setting.define(rule.metric).better == (1 if rule.condition == "min" else -1)
        if judgement.passed or self.history is None or not is_bad_side:
            return judgement
        return judgement._replace(began=onset(Track.of(self.history, row)))

    def _against_history(self, rule: GateRule, row: Metric, tries: int) -> Judgement:
        now = f"is {self.figures.value(row)}"
        if self.history is None:
            return Judgement(None, f"{now}; max_drop needs a history, so run with --site")
        if judgement := judge_drop(self.figures, rule, Track.of(self.history, row, tries)):
            return judgement
        if rule.against and rule.against < self.history.date and self.history.runs:
            return Judgement(False, f"{now}, but the history holds no value of it from {rule.against} to compare with")
        return Judgement(None, f"{now}; {self._why_afresh(row, self.history)}")

    def _why_afresh(self, row: Metric, history: History) -> str:
        if not self.evidence.has_typical_labels and needs_labels(self.evidence, row):
            return "it cannot be held against the usual nights, since the labelled rows are not typical"
        if accepted := self.evidence.setting.accepted:
            return f"its history starts afresh with the level accepted from {accepted.since}"
        last = next(history.nights(), None)
        if last and last.stored(row).value is not None and last.row(row) is None:
            return "its history starts afresh, since the costs, currency, budget, population or rules changed"
        return "there is no earlier passing run to compare with yet"

    def _without_value(self, rule: GateRule, row: Metric) -> Judgement:
        setting = self.evidence.setting
        ran = {model.name for model in setting.models}
        for name in (rule.model, rule.versus):
            if name and name not in ran:
                return Judgement(False, f"is missing: {name} did not run")

        is_drift = setting.define(rule.metric).variant == "reference"
        if is_drift and rule.variant in ("", LAST_RUN, USUAL) and not (self.history and self.history.runs):
            return Judgement(None, "awaits a second run")
        if self._awaits_labels(rule, row):
            not_due = setting.set_named(rule.dataset).not_due
            return Judgement(None, f"awaits labels that are not yet due, for {count(not_due, 'row')}")
        if setting.is_of_versions(rule.slice) and self.evidence.labelled_rows(rule.dataset):
            has_rows = self.evidence.get("rows", on=rule.dataset, within=rule.slice).value is not None
            if row.lacks_a_class or not has_rows:
                return Judgement(None, "cannot be judged: that version scored no rows, or too few")
        if row.is_undefined and self._is_of_fairness(rule):
            return Judgement(None, f"cannot be judged: {row.note}")
        if row.is_undefined:
            return Judgement(False, f"is undefined: {row.note}")
        if setting.set_named(rule.dataset).unmatched:
            return Judgement(False, "is missing: no untreated rows stand in for the treated")
        if not self.evidence.labelled_rows(rule.dataset):
            if is_quiet_night(self.history):
                return Judgement(None, "awaits a night with outcomes")
            return Judgement(False, "is missing: there are no labels")
        if self.evidence.get("rows", on=rule.dataset, within=rule.slice).value is None:
            return Judgement(False, "is missing: the slice has no rows, or too few to be shown")
        return Judgement(False, "is missing: it was not measured")

    def _awaits_labels(self, rule: GateRule, row: Metric) -> bool:
        """Says whether late labels excuse a missing value: none is overdue, and most have yet to come."""
        info = self.evidence.setting.set_named(rule.dataset)
        labelled = self.evidence.labelled_rows(rule.dataset)
        none_is_overdue = info.not_due > 0 and info.not_due == info.unlabelled
        is_too_early = labelled == 0 or (row.lacks_a_class and info.not_due > labelled)
        return none_is_overdue and is_too_early and not rule.asks_for_estimate

    def _without_history(self, gates: Sequence[Gate], last: Results) -> Iterator[Finding]:
        pending = [gate for gate in gates if gate.outcome == "pending" and not gate.is_watched]
        waiting = [gate.rule for gate in pending if gate.rule.condition == "max_drop"]
        # A new version has no history in its slices, which is no fault of the spec.
        waiting = [rule for rule in waiting if not self.evidence.setting.is_of_versions(rule.slice)]
        called = self.evidence.setting.phrase
        blind = [self._subject(rule, called) for rule in waiting if rule.row_in(self.evidence).value is not None]
        is_expected = not last.has_labels or last.setting.accepted != self.evidence.setting.accepted
        if blind and self.evidence.has_typical_labels and not is_expected:
            text = (
                f"No earlier run can serve max_drop for {listed(blind)}, so a drop would go unseen tonight. "
                "Check for a new target, model or costs, a future date in against, or slices that move."
            )
            yield Finding(level="warning", code="gate_without_history", text=text)

    def _vanished_slices(self, gates: Sequence[Gate], last: Results) -> Iterator[Finding]:
        setting = self.evidence.setting
        gated_columns = {gate.rule.column for gate in gates} & set(setting.lasting_slices)
        before = [name for column in sorted(gated_columns) for name in last.setting.slices.get(column, ())]
        tonight = set(map(slice_key, chain(*setting.slices.values())))
        gone = [name for name in before if slice_key(name) not in tonight]
        if gone:
            text = f"The last run had {listed(gone)}, which has no rows tonight, or too few, and so is not gated."
            yield Finding(level="warning", code="slice_vanished", text=text)


def _is_reference(rule: GateRule, row: Metric) -> bool:
    """Says whether the row is of a reference, and the rule is on a comparison with it."""
    return row.facts.get("against") == row.slice and rule.metric.endswith(("_ratio", "_gap"))


def _outcome(rule: GateRule, judgement: Judgement) -> GateOutcome:
    if judgement.passed is None:
        return "pending"
    if judgement.passed:
        return "passed"
    return "failed" if rule.level == "fail" else "warned"


def status_of(tonight: Evidence, gates: Sequence[Gate]) -> Status:
    """Gives the night's status. It is healthy only when there are gates, and every one of them passed."""
    setting = tonight.setting
    has_run = setting.champion is None or any(model.name == setting.champion for model in setting.models)
    can_be_judged = tonight.has_labels and has_run
    applies: dict[Status, bool] = {
        "bad_data": any(gate.finds_bad_data for gate in gates),
        "failing": any(gate.outcome == "failed" for gate in gates),
        "pending": not can_be_judged or any(gate.outcome == "pending" and not gate.is_watched for gate in gates),
        "watch": any(gate.outcome != "passed" for gate in gates),
        "unchecked": not gates,
    }
    return next((status for status, does in applies.items() if does), "healthy")
