"""What the template shows."""

from collections.abc import Sequence
from typing import Any

from reportgen.render.tables import leaderboard
from reportgen.results.judged import Results


def view(results: Results) -> dict[str, Any]:
    model = results.verdict.about
    drawn = [name for name in results.rankers if name in results.front_runners]
    wanted = _of_decisions(results) if results.has_operating_point(model) else ["average_precision", "lift_at_10"]
    return leaderboard(results, [*wanted, "roc_auc"]) | {"drawn": drawn, "tops": results.every("top_share", model)}


def _of_decisions(results: Results) -> Sequence[str | tuple[str, str]]:
    budgeted = results.setting.budgeted
    return [
        budgeted("gain") if results.setting.has_money else (budgeted("error_rate"), "Error rate"),
        (budgeted("share"), "Acts on"),
        *([("share_reviewed", "Reviewed")] if results.setting.review else []),
        (budgeted("precision"), "Precision"),
        (budgeted("recall"), "Recall"),
    ]
