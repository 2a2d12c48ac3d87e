"""The report as one self-contained HTML page."""

from reportgen.render.charts.catalogue import draw
from reportgen.render.environment import environment, with_fonts
from reportgen.render.looks import PALETTE, PART_COLOURS, highlighted, looks
from reportgen.render.notices import GATE_WORDS, STATUS_WORDS, worst_first
from reportgen.results import catalogue
from reportgen.results.figures import Figures
from reportgen.results.judged import Results

# In the order of the report. Each has a template of its name under sections/<task>/ or sections/.
QUESTIONS = {
    "baselines": "Is it better than doing nothing clever?",
    "comparison": "Is the lead real?",
    "classes": "Which classes does it confuse?",
    "residuals": "Where does it miss?",
    "bands": "How far can one prediction be trusted?",
    "ranking": "How well does it rank?",
    "worth": "What is it worth?",
    "budget": "What does the budget allow?",
    "costs": "What if the costs are wrong?",
    "calibration": "Can the probabilities be trusted?",
    "breakdown": "Where does the error come from?",
    "learning_curve": "Will more data help?",
    "bias_variance": "Is it too rigid or too flexible?",
    "feature_selection": "Which features does it need?",
    "imbalance": "Does rebalancing the classes help?",
    "model_shape": "What does it rely on?",
    "slices": "Whom does it fail?",
    "estimate": "What do the rows without labels suggest?",
    "checks": "Can the data be trusted?",
    "changes": "What changed?",
}


def render_html(results: Results) -> str:
    page = (
        environment()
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
            palette=PALETTE,
            highlighted=highlighted,
            status_words=STATUS_WORDS,
            gate_words=GATE_WORDS,
            gates=worst_first(results),
            subject=results.subject,
            draw=lambda chart, *arguments: draw(results, chart, *arguments),
        )
    )
    return with_fonts(page)
