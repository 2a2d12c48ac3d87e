"""What the section measures: for every model before the verdict, and for the verdict's own after it."""

from functools import partial

from reportgen.measure.refits import Refits
from reportgen.measure.sample import Measured
from reportgen.measure.study import Study
from reportgen.results.records import Skipped
from reportgen.sections.losses import ceilings, examples, segments, swaps

SECTION = "losses"
# The section reads these back, so it cannot do without them.
NEEDED = frozenset({"total_loss", "ceiling", "recoverable_gain", "swapped_in", "swapped_out"})


def measure(study: Study) -> Measured:
    spec = study.spec
    sample = study.headline
    if taken := sorted(NEEDED & spec.metrics.keys()):
        yield Skipped(section=SECTION, reason=f"One of your own metrics has the name {taken[0]}. Give it another.")
        return
    has_champion = spec.champion in sample.outputs and len({spec.champion, *study.rankers}) > 1
    has_columns = any(segments.searched_columns(study, model) for model in study.rankers)
    if not (sample.source.slices or sample.source.tags or has_columns or has_champion or spec.report.examples):
        yield Skipped(
            section=SECTION, reason="Error analysis needs columns to look in. Name some in segments, slices or tags."
        )
        return
    yield from sample.all_of(
        lambda: ceilings.sizes_of_tags(sample),
        lambda: sample.gathered(partial(_ceilings, study, ceilings.categories_of(sample)), study.rankers),
        lambda: swaps.against_champion(study, str(spec.champion)) if has_champion else (),
    )


def _ceilings(study: Study, names: list[str], model: str) -> Measured:
    sample = study.headline
    regrets = study.regrets(model)
    losing = sample.once(lambda part: ceilings.Losing.of(part, regrets(part)))
    of_model = ceilings.Ceilings(sample, model, losing, ceilings.partitions_of, names)
    yield of_model.total()
    yield from of_model.shares()


def of_the_subject(refits: Refits) -> Measured:
    for model in refits.preference[:1]:
        yield from segments.weak_segments(refits.study, model)
        yield from examples.of_model(refits.study, model, refits.evidence)
