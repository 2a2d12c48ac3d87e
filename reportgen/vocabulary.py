"""The names that a spec may use, gathered from the tasks, sections and metrics; and loading a spec with them."""

import datetime

from reportgen.catalogue import CATALOGUE
from reportgen.sections.registry import SECTIONS
from reportgen.spec.load import LoadedSpec, SpecSource, read_spec
from reportgen.spec.rules import Supplied
from reportgen.spec.values import DecidingMetric, SectionName, Vocabulary
from reportgen.tasks.registry import TASKS

# The parts that end every report. They ask no question, but a spec may hide them as it does a section.
BACK_MATTER = (
    SectionName("glossary", "The terms that the report uses", tuple(TASKS)),
    SectionName("appendix", "The data, every model on every set, what was skipped, and the spec", tuple(TASKS)),
)


def _sections() -> tuple[SectionName, ...]:
    """Gives the sections that a spec may show or hide. Page one is not among them."""
    names = [
        SectionName(section.key, section.question, section.tasks, section.is_analysis)
        for section in SECTIONS
        if section.place in ("body", "panel")
    ]
    return (*names, *BACK_MATTER)


def _deciding_metrics(task: str) -> dict[str, DecidingMetric]:
    deciding = {}
    for name, definition in CATALOGUE.metrics.items():
        if task not in definition.decides_in:
            continue
        need = definition.needs if task in definition.needs_in else None
        deciding[name] = DecidingMetric(needs_costs=need == "costs", needs_budget=need == "budget")
    return deciding


VOCABULARY = Vocabulary(
    tasks={name: task.keys for name, task in TASKS.items()},
    sections=_sections(),
    threshold_rules=tuple(rule.name for rule in CATALOGUE.rules.values() if rule.in_spec),
    deciding_metrics={task: _deciding_metrics(task) for task in TASKS},
)


def load_spec(source: SpecSource, supplied: Supplied | None = None, date: datetime.date | None = None) -> LoadedSpec:
    """Read a spec from a path or a mapping. `date` fills its `{date}`, and is today if not given."""
    return read_spec(source, VOCABULARY, supplied or Supplied(), date or datetime.date.today())
