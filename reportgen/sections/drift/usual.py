"""A column against its usual nights: drift is a distance from them that is both large and unusual."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from reportgen.monitor.history import History, Night
from reportgen.monitor.usual import kinds_of
from reportgen.phrases import slice_key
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
    night: Night


class UsualNights:
    """A night with drift is usual too, unless a gate objected, so that the reference follows a level that has moved."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._profiles: dict[int, dict[Key, Profile]] = {}

    @property
    def are_enough(self) -> bool:
        fewest = fewest_nights(self.history.tonight.setting.window)
        return len(list(islice(self.history.recent(), fewest))) == fewest

    def shift(self, now: Profile, row: Metric, level: float) -> Shift | None:
        """`row` is the column's on the headline set."""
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
        distances = [shift_between(setting, each.profile, usual, level).size for each in steady]
        is_early = len(earlier) < fewest_nights(setting.window)
        limit = UNUSUAL_EARLY * max(distances) if is_early else UNUSUAL * float(np.quantile(distances, USUAL_SHARE))
        return shift._replace(is_drift=shift.size > limit)

    def earlier(self, now: Profile, row: Metric) -> list[_Earlier]:
        """The column on the usual nights of `row`, newest first."""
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
