"""What the template shows."""

from typing import Any

from reportgen.results.judged import Results
from reportgen.sections.checks.terms import CHECKS

STATUS_WORDS = {"flagged": "Found", "known": "Still there", "passed": "Clear", "not_applicable": "Not run"}


def view(results: Results) -> dict[str, Any]:
    order = list(STATUS_WORDS)
    return {
        "flagged": [check for check in results.checks if check.status == "flagged"],
        "others": sorted(
            (check for check in results.checks if check.status != "flagged"),
            key=lambda check: order.index(check.status),
        ),
        "titles": CHECKS,
        "words": STATUS_WORDS,
        "has_drift": any("drifted" in row.facts for row in results.drifts),
    }
