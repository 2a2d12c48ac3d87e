"""What the template shows."""

from typing import Any

from reportgen.results.figures import Figures
from reportgen.results.judged import Results

OF_SCORES = ("gini", "ks", "psi")
OF_DECISIONS = ("balanced_accuracy", "kappa", "selection_rate_ratio", "left_alone_ratio")
OF_DECILES = {
    "decile_threshold": "Last score",
    "decile_share": "Share",
    "decile_predicted": "Predicted",
    "decile_observed": "Observed",
    "decile_lift": "Lift",
    "decile_recall": "Positives so far",
    "decile_gain": "Gain if acted on",
}


def view(results: Results) -> dict[str, Any]:
    setting = results.setting
    figures = Figures(setting)
    metrics = OF_SCORES + OF_DECISIONS if results.has_operating_point(results.subject) else OF_SCORES
    measured = [each for each in metrics if any(results.one(each, name).value is not None for name in results.rankers)]
    aside = ", budget aside" if setting.budget else ""
    # Beside the model in use, its challenger; or the other way round.
    other = results.verdict.runner_up if results.verdict.keeps_champion else setting.champion
    shown = dict.fromkeys(name for name in (results.subject, other) if name in results.rankers)
    return {
        "columns": [(each, figures.label(each) + aside * setting.define(each).ignores_budget) for each in measured],
        "deciles": {name: _deciles(results, name) for name in shown if name},
    }


def _deciles(results: Results, model: str) -> dict[str, Any]:
    variants = [row.variant for row in results.every("decile_share", model)]
    return {
        "rows": [(variant, variant.removeprefix("decile=")) for variant in variants],
        "columns": [(metric, heading) for metric, heading in OF_DECILES.items() if results.every(metric, model)],
    }
