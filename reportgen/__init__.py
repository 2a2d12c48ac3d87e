"""Turns a YAML spec into a model evaluation report that ends in a decision."""

from typing import TYPE_CHECKING, Any

from reportgen.errors import Refused

if TYPE_CHECKING:
    from reportgen.report import Report
    from reportgen.runner import run

__all__ = ["Refused", "Report", "run"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `reportgen --help` does not wait for pandas.
    if name in ("Report", "run"):
        from reportgen import runner

        return getattr(runner, name)
    raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
