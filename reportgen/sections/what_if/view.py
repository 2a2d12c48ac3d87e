"""What the template shows."""

from typing import Any

from reportgen.results.explorer import Explorer
from reportgen.results.figures import Figures
from reportgen.results.judged import Results
from reportgen.results.prices import uncharged_price
from reportgen.verdict.decision import Decision


def view(results: Results) -> dict[str, Any]:
    explorer = results.explorer
    assert explorer is not None
    figures = Figures(results.setting)
    return {
        "explorer": explorer,
        "budget_label": _budget_label(results, explorer),
        # A share is typed as a percentage.
        "per": 100 if explorer.budget_key == "share" else 1,
        "for_script": {
            "data": explorer.model_dump(),
            "affixes": figures.affixes,
            "hasCents": figures.has_cents,
            "priceIsCharged": results.setting.has_money and uncharged_price(results) is None,
            "recommended": results.verdict.recommended,
            "audited": [_audited(results, model.name) for model in explorer.models],
        },
    }


def _audited(results: Results, name: str) -> dict[str, Any]:
    """What the panel starts from, as values and as page one prints them."""
    figures = Figures(results.setting)
    decision = Decision(results, name)
    info = decision.info
    rows = {metric: decision.row(metric) for metric in ("gain", "profit", "share")}
    cut = decision.cut if decision.cut.printed else decision.threshold
    return {
        "label": results.setting.label(name),
        "ranks": info.ranks,
        "canPin": info.role == "model",
        "isRuledOut": name in results.verdict.missing_requirement,
        "isProbability": info.kind == "probability" and not info.ranks_by_gain,
        "values": {metric: row.value for metric, row in rows.items()},
        "printed": {metric: figures.value(row) for metric, row in rows.items()} | {"cut": cut.printed},
    }


def _budget_label(results: Results, explorer: Explorer) -> str:
    labels = {
        "total": "Budget",
        "actions": "Budget, in actions",
        "share": f"Budget, as a percentage of {results.setting.cases}",
    }
    return labels[explorer.budget_key] + (" a day" if explorer.per_day else "")
