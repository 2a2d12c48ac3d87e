"""What every measure starts from: the scored sets. Each task has a subclass, which answers what depends on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from reportgen.data.cases import Rows
from reportgen.data.load import Data
from reportgen.measure.actions import Actions
from reportgen.measure.lens import Lens
from reportgen.measure.losses import Loss
from reportgen.measure.sample import Sample
from reportgen.models.lineup import Lineup
from reportgen.results.definitions import Catalogue
from reportgen.results.records import Appearance, BudgetInfo, Evidence, Finding, LossKind, ReviewInfo
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Bools, Floats, OfRows
from reportgen.stats.intervals import Estimate


class Words(NamedTuple):
    """What a baseline is called in a table, and inside a sentence."""

    label: str
    phrase: str


LOGISTIC_BASELINE = Words("Plain logistic regression", "plain logistic regression")


@dataclass(frozen=True)
class Study(ABC):
    spec: Spec
    data: Data
    lineup: Lineup
    catalogue: Catalogue
    # The user's own metrics.
    functions: Mapping[str, Callable[..., float]] = field(default_factory=dict)
    appearance: Appearance = field(default_factory=Appearance)
    cores: int = 1

    def _sample(self, name: str, key: str) -> Sample:
        """`key` is the set's name, or that of its rows without labels."""
        scored = self.lineup.sets[key]
        return Sample(
            name=name,
            cases=scored.cases,
            outputs=scored.outputs,
            is_headline=key == self._headline_key,
            source=self.data.scored[key],
            kept=scored.kept,
            spec=self.spec,
            target=self.data.target,
            predictors=self.lineup.predictors,
            catalogue=self.catalogue,
            cores=self.cores,
        )

    @cached_property
    def samples(self) -> Mapping[str, Sample]:
        return {name: self._sample(name, name) for name in self.data.sets}

    @cached_property
    def waiting(self) -> Mapping[str, Sample]:
        """The rows of each set that have no labels yet."""
        return {name: self._sample(name, self.data.waiting_key(name)) for name in self.data.waiting}

    @property
    def has_labels(self) -> bool:
        return self.data.headline in self.data.sets

    @property
    def _headline_key(self) -> str:
        return self.data.headline if self.has_labels else self.data.waiting_key(self.data.headline)

    @property
    def headline(self) -> Sample:
        return (self.samples if self.has_labels else self.waiting)[self.data.headline]

    @cached_property
    def rankers(self) -> list[str]:
        return [name for name, each in self.lineup.predictors.items() if not each.constant]

    # What depends on the task.

    @property
    def deciding_metric(self) -> str:
        return self.spec.decide_by or self.default_metric

    @property
    @abstractmethod
    def default_metric(self) -> str:
        """What decides when the spec has no `decide_by`."""

    @abstractmethod
    def baseline_words(self, name: str) -> Words: ...

    @property
    def cost_set(self) -> str | None:
        """The set whose average costs give the Bayes threshold, if that is not the headline set."""
        return None

    @cached_property
    def budget(self) -> BudgetInfo | None:
        return None

    @cached_property
    def review(self) -> ReviewInfo | None:
        return None

    def threshold_rule(self, model: str) -> str | None:
        return None

    def is_cross_fitted(self, model: str) -> bool:
        """Whether each fold of the headline set is judged by a threshold or a shift from the other folds."""
        return False

    def doubts(self) -> Iterator[Finding]:
        """Warnings about the labelled rows that only this task can give."""
        yield from ()

    @property
    def loss_kind(self) -> LossKind:
        return self.spec.breakdown.loss

    @abstractmethod
    def loss(self, model: str, output: Floats, rows: Rows, *, training: bool) -> Loss | None:
        """The breakdown's loss, with its rule set on these rows. None when it needs training rows and these are not."""

    @abstractmethod
    def paid_loss(self, model: str, output: Floats, rows: Rows) -> Loss:
        """What the spec's costs charge for each row's error, with the rule set on these training rows."""

    def error_of_truth(self, true: Floats, rows: Rows) -> Estimate:
        """The breakdown's error of the function that made the target, which `reference.truth` gives."""
        raise NotImplementedError

    @abstractmethod
    def actions(self, sample: Any, model: str, evidence: Evidence) -> Actions:
        """Row by row, as `evidence` counts them."""

    @abstractmethod
    def regrets(self, model: str, output: Floats | None = None) -> OfRows:
        """What the decision loses on each headline row, on average over a tie. With `output`, in the model's place."""

    @abstractmethod
    def lens(self, model: str, output: Floats, cases: Rows) -> Lens: ...

    def readjusted(self, model: str, output: Floats, rows: Bools, lens: Lens) -> Floats:
        """Corrected outputs, all moved as far as the decision's rule would move on these rows."""
        return output

    def acted(self, model: str) -> Floats | None:
        """The part of each headline row that is acted on, in a task that acts on some rows and leaves the rest."""
        return None

    @abstractmethod
    def label_doubts(self, sample: Any, model: str) -> Floats | None:
        """From 0 to 1, on a labelled set. None if the model's outputs cannot tell."""

    @abstractmethod
    def truth_for_users(self, rows: Rows) -> Any:
        """The first argument of an own metric."""

    @abstractmethod
    def predictions_for_users(self, sample: Any, model: str, *, as_decisions: bool) -> Any:
        """The second argument of an own metric."""
