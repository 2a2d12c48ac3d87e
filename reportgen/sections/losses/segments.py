"""Weak segments: rows on which a model is wrong about its own scores, found on half the rows and confirmed on the rest.

A search on the loss would find the rows near the threshold, which are hard and not weak. This one is on the residuals.
A correction is fitted on the first half and priced on the other rows. Where segments overlap, the earlier has the row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from reportgen.data.attributes import kind_of
from reportgen.data.table import Table, name_key
from reportgen.measure.conditions import Binned, conditions_of, rows_meeting
from reportgen.measure.eval_set import Measured, rounded
from reportgen.measure.refits import Halves
from reportgen.measure.study import Study
from reportgen.results.details import Segment
from reportgen.results.records import Skipped
from reportgen.sections.losses.ceilings import Ceilings, Losses, partitions_of, size_of, size_rows, within
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.disclosure import Published
from reportgen.stats.segment_search import FEWEST_ROWS, Channel, Found, Search, p_of_leaning, runs_of

MOST_SEGMENTS = 5
# A candidate is tested at the first of these levels. If it fails, the best one in the other rows gets the second.
LEVELS = (0.025, 0.01)
FEWEST_TO_SEARCH = 200
# The search reads at most this many rows, and fewer where there are so many columns and classes that it would be slow.
MOST_ROWS = 60_000
MOST_CELLS = 3_000_000
# A smaller offset is not worth a word: in log-odds, and in standard deviations of a regression's residuals.
SMALLEST_LOG_ODDS = 0.2
SMALLEST_DEVIATIONS = 0.1
# A segment with more of its rows in earlier ones is a near-copy.
MOST_OVERLAP = 0.5
# If fewer rows than this are right and all the rest are off, the model needs recalibrating.
LARGE_PART = 0.1
# A correction divides by the calibration's slope, which is no use when it is flatter than this.
FLATTEST = 0.1


def searched_columns(study: Study, model: str) -> list[str]:
    spec = study.spec
    if spec.segments is not None:
        return list(dict.fromkeys(spec.segments))
    source = study.data.sets[study.data.headline]
    rescorer = study.lineup.predictors[model].rescorer
    features = rescorer.features if source.features is None and rescorer else source.features
    names = [*([] if features is None else features.columns), *(name for each in spec.slices for name in each.columns)]
    # An amount or a weight is often known only with the outcome.
    hidden = {name_key(name) for name in (spec.target, spec.id, spec.group, spec.weight, *spec.amount_columns) if name}
    return [name for key, name in {name_key(name): name for name in names}.items() if key not in hidden]


def weak_segments(study: Study, model: str) -> Measured:
    names = searched_columns(study, model)
    if not names:
        return
    if reason := _why_not(study, model):
        yield Skipped(section="segments", model=model, reason=reason)
        return
    classes = min(max(len(study.data.target.names) - 1, 1), 10)
    halves = Halves(study, model, min(MOST_ROWS, MOST_CELLS // (len(names) * classes)))
    yield study.headline.row("columns_searched", len(names), model)
    yield from _Finder(halves, names).segments()


def _why_not(study: Study, model: str) -> str:
    cases = study.rows_of(study.headline).cases
    if study.lineup.predictors[model].options.quantile:
        return "The search is for errors in a mean, and the model predicts a quantile."
    if len(cases) < FEWEST_TO_SEARCH or not np.ptp(cases.truth):
        return f"The search needs {FEWEST_TO_SEARCH} labelled rows, with more than one outcome."
    if (cases.groups or FEWEST_ROWS) < FEWEST_ROWS:
        return f"The search needs {FEWEST_ROWS} {cases.unit.groups}."
    if cases.unit.copies > 1:
        return "The search needs an id, to keep the copies of a case together."
    return ""


class _Candidate(NamedTuple):
    found: Found
    # The model's errors, on each half of the rows.
    first: Channel
    second: Channel
    # The sampled rows that no earlier segment holds.
    rows: Bools


@dataclass
class _Finder:
    halves: Halves
    names: list[str]
    # For each segment so far, the sampled rows that it is the first to hold.
    known: list[Bools] = field(default_factory=list)

    @cached_property
    def _table(self) -> Table:
        return self.halves.rows.table

    @cached_property
    def _regrets(self) -> Floats:
        return self.halves.study.regrets(self.halves.model)(self.halves.rows)

    @cached_property
    def _published(self) -> Published:
        partitions = (codes for codes, _ in partitions_of(self.halves.rows))
        return reduce(Published.beside, partitions, Published.total_of(len(self.halves.rows)))

    @cached_property
    def _columns(self) -> list[Binned]:
        features = self.halves.study.spec.features
        categorical = {name_key(name) for name in (features.categorical if features else ())}
        table = self._table.rows(self.halves.sampled)
        kinds = {name: "category" if name_key(name) in categorical else kind_of(table, name) for name in self.names}
        return [Binned.of(table, name, kind) for name, kind in kinds.items()]

    @cached_property
    def _channels(self) -> list[tuple[Channel, Channel]]:
        is_first = self.halves.is_first
        return [(each.rows(is_first), each.rows(~is_first)) for each in self.halves.link_scale.channels()]

    @cached_property
    def _everyone(self) -> Search:
        return self._search_of(slice(None))

    @cached_property
    def _first_half(self) -> Search:
        return self._search_of(self.halves.is_first)

    def _search_of(self, rows: Bools | slice) -> Search:
        columns = self._columns
        runs = [
            run
            for number, each in enumerate(columns)
            for run in runs_of(number, each.bins, is_ordered=each.kind != "category")
        ]
        codes = np.column_stack([each.codes[rows].astype(np.int16) for each in columns])
        return Search(codes, [each.bins for each in columns], runs)

    def segments(self) -> Measured:
        taken = np.zeros(len(self._table), bool)
        for number, segment in enumerate(self._confirmed(), 1):
            segment = segment.model_copy(update={"slice": self._name(number)})
            rows = rows_meeting(self._table, segment.conditions)
            yield segment
            yield from self._measured(segment, rows, rows & ~taken)
            taken |= rows

    def _confirmed(self) -> Iterator[Segment]:
        while len(self.known) < MOST_SEGMENTS and (candidate := self._next()):
            found, first, second, rows = candidate
            is_first = self.halves.is_first
            offset = second.offset(self._known(~is_first), rows[~is_first])
            if abs(offset.size) < self._smallest(second):
                return
            size = first.offset(self._known(is_first), rows[is_first]).size
            yield Segment(
                slice="",
                model=self.halves.model,
                conditions=conditions_of(found.runs, self._columns),
                of_class=first.name,
                observed=offset.observed,
                expected=offset.expected,
                correction=size / max(first.line()[1], FLATTEST) if first.is_chance else size,
            )
            self.known.append(rows)

    def _next(self) -> _Candidate | None:
        """Finds the best candidate that holds up on the second half and is no near-copy."""
        taken = np.logical_or.reduce([np.zeros(len(self.halves.is_first), bool), *self.known])
        tried = taken.copy()
        for level in LEVELS:
            leaders = [(self._best(first, tried), first, second) for first, second in self._channels]
            found, first, second = max(leaders, key=lambda each: each[0].merit)
            if not found.runs:
                return None
            rows = self._everyone.holds(found.runs)
            is_new = (rows & ~tried).sum() >= (1 - MOST_OVERLAP) * rows.sum()
            if is_new and self._p_on_second_half(found, second, rows & ~taken) < level:
                found = self._on_the_wrong_side(found, first)
                return _Candidate(found, first, second, self._everyone.holds(found.runs) & ~taken)
            tried |= rows
        return None

    def _on_the_wrong_side(self, found: Found, first: Channel) -> Found:
        """Swaps a one-condition segment for its complement, if that is where the model's predictions miss more."""
        inside = self._first_half.holds(found.runs)
        if found.runs[1:] or self.known or not first.is_literal or inside.mean() < LARGE_PART:
            return found
        if first.own_error(inside) >= first.own_error(~inside):
            return found
        return Found((self._first_half.opposite(found.runs[0]),), -found.z)

    def _known(self, half: Bools) -> list[Bools]:
        return [each[half] for each in self.known]

    def _best(self, first: Channel, taken: Bools) -> Found:
        # Uneven weights blur the search. The test on the second half takes them in full.
        residual, variance = replace(first, weight=np.sqrt(first.weight)).residuals(self._known(self.halves.is_first))
        # Half of each, since a few rows can make either far too small.
        found = self._first_half.best(residual, (variance + residual**2) / 2, ~taken[self.halves.is_first])
        return found or Found((), 0.0)

    def _p_on_second_half(self, found: Found, second: Channel, rows: Bools) -> float:
        is_second = ~self.halves.is_first
        inside = rows[is_second]
        if inside.sum() < FEWEST_ROWS / 2:
            return 1.0
        residual, variance = second.residuals(self._known(is_second))
        group = self.halves.link_scale.cases.group
        groups = None if group is None else group[is_second][inside]
        return p_of_leaning(np.sign(found.z) * residual[inside], variance[inside], groups)

    def _smallest(self, channel: Channel) -> float:
        if channel.is_chance:
            return SMALLEST_LOG_ODDS
        residual, _ = channel.residuals([])
        return SMALLEST_DEVIATIONS * float(np.std(residual / channel.weight))

    def _name(self, number: int) -> str:
        """Names a segment, avoiding a clash with a user's own column called "segment"."""
        own = [name for each in self.halves.rows.source.slices.values() for name in each.names]
        is_taken = any(f"segment={each}" in own for each in range(1, MOST_SEGMENTS + 1))
        return f"{'weak_' * is_taken}segment={number}"

    def _measured(self, segment: Segment, rows: Bools, corrected: Bools) -> Measured:
        study = self.halves.study
        eval_set = study.headline
        model = segment.model
        partition = rows.view(np.uint8), {segment.slice: 1}
        in_hand = self.halves.rows
        ceilings = Ceilings(eval_set, model, Losses.of(in_hand, self._regrets, [partition]), [partition[1]])
        size, weight = size_of(in_hand, rows)
        population = weight * (eval_set.population / in_hand.cases.total)
        figures = [*size_rows(eval_set, segment.slice, size, population), ceilings.row(segment.slice)]
        # A segment can be nearly a slice, a tag or an earlier segment, and exact figures would give the difference.
        with_this = self._published.beside(rows.view(np.int8))
        if with_this.exposes_few:
            yield from map(rounded, figures)
        else:
            yield from figures
            self._published = with_this
        output = np.array(in_hand.output(model), np.float64)
        output[corrected] = self.halves.link_scale.moved(output[corrected], segment.of_class, segment.correction)
        gain = self.halves.gain(study.readjusted(model, output, self.halves.fitting_rows, self.halves.link_scale))
        yield within(eval_set.row("recoverable_gain", gain, model), segment.slice)
