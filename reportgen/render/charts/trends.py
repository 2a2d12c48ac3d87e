"""A metric from night to night."""

import datetime
from collections.abc import Mapping, Sequence
from itertools import chain
from math import ceil, inf
from typing import NamedTuple
from zlib import crc32

from altair.utils.schemapi import debug_mode
from markupsafe import Markup

from reportgen.render.charts.plot import HALF, INK, MUTED, Y_LABELS, Axis, Flag, Plot, extent, metric_axis
from reportgen.render.charts.svg import inline_svg
from reportgen.render.frame import ALARM, SOLID, Look, looks
from reportgen.results.judged import Results

MOST_DOTS = 40
# The colour of a model that has left the audit.
FORMER = "#A9B0B8"
WARNING = "#B7791F"
# Over a longer span than this, a tick says its year.
DAYS_WITHOUT_YEAR = 300
# A version's name is cut to this many letters, each of which takes at most about so many pixels.
LONGEST_NAME = 14
LETTER_WIDTH = 6.5
# The names stand in so many lines above a chart.
NAME_LINES = 2


class Point(NamedTuple):
    date: datetime.date
    value: float
    low: float
    high: float
    has_failed: bool
    has_warned: bool


# A line is a list of stretches, which are not joined to each other.
Line = Sequence[Sequence[Point]]


class Marks(NamedTuple):
    limits: Sequence[float]
    # The dates on which the spec changed.
    changes: Sequence[datetime.date]
    # The date from which the usual range is drawn, and its two ends.
    usual: tuple[datetime.date, float, float] | None
    # The date of each deploy and its version, oldest first.
    deploys: Sequence[tuple[datetime.date, str]] = ()


def draw_trend(results: Results, metric: str, title: str, lines: Mapping[str, Line], marks: Marks) -> Markup:
    """Draws a metric over time. The first line has a band: its usual range or, until that is known, its intervals."""
    first = next(iter(lines))
    bands = [marks.usual[1:]] if marks.usual else [(each.low, each.high) for each in chain(*lines[first])]
    points = [point for line in lines.values() for point in chain(*line)]
    x = _date_axis([point.date for point in points])
    y = metric_axis(results, metric, "", *extent([*bands, [point.value for point in points], marks.limits]))
    look = looks(results.setting)
    with debug_mode(False):
        plot = Plot(results, x, y, HALF, 200 if marks.deploys else 180)
        if marks.usual:
            start, low, high = marks.usual
            colour = look.get(first, Look(INK, SOLID)).colour
            plot.band([start.toordinal(), x.domain[1]], [low, low], [high, high], colour, 0.15)
        for day in (each.toordinal() for each in marks.changes):
            if day >= x.domain[0]:
                plot.line([day, day], y.limits, Look(MUTED, (1, 2)), 1)
        _add_deploys(plot, marks.deploys)
        for limit in marks.limits:
            plot.line(x.domain, (limit, limit), Look(ALARM, (4, 3)), 1)
        for name, line in reversed(list(lines.items())):
            own_look = look.get(name, Look(FORMER if name else INK, SOLID))
            with_band = name == first and marks.usual is None
            _add_line(plot, results.setting.label(name) or title, line, own_look, with_band=with_band)
        if warned := [point for point in points if point.has_warned and not point.has_failed]:
            plot.dots(*_places(warned), WARNING, 55, "A gate warned", fillOpacity=1, shape="triangle-up")
        if failed := [point for point in points if point.has_failed]:
            plot.dots(*_places(failed), ALARM, 55, "A gate failed", fillOpacity=1, shape="cross", angle=45)
        return inline_svg(plot.chart(), f"trend-{crc32(title.encode()):x}", f"{title}, by date")()


def _add_deploys(plot: Plot, deploys: Sequence[tuple[datetime.date, str]]) -> None:
    """Draws a line for each deploy, and as many names as can be read, from the newest back."""
    start, end = plot.x.limits
    shown = [(date, name) for date, name in deploys if start <= date.toordinal() <= end]
    plot.remarks += [f"Version {name} from {date}." for date, name in shown[-3:]]
    # In each line, the pixel up to which there is room.
    room = [inf] * NAME_LINES
    flags = []
    for date, name in reversed(shown):
        label = _shortened(name)
        right = (date.toordinal() - start) / (end - start) * plot.inner_width
        left = right - (len(label) + 1) * LETTER_WIDTH
        # A name ends at its line, or starts there if it would stick out of the chart.
        is_after = left < -Y_LABELS
        if is_after:
            left, right = right, 2 * right - left
        line = next((line for line, free in enumerate(room) if right <= free), None)
        tip = f"Version {name} from {date}"
        flags.append(Flag(date.toordinal(), "" if line is None else label, line or 0, is_after, tip))
        if line is not None:
            room[line] = left
    plot.flags(flags)


def _shortened(name: str) -> str:
    """Keeps both ends of a long name, since a hash is known by its start, and a date or a number by its end."""
    return name if len(name) <= LONGEST_NAME else f"{name[:7]}…{name[-6:]}"


def _date_axis(dates: list[datetime.date]) -> Axis:
    """Makes an axis of dates with up to five ticks, counted back from the last date."""
    start = min(dates).toordinal()
    end = max(dates).toordinal()
    ticks = list(range(end, start - 1, -max(1, ceil((end - start) / 4))))
    form = "%b %y" if end - start > DAYS_WITHOUT_YEAR else "%b"
    names = [f"{day.day} {day:{form}}" for day in map(datetime.date.fromordinal, ticks)]
    margin = max(0.5, (end - start) / 25)
    return Axis("", (start - margin, end + margin), ticks=ticks, names=names)


def _places(points: Sequence[Point]) -> tuple[list[int], list[float]]:
    return [point.date.toordinal() for point in points], [point.value for point in points]


def _add_line(plot: Plot, name: str, line: Line, look: Look, *, with_band: bool) -> None:
    points = list(chain(*line))
    for stretch in line:
        if with_band:
            _add_intervals(plot, stretch, look.colour)
        plot.line(*_places(stretch), look, 1.6)
        if len(points) <= MOST_DOTS or len(stretch) == 1:
            plot.dots(*_places(stretch), look.colour, 12, fillOpacity=1)
    first, last = (f"{plot.y.text(point.value)} on {point.date}" for point in (points[0], points[-1]))
    plot.remarks.append(f"{name}: {first}, {last}.")


def _add_intervals(plot: Plot, stretch: Sequence[Point], colour: str) -> None:
    days = [point.date.toordinal() for point in stretch]
    lows = [point.low for point in stretch]
    highs = [point.high for point in stretch]
    if len(stretch) == 1:
        # A single night's band needs some width to be seen.
        plot.band([days[0] - 0.1, days[0] + 0.1], lows * 2, highs * 2, colour, 0.15)
    else:
        plot.band(days, lows, highs, colour, 0.15)
