"""A small drawing surface over Altair. Fields have fixed names, so a model's name is only ever a value."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, floor
from typing import Any, NamedTuple

import altair as alt

from reportgen.numerals import MINUS, magnitude, percent, plain
from reportgen.render.environment import drawable
from reportgen.render.frame import FAINT, SOLID, Look, looks
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.records import Curve

# The axes of a chart: their range, their ticks and how their numbers are written.


# The pixels that an axis's labels and title usually take, and those around a chart.
X_LABELS = 17
Y_LABELS = 34
TITLE = 17
PADDING = 3


@dataclass(frozen=True)
class Axis:
    title: str
    domain: tuple[float, float]
    format: str = "~g"
    affixes: tuple[str, str] = ("", "")
    nice: bool = False
    hidden: bool = False
    has_cents: bool = True
    log: bool = False
    # Where the ticks stand, and what they say if not their values.
    ticks: Sequence[float] = ()
    names: Sequence[str] = ()

    @property
    def limits(self) -> tuple[float, float]:
        """The ends of the axis.

        They are settled here, not by the renderer, as tooltips turn pixels back into values.
        """
        low, high = self.domain
        if high - low <= 1e-12 * abs(low):
            high = low + (abs(low) or 1)
        if not self.nice:
            return low, high
        power = 10.0 ** magnitude((high - low) / 10)
        step = next(each * power for each in (1, 2, 5, 10) if each * power * 14 >= high - low)
        return floor(low / step + 1e-9) * step, ceil(high / step - 1e-9) * step

    def text(self, value: float) -> str:
        if value in self.ticks and self.names:
            return self.names[list(self.ticks).index(value)]
        if self.format.endswith("%"):
            return percent(value)
        sign = MINUS if value < 0 else ""
        before, after = self.affixes
        size = abs(value) if self.has_cents or abs(value) < 10 else round(abs(value))
        return sign + before + plain(size) + after

    def margin(self, labels: int) -> int:
        """Gives the pixels that it takes beside the plot, if its labels take so many."""
        return 0 if self.hidden else labels + (TITLE if self.title else 0)

    def options(self, ticks: int, labels: int = 0) -> dict[str, Any]:
        """Describes it to the renderer, with about so many `ticks`, and at least so many pixels for its `labels`."""
        before, after = map(json.dumps, self.affixes)
        label = f"replace(format(abs(datum.value), '{self.format}'), 'G', 'B')"
        expression = f"(datum.value < 0 ? '−' : '') + {before} + {label} + {after}"
        if self.names:
            expression = f"{json.dumps(drawable(self.names))}[indexof({json.dumps(list(self.ticks))}, datum.value)]"
        axis: dict[str, Any] = {"title": self.title or None, "labelExpr": expression, "minExtent": labels}
        axis |= {"values": list(self.ticks)} if self.ticks else {"tickCount": ticks}
        return {
            "scale": {"domain": list(self.limits), "nice": False} | ({"type": "log"} if self.log else {"zero": False}),
            "axis": None if self.hidden else axis,
        }

    def for_script(self) -> dict[str, Any]:
        share = self.format.endswith("%")
        return {"title": self.title, "limits": self.limits, "log": self.log, "share": share, "affixes": self.affixes}


def number_axis(title: str, low: float, high: float, *, nice: bool = True) -> Axis:
    """Makes an axis of plain numbers. Large values take a suffix, unless they differ too little for it, as years do."""
    largest = max(abs(low), abs(high))
    takes_suffix = _is_large(largest) and high - low > largest / 50
    return Axis(title, (low, high), "~s" if takes_suffix else ",~g", nice=nice)


def _is_large(value: float) -> bool:
    """Says whether a value takes a suffix such as k or M. Beyond the upper limit, powers of ten are used."""
    return 10_000 <= value < 1e15


def metric_axis(results: Results, metric: str, title: str, low: float, high: float) -> Axis:
    unit = Figures(results.setting).unit(metric)
    if unit in ("money", "money_per_case"):
        return money_axis(results, title, low, high)
    return Axis(title, (low, high), "~%", nice=True) if unit == "rate" else number_axis(title, low, high)


def share_axis(title: str, high: float = 1.0) -> Axis:
    return Axis(title, (0, high), "~%")


def money_axis(results: Results, title: str, low: float, high: float) -> Axis:
    number_format = ",~g"
    if _is_large(max(abs(low), abs(high))):
        number_format = "~s"
    elif results.setting.currency and 0.1 < high - low < 6:
        number_format = ",.2f"
    figures = Figures(results.setting)
    return Axis(title, (low, high), number_format, figures.affixes, nice=True, has_cents=figures.has_cents)


def extent(values: Iterable[Sequence[float]]) -> tuple[float, float]:
    flat = [value for each in values for value in each]
    return min(flat, default=0.0), max(flat, default=1.0)


MOST_REMARKS = 14
FULL = 672
HALF = 324
INK = "#1B2430"
MUTED = "#5B6470"
GRID = "#E8EBEE"


class Chart(NamedTuple):
    """A section's chart.

    `build` takes the results and whatever its template passes. `title` is its alternative text.
    """

    build: Callable[..., alt.LayerChart]
    title: str


class Box(NamedTuple):
    x: float
    x2: float
    y: float
    y2: float
    colour: str
    tip: str


class Flag(NamedTuple):
    """An upright line. Any label stands in a `line` above the plot, before it or after it."""

    x: float
    label: str
    line: int
    is_after: bool
    tip: str


FLAG_LINE = 12


def panel_width(panels: int) -> int:
    """Gives the width of small charts that stand four abreast, or else three."""
    return 160 if panels % 4 == 0 else 212


Layer = alt.Chart


def layer(mark: str, rows: list[dict[str, Any]], encoding: dict[str, Any], **properties: Any) -> Layer:
    """Makes one layer of a chart. A row's `tip`, or the encoding's `description`, becomes its tooltip."""
    tips = {"description": {"field": "tip"}} if rows and "tip" in rows[0] else {}
    # The many rows of a line hold only numbers.
    if rows and any(isinstance(value, str) for value in rows[0].values()):
        rows = drawable(rows)
    # Plain dicts, and the rows as text: Altair would otherwise validate and copy every row and channel.
    parts: dict[str, Any] = {
        "data": {"values": json.dumps(rows), "format": {"type": "json"}},
        "mark": {"type": mark, "aria": bool(tips) or "description" in encoding, **properties},
    }
    return alt.Chart(**parts, encoding=alt.FacetedEncoding(**encoding, **tips))


def number(name: str, **options: Any) -> dict[str, Any]:
    return {"field": name, "type": "quantitative", **options}


def chart(layers: list[Layer], width: int, height: int, in_words: str) -> alt.LayerChart:
    """Makes a chart that fits this size, however much room its labels take."""
    fitted = alt.AutoSizeParams(type="fit", contains="padding")
    notes = {"width": width, "axes": {}}
    return alt.LayerChart(
        layer=layers, width=width, height=height, autosize=fitted, description=in_words, usermeta=notes
    )


COLOUR = {"field": "colour", "type": "nominal", "scale": None}


@dataclass
class Plot:
    results: Results
    x: Axis
    y: Axis
    width: int = HALF
    height: int = 230
    layers: list[Layer] = field(default_factory=list)
    # What the chart shows, for a reader who cannot see it.
    remarks: list[str] = field(default_factory=list)
    _has_axes: bool = field(default=False, init=False)
    # The pixels above the plot, for the top label of its axis or for a marker's.
    _headroom: int = field(default=6, init=False)

    def _next_position(self) -> dict[str, Any]:
        """Gives a new layer's x and y. Only the first describes the axes that all share, which is faster to draw."""
        if self._has_axes and not (self.x.hidden or self.y.hidden):
            return {"x": number("x"), "y": number("y")}
        self._has_axes = True
        return self._axes()

    def _axes(self) -> dict[str, Any]:
        return {
            "x": number("x", **self.x.options(max(self.width // 70, 3), X_LABELS)),
            "y": number("y", **self.y.options(max(self.height // 50, 2), Y_LABELS)),
        }

    def line(
        self, x: Sequence[float], y: Sequence[float], look: Look, width: float = 1.8, name: str = "", **mark: Any
    ) -> None:
        """Draws a line. One with a name has a tooltip, and a sentence in the text alternative."""
        if name and x:
            places = sorted({0, y.index(min(y)), y.index(max(y)), len(x) // 2, len(x) - 1})
            self.remarks.append(f"{name}: {', '.join(f'{self.y.text(y[i])} at {self.x.text(x[i])}' for i in places)}.")
        rows = [{"x": a, "y": b, "i": i} for i, (a, b) in enumerate(zip(x, y, strict=True))]
        # Joined in threshold order: sorted by x, a vertical step would zigzag.
        encoding = self._next_position() | {"order": number("i")} | ({"description": {"value": name}} if name else {})
        style = {"color": look.colour, "strokeDash": look.dash, "strokeWidth": width, "clip": True}
        self.layers.append(layer("line", rows, encoding, **style, **mark))

    def dots(
        self, x: Sequence[float], y: Sequence[float], colour: str, size: int = 16, name: str = "", **mark: Any
    ) -> None:
        left, right = self.x.limits
        bottom, top = self.y.limits
        prefix = f"{name}: " if name else ""
        shown = [(a, b) for a, b in zip(x, y, strict=True) if left <= a <= right and bottom <= b <= top]
        rows = [{"x": a, "y": b, "tip": f"{prefix}{self.y.text(b)} at {self.x.text(a)}"} for a, b in shown]
        style = {"size": size, "fill": colour, "fillOpacity": 0.5, "strokeWidth": 0, "opacity": 1} | mark
        self.layers.append(layer("point", rows, self._next_position(), **style))

    def band(
        self, x: Sequence[float], low: Sequence[float], high: Sequence[float], colour: str, opacity: float
    ) -> None:
        self.line([*x, *x[::-1]], [*low, *high[::-1]], Look(colour, SOLID), 0, fill=colour, fillOpacity=opacity)

    def boxes(self, boxes: Iterable[Box], **mark: Any) -> None:
        rows = [box._asdict() for box in boxes]
        encoding = self._next_position() | {
            "x2": {"field": "x2"},
            "y2": {"field": "y2"},
            "fill": COLOUR,
            "stroke": COLOUR,
        }
        # The outline hides the seams that a PDF viewer draws between neighbours.
        self.layers.append(layer("rect", rows, encoding, strokeWidth=0.4, clip=True, **mark))

    def lines(
        self, kind: str, among: Collection[str] | None = None, dotted: Collection[str] | None = None, **mark: Any
    ) -> "Plot":
        """Draws the stored curves of a kind, for all models or some, and the dots of those or of some others."""
        dotted = among if dotted is None else dotted
        results = self.results
        setting = results.setting
        look = looks(setting)
        chosen = results.verdict.recommended
        for each in reversed(results.drawn(kind)):
            if among is None or each.model in among:
                self.line(each.x, each.y, look[each.model], name=setting.label(each.model), **mark)
        # The verdict's dot goes on last, so that no other hides it.
        for each in sorted(results.points_on(kind), key=lambda each: each.model == chosen):
            if (dotted is None or each.model in dotted) and results.has_operating_point(each.model):
                size, edge = (170, 2) if each.model == chosen else (60, 1)
                style = {"fillOpacity": 1, "stroke": INK, "strokeWidth": edge}
                name = f"{setting.label(each.model)}, {'the decision' if each.model == chosen else 'as it would run'}"
                self.dots(each.x, each.y, look[each.model].colour, size, name, **style)
        return self

    def named_dots(self, kind: str, labels: Mapping[str, str]) -> "Plot":
        """Writes each option's label beside its dot: over the highest, and under any other."""
        dots = sorted((each for each in self.results.points_on(kind) if each.model in labels), key=lambda each: each.y)
        for each in dots:
            style = {"dy": -15 if each is dots[-1] else 15, "color": INK, "fontSize": 12, "fontWeight": 600}
            # To one side, clear of any budget's line.
            style |= {"align": "left", "dx": 5} if each.x[0] < self.x.domain[1] / 10 else {"align": "right", "dx": -5}
            words = self._next_position() | {"text": {"value": labels[each.model]}}
            self.layers.append(layer("text", [{"x": each.x[0], "y": each.y[0]}], words, **style))
        self._headroom = 22
        return self

    def labelled(self, curves: Sequence[Curve], look: dict[str, Look]) -> "Plot":
        """Draws curves told apart by their labels. Those without a look go faintly behind."""
        for each in sorted(curves, key=lambda each: each.label in look):
            self.line(each.x, each.y, look.get(each.label, FAINT), 1.8 if each.label in look else 0.8, each.label)
        return self

    def guide(self, x: Sequence[float], y: Sequence[float]) -> "Plot":
        self.line(x, y, Look("#B4BBC3", SOLID), width=1)
        return self

    def marker(self, x: float, label: str) -> "Plot":
        """Draws a labelled vertical line."""
        low, high = self.x.domain
        if not low <= x <= high:
            return self
        margin = 0.12 * (high - low)
        align = "center"
        if x < low + margin:
            align = "left"
        elif x > high - margin:
            align = "right"
        position = {"x": self._axes()["x"]}
        words = position | {"y": {"value": 0}, "text": {"value": label}}
        style = {"align": align, "baseline": "bottom", "dy": -3, "color": INK, "fontSize": 11, "fontWeight": 600}
        self._headroom = 14
        self.layers.append(layer("rule", [{"x": x}], position, color=INK, strokeWidth=1))
        self.layers.append(layer("text", [{"x": x}], words, **style))
        return self

    def flags(self, flags: Sequence[Flag]) -> None:
        """Draws upright lines. Those without a label are fainter, so that each label is seen to belong to one."""
        position = {"x": self._axes()["x"]}
        if bare := [{"x": each.x, "tip": each.tip} for each in flags if not each.label]:
            self.layers.append(layer("rule", bare, position, color="#D5D9DE", strokeWidth=0.6))
        for line, is_after in sorted({(each.line, each.is_after) for each in flags if each.label}):
            own = [each for each in flags if each.label and (each.line, each.is_after) == (line, is_after)]
            rise = FLAG_LINE * (line + 1)
            self._headroom = max(self._headroom, rise + 6)
            rules = [{"x": each.x, "tip": each.tip} for each in own]
            ends = {"y": {"value": -rise - 4}, "y2": {"value": "height"}}
            self.layers.append(layer("rule", rules, position | ends, color=MUTED, strokeWidth=0.8))
            words = position | {"y": {"value": -rise - 4}, "text": {"field": "label", "type": "nominal"}}
            style = {"align": "left", "dx": 2} if is_after else {"align": "right", "dx": -2}
            labels = [{"x": each.x, "label": each.label} for each in own]
            self.layers.append(layer("text", labels, words, baseline="top", color=INK, fontSize=11, **style))

    @property
    def inner_width(self) -> int:
        return self.width - self.y.margin(Y_LABELS) - 2 * PADDING

    def chart(self) -> alt.LayerChart:
        axes = " against ".join(filter(None, [self.y.title, self.x.title[:1].lower() + self.x.title[1:]]))
        in_words = " ".join([f"{axes}." if axes else "", *self.remarks[::-1][:MOST_REMARKS]])
        # Fitting the labels into a size takes the renderer twice as long as adding them to it.
        return alt.LayerChart(
            layer=self.layers,
            width=self.inner_width,
            height=self.height - self.x.margin(X_LABELS) - self._headroom - 2 * PADDING,
            description=in_words,
            usermeta={"width": self.width, "axes": {"x": self.x.for_script(), "y": self.y.for_script()}},
        )
