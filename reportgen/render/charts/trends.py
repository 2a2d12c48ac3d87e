"""A metric from night to night."""

import datetime
from collections.abc import Mapping, Sequence
from zlib import crc32

from altair.utils.schemapi import debug_mode
from markupsafe import Markup

from reportgen.render.charts.plot import HALF, INK, Axis, Plot, extent, metric_axis
from reportgen.render.charts.svg import inline_svg
from reportgen.render.looks import ALARM, SOLID, Look, looks
from reportgen.results.judged import Results

# A date, the value, and the ends of its interval.
Line = Sequence[tuple[datetime.date, float, float, float]]
MOST_DOTS = 40


def draw_trend(
    results: Results,
    metric: str,
    title: str,
    lines: Mapping[str, Line],
    limits: Sequence[float],
    failed: Sequence[datetime.date],
) -> Markup:
    """The first line has its interval as a band, and a cross on each night that a gate failed."""
    first = next(name for name, line in lines.items() if line)
    start, end = (int(each) for each in extent([day.toordinal() for day, *_ in line] for line in lines.values()))
    ticks = list(range(end, start - 1, -max(1, -(-(end - start) // 4))))
    names = [
        f"{(day := datetime.date.fromordinal(tick)).day} {day:%b}" + f" {day:%y}" * (end - start > 300)
        for tick in ticks
    ]
    margin = max(0.5, (end - start) / 25)
    heights = [
        *(point[1:] for point in lines[first]),
        *(point[1:2] for line in lines.values() for point in line),
        limits,
    ]
    x, y = (
        Axis("", (start - margin, end + margin), ticks=ticks, names=names),
        metric_axis(results, metric, "", *extent(heights)),
    )
    with debug_mode(False):
        plot = Plot(results, x, y, HALF, 180)
        for limit in limits:
            plot.line(x.domain, (limit, limit), Look(ALARM, (4, 3)), 1)
        for name, line in reversed([each for each in lines.items() if each[1]]):
            dates, values, lows, highs = zip(*line, strict=True)
            days, look = [day.toordinal() for day in dates], looks(results.setting).get(name, Look(INK, SOLID))
            if name == first:
                # A single night's band needs some width to be seen.
                wide = (days, lows, highs) if line[1:] else ([days[0] - 0.1, days[0] + 0.1], lows * 2, highs * 2)
                plot.band(*wide, look.colour, 0.15)
            plot.line(days, values, look, 1.6)
            plot.remarks.append(
                f"{name or title}: {y.text(values[0])} on {dates[0]}, {y.text(values[-1])} on {dates[-1]}."
            )
            if len(line) <= MOST_DOTS:
                plot.dots(days, values, look.colour, 12, fillOpacity=1)
        marks = [(day.toordinal(), value) for day, value, *_ in lines[first] if day in failed]
        plot.dots([x for x, _ in marks], [y for _, y in marks], ALARM, 55, fillOpacity=1, shape="cross", angle=45)
        return inline_svg(plot.chart(), f"trend-{crc32(title.encode()):x}", f"{title}, by date")()
