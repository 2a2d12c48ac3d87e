"""What each model would gain if nothing were required."""

from dataclasses import replace
from functools import partial

from reportgen.measure.sample import Measured
from reportgen.stats.intervals import undefined
from reportgen.tasks.binary.decisions import lead_over
from reportgen.tasks.binary.study import BinaryStudy


def measure(study: BinaryStudy) -> Measured:
    if study.spec.require is None or not study.spec.has_money:
        return
    sample = study.headline
    free = study.headline_under(replace(study.rules, required={}))
    leads = sample.together(partial(lead_over, sample, free), study.rankers)
    for model, (lead, gain) in zip(study.rankers, leads, strict=True):
        is_met = all(each.holds for each in study.policies[model].shown.values())
        yield sample.row("requirement_cost", lead.times(-1) if is_met else undefined("it is not met"), model)
        yield sample.row("gain_without_requirement", gain, model)
