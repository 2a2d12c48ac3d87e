"""What the template shows."""

from typing import Any

from reportgen.results.judged import Results
from reportgen.results.records import ESTIMATE


def view(results: Results) -> dict[str, Any]:
    setting = results.setting
    budgeted = setting.budgeted
    worth = budgeted("gain") if setting.has_money else "error_rate"
    reviewed = ["share_reviewed"] if setting.review else []
    metrics = [budgeted("share"), *reviewed, budgeted("precision"), budgeted("recall"), "roc_auc", worth]
    rows = [row for row in results.metrics if row.basis == "estimate" and row.value is not None]
    tables = {}
    for each in setting.sets:
        models = dict.fromkeys(row.model for row in rows if row.dataset == each.name)
        if models:
            tables[each.name] = {
                model: [results.get(metric, model, on=each.name, variant=ESTIMATE) for metric in metrics]
                for model in models
            }
    return {"metrics": metrics, "tables": tables}
