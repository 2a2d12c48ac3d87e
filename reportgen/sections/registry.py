"""The sections, in the order of the report. This is the only list of them."""

from collections.abc import Collection
from importlib import import_module

from reportgen.sections.section import Section

MODULES = (
    "drift",
    "overview",
    "what_if",
    "health",
    "versions",
    "worth",
    "budget",
    "spend",
    "requirement",
    "review",
    "costs",
    "scenarios",
    "routing",
    "comparison",
    "baselines",
    "ranking",
    "classes",
    "forecasts",
    "quantiles",
    "residuals",
    "slices",
    "fairness",
    "breakdown",
    "losses",
    "recalibration",
    "learning_curve",
    "bias_variance",
    "feature_selection",
    "imbalance",
    "model_shape",
    "calibration",
    "validation",
    "bands",
    "estimate",
    "checks",
    "changes",
)
SECTIONS: tuple[Section, ...] = tuple(
    section
    for module in MODULES
    # A module may have a section for each task.
    for section in vars(import_module(f"reportgen.sections.{module}")).values()
    if isinstance(section, Section)
)


def sections_of(task: str, analyses: Collection[str]) -> list[Section]:
    """Lists the sections that serve a task, without the analyses that were not asked for."""
    serving = (section for section in SECTIONS if task in section.tasks)
    return [section for section in serving if not section.is_analysis or section.key in analyses]
