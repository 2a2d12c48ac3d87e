"""What each model's actions are worth on all the held-out rows, with less luck than counting their outcomes has.

Two models differ on few rows, and counted money turns on the labels of those few. One logistic regression on every
model's rank gives each row a probability that draws on all the labels, and the actions are valued with those.
"""

import numpy as np
from scipy.special import expit, ndtri

from reportgen.measure.eval_set import Measured
from reportgen.stats.arrays import EntrySizes, Floats, is_level
from reportgen.stats.intervals import Estimate
from reportgen.stats.logistic import effective_counts, fit_logistic, p_of_adding
from reportgen.summary.rows import ScoredRows
from reportgen.tasks.binary.eval_set import BinarySet, scores_of
from reportgen.tasks.binary.study import BinaryStudy

LEVEL = 0.05
# Beyond these, counting is as good, or the fit has too many columns for its rows.
MOST_ROWS = 50_000
MOST_MODELS = 20
FEWEST_OF_A_CLASS = 15


def measure(study: BinaryStudy) -> Measured:
    """Nothing where the regression does not explain the outcomes. The pick then goes by counted money."""
    if study.review is not None:
        # A reviewer's actions follow the label, and the regression would take them for a model's.
        return
    headline = study.headline
    samples = [headline]
    if study.dev is not None and study.dev.scores.keys() == headline.scores.keys():
        samples.append(study.dev)
    if sum(each.sizes.rows for each in samples) > MOST_ROWS or not 0 < len(headline.rankers) <= MOST_MODELS:
        return
    # So few rows are all in hand.
    rows = [study.rows_of(each) for each in samples]
    label = np.concatenate([each.binary.label for each in rows])
    if min(label.sum(), (~label).sum()) < FEWEST_OF_A_CLASS:
        return
    weight = np.concatenate([each.cases.weight for each in rows])
    counts = effective_counts(weight * label, weight * ~label, label, weight, EntrySizes.of_rows(weight))
    design = np.vstack(list(map(_columns, samples, rows)))
    fit = fit_logistic(design, counts)
    actions = {
        model: np.concatenate(
            [each.on_rows(model, each.acted(model))(own)() for each, own in zip(samples, rows, strict=True)]
        )
        for model in headline.models
    }
    if p_of_adding(design, fit, np.column_stack([actions[model] for model in headline.rankers]), counts) < LEVEL:
        return

    chance = expit(fit.log_odds + counts.shift)
    miss = np.concatenate([each.binary.miss_regret for each in rows])
    false_alarm = np.concatenate([each.binary.false_alarm_regret for each in rows])
    expected = (chance * miss - (1 - chance) * false_alarm) * weight / weight.sum() * headline.population
    for model, acted in actions.items():
        estimate = Estimate(float(acted @ expected), note="modelled, for the pick alone")
        yield headline.row("pooled_gain", estimate.marked("with_dev") if samples[1:] else estimate, model)


def _columns(sample: BinarySet, rows: ScoredRows) -> Floats:
    """An intercept for each set and each model's rank. Amounts that differ by row may tell of the outcome too."""
    cases = rows.binary
    ranked = [scores_of(sample.predictors[model], rows) for model in sample.rankers]
    if sample.spec.amount_columns:
        ranked += [cases.miss_regret, cases.false_alarm_regret]
    intercepts = [np.ones(len(cases)), np.full(len(cases), float(sample.is_headline))]
    return np.column_stack([*intercepts, *map(_normal_scores, ranked)])


def _normal_scores(values: Floats) -> Floats:
    """The normal quantile of each value's mid-rank."""
    if is_level(values):
        return np.zeros(len(values))
    _, run, sizes = np.unique(values, return_inverse=True, return_counts=True)
    scores: Floats = ndtri((np.cumsum(sizes) - sizes / 2) / len(values))[run]
    return scores
