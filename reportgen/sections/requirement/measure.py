"""What each model would gain if nothing were required."""

from collections.abc import Callable

from reportgen.measure.eval_set import Measured, Summed, of_headline
from reportgen.stats.intervals import undefined
from reportgen.summary.rows import ScoredRows
from reportgen.tasks.binary.decisions import Bootstrap, contest, declare_contests, gains_in
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.plans import Totals
from reportgen.tasks.binary.study import BinaryStudy


def _contests(study: BinaryStudy) -> dict[str, Bootstrap]:
    free = study.without_requirement
    return {model: contest(study.headline, model, free, model) for model in study.rankers} if free else {}


def declare_totals(study: BinaryStudy, _: BinarySet) -> Callable[[ScoredRows], dict[str, Totals]]:
    return declare_contests(_contests(study))


TOTALS = Summed(declare_totals, of_headline)


def measure(study: BinaryStudy) -> Measured:
    sample = study.headline
    for model, of_two in _contests(study).items():
        _, gain, lead = gains_in(of_two, sample.totals(TOTALS)[model])
        is_met = all(each.holds for each in study.policies[model].shown.values())
        yield sample.row("requirement_cost", lead.times(-1) if is_met else undefined("it is not met"), model)
        yield sample.row("gain_without_requirement", gain, model)
