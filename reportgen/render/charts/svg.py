"""From an Altair chart to inline SVG."""

import re
from functools import cache

import altair as alt
import vl_convert
from markupsafe import Markup, escape

from reportgen.render import fonts
from reportgen.render.charts.plot import GRID, MUTED

AXIS = {
    "domain": False,
    "ticks": False,
    "gridColor": GRID,
    "labelColor": MUTED,
    "labelFontSize": 11,
    "labelPadding": 5,
    "titleColor": MUTED,
    "titleFontSize": 11.5,
    "titleFontWeight": 400,
    "titlePadding": 6,
}
PRESENTATION = {
    "autosize": {"type": "fit", "contains": "padding"},
    "padding": 3,
    "background": "transparent",
    "config": {"font": fonts.FAMILY, "axis": AXIS, "view": {"stroke": None}, "aria": False},
}


@cache
def _register_font() -> None:
    vl_convert.register_font_directory(str(fonts.FOLDER))


def inline_svg(built: alt.LayerChart, prefix: str, description: str) -> Markup:
    _register_font()
    # The renderer compiles the chart anyway, and fails on one that is not valid.
    svg = vl_convert.vegalite_to_svg(built.to_dict(validate=False) | PRESENTATION, allowed_base_urls=[])
    # The renderer numbers its ids per process. Ours are the same each time, and unique within the page.
    ids = {old: f"{prefix}-{number}" for number, old in enumerate(re.findall(r'<clipPath id="(\w+)"', svg))}
    svg = re.sub(r'(<clipPath id="|<\w[^<>]* clip-path="url\(#)(\w+)', lambda match: match[1] + ids[match[2]], svg)
    opening, _, content = svg.partition(">")
    return Markup(f'{opening} role="img"><title>{escape(description)}</title>{content}')
