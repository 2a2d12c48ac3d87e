"""What the verdict needs of a task in order to be put into words."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping

from reportgen.phrases import Option, Sentences
from reportgen.verdict.audit import Audit
from reportgen.verdict.suspicions import Suspicion

# By the code of the warnings that each gives.
Warnings = Mapping[str, Callable[[Audit], Sentences]]


class TaskWording(ABC):
    # What a spec adds to get its decision in money.
    money_keys = "costs"

    @abstractmethod
    def headline(self, audit: Audit) -> str:
        """What to do, in one sentence."""

    @abstractmethod
    def worth(self, audit: Audit) -> Sentences:
        """What the decision gains or costs."""

    @abstractmethod
    def spoken_metrics(self, audit: Audit) -> tuple[str, ...]:
        """Those that the headline and the worth give, so that no other sentence need."""

    @abstractmethod
    def first_steps(self, audit: Audit) -> Sentences:
        """How to carry the decision out. These open "What to do next"."""

    @abstractmethod
    def suspicions(self, audit: Audit) -> Iterator[Suspicion]:
        """The results that are too good or too bad to take as they stand, the gravest first."""

    def leading_suspicion(self, audit: Audit) -> Suspicion | None:
        """The one that page one leads with, in place of the advice."""
        if audit.verdict.model is None and not audit.verdict.nothing_meets:
            # A model that could not be scored is the graver news.
            return None
        return next((each for each in self.suspicions(audit) if each.leads), None)

    def alternatives(self, audit: Audit) -> Sentences:
        """What would do better than the decision, but that the spec rules out."""
        yield from ()

    def has_given_lead_over(self, audit: Audit, rival: str) -> bool:
        """Whether `worth` has said it already."""
        return False

    def options(self, audit: Audit) -> Iterator[Option]:
        """How to get more from the chosen model, where that has a price."""
        yield from ()

    @abstractmethod
    def further_steps(self, audit: Audit) -> Sentences:
        """The same, where it has none."""

    def steps_to_requirement(self, audit: Audit) -> Sentences:
        """What to try when nothing meets `require`."""
        yield from ()

    def warnings(self) -> Warnings:
        return {}
