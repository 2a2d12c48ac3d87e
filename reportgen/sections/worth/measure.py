"""With amounts that differ by row: what each model would gain by ranking on probability and amount together."""

from dataclasses import replace
from functools import partial

from reportgen.data.features import amounts_that_tell
from reportgen.measure.sample import Measured
from reportgen.models.lineup import Lineup
from reportgen.results.records import Metric, Skipped
from reportgen.tasks.binary import decisions
from reportgen.tasks.binary.study import BinaryStudy

BY_GAIN = " by expected gain"


def measure(study: BinaryStudy) -> Measured:
    if study.headline.cases.fixed_costs or not study.spec.amount_columns:
        return
    data = study.sampled.headline.source
    if amounts_that_tell(study.spec, data.table, data.cases.truth):
        reason = "An amount is 0 for one whole class, so ranking by expected gain would use the answer."
        yield Skipped(section="expected_gain", reason=reason)
        return
    if study.streams and study.review:
        yield Skipped(section="expected_gain", reason="With review, ranking by it needs all rows in memory.")
        return
    yield from study.headline.gathered(partial(_ranked_by_gain, study), study.rankers)


def _ranked_by_gain(study: BinaryStudy, model: str) -> Measured:
    """A study of the model and its twin with `rank_by: expected_gain`, so that this is what a run would give."""
    predictor = study.lineup.predictors[model]
    if not predictor.has_probabilities:
        yield Skipped(section="expected_gain", model=model, reason="Ranking by it needs probabilities.")
    if predictor.ranks_by_gain or not predictor.has_probabilities:
        return
    options = predictor.options.model_copy(
        update={"rank_by": "expected_gain", "threshold": "auto", "threshold_review": None, "threshold_overflow": None}
    )
    predictors = {
        model: predictor,
        model + BY_GAIN: replace(predictor, name=model + BY_GAIN, options=options, twin_of=model),
    }
    sets = {
        key: replace(each, outputs=dict.fromkeys(predictors, each.outputs[model]) if model in each.outputs else {})
        for key, each in study.lineup.sets.items()
    }
    twins = replace(study, lineup=Lineup(predictors, sets)).settled()
    if not all(each.holds for each in twins.policies[model + BY_GAIN].shown.values()):
        yield Skipped(section="expected_gain", model=model, reason="Ranked by it, the model misses the requirement.")
        return
    metric = "gain_within_budget" if study.budget else "gain"
    for row in decisions.of_sample(twins.headline):
        if isinstance(row, Metric) and row.metric == metric and row.model != model:
            name = "extra_gain_by_expected_gain" if row.versus else "gain_by_expected_gain"
            yield row.model_copy(update={"metric": name, "model": model, "versus": ""})
