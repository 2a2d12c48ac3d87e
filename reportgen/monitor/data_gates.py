"""The built-in gates, which hold a night's data against its usual nights. Only those that find something are kept."""

from collections.abc import Iterator, Sequence

from reportgen.monitor.data_checks import MOST_GATES, Fault, SetCheck
from reportgen.monitor.history import History, Night
from reportgen.phrases import listed
from reportgen.results.judged import Gate, GateRule
from reportgen.results.records import Check, Evidence, Metric

# The bound by which a gate of the spec takes the place of a check.
REPLACED_BY = {"rows": "min", "unlabelled_rows": "max", "empty_share": "max", "repeated_share": "max"}


def data_gates(history: History, rules: Sequence[GateRule]) -> list[Gate]:
    """They fail the run if any of the spec's `rules` can. A rule on the same figure replaces one."""
    can_fail = any(rule.level == "fail" for rule in rules)
    faults = [fault for fault in _faults(history) if fault.only_warns or not _is_gated(fault.row, rules)]
    return [_gate(fault, fails=can_fail and not fault.only_warns) for fault in faults]


def data_check(tonight: Evidence, history: History | None, gates: Sequence[Gate]) -> Check:
    """What `gates` come to, for the list of checks."""
    if found := [gate.text for gate in gates if gate.is_of_data and (gate.has_tripped or gate.is_watched)]:
        return Check(code="whole_data", status="flagged", text=" ".join(found[:MOST_GATES]))
    if history is None or not _whole_nights(history):
        return Check(code="whole_data", status="not_applicable", text="It needs an earlier run on the site.")
    text = "The rows, the slices and the shares of labels and of predictions are as on usual nights."
    measured = {row.metric for row in tonight.metrics}
    also = {"empty_share": "the features' empty cells", "repeated_share": "the repeated ids"}
    if others := [words for metric, words in also.items() if metric in measured]:
        text += f" So are {listed(others)}."
    return Check(code="whole_data", status="passed", text=text)


def _is_gated(row: Metric, rules: Sequence[GateRule]) -> bool:
    """Whether a rule guards the figure's bad side. One on a feature's empty cells stands for its slices too."""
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
        is_watched=not fault.is_clear,
        is_of_data=True,
    )


def _faults(history: History) -> Iterator[Fault]:
    tonight = history.tonight
    headline = tonight.get("rows")
    for check in tonight.checks:
        if check.code == "same_data" and check.status == "flagged":
            yield Fault(headline, "new since the last run", check.text, only_warns=True)
    nights = _whole_nights(history)
    if not nights:
        return
    if not any(each.code == "missing_days" for night in nights for each in night.results.findings):
        gaps = (each for each in tonight.findings if each.code == "missing_days")
        yield from (Fault(headline, "every day of the window", each.text, only_warns=True) for each in gaps)
    for info in tonight.setting.nightly_sets:
        if earlier := [night for night in nights if night.results.setting.has_set(night.set_of(info.name))]:
            yield from SetCheck(history, info, earlier).faults()


def _whole_nights(history: History) -> list[Night]:
    """The last nights whose data was whole, and covered as many days as tonight's.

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
