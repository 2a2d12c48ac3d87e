"""A small drawing surface over Altair. Fields have fixed names, so a model's name is only ever a value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import altair as alt

from reportgen.render.looks import SOLID, Look, looks
from reportgen.results.figures import Figures
from reportgen.results.records import Curve, Results

FULL, HALF = 672, 324
INK, MUTED, GRID = "#1B2430", "#5B6470", "#E8EBEE"


@dataclass(frozen=True)
class Axis:
    title: str
    domain: tuple[float, float]
    format: str = "~g"
    prefix: str = ""
    nice: bool = False
    hidden: bool = False

    def options(self, ticks: int) -> dict[str, Any]:
        label = f"format(abs(datum.value), '{self.format}')"
        expression = f"(datum.value < 0 ? '−' : '') + {self.prefix!r} + replace({label}, 'G', 'B')"
        low, high = self.domain
        return {
            "scale": alt.Scale(domain=[low, high if high > low else low + 1], nice=self.nice, zero=False),
            "axis": None if self.hidden else alt.Axis(title=self.title or None, labelExpr=expression, tickCount=ticks),
        }


def share_axis(title: str, high: float = 1.0) -> Axis:
    return Axis(title, (0, high), "~%")


def money_axis(results: Results, title: str, low: float, high: float) -> Axis:
    large = max(abs(low), abs(high)) >= 10_000
    return Axis(title, (low, high), "~s" if large else ",~g", Figures(results.setting).symbol, nice=True)


def curves(results: Results, kind: str, model: str | None = None) -> list[Curve]:
    return [each for each in results.curves if each.kind == kind and model in (None, each.model)]


def extent(values: Iterable[Sequence[float]]) -> tuple[float, float]:
    flat = [value for each in values for value in each]
    return min(flat, default=0.0), max(flat, default=1.0)


def table(rows: list[dict[str, Any]]) -> alt.Chart:
    # A plain dict: wrapped in alt.Data, every row would be validated against the schema.
    return alt.Chart({"values": rows})


@dataclass
class Plot:
    results: Results
    x: Axis
    y: Axis
    width: int = HALF
    height: int = 230
    layers: list[alt.Chart] = field(default_factory=list)

    def _position(self) -> dict[str, Any]:
        return {
            "x": alt.X("x:Q", **self.x.options(self.width // 70)),
            "y": alt.Y("y:Q", **self.y.options(max(self.height // 50, 2))),
        }

    def line(self, x: Sequence[float], y: Sequence[float], look: Look, width: float = 1.8, **mark: Any) -> None:
        rows = [{"x": a, "y": b, "i": i} for i, (a, b) in enumerate(zip(x, y, strict=True))]
        line = table(rows).mark_line(color=look.colour, strokeDash=look.dash, strokeWidth=width, clip=True, **mark)
        # Joined in threshold order: sorted by x, a vertical step would zigzag.
        self.layers.append(line.encode(**self._position(), order="i:Q"))

    def lines(self, kind: str, model: str | None = None, **mark: Any) -> "Plot":
        """Every stored curve of a kind, and the dots that go with it."""
        look = looks(self.results.setting)
        for each in reversed(curves(self.results, kind, model)):
            self.line(each.x, each.y, look[each.model], **mark)
        for each in curves(self.results, f"{kind}_point", model):
            (x,), (y,), colour = each.x, each.y, look[each.model].colour
            if self.x.domain[0] <= x <= self.x.domain[1] and self.y.domain[0] <= y <= self.y.domain[1]:
                dot = table([{"x": x, "y": y}]).mark_point(size=90, fill=colour, stroke=INK, strokeWidth=1, opacity=1)
                self.layers.append(dot.encode(**self._position()))
        return self

    def guide(self, x: Sequence[float], y: Sequence[float]) -> "Plot":
        self.line(x, y, Look("#B4BBC3", SOLID), width=1)
        return self

    def marker(self, x: float, label: str) -> "Plot":
        """A labelled vertical line."""
        low, high = self.x.domain
        if low <= x <= high:
            at, position = table([{"x": x}]), self._position()["x"]
            align: Any = (
                "left" if x < low + 0.12 * (high - low) else "right" if x > high - 0.12 * (high - low) else "center"
            )
            text = at.mark_text(align=align, baseline="bottom", dy=-3, color=INK, fontSize=11, fontWeight=600)
            self.layers.append(at.mark_rule(color=INK, strokeWidth=1).encode(x=position))
            self.layers.append(text.encode(x=position, y=alt.value(0), text=alt.value(label)))
        return self

    def chart(self) -> alt.LayerChart:
        return alt.LayerChart(layer=self.layers, width=self.width, height=self.height)
