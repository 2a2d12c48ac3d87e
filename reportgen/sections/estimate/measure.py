"""What the calibrated scores imply for rows whose labels have not arrived."""

import numpy as np
from scipy.special import expit, logit

from reportgen.measure.eval_set import Measured
from reportgen.results.records import ESTIMATE, Skipped
from reportgen.stats.arrays import Floats
from reportgen.stats.calibration import recalibrated
from reportgen.stats.intervals import Estimate, undefined
from reportgen.tasks.binary.eval_set import BinarySet
from reportgen.tasks.binary.study import BinaryStudy

SECTION = "estimate"
# The labelled rows of each class that a calibration needs.
ENOUGH_TO_CALIBRATE = 20


def measure(study: BinaryStudy) -> Measured:
    for name, sample in study.waiting.items():
        if name in study.samples and not study.data.sets[name].left_out.not_due:
            continue
        for model in sample.rankers:
            yield from _of_model(study, sample, model)


def _of_model(study: BinaryStudy, sample: BinarySet, model: str) -> Measured:
    chance, grounds = _chance(study, sample, model)
    if chance is None:
        reason = "Its scores are not probabilities. Add a labelled dev set to calibrate them on."
        yield Skipped(section=SECTION, model=model, reason=reason)
        return
    if study.threshold_needs_labels(model):
        reason = "Its threshold cannot be chosen without labels. Pin it, or add a labelled dev set."
        yield Skipped(section=SECTION, model=model, reason=reason)
        return
    for metric, value in _implied(study, sample, model, chance).items():
        if np.isfinite(value):
            estimate = Estimate(value).marked("estimated", grounds)
        else:
            estimate = undefined("the rows cannot tell")
        yield sample.row(metric, estimate, model, variant=ESTIMATE, basis="estimate")


def _chance(study: BinaryStudy, sample: BinarySet, model: str) -> tuple[Floats | None, str]:
    """Each row's probability of being positive, and what that rests on."""
    probability = sample.probabilities(model)
    for name in (sample.name, study.data.headline, "dev", *reversed(list(study.samples))):
        known = study.samples.get(name)
        if (
            known
            and known.name != "train"
            and model in known.scores
            and known.labels.smaller_class >= ENOUGH_TO_CALIBRATE
        ):
            values = sample.scores[model].values if probability is None else probability
            return recalibrated(known.by_probability(model).tally, values), f"scores calibrated on {name}"
    if probability is None:
        return None, ""
    shifted = expit(logit(probability) + sample.predictors[model].prior_shift)
    return shifted, "probabilities taken as they are"


def _implied(study: BinaryStudy, sample: BinarySet, model: str, chance: Floats) -> dict[str, float]:
    """Every row counts as a positive and as a negative, in proportion to its chance. NaN has no value."""
    cases, ranking = sample.entries(model), sample.scores[model].ranking
    positive, negative = cases.weight * chance, cases.weight * (1 - chance)
    idle_cost = (positive * cases.cost["fn"] + negative * cases.cost["tn"]).sum()

    acted, reviewed = study.routes(sample, model)
    review = study.review
    sent = np.zeros(len(cases)) if reviewed is None else reviewed()
    error_rate = review.error_rate if review else 0.0
    price = review.cost * (sent @ cases.weight) if review else 0.0

    def of_acting(unreviewed: Floats) -> dict[str, float]:
        hits = positive * ((1 - sent) * unreviewed + sent * (1 - error_rate))
        false_alarms = negative * ((1 - sent) * unreviewed + sent * error_rate)
        tp = hits.sum()
        fp = false_alarms.sum()
        gain = (hits * cases.miss_regret - false_alarms * cases.false_alarm_regret).sum() - price
        rates = {
            "share": (tp + fp) / cases.total,
            "precision": tp / (tp + fp),
            "recall": tp / positive.sum(),
            "error_rate": (positive.sum() - tp + fp) / cases.total,
        }
        money = {
            "gain": gain * sample.scale,
            "profit": (gain - idle_cost) * sample.scale,
            "gain_per_case": gain / cases.total,
        }
        return rates | money

    with np.errstate(divide="ignore", invalid="ignore"):
        implied = of_acting(sample.scores[model].acts(float(sample.policies[model].unreviewed_threshold)) * 1.0)
        tp, fp = ranking.cumulative(positive), ranking.cumulative(negative)
        area = np.diff(fp) @ (tp[1:] + tp[:-1]) / 2
        implied |= {"accuracy": 1 - implied["error_rate"], "roc_auc": area / (tp[-1] * fp[-1])}
        implied["average_cost"] = -implied["profit"] / sample.population
        if sample.budget is not None:
            implied |= {f"{name}_within_budget": value for name, value in of_acting(acted()).items()}
        if review is not None:
            implied["share_reviewed"] = cases.mean(sent)
    return {name: float(value) for name, value in implied.items()}
