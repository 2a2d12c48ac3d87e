"""The built-in gates that check a night's rows, slices, cells and labels against its usual nights."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from math import log, sqrt
from statistics import median
from typing import NamedTuple

import numpy as np

from reportgen.monitor.history import History, Night, part_of
from reportgen.monitor.silence import Feed, check_name, count_in, is_quiet_night, outcomes_of
from reportgen.numerals import AND_OTHERS, count, listed, percent, plain
from reportgen.results.judged import Gate, GateRule
from reportgen.results.records import Check, Evidence, Metric, OutcomesInfo, SetInfo
from reportgen.stats import disclosure
from reportgen.stats.nights import SURELY_SOME, robust_deviation

# Rows are too few under this share of the usual number. That is clear, or likely, at so many robust deviations.
LEAST_SHARE_OF_ROWS = 2 / 3
CLEARLY_FEW = 3.5
LIKELY_FEW = 2.0
# A weekday's own nights say what it usually has once there are this many.
OWN_WEEKDAY = 3
# Until its nights say otherwise, an audit's rows are taken to vary by this share.
PRIOR_SPREAD = 0.2
SATURDAY = 5
# The usual number of rows follows the traffic of this many last nights.
LAST_NIGHTS = 14
# A slice is missed when the root of its usual number of rows is this many deviations above none.
SURELY_THERE = 4.5
# That deviation is taken to be this much after one night, and less with each further one.
PRIOR_ROOT_SPREAD = 1.5
WEEK = 7
# A share of faulty rows is too high this far above the usual one, and this many standard errors.
NOTABLE_RISE = 0.05
CLEAR_RISE = 3.0
# Empty cells are put down to a slice that has this many times the share of the whole set.
CONFINED = 1.5
# Fewer rows than this may all get one prediction by chance.
FEWEST_TO_VARY = 30
# With no usual night to go by, fewer outcomes than this, and than this share of the rows, may match by chance.
FEWEST_OUTCOMES, LEAST_SHARE_OF_OUTCOMES = 10, 0.01
MOST_GATES = 5
CHECK_THE_FEED = "Check that the outcomes still arrive, with ids written as in the dataset."

# A figure of one of a night's sets.
Figure = Callable[[Evidence, SetInfo], float | None]


class Fault(NamedTuple):
    """A fault in a night's data. `row` names the figure, and `name` the check."""

    row: Metric
    name: str
    text: str
    is_clear: bool = True
    # A fault that a sound export can have, such as a fixed test set, never fails the run.
    only_warns: bool = False
    # What chance explains only keeps the night pending.
    is_watched: bool = True


def _all_rows(evidence: Evidence, info: SetInfo) -> float:
    """Counts a set's rows, with or without a label or a prediction."""
    treated = 0 if info.unmatched else info.treated
    return evidence.labelled_rows(info.name) + info.unlabelled + info.unscored + info.weightless + treated


def _unlabelled_share(evidence: Evidence, info: SetInfo) -> float | None:
    if info.outcomes and info.outcomes.withheld:
        # The check of the outcomes speaks for these rows.
        return None
    due = _all_rows(evidence, info) - info.not_due
    return (info.unlabelled - info.not_due) / due if due and not info.unmatched else None


def _outcome_share(info: SetInfo) -> float | None:
    return info.outcomes.found / info.outcomes.due if info.outcomes and info.outcomes.due else None


def _few_outcomes(outcomes: OutcomesInfo) -> str:
    return f"There are outcomes for only {plain(outcomes.found)} of {count(outcomes.due, 'due row')}"


def _waiting_share(evidence: Evidence, info: SetInfo) -> float | None:
    return info.unlabelled / _all_rows(evidence, info)


def _unscored_share(evidence: Evidence, info: SetInfo) -> float | None:
    return info.unscored / _all_rows(evidence, info)


def _repeated_share(evidence: Evidence, info: SetInfo) -> float | None:
    """Gives the share of repeated ids. A night that stored none had none, unless it warned of some or was streamed."""
    share = evidence.get("repeated_share", on=info.name).value
    may_have_some = any(each.code in ("repeated_ids", "read_in_parts") for each in evidence.findings)
    return 0.0 if share is None and not may_have_some else share


@dataclass(frozen=True)
class SetCheck:
    """The checks of one of tonight's sets against the earlier nights on which its data was whole."""

    history: History
    info: SetInfo
    nights: list[Night]

    @property
    def tonight(self) -> Evidence:
        return self.history.tonight

    @property
    def of_set(self) -> str:
        return "" if self.info.name == self.tonight.setting.headline else f" of {self.info.name}"

    @cached_property
    def rows(self) -> float:
        return _all_rows(self.tonight, self.info)

    def _row(self, metric: str, within: str = "") -> Metric:
        return self.tonight.get(metric, on=self.info.name, within=within)

    def _rows_in(self, within: str) -> float:
        """Estimates a slice's rows. Only labelled rows are counted by slice, so its share is taken from those."""
        if not within:
            return self.rows
        labelled = self.tonight.get("rows", within=within).value
        return self.rows * labelled / self.tonight.labelled_rows() if labelled else 1.0

    @cached_property
    def _of_this_weekday(self) -> list[Night]:
        """The earlier nights on tonight's weekday. It is empty with fewer than two, or a window of several days."""
        nights = [night for night in self.nights if night.date.weekday() == self.history.date.weekday()]
        return nights if len(nights) > 1 and self.tonight.setting.window == 1 else []

    def _of(self, figure: Figure) -> Callable[[Night], float | None]:
        return lambda night: figure(night.results, night.results.setting.set_named(night.set_of(self.info.name)))

    def _risen_from(self, share: float, rows: float, share_on: Callable[[Night], float | None]) -> float | None:
        """Gives the usual share, if tonight's is clearly above that of all nights, and of this weekday's."""
        usual = None
        for nights in filter(None, [self._of_this_weekday, self.nights]):
            earlier = np.array([each for each in map(share_on, nights) if each is not None])
            if not len(earlier):
                continue
            usual = float(np.median(earlier))
            between = (share + usual) / 2
            noise = max(sqrt(between * (1 - between) / rows), robust_deviation(earlier))
            if share - usual <= max(NOTABLE_RISE, CLEAR_RISE * noise):
                return None
        return usual

    def _with_same(self, *keys: str) -> "SetCheck":
        """Keeps only the nights whose spec had tonight's values of these keys, and so counted the same things."""
        tonights = part_of(self.history.spec, *keys)
        alike = [night for night in self.nights if part_of(night.results.provenance.spec, *keys) == tonights]
        return replace(self, nights=alike)

    def _apart(self) -> "SetCheck":
        """Drops the nights whose windows overlap tonight's, and so may share its fault. At least one night is kept."""
        window = self.tonight.setting.window
        apart = [night for night in self.nights if (self.history.date - night.date).days >= window]
        return replace(self, nights=apart or self.nights[-1:])

    def faults(self) -> Iterator[Fault]:
        yield from self._too_few_rows()
        if self.info.name == self.tonight.setting.headline:
            yield from self._with_same("slices")._apart()._missing_slices()
            yield from self._too_many("unlabelled_rows", "labels", _unlabelled_share, "that are due have no label")
            yield from self._apart()._too_few_outcomes()
            if self.info.not_due and not self.info.days:
                # Nothing says how old these rows are, so their labels may only be late.
                late = self._too_many("unlabelled_rows", "labels so far", _waiting_share, "have no label yet")
                yield from (fault._replace(is_clear=False) for fault in late)
        yield from self._too_many("population", "predictions", _unscored_share, "have no prediction")
        if "repeated_share" not in self.tonight.setting.own_metrics:
            with_ids = self._with_same("id", "group")
            yield from with_ids._too_many(
                "repeated_share", "distinct ids", _repeated_share, "repeat an earlier row's id"
            )
        yield from list(self._empty_cells())[:MOST_GATES]
        if not self.tonight.labelled_rows(self.info.name):
            yield from self._constant_scores()

    def _constant_scores(self) -> Iterator[Fault]:
        """Finds models that newly give every row one score, which no gate on a model can see until labels come."""
        last = self.nights[0]
        varied = {each.name for each in last.results.profiles if each.kind == "score" and not each.is_constant}
        for now in self.tonight.profiles:
            is_of_set = (now.dataset, now.kind, now.slice) == (self.info.name, "score", "")
            if is_of_set and now.is_constant and now.rows >= FEWEST_TO_VARY and last.name_of(now.name) in varied:
                text = f"{self.tonight.setting.label(now.name)} gives every row{self.of_set} the same prediction."
                yield Fault(self._row("population"), f"predictions of {now.name}{self.of_set}", text)

    def _too_few_rows(self) -> Iterator[Fault]:
        if self.tonight.setting.window == 1:
            yield from self._too_few(_all_rows, "", by_weekday=True)
            return
        on_last_day = list(self._too_few(lambda _, info: info.newest_rows, " on the last day", by_weekday=True))
        yield from on_last_day or self._apart()._too_few(_all_rows, "", by_weekday=False)

    def _too_few(self, figure: Figure, where: str, *, by_weekday: bool) -> Iterator[Fault]:
        tonights = figure(self.tonight, self.info)
        known = {night.date: rows for night in self.nights if (rows := self._of(figure)(night))}
        if not (tonights and known):
            return
        logs = np.log(list(known.values()))
        weekdays = np.array([date.weekday() * by_weekday for date in known])
        weekday = self.history.date.weekday() * by_weekday
        own = [logs[weekdays == each] for each in range(7)]
        levels = np.array([np.median(each if len(each) >= OWN_WEEKDAY else logs) for each in own])
        residuals = logs - levels[weekdays]
        level = levels[weekday] + np.median(residuals[:LAST_NIGHTS])
        if 0 < len(own[weekday]) < OWN_WEEKDAY:
            level = min(level, np.median(own[weekday]))
        usual = float(np.exp(level))
        spread = robust_deviation(residuals) ** 2 * (len(logs) - 1) + PRIOR_SPREAD**2
        deviation = sqrt(max(spread / len(logs), 1 / usual))
        shortfall = log(usual / tonights) / deviation
        if tonights >= LEAST_SHARE_OF_ROWS * usual or shortfall < LIKELY_FEW:
            return
        day = self.info.days[1] if self.info.days else self.history.date
        is_first_weekend = by_weekday and weekday not in weekdays and day.weekday() >= SATURDAY
        when = f"a usual {day:%A}" if by_weekday and weekday in weekdays else "a usual night"
        found = count(int(tonights), "row") + self.of_set + where
        text = f"There {'is' if tonights == 1 else 'are'} only {found}, against {plain(round(usual))} on {when}."
        if is_first_weekend:
            text += f" No earlier {day:%A} says whether that is usual."
        is_clear = shortfall > CLEARLY_FEW and not is_first_weekend
        yield Fault(self._row("rows"), f"rows{self.of_set}", text, is_clear)

    def _too_few_outcomes(self) -> Iterator[Fault]:
        """Finds a feed that has thinned out, which `absent` would hide. Outcomes may be rare, so it goes by ratio."""
        now = self.info.outcomes
        share_on = self._of(lambda _, info: _outcome_share(info))
        shares = [share for share in map(share_on, self.nights) if share]
        if now is None or now.absent is None or now.withheld or not (now.due and shares):
            return
        # The root of a count varies by a half, whatever its size.
        roots = np.sqrt(np.array(shares) * now.due)
        usual = float(np.median(roots))
        prior = (1 + (PRIOR_SPREAD * usual) ** 2) / 4
        deviation = sqrt(max(1 / 4, robust_deviation(roots) ** 2) + prior / len(roots))
        shortfall = (usual - sqrt(now.found)) / deviation
        # A feed that was lost is back only when it has most of its usual outcomes.
        was_lost = Feed(self.history).must_recover
        if now.found < LEAST_SHARE_OF_ROWS * usual**2 and (was_lost or shortfall >= LIKELY_FEW):
            text = f"{_few_outcomes(now)}, against {plain(round(usual**2))} at the usual rate. {CHECK_THE_FEED}"
            yield Fault(self._row("population"), check_name(), text, was_lost or shortfall > CLEARLY_FEW)

    def _missing_slices(self) -> Iterator[Fault]:
        setting = self.tonight.setting
        missing: dict[str, str] = {}
        for column in filter(setting.slices.get, setting.lasting_slices):
            # A slice of a few rows is pooled, and cannot be told from one that has none.
            at_most = disclosure.FEWEST_ROWS - 1 if column in setting.pooled_slices else 0
            found = f"under {at_most + 1}" if at_most else "no"
            for nights in filter(None, [self.nights, self._of_this_weekday]):
                sliced = [night.results for night in nights if night.results.setting.slices.get(column)]
                earlier = sliced[0].setting.slices[column] if sliced else ()
                for name in (each.removesuffix(AND_OTHERS) for each in earlier):
                    if not self.tonight.has_slice(column, name) and self._surely_has_more(name, sliced, at_most):
                        usual = plain(round(median(each.get("rows", within=name).number for each in sliced)))
                        missing.setdefault(name, f"There are {found} rows in {name}, against {usual} on a usual night.")
        for name, text in missing.items():
            yield Fault(self._row("rows", name), f"rows in {name}", text)

    def _surely_has_more(self, name: str, nights: Sequence[Evidence], rows: int) -> bool:
        """Says whether a slice reliably has more than `rows` rows, so that having no more tonight is not chance."""
        counts = np.array([each.get("rows", within=name).value or 0 for each in nights])
        if len(counts) >= WEEK and not np.ptp(counts):
            return bool(counts[0])
        roots = np.sqrt(counts)
        deviation = sqrt(roots.var() + PRIOR_ROOT_SPREAD**2 / len(roots))
        return bool(counts.all() and roots.mean() - sqrt(rows) > SURELY_THERE * deviation)

    def _too_many(self, metric: str, name: str, share_of: Figure, fault: str) -> Iterator[Fault]:
        share = share_of(self.tonight, self.info)
        usual = None if share is None else self._risen_from(share, self.rows, self._of(share_of))
        if share is not None and usual is not None:
            text = f"{percent(share)} of the rows{self.of_set} {fault}, against a usual {percent(usual)}."
            yield Fault(self._row(metric), name + self.of_set, text)

    def _empty_cells(self) -> Iterator[Fault]:
        """Yields a fault for each feature that is emptier than usual, in its worst slice or else in the whole set."""
        if "empty_share" in self.tonight.setting.own_metrics:
            return
        risen: dict[str, list[tuple[Metric, float]]] = {}
        for row in self.tonight.metrics:
            if (row.metric, row.dataset) == ("empty_share", self.info.name):
                usual = self._risen_from(row.number, self._rows_in(row.slice), partial(_empty_share, like=row))
                if usual is not None:
                    risen.setdefault(row.variant, []).append((row, usual))
        for feature, found in risen.items():
            row, usual = max(found, key=lambda each: each[0].number - each[1])
            whole = self.tonight.get("empty_share", on=row.dataset, variant=feature)
            if row.number < CONFINED * whole.number:
                row, usual = next((each for each in found if not each[0].slice), (row, usual))
            where = f" in {row.slice}" if row.slice else ""
            how_often = f"{percent(row.number)} of the rows{self.of_set}{where}"
            text = f"The feature {feature} is empty in {how_often}, against a usual {percent(usual)}."
            yield Fault(row, f"cells of {feature}{self.of_set}", text)


def _empty_share(night: Night, like: Metric) -> float | None:
    """Gives a night's share of empty cells. A slice with no stored figure was about as empty as the whole set."""
    for row in (like, replace(like, slice="")):
        if (share := night.stored(row).value) is not None:
            return share
    profiles = (each for each in night.results.profiles if (each.kind, each.name) == ("feature", like.variant))
    return next((each.missing for each in profiles), None)


# The built-in gates, which hold a night's data against its usual nights. Only those that find something are kept.


# The bound by which a gate of the spec takes the place of a check.
REPLACED_BY = {"rows": "min", "unlabelled_rows": "max", "empty_share": "max", "repeated_share": "max"}


def data_gates(history: History, rules: Sequence[GateRule]) -> list[Gate]:
    """Gives the built-in gates that found a fault in tonight's data.

    They fail the run if any of the spec's `rules` can. A rule on the same figure replaces one.
    """
    faults = [fault for fault in _faults(history) if fault.only_warns or not _is_gated(fault.row, rules)]
    return _gates([*faults, *islice(_silent_slices(history.tonight, history), MOST_GATES)], rules)


def outcome_gates(tonight: Evidence, rules: Sequence[GateRule]) -> list[Gate]:
    """Gives the only built-in gates that need no site."""
    faults = list(_doubted_outcomes(tonight, None, has_usual_nights=False))
    return _gates([*faults, *islice(_silent_slices(tonight, None), MOST_GATES)], rules)


def _gates(faults: Sequence[Fault], rules: Sequence[GateRule]) -> list[Gate]:
    can_fail = any(rule.level == "fail" for rule in rules)
    return [_gate(fault, fails=can_fail and not fault.only_warns) for fault in faults]


def data_check(tonight: Evidence, history: History | None, gates: Sequence[Gate]) -> Check:
    """Sums up the gates on the data as one entry in the list of checks."""
    if found := [gate.text for gate in gates if gate.is_of_data and _has_found(gate)]:
        return Check(code="whole_data", status="flagged", text=" ".join(found[:MOST_GATES]))
    if history is None or not _whole_nights(history):
        return Check(code="whole_data", status="not_applicable", text="It needs an earlier run on the site.")
    text = "The rows, the slices and the shares of labels and of predictions are as on usual nights."
    measured = {row.metric for row in tonight.metrics}
    also = {"empty_share": "the features' empty cells", "repeated_share": "the repeated ids"}
    if others := [words for metric, words in also.items() if metric in measured]:
        text += f" So are {listed(others)}."
    return Check(code="whole_data", status="passed", text=text)


def _has_found(gate: Gate) -> bool:
    return gate.has_tripped or gate.is_watched or gate.rule.condition == "usual"


def _is_gated(row: Metric, rules: Sequence[GateRule]) -> bool:
    """Says whether a rule guards the figure's bad side. One on a feature's empty cells stands for its slices too."""
    if row.metric not in REPLACED_BY:
        return False
    conditions = (REPLACED_BY[row.metric], "max_drop")
    alike = (rule for rule in rules if (rule.metric, rule.dataset) == (row.metric, row.dataset))
    guarding = (rule for rule in alike if rule.condition in conditions)
    return any(rule.variant in ("", row.variant) if row.variant else rule.slice == row.slice for rule in guarding)


def _gate(fault: Fault, *, fails: bool) -> Gate:
    row = fault.row
    rule = GateRule(
        metric=row.metric,
        dataset=row.dataset,
        slice=row.slice,
        variant=row.variant,
        condition="usual",
        level="fail" if fails else "warn",
    )
    return Gate(
        rule=rule,
        outcome=("failed" if fails else "warned") if fault.is_clear else "pending",
        name=f"Data: {fault.name}",
        text=fault.text,
        is_watched=fault.is_watched and not fault.is_clear,
        is_of_data=True,
    )


def _faults(history: History) -> Iterator[Fault]:
    tonight = history.tonight
    headline = tonight.get("rows")
    for check in tonight.checks:
        if check.code == "same_data" and check.status == "flagged":
            yield Fault(headline, "new since the last run", check.text, only_warns=True)
    nights = _whole_nights(history)
    yield from _doubted_outcomes(tonight, history, has_usual_nights=bool(nights))
    if not nights:
        return
    if not any(each.code == "missing_days" for night in nights for each in night.results.findings):
        gaps = (each for each in tonight.findings if each.code == "missing_days")
        yield from (Fault(headline, "every day of the window", each.text, only_warns=True) for each in gaps)
    for info in tonight.setting.nightly_sets:
        if earlier := [night for night in nights if night.results.setting.has_set(night.set_of(info.name))]:
            yield from SetCheck(history, info, earlier).faults()


def _doubted_outcomes(tonight: Evidence, history: History | None, *, has_usual_nights: bool) -> Iterator[Fault]:
    """Yields what can be said against `absent` where the set or some days have next to no outcomes."""
    outcomes, whole = outcomes_of(tonight), count_in(tonight)
    if outcomes is None or whole is None:
        return
    row = tonight.get("population")
    if is_quiet_night(history):
        text = f"There is no outcome for {count(outcomes.due, 'due row')}, which may be chance at the usual rate."
        yield Fault(row, check_name(), text, is_clear=False, is_watched=False)
    elif outcomes.withheld:
        text = f"The outcomes of {count(outcomes.withheld, 'due row')} seem to be missing. {CHECK_THE_FEED}"
        yield Fault(row, check_name(), text)
    elif not has_usual_nights and outcomes.found < min(FEWEST_OUTCOMES, LEAST_SHARE_OF_OUTCOMES * outcomes.due):
        text = f"{_few_outcomes(outcomes)}, and no earlier night says whether that is usual. {CHECK_THE_FEED}"
        yield Fault(row, check_name(), text, is_clear=False)


def _silent_slices(tonight: Evidence, history: History | None) -> Iterator[Fault]:
    """Finds slices whose outcomes have stopped. Some never have any, so only their own earlier nights can be sure."""
    setting = tonight.setting
    if (whole := count_in(tonight)) is None:
        return
    for name in (name for column in setting.lasting_slices for name in setting.slices.get(column, ())):
        if (own := count_in(tonight, name)) is None:
            continue
        row = tonight.get("population", within=name)
        found = f"There are outcomes for {plain(round(own.found))} of {count(int(own.due), 'due row')} in {name}"
        if history is None or not any(history.recent()):
            if not own.found and own.due * whole.found / whole.due >= SURELY_SOME:
                text = f"{found}, and no earlier night says whether that is usual. {CHECK_THE_FEED}"
                yield Fault(row, check_name(name), text, is_clear=False)
            continue
        feed = Feed(history, name)
        has_stopped = feed.must_recover or not (own.found or feed.is_silent_by_chance(own))
        if has_stopped and own.found < LEAST_SHARE_OF_ROWS * feed.rate * own.due:
            text = f"{found}, against {plain(round(feed.rate * own.due))} at the usual rate. {CHECK_THE_FEED}"
            yield Fault(row, check_name(name), text)


def _whole_nights(history: History) -> list[Night]:
    """Gives the last nights whose data was whole, and covered as many days as tonight's.

    A night on watch counts once a whole one has followed. A weekday that was bad every time, and at least twice, is
    taken to differ by nature.
    """
    whole: list[Night] = []
    odd: list[Night] = []
    for night in history.recent():
        if night.results.setting.window != history.tonight.setting.window:
            break
        is_watched = any(gate.is_of_data for gate in night.alarms)
        if not night.has_bad_data and (whole or not is_watched):
            whole.append(night)
        elif whole and night.date.weekday() == history.date.weekday():
            odd.append(night)
        if len(whole) == history.span:
            break
    was_ever_whole = any(night.date.weekday() == history.date.weekday() for night in whole)
    return whole if was_ever_whole or len(odd) < 2 else [*whole, *odd]
