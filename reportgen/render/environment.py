"""The Jinja environment that every page shares."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from reportgen.render.fonts import font_faces
from reportgen.results.figures import digits, percent, plain

FONT_SLOT = "/* fonts */"


@cache
def environment() -> Environment:
    shared = Environment(
        loader=PackageLoader("reportgen.templates", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shared.filters |= {"plain": plain, "percent": percent, "digits": digits}
    shared.filters["in_full"] = lambda date: f"{date.day} {date:%B %Y}"
    return shared


def with_fonts(page: str) -> str:
    return page.replace(FONT_SLOT, font_faces(page), 1)
