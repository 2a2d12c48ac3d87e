"""`treated`: untreated rows stand in for those whose outcome an action changed or hid."""

import nights as benchmark
import numpy as np
import pytest
from helpers import audit, refusal, scored
from sklearn.linear_model import LogisticRegression

pytestmark = pytest.mark.usefixtures("no_charts")
KEYS = {"costs": {"fp": 1, "fn": 4}, "threshold": 0.2, "treated": "called"}


def campaign(share=0.9, rows=6000):
    frame = scored(rows)
    frame["called"] = ((frame.score >= 0.2) & (np.random.default_rng(1).random(rows) < share)).astype(int)
    return frame


def test_the_held_out_rows_count_for_all_that_were_flagged():
    frame = campaign()
    flagged = frame[frame.score >= 0.2]
    precision = flagged.label[flagged.called == 0].mean()
    got = audit(frame, **KEYS, scenarios={"Dearer": {"costs": {"fn": 9}}})
    assert (got("population", ""), got("rows", "")) == pytest.approx((len(frame), (frame.called == 0).sum()))
    assert got("precision") == pytest.approx(precision, rel=0.01)
    assert got("gain") == pytest.approx(len(flagged) * (5 * precision - 1), rel=0.02)
    assert got("gain", variant="Dearer") == pytest.approx(len(flagged) * (10 * precision - 1), rel=0.02)
    assert "which assumes that they were held out at random." in got.line("Based on")


@pytest.mark.parametrize("outcome", [0, np.nan])
def test_what_the_action_did_to_a_row_changes_nothing(outcome):
    frame = campaign()
    changed = frame.assign(label=frame.label.mask(frame.called == 1, outcome))
    keys = KEYS | {"budget": {"share": 0.1}}
    assert audit(changed, **keys).report.metrics.equals(audit(frame, **keys).report.metrics)


def test_without_stand_ins_nothing_is_measured_and_the_report_says_how_many_to_hold_out():
    frame = campaign(share=1)
    got = audit(frame, **KEYS, gates=[{"metric": "precision", "min": 0.3}])
    assert got.verdict.headline.endswith("so precision and money cannot be measured.")
    assert f"{frame.called.sum():,} treated rows have no untreated rows" in got.finding("no_stand_ins")
    assert "Hold out about 100 of them" in got.finding("no_stand_ins")
    assert [got.results.get(metric, "m").value for metric in ("precision", "gain")] == [None, None]
    assert got.gates == ["failed: Precision of m is missing: no untreated rows stand in for the treated."]
    assert got.page.text


def test_a_fitted_model_and_a_regression_get_stand_ins_too():
    frame = campaign().assign(x=lambda rows: np.log(rows.score / (1 - rows.score)))
    fitted = {"m": {"estimator": f"{LogisticRegression.__module__}.LogisticRegression"}}
    sets = {"train": scored(seed=2).assign(x=lambda rows: np.log(rows.score / (1 - rows.score))), "test": frame}
    got = audit(sets, models=fitted, features=["x"], **KEYS)
    assert got("prevalence", "") == pytest.approx(frame.label.mean(), abs=0.02)
    got = audit(frame, task="regression", treated="called")
    assert got("mae") == pytest.approx((frame.label - frame.score).abs().mean(), abs=0.01)


def test_a_cell_that_is_neither_0_nor_1_is_refused():
    frame = campaign(rows=50).astype({"called": str})
    frame.loc[3, "called"] = "maybe"
    assert '"maybe" does not say whether the row was treated' in refusal(frame, **KEYS)


@pytest.mark.long
def test_the_interval_covers_the_true_gain():
    with_it, without = benchmark.treated(3000, 100).values()
    assert (with_it >= 0.92, without < 0.5) == (True, True)


def test_treated_rows_wait_with_the_rest_while_no_label_is_due():
    sets = {"dev": scored(), "test": campaign().assign(label=np.nan)}
    got = audit(sets, label_delay="7d", gates=[{"metric": "roc_auc", "min": 0.5}], **KEYS)
    assert got.results.status == "pending"
