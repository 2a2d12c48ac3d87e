"""What the template shows."""

from typing import Any

from reportgen.render.tables import columns
from reportgen.results.judged import Results
from reportgen.sections.slices.terms import SLICE_GAPS

MOST_TABLED = 12


def view(results: Results) -> dict[str, Any]:
    setting = results.setting
    own = columns(results, list(setting.own_metrics)[:1])
    names = results.weakest_slices(MOST_TABLED)
    return {
        "judged": setting.slices_judged_by,
        "weak": {each.slice for each in results.weaknesses if each.clear},
        "names": names,
        "others": sum(map(len, setting.slices.values())) - len(names),
        "columns": [*columns(results, setting.facts.slice_columns(setting)), *own],
        "gaps": SLICE_GAPS,
    }
