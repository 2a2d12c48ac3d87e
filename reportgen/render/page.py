"""The report as one self-contained HTML page."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from reportgen.render.charts.catalogue import draw
from reportgen.render.fonts import font_faces
from reportgen.render.looks import PART_COLOURS, looks
from reportgen.results import catalogue
from reportgen.results.figures import Figures, digits, percent, plain
from reportgen.results.records import Results

# In the order of the report. Each has a template of its name under sections/.
QUESTIONS = {
    "baselines": "Is it better than doing nothing clever?",
    "comparison": "Is the lead real?",
    "ranking": "How well does it rank?",
    "worth": "What is it worth?",
    "budget": "What does the budget allow?",
    "costs": "What if the costs are wrong?",
    "calibration": "Can the probabilities be trusted?",
    "breakdown": "Where does the error come from?",
}
FONT_SLOT = "/* fonts */"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("reportgen.templates", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"plain": plain, "percent": percent, "digits": digits}
    return environment


def render_html(results: Results) -> str:
    page = (
        _environment()
        .get_template("report.html")
        .render(
            results=results,
            setting=results.setting,
            verdict=results.verdict,
            figures=Figures(results.setting),
            catalogue=catalogue,
            questions=QUESTIONS,
            looks=looks(results.setting),
            part_colours=PART_COLOURS,
            draw=lambda chart, *arguments: draw(results, chart, *arguments),
        )
    )
    return page.replace(FONT_SLOT, font_faces(page), 1)
