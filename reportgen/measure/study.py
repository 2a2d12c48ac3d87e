"""What every measure starts from: the scored sets. Each task has a subclass, which answers what depends on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple, Self, TypeVar

from reportgen.data.cases import Rows
from reportgen.data.load import Data
from reportgen.measure.actions import Actions
from reportgen.measure.lens import Lens
from reportgen.measure.losses import Loss
from reportgen.measure.rows import Stream
from reportgen.measure.sample import Measured, Sample
from reportgen.measure.turns import in_turns
from reportgen.models.lineup import Lineup
from reportgen.numerals import plain
from reportgen.results.definitions import Catalogue
from reportgen.results.records import Appearance, BudgetInfo, Evidence, Finding, LossKind, Metric, ReviewInfo
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Bools, Floats, OfRows
from reportgen.stats.intervals import Estimate
from reportgen.stats.threads import cached


class Words(NamedTuple):
    """What a baseline is called in a table, and inside a sentence."""

    label: str
    phrase: str


S = TypeVar("S")
T = TypeVar("T")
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
    # For tables that are read in parts: each set's stream, and the study of their seeded sample.
    streams: Mapping[str, Stream] = field(default_factory=dict)
    sample_study: "Study | None" = None
    # For the study of such a sample: that of all the rows, whose decisions it follows.
    whole: "Study | None" = None

    def __getstate__(self) -> dict[str, Any]:
        """A worker needs neither the sample's rows nor the user's functions."""
        return vars(self) | {"sample_study": None, "sampled": None, "functions": {}}

    def settled(self) -> Self:
        """With whatever further passes its decisions need."""
        return self

    @cached
    def sampled(self) -> "Study":
        """For what needs all its rows in hand. In memory that is the study itself."""
        if self.sample_study is None:
            return self
        spec = self.spec.model_copy(update={"population": self.headline.population})
        return replace(self.sample_study, spec=spec, whole=self)

    def together(self, function: Callable[[S], T], items: Iterable[S]) -> list[T]:
        """As `Sample.together`."""
        return in_turns(function, items) if self.streams else list(map(function, items))

    def on_each_set(self, measure: Callable[[Any], Iterable[Any]]) -> Measured:
        return chain.from_iterable(self.together(lambda sample: list(measure(sample)), self.samples.values()))

    def as_from_sample(self, records: Iterable[Any]) -> Measured:
        """The records of the study of a sample, each of which says so. A number of rows is scaled to all of them."""
        for record in records:
            if self.whole is None or not isinstance(record, Metric) or record.value is None:
                yield record
                continue
            rows, of_all = ({**each.waiting, **each.samples}[record.dataset].cases.size for each in (self, self.whole))
            marked = Estimate(None, note=record.note, facts=record.facts).approximate(
                f"from a sample of {plain(rows)} rows"
            )
            value = float(round(record.value * of_all / rows)) if record.metric == "rows" else record.value
            yield record.model_copy(update={"value": value, "note": marked.note, "facts": marked.facts})

    def _sample(self, name: str, key: str) -> Sample:
        """As the task's measures take it."""
        return self.plain_sample(name, key)

    def plain_sample(self, name: str, key: str) -> Sample:
        """`key` is the set's name, or that of its rows without labels."""
        scored = self.lineup.sets[key]
        return Sample(
            name=name,
            cases=scored.cases,
            outputs=scored.outputs,
            stream=self.streams.get(key),
            is_headline_set=key == self._headline_key,
            source=self.data.scored[key],
            kept=scored.kept,
            spec=self.spec,
            target=self.data.target,
            predictors=self.lineup.predictors,
            catalogue=self.catalogue,
            cores=self.cores,
        )

    @cached
    def samples(self) -> Mapping[str, Sample]:
        return {name: self._sample(name, name) for name in self.data.sets}

    @cached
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

    @cached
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

    @cached
    def budget(self) -> BudgetInfo | None:
        return None

    @cached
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

    def loss_on(self, model: str, sample: Any) -> Loss | None:
        """As `loss`, on a set that may be in parts."""
        return self.loss(model, sample.outputs[model], sample.cases, training=sample.name == "train")

    @abstractmethod
    def paid_loss(self, model: str, output: Floats, rows: Rows) -> Loss:
        """What the spec's costs charge for each row's error, with the rule set on these training rows."""

    def error_of_truth(self, column: str) -> Estimate:
        """The breakdown's error of the function that made the target, which `reference.truth` gives."""
        raise NotImplementedError

    @abstractmethod
    def actions(self, sample: Any, part: Any, model: str, evidence: Evidence) -> Actions:
        """For each row of a part of the `sample`, as `evidence` counts them."""

    @abstractmethod
    def regrets(self, model: str, output: Floats | None = None) -> Callable[[Any], OfRows]:
        """What the decision loses on each row of a part of the headline set, on average over a tie.

        In memory, `output` can take the place of the model's own.
        """

    @abstractmethod
    def lens(self, model: str, output: Floats, cases: Rows) -> Lens: ...

    def readjusted(self, model: str, output: Floats, rows: Bools, lens: Lens) -> Floats:
        """Corrected outputs, all moved as far as the decision's rule would move on these rows."""
        return output

    def acted(self, model: str) -> Callable[[Any], Floats] | None:
        """How much of each row of a part of the headline set is acted on, in a task that acts on some rows only."""
        return None

    @abstractmethod
    def label_doubts(self, sample: Any, part: Any, model: str) -> Floats | None:
        """From 0 to 1, on a part of a labelled set. None if the model's outputs cannot tell."""

    @abstractmethod
    def truth_for_users(self, rows: Rows) -> Any:
        """The first argument of an own metric."""

    @abstractmethod
    def predictions_for_users(self, sample: Any, model: str, *, as_decisions: bool) -> Any:
        """The second argument of an own metric."""
