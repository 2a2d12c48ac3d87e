"""With amounts that differ by row: what each model would gain by ranking on probability and amount together."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

from reportgen.data.features import amounts_that_tell
from reportgen.measure.eval_set import Measured, Summed, of_headline
from reportgen.measure.passes import summarise
from reportgen.measure.refits import Refits
from reportgen.models.scores import Predictor
from reportgen.results.records import Skipped
from reportgen.summary.rows import ScoredRows
from reportgen.tasks.binary.decisions import Bootstrap, contest, declare_contests, gains_in
from reportgen.tasks.binary.eval_set import SCORES, BinarySet
from reportgen.tasks.binary.plans import Totals
from reportgen.tasks.binary.study import BinaryStudy

BY_GAIN = " by expected gain"


def measure(refits: Refits) -> Measured:
    """Studies each model beside its twin with `rank_by: expected_gain`, so that this is what a run would give."""
    study = cast(BinaryStudy, refits.study)
    if study.headline.labels.fixed_costs or not study.spec.amount_columns:
        return
    data = study.data.sets[study.data.headline]
    if amounts_that_tell(study.spec, data.table, data.cases.truth):
        reason = "An amount is 0 for one whole class, so ranking by expected gain would use the answer."
        yield Skipped(section="expected_gain", reason=reason)
        return
    if study.review and study.data.is_streamed:
        yield Skipped(section="expected_gain", reason="With review, ranking by it needs more rows than are held.")
        return
    predictors: dict[str, Predictor] = {}
    for model in study.rankers:
        predictor = study.lineup.predictors[model]
        if not predictor.has_probabilities:
            yield Skipped(section="expected_gain", model=model, reason="Ranking by it needs probabilities.")
        elif not predictor.ranks_by_gain:
            predictors |= {model: predictor, model + BY_GAIN: _twin(predictor)}
    if not predictors:
        return
    twins = summarise(study.varied(lineup=replace(study.lineup, predictors=predictors)), [SCORES, TOTALS])
    for model, of_two in _contests(twins).items():
        if not all(each.holds for each in twins.policies[model + BY_GAIN].shown.values()):
            yield Skipped(
                section="expected_gain", model=model, reason="Ranked by it, the model misses the requirement."
            )
            continue
        gain, _, lead = gains_in(of_two, twins.headline.totals(TOTALS)[model])
        yield twins.headline.row("gain_by_expected_gain", gain, model)
        yield twins.headline.row("extra_gain_by_expected_gain", lead, model)


def _twin(predictor: Predictor) -> Predictor:
    changes = {"rank_by": "expected_gain", "threshold": "auto", "threshold_review": None, "threshold_overflow": None}
    options = predictor.options.model_copy(update=changes)
    return replace(predictor, name=predictor.name + BY_GAIN, options=options, twin_of=predictor.name)


def _contests(twins: BinaryStudy) -> dict[str, Bootstrap]:
    sample = twins.headline
    return {model: contest(sample, model + BY_GAIN, sample, model) for model in twins.rankers[::2]}


def declare_totals(twins: BinaryStudy, _: BinarySet) -> Callable[[ScoredRows], dict[str, Totals]]:
    return declare_contests(_contests(twins))


TOTALS = Summed(declare_totals, of_headline)
