"""How far a column's distribution has moved between two profiles, judged by its size and only then by its noise."""

from collections.abc import Sequence
from itertools import islice
from math import log, pi, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from reportgen.monitor.history import History, Night
from reportgen.monitor.usual import kinds_of
from reportgen.numerals import listed, percent, plain, slice_key
from reportgen.results.records import Metric, Profile, Setting
from reportgen.stats.arrays import Floats
from reportgen.stats.nights import fewest_nights
from reportgen.stats.quantiles import DECILES

DRIFTS = {"target": "target_drift", "score": "score_drift", "feature": "feature_drift"}
# Drift is notable when this share of the rows has moved.
NOTABLE_SHIFT = 0.1
MOST_NAMED = 4
MOST_SLICES_NAMED = 2


def drifted_columns(setting: Setting, rows: list[Metric]) -> str:
    columns = list(dict.fromkeys(_described(setting, row, rows) for row in rows))
    shown = columns[:MOST_NAMED]
    if len(columns) > MOST_NAMED:
        shown.append(f"{plain(len(columns) - MOST_NAMED)} more")
    return listed(shown)


def _described(setting: Setting, row: Metric, drifted: list[Metric]) -> str:
    if "prevalence_shift" in row.facts:
        return f"the outcome ({row.facts['prevalence_shift']})"
    if row.metric == DRIFTS["target"]:
        return "the outcome"
    if not row.model:
        return row.of_class
    slices = [each.slice for each in drifted if each.model == row.model and each.slice]
    is_everywhere = any(each.model == row.model and not each.slice for each in drifted)
    most = "most " if is_everywhere or len(slices) > MOST_SLICES_NAMED else ""
    where = f" ({most}in {listed(slices[:MOST_SLICES_NAMED])})" if slices else ""
    return f"the scores of {setting.phrase(row.model)}{where}"


# A change in the share of positives is notable when it changes their odds by this factor.
NOTABLE_ODDS = 1.25
# The positive class's key in a profile's shares.
POSITIVE = "1"


class Shift(NamedTuple):
    size: float
    is_drift: bool
    # For a binary outcome, the two shares of positives in words.
    prevalences: str = ""


def shift_between(setting: Setting, now: Profile, before: Profile, level: float) -> Shift:
    if now.kind == "target" and setting.facts.acts_at_threshold and POSITIVE in before.shares:
        return _prevalence_shift(now, before, level)
    return _distribution_shift(now, before, level)


def pooled(profiles: Sequence[Profile]) -> Profile:
    """Gives the even mixture of some nights' distributions. Those of another kind than the first are left out."""
    alike = [each for each in profiles if bool(each.shares) == bool(profiles[0].shares)]
    names = {name for each in alike for name in each.shares}
    fields: dict[str, object] = {
        "rows": sum(each.rows for each in alike),
        "missing": float(np.mean([each.missing for each in alike])),
        "shares": {name: sum(each.shares.get(name, 0.0) for each in alike) / len(alike) for name in names},
    }
    with_values = [each for each in alike if each.values]
    if with_values:
        stored = np.sort(np.concatenate([each.values for each in with_values]))
        points = np.unique(np.append(stored[:: len(with_values)], stored[-1]))
        below, up_to = np.split(sum(_cumulative(each, points) for each in with_values) / np.float64(len(alike)), 2)
        fields |= {"values": tuple(points), "below": tuple(below), "up_to": tuple(up_to)}
    return alike[0].model_copy(update=fields)


def shares_in_deciles(now: Profile, before: Profile) -> tuple[Floats, Floats]:
    """Gives both profiles' shares of the categories, or of the bins that cut `before` into about tenths."""
    if not before.values or not now.values:
        names = sorted(now.shares.keys() | before.shares.keys())
        return np.array([now.shares.get(each, 0.0) for each in names]), np.array(
            [before.shares.get(each, 0.0) for each in names]
        )
    places = np.searchsorted(before.up_to, DECILES).clip(max=len(before.values) - 1)
    edges = np.unique(np.array(before.values)[places])
    first, second = (np.diff(_cumulative(each, edges)[len(edges) :], prepend=0, append=1) for each in (now, before))
    return first, second


def _prevalence_shift(now: Profile, before: Profile, level: float) -> Shift:
    """Measures the change in the share of positives, with the pooled z-test of two proportions at this level."""
    size = _effective_rows(now, before)
    share_now = now.shares[POSITIVE]
    share_before = before.shares[POSITIVE]
    gap = abs(share_now - share_before)
    pooled = (share_now * now.rows + share_before * before.rows) / (now.rows + before.rows)
    # Half a row's allowance, for small counts.
    is_clear = gap - 0.5 / size > ndtri(1 - level / 2) * sqrt(pooled * (1 - pooled) / size)
    # The odds are cross-multiplied, so that a share of 0 or 1 needs no division.
    lower_odds, higher_odds = sorted([share_now * (1 - share_before), share_before * (1 - share_now)])

    prevalences = f"from {percent(share_before)} to {percent(share_now)} positive"
    return Shift(gap, bool(is_clear and higher_odds > NOTABLE_ODDS * lower_odds), prevalences)


def _distribution_shift(now: Profile, before: Profile, level: float) -> Shift:
    """Gives the share of the rows that has moved.

    By chance it passes sqrt(log(2 / level) / (2 n)) at this level: the two-sample Kolmogorov-Smirnov limit.
    """
    size = _effective_rows(now, before)
    has_categories = bool(now.shares or before.shares)
    gap = _gap_in_categories(now, before, size) if has_categories else _gap_in_numbers(now, before)
    by_chance = sqrt(log(2 / level) / (2 * size))
    return Shift(gap, gap > max(NOTABLE_SHIFT, by_chance))


def _effective_rows(now: Profile, before: Profile) -> float:
    """Gives the size of one sample that is as noisy as the difference of these two."""
    return 1 / (1 / now.rows + 1 / before.rows)


def _gap_in_numbers(now: Profile, before: Profile) -> float:
    """Gives the largest gap between the two cumulative distributions."""
    if not now.values or not before.values:
        return abs(now.missing - before.missing)
    points = np.union1d(now.values, before.values)
    return float(np.abs(_cumulative(now, points) - _cumulative(before, points)).max())


def _cumulative(profile: Profile, points: Floats) -> Floats:
    """Gives the shares below each point and then up to each, interpolating linearly between the stored values."""
    # The line jumps at each stored value, and `np.interp` takes the last of two equal places.
    places = np.repeat(profile.values, 2)
    shares = np.array([profile.below, profile.up_to]).T.ravel()
    below = np.interp(-points, -places[::-1], shares[::-1])
    return np.concatenate([below, np.interp(points, places, shares)])


def _gap_in_categories(now: Profile, before: Profile, size: float) -> float:
    """Gives the share of rows that would have to change category, less what sampling alone makes of that on average."""
    names = sorted(now.shares.keys() | before.shares.keys())

    def shares(profile: Profile) -> Floats:
        return np.array([profile.missing, *(profile.shares.get(name, 0.0) for name in names)])

    gap = float(np.abs(shares(now) - shares(before)).sum() / 2)
    mean = np.clip((shares(now) + shares(before)) / 2, 0, 1)
    se = np.sqrt(mean * (1 - mean) / size)
    # The mean of a gap's size is 0.8 of its standard error, and nearer all of it where a bucket holds a row or two.
    usual_gaps = np.where(mean * size < 2, 1, sqrt(2 / pi)) * se
    return max(0.0, gap - float(usual_gaps.sum() / 2))


# A column against its usual nights: drift is a distance from them that is both large and unusual.


POOLED_NIGHTS = 28
# A distance is unusual at this multiple of the one that 19 usual nights in 20 stay within.
USUAL_SHARE = 0.95
UNUSUAL = 1.5
# With few nights, at this multiple of the largest so far.
UNUSUAL_EARLY = 3.0

Key = tuple[str, str, str]


class _Earlier(NamedTuple):
    profile: Profile
    night: Night


class UsualNights:
    """The profiles of an audit's usual nights.

    A night with drift is usual too, unless a gate objected, so that the reference follows a level that has moved.
    """

    def __init__(self, history: History) -> None:
        self.history = history
        self._profiles: dict[int, dict[Key, Profile]] = {}

    @property
    def are_enough(self) -> bool:
        fewest = fewest_nights(self.history.tonight.setting.window)
        return len(list(islice(self.history.recent(), fewest))) == fewest

    def shift(self, now: Profile, row: Metric, level: float) -> Shift | None:
        """Measures a column's shift from its usual nights. `row` is the column's drift row on the headline set."""
        earlier = self.earlier(now, row)
        if not earlier:
            return None
        usual = pooled([each.profile for each in earlier[:POOLED_NIGHTS]])
        setting = self.history.tonight.setting
        shift = shift_between(setting, now, usual, level)
        if not shift.is_drift:
            return shift
        # Nights that had drifted do not say how far a night usually strays.
        steady = [each for each in earlier if "drifted" not in each.night.stored(row).facts] or earlier
        is_early = len(earlier) < fewest_nights(setting.window)
        distances = []
        as_far = 0
        for each in steady:
            distances.append(shift_between(setting, each.profile, usual, level).size)
            as_far += UNUSUAL * distances[-1] >= shift.size
            # So many nights that strayed as far put the limit beyond tonight, whatever the others did.
            if as_far >= (1 - USUAL_SHARE) * len(steady) + 2:
                return shift._replace(is_drift=False)
        limit = UNUSUAL_EARLY * max(distances) if is_early else UNUSUAL * float(np.quantile(distances, USUAL_SHARE))
        return shift._replace(is_drift=shift.size > limit)

    def earlier(self, now: Profile, row: Metric) -> list[_Earlier]:
        """Gives the column's profiles on the usual nights of `row`, newest first."""
        nights = (night for night, kind in kinds_of(self.history, row) if kind != "fallen")
        found = (_Earlier(then, night) for night in nights if (then := self._on(night, now)))
        return list(islice(found, self.history.span))

    def _on(self, night: Night, now: Profile) -> Profile | None:
        day = night.date.toordinal()
        if day not in self._profiles:
            profiles = night.results.profiles
            self._profiles[day] = {(each.kind, each.name, slice_key(each.slice)): each for each in profiles}
        name = night.name_of(now.name) if now.kind == "score" else now.name
        return self._profiles[day].get((now.kind, name, slice_key(now.slice)))
