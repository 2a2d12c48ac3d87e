"""The kernels work in blocks, so these tables are long enough to cross several."""

import numpy as np
import pandas as pd
import pytest
from helpers import audit, scored
from scipy.special import logit
from scipy.stats import rankdata
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from reportgen.numerals import digits, marks, written_for
from reportgen.stats.arrays import BLOCK, is_level, is_ones, is_repeated, is_stored_once, repeated
from reportgen.stats.logistic import Binomial, maximum_likelihood
from reportgen.stats.ranking import falling_order

pytestmark = pytest.mark.quick

ROWS = 5 * BLOCK + 17


@pytest.mark.parametrize(
    "values",
    [
        lambda rng: rng.normal(size=ROWS),
        lambda rng: rng.normal(size=ROWS).round(1) * rng.choice([-1, 1], ROWS),
        lambda rng: 1 + rng.integers(0, 1000, ROWS) * np.finfo(float).eps,
        lambda rng: rng.choice([-np.inf, -1e300, -5e-324, -0.0, 0.0, 5e-324, np.inf], 50),
        lambda rng: np.ones(1),
    ],
    ids=["distinct", "tied", "apart by the last bits", "extremes", "one"],
)
def test_the_sort_is_exact(values):
    values = values(np.random.default_rng(0))
    order, starts = falling_order(values)
    np.testing.assert_array_equal(order, np.argsort(-values, kind="stable"))
    np.testing.assert_array_equal(starts, np.append(True, values[order][1:] != values[order][:-1]))


@pytest.mark.parametrize(("places", "weighted"), [(17, False), (5, True), (1, False)])
def test_long_tables_agree_with_scikit_learn(places, weighted):
    frame = scored(ROWS).round(places).assign(w=np.random.default_rng(1).gamma(2, size=ROWS) if weighted else 1.0)
    frame["score"] = frame.score.clip(1e-5, 1 - 1e-5)
    got = audit(frame, costs={"fp": 1, "fn": 9}, budget={"share": 0.08}, **({"weight": "w"} if weighted else {}))
    y, p, w = frame.label, frame.score, {"sample_weight": frame.w}
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-14).fit(logit(frame[["score"]]), y, **w)
    best = metrics.brier_score_loss(y, IsotonicRegression().fit_transform(p, y, **w).clip(0, 1), **w)
    by_score = frame.assign(gain=np.where(y, 9, -1) * frame.w).groupby("score")[["w", "gain"]].sum()[::-1].cumsum()
    expected = {
        "roc_auc": metrics.roc_auc_score(y, p, **w),
        "average_precision": metrics.average_precision_score(y, p, **w),
        "log_loss": metrics.log_loss(y, p, **w),
        "calibration_slope": fit.coef_[0, 0],
        "brier_miscalibration": metrics.brier_score_loss(y, p, **w) - best,
        "best_gain": by_score.gain.max(),
        "gain_within_budget": np.interp(0.08 * frame.w.sum(), by_score.w, by_score.gain),
    }
    assert {name: got(name) for name in expected} == pytest.approx(expected, rel=1e-9, abs=1e-12)


def test_delong_on_a_long_table():
    frame = scored(ROWS)
    frame["other"] = (frame.score + np.random.default_rng(1).normal(0, 0.1, ROWS)).round(2)
    got = audit(frame, models={"m": {"predictions": "score"}, "other": {"predictions": "other"}})
    ranks, variances = frame[["score", "other"]].apply(rankdata), []
    for label, rows in frame.groupby("label"):
        placed = (ranks.loc[rows.index] - rows[["score", "other"]].apply(rankdata)) / (frame.label != label).sum()
        variances.append(placed.assign(gap=placed.score - placed.other).var() / len(rows))
    ours = [got.row("roc_auc").se, got.row("roc_auc", "other").se, got.row("roc_auc", "m", "other").se]
    assert ours == pytest.approx(np.sqrt(pd.concat(variances, axis=1).sum(axis=1)).tolist(), abs=1e-9, rel=0)


@pytest.mark.parametrize("seed", range(14, 19))
def test_the_calibration_slope_of_a_long_table_with_few_positives(seed):
    frame = scored(60_000, auc=0.99, seed=seed, prevalence=0.0005)
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-14).fit(logit(frame[["score"]]), frame.label)
    assert audit({"test": frame})("calibration_slope") == pytest.approx(fit.coef_[0, 0], rel=1e-6)


@pytest.mark.parametrize("question", [is_level, is_ones, is_repeated])
def test_unweighted_is_a_matter_of_values_and_not_of_storage(question):
    ones = np.ones(ROWS)
    assert not is_stored_once(ones)
    assert question(ones)
    assert question(repeated(1.0, ROWS))
    ones[-1] = 2
    assert not question(ones)


def test_equal_weights_are_level_but_not_ones():
    for twos in (np.full(ROWS, 2.0), repeated(2.0, ROWS)):
        assert is_level(twos)
        assert not is_ones(twos)


@pytest.mark.parametrize(
    ("locale", "value", "places", "expected"),
    [
        ("en_US", -312_450.0, -3, "−312,000"),
        ("en_US", -0.001, 2, "0.00"),
        ("en_US", 2.0**100, 0, f"{2**100:,}"),
        ("en_US", float("inf"), 2, "inf"),
        ("en_IN", 12_345_678.9, 1, "1,23,45,678.9"),
        ("de_DE", -1234.5, 2, "−1.234,50"),
        ("fr", 1_234_567.891, 2, "1\u202f234\u202f567,89"),
    ],
)
def test_digits_are_grouped_for_the_locale(locale, value, places, expected):
    with written_for(locale):
        assert digits(value, places) == expected


def test_an_apostrophe_survives_as_the_group_mark():
    with written_for("de_CH"):
        assert digits(12_345_678, 0).split(marks().thousands) == ["12", "345", "678"]


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        ([0, 0, 5, 9], [7, 3, 0, 0]),
        ([0, 2, 5, 9], [7, 3, 0, 0]),
        ([9e6, 2e6, 0, 0], [0, 3e6, 5e6, 1e6]),
        ([0, 0, 0, 4], [7, 3, 2, 4]),
        ([1, 2, 3, 4], [0, 0, 0, 0]),
        ([0, 2, 0, 0], [0, 3, 0, 0]),
    ],
)
@pytest.mark.parametrize("scores", [[-2, -1, 0.5, 3], [-2, 0, 0.001, 3]])
def test_classes_that_do_not_overlap_have_no_likeliest_line(positive, negative, scores):
    design = np.column_stack([np.ones(4), scores])
    assert maximum_likelihood(design, Binomial(np.array(positive, float), np.array(negative, float))) is None
