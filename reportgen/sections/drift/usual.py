"""A column against its usual nights: drift is a distance from them that is both large and unusual."""

from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import NamedTuple

import numpy as np

from reportgen.monitor.history import History, Night
from reportgen.results.records import Metric, Profile
from reportgen.sections.drift.shifts import Shift, pooled, shift_between
from reportgen.stats.nights import fewest_nights

POOLED_NIGHTS = 28
# A distance is unusual at this multiple of the one that 19 usual nights in 20 stay within.
USUAL_SHARE = 0.95
UNUSUAL = 1.5
# With few nights, at this multiple of the largest so far.
UNUSUAL_EARLY = 3.0

Key = tuple[str, str, str]


class _Earlier(NamedTuple):
    profile: Profile
    has_drifted: bool


class UsualNights:
    def __init__(self, history: History) -> None:
        self.history = history
        self._profiles: dict[int, dict[Key, Profile]] = {}

    @property
    def are_enough(self) -> bool:
        fewest = fewest_nights(self.history.tonight.setting.window)
        return len(list(islice(self.history.recent(), fewest))) == fewest

    def shift(self, now: Profile, row: Metric, level: float) -> Shift | None:
        """`row` is the column's on the headline set, where an earlier night says whether it had drifted."""
        # The present run of drifted nights is left out, or a lasting shift would soon be its own excuse.
        before_the_shift = dropwhile(lambda each: each.has_drifted, self._earlier(now, row))
        earlier = list(islice(before_the_shift, self.history.span))
        steady = [each.profile for each in earlier if not each.has_drifted][:POOLED_NIGHTS]
        if not steady:
            return None
        usual = pooled(steady)
        setting = self.history.tonight.setting
        shift = shift_between(setting, now, usual, level)
        if not shift.is_drift:
            return shift
        distances = [shift_between(setting, each.profile, usual, level).size for each in earlier]
        is_early = len(earlier) < fewest_nights(setting.window)
        limit = UNUSUAL_EARLY * max(distances) if is_early else UNUSUAL * float(np.quantile(distances, USUAL_SHARE))
        return shift._replace(is_drift=shift.size > limit)

    def _earlier(self, now: Profile, row: Metric) -> Iterator[_Earlier]:
        for night in self.history.recent():
            name = night.name_of(now.name) if now.kind == "score" else now.name
            if profile := self._of(night).get((now.kind, name, now.slice)):
                yield _Earlier(profile, "drifted" in night.stored(row).facts)

    def _of(self, night: Night) -> dict[Key, Profile]:
        day = night.date.toordinal()
        if day not in self._profiles:
            self._profiles[day] = {(each.kind, each.name, each.slice): each for each in night.results.profiles}
        return self._profiles[day]
