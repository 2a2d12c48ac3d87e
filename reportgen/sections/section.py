"""What a section declares. Every step is optional, and one that raises costs the report only this section."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from reportgen.errors import redacted
from reportgen.measure.eval_set import Declaration, Measured
from reportgen.measure.refits import Refits
from reportgen.numerals import Option, Sentences
from reportgen.render.charts.plot import Chart
from reportgen.results.definitions import EVERY_TASK, Definition
from reportgen.results.judged import Results
from reportgen.results.records import Check, Evidence, Finding, Metric, Setting, Skipped
from reportgen.verdict.audit import Audit, RunContext


@dataclass(frozen=True, kw_only=True)
class Section:
    # Its name in a spec. Sections for different tasks may share one.
    key: str
    question: str
    tasks: tuple[str, ...] = EVERY_TASK
    # Its file in templates/sections/, without the suffix. By default, the key.
    template: str = ""
    place: Literal["body", "page_one", "panel", "nowhere"] = "body"
    # The key of the section under whose heading it stands, when that one is shown too.
    part_of: str = ""
    # Whether templates/details/ has a file of the same name, with what specialists need in the appendix.
    has_details: bool = False
    # Whether it runs only when the spec lists it under `analyses`.
    is_analysis: bool = False
    needs_labels: bool = True
    # Whether the spec gives it anything to be about. If not, it is left out without a word.
    applies: Callable[[Setting], bool] = lambda _: True

    metrics: Mapping[str, Definition] = field(default_factory=dict)
    curves: tuple[str, ...] = ()

    # What the passes are to count and sum for `measure`.
    summaries: tuple[Declaration, ...] = ()
    # Measures from summaries. It takes its task's `Study`, and yields `Skipped` with a reason when an input is missing.
    measure: Callable[[Any], Measured] | None = None
    # Measures from the rows in memory, or from models that it fits or varies, once the verdict's model is known.
    refit: Callable[[Refits], Measured] | None = None

    # Runs before the verdict, on results alone. It gives rows and checks that draw on other sets, scenarios or runs.
    compare: Callable[[Evidence, RunContext], Iterable[Metric | Check]] | None = None
    # These run after the verdict, on results alone. They give fields of `Results` and of the verdict.
    conclude: Callable[[Audit], Mapping[str, Any]] | None = None
    add_to_verdict: Callable[[Audit], Mapping[str, Any]] | None = None
    # Its opening sentences. It is shown in the body only if there are some.
    answer: Callable[[Audit], Iterable[str]] | None = None
    # Its warnings for page one, where they depend on the verdict.
    findings: Callable[[Audit], Iterable[Finding]] | None = None
    # What it adds to "What to do next": what cannot wait, what has a known gain, and the rest.
    steps: Callable[[Audit], Sentences] | None = None
    options: Callable[[Audit], Iterable[Option]] | None = None
    advice: Callable[[Audit], Sentences] | None = None

    # The values that its template shows, already chosen and sorted.
    view: Callable[[Results], Mapping[str, Any]] = lambda _: {}
    charts: Mapping[str, Chart] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The name of its template."""
        return self.template or self.key


@dataclass
class Guard:
    """Gathers what the report must say of the sections that raised."""

    skipped: list[Skipped] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @contextmanager
    def around(self, key: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            logging.getLogger("reportgen").debug("section %s failed", key, exc_info=True)
            reason = f"It failed: {redacted(error)}"
            text = f"The {key} section is missing. {reason}"
            self.skipped.append(Skipped(section=key, reason=reason))
            self.findings.append(Finding(level="error", code="section_failed", text=text))

    def has_failed(self, key: str) -> bool:
        return any(each.section == key for each in self.skipped)
