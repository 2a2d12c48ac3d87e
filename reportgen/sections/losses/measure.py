"""What the section measures: for every model before the verdict, and for the verdict's own after it."""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from reportgen.measure.eval_set import EvalSet, Measured, Summed, of_headline
from reportgen.measure.refits import Refits
from reportgen.measure.study import Study
from reportgen.results.records import Skipped
from reportgen.sections.losses import ceilings, examples, segments, swaps
from reportgen.summary.rows import ScoredRows

SECTION = "losses"
# The section reads these back, so it cannot do without them.
NEEDED = frozenset({"total_loss", "ceiling", "recoverable_gain", "swapped_in", "swapped_out"})


class _Totals(NamedTuple):
    # The number and the weight of the rows with each tag.
    tags: dict[str, tuple[int, float]]
    losses: dict[str, ceilings.Losses]


def declare_totals(study: Study, _: EvalSet) -> Callable[[ScoredRows], _Totals] | None:
    if _why_not(study):
        return None
    regrets = {model: study.regrets(model) for model in study.rankers}

    def summarise(rows: ScoredRows) -> _Totals:
        partitions = ceilings.partitions_of(rows)
        return _Totals(
            {name: ceilings.size_of(rows, rows.tag(name)) for name in rows.source.tags},
            {model: ceilings.Losses.of(rows, of(rows), partitions) for model, of in regrets.items()},
        )

    return summarise


TOTALS = Summed(declare_totals, of_headline)


def _why_not(study: Study) -> str:
    spec = study.spec
    if taken := sorted(NEEDED & spec.metrics.keys()):
        return f"One of your own metrics has the name {taken[0]}. Give it another."
    source = study.data.sets[study.data.headline]
    has_columns = any(segments.searched_columns(study, model) for model in study.rankers)
    if source.slices or source.tags or has_columns or swaps.rivals_of_champion(study) or spec.report.examples:
        return ""
    return "Error analysis needs columns to look in. Name some in segments, slices or tags."


def measure(study: Study) -> Measured:
    if reason := _why_not(study):
        yield Skipped(section=SECTION, reason=reason)
        return
    sample = study.headline
    totals = sample.totals(TOTALS)
    for name, (rows, weight) in totals.tags.items():
        yield from ceilings.size_rows(sample, name, rows, weight * sample.scale)
    columns = list(study.slice_names(sample.key).values())
    names = [*chain(*columns), *(name for name, (rows, _) in totals.tags.items() if rows)]
    named = [codes for _, codes in ceilings.partitions_of(study.rows_of(sample))]
    for model, losses in totals.losses.items():
        of_model = ceilings.Ceilings(sample, model, losses, named, columns)
        yield of_model.total()
        yield from map(of_model.row, names)
    yield from swaps.against_champion(study)


def of_the_subject(refits: Refits) -> Measured:
    for model in refits.preference[:1]:
        yield from refits.study.from_rows_in_hand(segments.weak_segments(refits.study, model))
        yield from examples.of_model(refits.study, model, refits.evidence)
