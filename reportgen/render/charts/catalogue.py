"""Every chart, by the name that templates use, as inline SVG."""

import re
from collections.abc import Callable
from functools import cache
from zlib import crc32

import altair as alt
import vl_convert
from altair.utils.schemapi import debug_mode
from markupsafe import Markup, escape

from reportgen.render import fonts
from reportgen.render.charts import bars, calibration, money, multiclass, ranking, refits, regression
from reportgen.render.charts.plot import GRID, MUTED
from reportgen.results.records import Results

# Each with the words that stand in for it.
CHARTS: dict[str, tuple[Callable[..., alt.LayerChart], str]] = {
    "profit": (money.profit, "Profit curves"),
    "leads": (bars.leads, "Paired differences with their 95% intervals"),
    "roc": (ranking.roc, "ROC curves with their convex hull"),
    "precision_recall": (ranking.precision_recall, "Precision against recall"),
    "gain": (ranking.gain, "Cumulative gain curves"),
    "lift": (ranking.lift, "Lift curves"),
    "cost_by_probability": (money.cost_by_probability, "Cost against threshold"),
    "cost_by_score": (money.cost_by_score, "Cost against threshold"),
    "budget": (money.budget, "Gain against the size of the budget"),
    "cost_curves": (money.cost_curves, "Cost curves"),
    "reliability": (calibration.reliability, "Reliability curves"),
    "net_benefit": (calibration.net_benefit, "Decision curves"),
    "scores_by_class": (calibration.scores_by_class, "Probabilities by true class"),
    "breakdown": (bars.breakdown, "The parts of each model's error"),
    "recall_by_class": (bars.recall_by_class, "Recall of each class, weakest first"),
    "confusion": (multiclass.confusion, "Confusion matrix"),
    "class_roc": (multiclass.class_roc, "ROC curves of each class against the rest"),
    "observed": (regression.observed, "Observed against predicted values"),
    "residuals": (regression.residuals, "Residuals against predicted values"),
    "residual_histogram": (regression.residual_histogram, "Histogram of the residuals"),
    "bands": (regression.bands, "The band of the mean inside the prediction band"),
    "learning": (refits.learning, "Training and held-out error against training size"),
    "refit_parts": (bars.refit_parts, "Each model's loss as noise, bias squared and variance"),
    "bundle": (refits.bundle, "Fits on different training rows around their mean"),
    "sweep": (refits.sweep, "Bias and variance against a parameter"),
    "selection": (refits.selection, "Cross-validated loss against the number of features"),
    "lasso_path": (refits.lasso_path, "Lasso coefficients against the penalty"),
    "imbalance": (bars.imbalance, "Gain with each way of rebalancing"),
    "imbalance_reliability": (refits.imbalance_reliability, "Reliability with each way of rebalancing"),
    "importance": (bars.importance, "Permutation importance"),
    "along": (refits.along, "The model's output along one feature"),
    "surface": (refits.surface, "The model's probability over two features"),
}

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


def draw(results: Results, name: str, *arguments: str) -> Markup:
    build, description = CHARTS[name]
    _register_font()
    # The renderer compiles the chart anyway, and fails on one that is not valid.
    with debug_mode(False):
        chart = build(results, *arguments).to_dict(validate=False)
    svg = vl_convert.vegalite_to_svg(chart | PRESENTATION, allowed_base_urls=[])
    # The renderer numbers its ids per process. Ours are the same each time, and unique within the page.
    prefix = f"{name}-{crc32(' '.join(arguments).encode()):x}"
    ids = {old: f"{prefix}-{number}" for number, old in enumerate(re.findall(r'<clipPath id="(\w+)"', svg))}
    svg = re.sub(r'(<clipPath id="|<\w[^<>]* clip-path="url\(#)(\w+)', lambda match: match[1] + ids[match[2]], svg)
    opening, _, content = svg.partition(">")
    return Markup(f'{opening} role="img"><title>{escape(description)}</title>{content}')
