"""A night's status, which every page and message repeats."""

from collections.abc import Sequence

from reportgen.results.judged import Gate, Status


def status_of(gates: Sequence[Gate], *, has_labels: bool) -> Status:
    """A night is healthy only when there are gates, and every one of them passed."""
    applies: dict[Status, bool] = {
        "bad_data": any(gate.is_of_data and gate.has_tripped for gate in gates),
        "failing": any(gate.outcome == "failed" for gate in gates),
        "pending": not has_labels or any(gate.outcome == "pending" and not gate.is_watched for gate in gates),
        "watch": any(gate.outcome != "passed" for gate in gates),
        "unchecked": not gates,
    }
    return next((status for status, does in applies.items() if does), "healthy")
