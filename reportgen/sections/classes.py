"""Which classes does it confuse? For a multiclass task."""

from typing import Any

import altair as alt

from reportgen.numerals import Sentences, percent, plain
from reportgen.render.charts.plot import COLOUR, FULL, INK, Chart, chart, layer
from reportgen.render.frame import shade
from reportgen.results.definitions import MULTICLASS
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.records import Metric
from reportgen.sections.section import Section
from reportgen.tasks.multiclass.summary import worst_confusion
from reportgen.verdict.audit import Audit


def answer(audit: Audit) -> Sentences:
    model = audit.subject
    figures = audit.figures
    worst = worst_confusion(audit, model)
    if worst is None:
        yield f"None: {audit.name(model)} gets every row right."
        return
    kind = "costliest" if audit.setting.has_money else "commonest"
    size = figures.value(worst)
    rows = f"rows with a total weight of {size}" if audit.setting.weighted else f"{size} of the rows"
    mistake = f"answering {worst.variant} when it is {worst.of_class}"
    yield f"The {kind} mistake of {audit.name(model)} is {mistake}, on {rows}."

    recalls = sorted(audit.evidence.every("recall", model), key=lambda row: row.number)
    if len(recalls) > 1:
        weakest, *_, strongest = recalls
        yield (
            f"It finds {figures.full(weakest)} of {weakest.of_class}, its weakest class, "
            f"and {figures.value(strongest)} of {strongest.of_class}, its strongest."
        )


# Counts are written in the cells up to this many classes, and beyond it only for the common mistakes.
MOST_WRITTEN = 16
NOTABLE_MISTAKE = 0.1


def confusion(results: Results, model: str) -> alt.LayerChart:
    """Draws the confusion matrix: right answers blue and mistakes orange, darker with their share of the class."""
    names = results.setting.classes
    counts = results.every("confusion", model)
    is_small = len(names) <= MOST_WRITTEN
    totals = {name: sum(row.number for row in counts if row.of_class == name) for name in names}
    cells = [_cell(row, row.number / totals[row.of_class], is_small) for row in counts]
    font = max(min(12, 440 / len(names)), 3)
    names_fit_level = max(map(len, names)) * len(names) < 70

    def side(field: str, title: str, **more: Any) -> dict[str, Any]:
        axis = {"title": title, "labelFontSize": font, "labelColor": INK, "labelLimit": 110, "labelOverlap": False}
        return {"field": field, "type": "nominal", "scale": {"domain": list(names)}, "axis": axis | more}

    place = {
        "x": side("x", "Predicted", orient="top", labelAngle=0 if names_fit_level else -90),
        "y": side("y", "Actual"),
    }
    diagonal = [{"y": name, "x": name, "colour": "#F3F6F9", "tip": f"{name}: none right"} for name in names]
    boxes = layer(
        "rect", diagonal + cells, place | {"color": COLOUR}, stroke="white", strokeWidth=1 if is_small else 0.4
    )
    words = place | {"text": {"field": "text"}, "color": COLOUR | {"field": "ink"}}
    texts = layer("text", [cell for cell in cells if cell["text"]], words, fontSize=font if is_small else font * 0.85)

    largest = sorted(zip(counts, cells, strict=True), key=lambda pair: -pair[0].number)[:MOST_WRITTEN]
    in_words = " ".join(f"{cell['tip']}." for _, cell in largest)
    height = (50 if names_fit_level else 130) + 30 * len(names)
    return chart([boxes, texts], FULL, min(FULL, height), in_words)


def _cell(row: Metric, share: float, is_small: bool) -> dict[str, Any]:
    is_right = row.of_class == row.variant
    strength = 0.08 + 0.92 * share**0.6
    text = ""
    if is_small:
        text = plain(row.number)
    elif share >= NOTABLE_MISTAKE and not is_right:
        text = f"{100 * share:.0f}"
    return {
        "y": row.of_class,
        "x": row.variant,
        "colour": shade("#14497A" if is_right else "#B8480A", strength),
        "text": text,
        "ink": "white" if strength > 0.55 else INK,
        "tip": f"{row.of_class} taken for {row.variant}: {plain(row.number)} ({percent(share)})",
    }


def view(results: Results) -> dict[str, Any]:
    figures = Figures(results.setting)
    shares = {name: figures.value(results.get("prevalence", of=name)) for name in results.setting.classes}
    return {"rows": [(name, f"{name} ({share})") for name, share in shares.items()], "most_written": MOST_WRITTEN}


SECTION = Section(
    key="classes",
    question="Which classes does it confuse?",
    tasks=MULTICLASS,
    answer=answer,
    view=view,
    charts={"confusion": Chart(confusion, "Confusion matrix")},
)
