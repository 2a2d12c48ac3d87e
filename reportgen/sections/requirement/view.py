"""What the template shows."""

from typing import Any

from reportgen.results.figures import Figures
from reportgen.results.judged import Results


def view(results: Results) -> dict[str, Any]:
    setting = results.setting
    figures = Figures(setting)
    rates = dict.fromkeys([*reversed(setting.required), "recall"])
    columns = [(setting.budgeted(metric), figures.label(metric)) for metric in ("threshold", *rates)]
    if setting.has_money:
        columns += [(setting.budgeted("gain"), "Gain"), ("requirement_cost", "The requirement costs")]
    return {"columns": columns}
