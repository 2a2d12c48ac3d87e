"""A night's status, which every page and message repeats."""

from collections.abc import Sequence

from reportgen.results.judged import Gate, Status
from reportgen.results.records import Evidence


def status_of(tonight: Evidence, gates: Sequence[Gate]) -> Status:
    """A night is healthy only when there are gates, and every one of them passed."""
    setting = tonight.setting
    has_run = setting.model_in_use is not None or setting.champion is None
    can_be_judged = tonight.has_labels and has_run
    applies: dict[Status, bool] = {
        "bad_data": any(gate.finds_bad_data for gate in gates),
        "failing": any(gate.outcome == "failed" for gate in gates),
        "pending": not can_be_judged or any(gate.outcome == "pending" and not gate.is_watched for gate in gates),
        "watch": any(gate.outcome != "passed" for gate in gates),
        "unchecked": not gates,
    }
    return next((status for status, does in applies.items() if does), "healthy")
