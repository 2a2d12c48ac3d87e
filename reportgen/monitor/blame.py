"""Whether a model's fall came with one of its versions."""

import datetime
from collections.abc import Sequence
from itertools import pairwise
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from reportgen.monitor.history import History
from reportgen.monitor.usual import Track, error_of, size_of
from reportgen.monitor.versions import Releases
from reportgen.results.judged import Deploy, Gate, Incident
from reportgen.results.records import Metric

# The first night of a fall is an estimate, so it may lie this many nights before or after the version's.
NIGHTS_BEFORE = 2
NIGHTS_AFTER = 3
# A roll-out takes a step when the version's share of the rows grows by half, and by this much.
LEAST_STEP = 0.1
GROWTH = 1.5
# The other versions are spared if they fell by less than this share of what the new one did.
SPARED = 0.5
# In standard errors. The fall itself is already clear, so this only asks where it is.
LIKELY = 2.0
# With under this share of the rows, the other versions say little. With under a fifth of it, they say nothing.
FEW_ROWS = 0.1
# How often deploys come is counted over this many days before one.
RECENT_DAYS = 14
# A fall says nothing of a deploy if it had this chance of beginning as near to one anyway.
BY_CHANCE = 1 / 3


class Blame(NamedTuple):
    deploy: Deploy
    # Whether the version that it replaces has done as usual on days of the fall, beside it.
    old_is_fine: bool
    # Whether the other versions have fallen since it was blamed, so that going back will not mend all of the fall.
    others_fell: bool = False


class _Fall(NamedTuple):
    """How far some rows are from the usual level, on the bad side. `size` counts them."""

    value: float
    se: float
    size: float


def blame_of(incident: Incident, failed: Sequence[Gate], history: History, releases: Releases) -> Blame | None:
    """Finds the deploy with which the fall began, unless the other versions fell too."""
    row = _followed(history, incident.model, failed)
    for deploy in reversed(releases.deploys):
        gap = _nights_apart(incident, deploy, history, releases)
        if gap is None:
            continue
        may_be_chance = (gap + 1) * _deploys_a_day(deploy, releases) >= BY_CHANCE
        if may_be_chance and not _is_worse_side_by_side(deploy, history, releases):
            continue
        if blame := _if_others_are_spared(incident, deploy, row, history, releases):
            return blame
        if _keeps_the_blame(incident, deploy, history, releases):
            return Blame(deploy, old_is_fine=False, others_fell=True)
    return None


def _deploys_a_day(deploy: Deploy, releases: Releases) -> float:
    """Gives the share of the last days before a deploy that had another. The first run can show none."""
    days = [day.day for day in releases.days if releases.days[0].run < day.run < deploy.date][-RECENT_DAYS:]
    with_deploy = {each.rows_since for each in releases.deploys}
    return len(with_deploy.intersection(days)) / max(len(days), 1)


def _keeps_the_blame(incident: Incident, deploy: Deploy, history: History, releases: Releases) -> bool:
    """A poor night for every version does not clear one that was blamed, and that still runs and is clearly worse."""
    earlier = (night.results.incident for night in releases.nights if night.date >= incident.since)
    was_blamed = any(each and each.version == deploy.version for each in earlier)
    return was_blamed and deploy.version in releases.running and _is_worse_side_by_side(deploy, history, releases)


def _is_worse_side_by_side(deploy: Deploy, history: History, releases: Releases) -> bool:
    better = history.tonight.setting.define(releases.metric).better
    return releases.compared(deploy.version, deploy.replaces).standing(better) == "worse"


def _nights_apart(incident: Incident, deploy: Deploy, history: History, releases: Releases) -> int | None:
    """Gives how near the fall began to the version's coming, or to a step of its roll-out. None is too far."""
    began = incident.began or incident.since
    shares = [(day.run, day.shares.get(deploy.version, 0.0)) for day in releases.days if day.run >= deploy.date]
    steps = [
        run
        for (_, before), (run, now) in pairwise(shares)
        if before and now >= max(GROWTH * before, before + LEAST_STEP)
    ]
    # A window fills with the version's rows only day by day.
    latest = NIGHTS_AFTER + history.tonight.setting.window - 1
    gaps = ((began - run).days for run in (deploy.date, *steps) if run <= incident.since)
    return min((abs(gap) for gap in gaps if -NIGHTS_BEFORE <= gap <= latest), default=None)


def _followed(history: History, model: str, failed: Sequence[Gate]) -> Metric:
    """Gives the whole set's row of the figure that fell, or of the task's own if slices cannot be held against that."""
    tonight = history.tonight
    for rule in (gate.rule for gate in failed):
        definition = tonight.setting.define(rule.metric)
        row = tonight.get(rule.metric, model)
        if definition.better and definition.unit not in ("money", "count") and row.se is not None:
            return row
    return tonight.get(tonight.setting.facts.slices_judged_by, model)


def _if_others_are_spared(
    incident: Incident, deploy: Deploy, row: Metric, history: History, releases: Releases
) -> Blame | None:
    if row.value is None:
        return None
    began = incident.began or incident.since
    track = Track.of(history, row)
    before = [point.row.number for point in track.usual_points if point.night.date < began]
    if not before:
        return None
    level = float(np.median(before))
    falls = _falls_by_version(row, level, max(began, deploy.date), history, releases)
    new = falls.pop(deploy.version, None)
    if new is None or new.value <= 0:
        return None
    later = {each.version for each in releases.deploys if each.date > deploy.date and not each.is_return}
    successors = [falls.pop(name) for name in sorted(later) if name in falls]
    if successors and _fell_too(_together(successors), new):
        return None
    lead_up = [point.row.number for point in track.points if began <= point.night.date < deploy.date]
    if lead_up and (level - np.mean(lead_up)) * track.better >= SPARED * new.value:
        # It had fallen about as far before the version came.
        return None
    if not falls:
        # No other version ran, or only on too few rows to be shown.
        return Blame(deploy, old_is_fine=False)
    others = _together(list(falls.values()))
    share = others.size / (others.size + new.size)
    is_clearly_worse = new.value - others.value > LIKELY * hypot(new.se, others.se)
    are_spared = others.value < SPARED * new.value and (is_clearly_worse or share < FEW_ROWS)
    if not (are_spared or share < FEW_ROWS / 5):
        return None
    old = falls.get(deploy.replaces)
    ran_beside = any(day >= incident.rows_since for day in releases.shared_days(deploy.version, deploy.replaces))
    is_fine = old is not None and is_clearly_worse and old.value <= LIKELY * old.se and old.value < SPARED * new.value
    return Blame(deploy, old_is_fine=is_fine and ran_beside and releases.knows_days)


def _fell_too(others: _Fall, new: _Fall) -> bool:
    return others.value >= SPARED * new.value and others.value > LIKELY * others.se


def _versions_since(run: datetime.date, releases: Releases) -> set[str]:
    return {name for day in releases.days if day.run >= run for name in day.shares}


def _falls_by_version(
    row: Metric, level: float, since: datetime.date, history: History, releases: Releases
) -> dict[str, _Fall]:
    """Gives each version's fall over the runs since a date. Only windows that do not overlap count."""
    tonight = history.tonight
    setting = tonight.setting
    runs = [(night.date, night.results, night.name_of(row.model)) for night in releases.nights if night.date >= since]
    found: dict[str, list[_Fall]] = {}
    names = _versions_since(since - datetime.timedelta(setting.window), releases)
    next_run = datetime.date.max
    for date, evidence, model in [(history.date, tonight, row.model), *reversed(runs)]:
        if (next_run - date).days < setting.window:
            continue
        next_run = date
        for name in sorted(names):
            column = evidence.setting.version_slices[model]
            # A version with all but a few of the rows has no slice, and is measured by the whole set.
            is_alone = not evidence.setting.slices.get(column) and evidence.has_slice(column, f"{column}={name}")
            own = evidence.get(row.metric, model, within="" if is_alone else f"{column}={name}")
            if own.value is not None:
                fall = (level - own.value) * setting.define(row.metric).better
                found.setdefault(name, []).append(_Fall(fall, error_of(own), size_of(evidence, own)))
    return {name: _together(falls) for name, falls in found.items()}


def _together(falls: Sequence[_Fall]) -> _Fall:
    size = sum(each.size for each in falls)
    value = sum(each.value * each.size for each in falls) / size
    return _Fall(value, sqrt(sum((each.se * each.size) ** 2 for each in falls)) / size, size)
