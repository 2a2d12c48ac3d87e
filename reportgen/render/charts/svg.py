"""From an Altair chart to small inline SVG, drawn while the page is written."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any
from unicodedata import bidirectional
from xml.etree.ElementTree import Element, fromstring, tostring
from zlib import crc32

import altair as alt
from altair.utils.schemapi import debug_mode
from markupsafe import Markup

from reportgen.errors import Broken
from reportgen.numerals import marks
from reportgen.render import fonts
from reportgen.render.charts import renderer
from reportgen.render.charts.plot import GRID, MUTED, PADDING, Chart
from reportgen.render.environment import JOINER, drawable, visible
from reportgen.results.judged import Results

# Trimming the renderer's SVG to what is seen. Most of its elements draw nothing, and each slows the PDF.


NAMESPACE = "http://www.w3.org/2000/svg"
UNSEEN = ("class", "role", "pointer-events", "aria-hidden", "aria-roledescription", "font-family")
DEFAULTS = {"opacity": "1", "transform": "translate(0,0)", "stroke-dasharray": "1,0", "font-weight": "400"}


def compact(svg: str, prefix: str, title: str, in_words: str, width: int, axes: dict[str, Any]) -> str:
    """Trims an SVG to what is seen, scales it to this width, and adds its title and description.

    Tooltips become `data-tip`, or `data-line` on a line, which the script reads with the `axes`.
    """
    root = fromstring(svg.replace(JOINER, "").replace(f' xmlns="{NAMESPACE}"', "", 1))
    frame = next(each for each in root.iter("path") if each.get("class") == "background")
    size = [float(each) for each in re.findall(r"[hv]([\d.]+)", frame.get("d", ""))]
    # The renderer numbers its ids per process. Ours are the same each time, and unique within the page.
    ids = {each.get("id", ""): f"{prefix}-{number}" for number, each in enumerate(root.iter("clipPath"))}
    names = [Element("title"), Element("desc")]
    names[0].text = visible(title)
    names[1].text = visible(in_words)
    root[:] = [*names, *(kept for child in root for kept in _trimmed(child, "", ids))]
    height = round(width * float(root.attrib["height"]) / float(root.attrib["width"]))
    root.attrib = {"xmlns": NAMESPACE, "width": str(width), "height": str(height), "viewBox": root.attrib["viewBox"]}
    root.attrib |= {"role": "img", "font-family": fonts.FAMILY}
    if any("data-line" in each.attrib for each in root.iter()):
        root.set("data-axes", json.dumps(axes | {"size": size}, ensure_ascii=False))
    return tostring(root, encoding="unicode")


def _trimmed(element: Element, parent: str, ids: dict[str, str]) -> Iterator[Element]:
    kind = element.get("class", "")
    attributes = element.attrib
    if kind in ("background", "foreground") or (element.tag == "rect" and element.get("fill") == "transparent"):
        return
    if "role-axis-grid" in kind and len(element):
        yield _grid(element)
        return
    if (tip := attributes.pop("aria-label", None)) and element.tag != "g":
        attributes["data-line" if "mark-line" in parent else "data-tip"] = tip
    for key, value in list(attributes.items()):
        if key in UNSEEN or DEFAULTS.get(key) == value:
            del attributes[key]
        elif key in ("d", "transform", "x2", "y2"):
            attributes[key] = re.sub(r"(\.\d\d)\d+(?![\de])", r"\1", value)
        elif key in ("id", "clip-path"):
            attributes[key] = re.sub(r"\w+(?=\)?$)", lambda match: ids[match[0]], value)
    element[:] = [kept for child in element for kept in _trimmed(child, kind, ids)]
    if element.tag != "g" or (attributes and len(element)):
        yield element
    else:
        yield from element


def _grid(lines: Element) -> Element:
    def segment(line: Element) -> str:
        return f"M{line.get('transform', '')[len('translate(') : -1]}l{line.get('x2')},{line.get('y2')}"

    return Element("path", d="".join(map(segment, lines)), stroke=lines[0].get("stroke", ""))


# Drawing the charts and placing them in the page.


AXIS = {
    "aria": False,
    "domain": False,
    "ticks": False,
    "gridColor": GRID,
    "labelColor": MUTED,
    "labelFontSize": 11,
    # With a limit, every label is measured again in order to cut it.
    "labelLimit": 0,
    "labelPadding": 5,
    "titleColor": MUTED,
    "titleFontSize": 11.5,
    "titleFontWeight": 400,
    "titlePadding": 6,
}
PRESENTATION = {
    "padding": PADDING,
    "background": "transparent",
    "config": {"font": fonts.FAMILY, "axis": AXIS, "view": {"stroke": None}},
}


def inline_svg(built: alt.LayerChart, prefix: str, title: str) -> Callable[[], Markup]:
    """Starts the drawing, and returns a function that waits for it."""
    decimal, thousands, (last, earlier) = marks()
    locale = {"decimal": decimal, "thousands": thousands, "grouping": [last, *[earlier] * 8], "currency": ["", ""]}
    # The renderer compiles the chart anyway, and fails on one that is not valid.
    spec: dict[str, Any] = built.to_dict(validate=False) | PRESENTATION
    in_words = spec.pop("description")
    notes = spec.pop("usermeta")
    drawn = renderer.to_svg(drawable(spec), locale)
    return cache(lambda: Markup(compact(drawn(), prefix, title, in_words, **notes)))


def missing_chart(error: Broken) -> Markup:
    cause = str(error).partition("\n")[0]
    return Markup('<p class="reading missing-chart">No chart: {}.</p>').format(cause)


def for_print(svg: Markup) -> Markup:
    """Turns a chart with right-to-left labels into a bitmap, since WeasyPrint sets SVG letters from the left."""
    if not any(bidirectional(letter) in ("R", "AL") for text in re.findall(r">([^<]*)</text>", svg) for letter in text):
        return svg
    bitmap = b64encode(renderer.to_png(str(svg))).decode()
    title = svg.partition("<title>")[2].partition("</title>")[0]
    return Markup(f'<img class="chart" alt="{title}" src="data:image/png;base64,{bitmap}">')


class ChartSlots:
    """The places of a report's charts. Each chart is drawn once, however many forms of the page show it."""

    def __init__(self, failures: list[str]) -> None:
        self._failures = failures
        self._drawings: dict[str, Callable[[], Markup]] = {}

    def reserve(self, results: Results, name: str, chart: Chart, arguments: tuple[str, ...]) -> Markup:
        """Starts the drawing, and returns the comment that holds its place."""
        key = f"{name}-{crc32(' '.join(arguments).encode()):x}"
        if key not in self._drawings:
            # Altair would validate every part as it is built. The tests do that, once.
            with debug_mode(False):
                self._drawings[key] = inline_svg(chart.build(results, *arguments), key, chart.title)
        return Markup(f"<!-- chart {key} -->")

    def filled(self, page: str, *, for_printing: bool) -> str:
        def drawn(slot: re.Match[str]) -> str:
            try:
                svg = self._drawings[slot[1]]()
                return for_print(svg) if for_printing else svg
            except Broken as error:
                self._failures.append(f"the report has its tables but lacks charts, since {error}")
                return missing_chart(error)

        return re.sub(r"<!-- chart ([\w-]+) -->", drawn, page)
