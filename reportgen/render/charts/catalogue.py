"""Every chart, by the name that templates use, as inline SVG."""

from collections.abc import Callable
from zlib import crc32

import altair as alt
from altair.utils.schemapi import debug_mode
from markupsafe import Markup

from reportgen.render.charts import bars, calibration, money, multiclass, ranking, refits, regression
from reportgen.render.charts.svg import inline_svg
from reportgen.results.judged import Results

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
    "slices": (bars.slices, "The weakest slices against the whole set"),
    "drift": (bars.drift, "The largest shifts in distribution"),
}


def draw(results: Results, name: str, *arguments: str) -> Callable[[], Markup]:
    build, description = CHARTS[name]
    with debug_mode(False):
        return inline_svg(build(results, *arguments), f"{name}-{crc32(' '.join(arguments).encode()):x}", description)
