"""Charts of a regression's errors and bands."""

import altair as alt

from reportgen.numerals import percent
from reportgen.render.charts.plot import FULL, HALF, INK, Axis, Plot, extent, number_axis
from reportgen.render.looks import SOLID, Look, looks
from reportgen.results.judged import Results


def observed(results: Results, model: str) -> alt.LayerChart:
    (dots,) = results.drawn("observed", model)
    both = extent([dots.x, dots.y])
    plot = Plot(results, number_axis("Predicted", *both), number_axis("Observed", *both), FULL, 270).guide(both, both)
    plot.dots(dots.x, dots.y, looks(results.setting)[model].colour, 22)
    return plot.chart()


def residuals(results: Results, model: str) -> alt.LayerChart:
    (dots,), (trend,) = results.drawn("observed", model), results.drawn("residual_trend", model)
    left = [y - x for x, y in zip(dots.x, dots.y, strict=True)]
    x, y = number_axis("Predicted", *extent([dots.x])), number_axis("Observed minus predicted", *extent([left, [0]]))
    plot = Plot(results, x, y).guide(x.domain, (0, 0))
    plot.dots(dots.x, left, looks(results.setting)[model].colour)
    plot.line(trend.x, trend.y, Look(INK, SOLID), name="Mean residual")
    return plot.chart()


def residual_histogram(results: Results, model: str) -> alt.LayerChart:
    (bars,), colour = results.drawn("residual_histogram", model), looks(results.setting)[model].colour
    x = number_axis("Observed minus predicted", bars.x[0], bars.z[-1])
    plot = Plot(results, x, Axis("Share of rows", (0, max(bars.y)), "~%", nice=True))
    plot.boxes(
        (left, right, 0, height, colour, f"{percent(height)} from {x.text(left)} to {x.text(right)}")
        for left, height, right in zip(bars.x, bars.y, bars.z, strict=True)
    )
    return plot.marker(0, "No error").chart()


def bands(results: Results, model: str) -> alt.LayerChart:
    (dots,), colour = results.drawn("band_rows", model), looks(results.setting)[model].colour
    heights = [each for kind in ("prediction_band", "band_rows") for c in results.drawn(kind) for each in (c.y, c.z)]
    x, y = (
        number_axis(dots.label or "Predicted", *extent([dots.x]), nice=False),
        number_axis("Observed", *extent(heights)),
    )
    plot = Plot(results, x, y, FULL if len(results.drawn("band_rows")) == 1 else HALF, 250)
    for kind, opacity in (("prediction_band", 0.16), ("mean_band", 0.55)):
        for band in results.drawn(kind, model):
            plot.band(band.x, band.y, band.z, colour, opacity)
            plot.remarks.append(
                f"The {kind.replace('_', ' ')} runs from {y.text(min(band.y))} to {y.text(max(band.z))}."
            )
    plot.dots(dots.x, dots.y, INK, 9)
    return plot.chart()
