"""What is known of a run besides its own measurements."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from reportgen.monitor.history import History
from reportgen.results.judged import GateRule, PastRun, Results
from reportgen.results.records import Evidence, Provenance

# Where a model's predictions come from: one column, a column for each class, a saved model, or a fit in this run.
Origin = Literal["column", "columns", "saved", "fitted"]


@dataclass(frozen=True)
class RunContext:
    name: str
    title: str
    date: datetime.date
    provenance: Provenance
    gates: Sequence[GateRule] = ()
    # Newest first, and None when there is no site.
    history: Sequence[PastRun] | None = None
    # What was measured under each scenario.
    scenarios: Mapping[str, Evidence] = field(default_factory=dict)
    # By model. A constant has none.
    origins: Mapping[str, Origin] = field(default_factory=dict)

    @cached_property
    def last(self) -> Results | None:
        """The newest earlier run that can still be read."""
        return next(filter(None, (run.load() for run in self.history or ())), None)

    def history_of(self, tonight: Evidence) -> History | None:
        return None if self.history is None else History(tonight, self.date, self.provenance.spec, self.history)
