"""A model that gives only decisions is compared with one that gives scores at the same number of actions."""

import numpy as np
import pytest
from helpers import audit, refusal, scored
from sklearn.metrics import balanced_accuracy_score

ROWS = scored(2000).assign(flag=lambda rows: (rows.score >= 0.3) * 1)
MODELS = {"live": {"predictions": "flag"}, "m": {"predictions": "score"}}


@pytest.mark.parametrize(
    ("flag", "direction"), [(ROWS.flag, "higher"), (1 - ROWS.flag, "lower"), (2 * ROWS.flag - 1, "higher")]
)
def test_a_model_does_not_beat_its_own_decisions(flag, direction):
    rows = ROWS.assign(flag=flag)
    live = {"predictions": "flag", "direction": direction}
    got = audit(rows, models=MODELS | {"live": live}, champion="live")
    assert (got.verdict.model, got.verdict.outcome) == ("live", "champion_stays")
    assert got.cells("m") == got.cells("live")
    for metric in ("roc_auc", "gini", "ks", "average_precision"):
        assert got.row(metric, "m", "live").value is None
    assert got("roc_auc", "live", "all_negative") > 0.1


def test_better_scores_replace_worse_decisions():
    noisy = ROWS.score + np.random.default_rng(1).normal(0, 0.3, 2000)
    rows = ROWS.assign(flag=(noisy > 0.45) * 1)
    got = audit(rows, models=MODELS, champion="live")
    as_many = rows.score.rank(ascending=False) <= rows.flag.sum()
    lead = balanced_accuracy_score(rows.label, as_many) - balanced_accuracy_score(rows.label, rows.flag)
    assert got.verdict.model == "m"
    assert got("balanced_accuracy", "m", "live") == pytest.approx(lead)


def test_decisions_that_never_act_leave_the_choice_to_auc():
    got = audit(ROWS.assign(flag=0), models=MODELS, champion="live")
    assert (got.verdict.model, got.results.setting.decide_by) == ("m", "roc_auc")
    assert audit(ROWS.assign(flag=0), models=MODELS, decide_by="roc_auc").verdict.model == "m"


def test_deciding_between_them_by_auc_is_refused():
    assert "remove `decide_by`" in refusal(ROWS, models=MODELS, decide_by="roc_auc")


def test_a_baseline_that_cannot_be_ranked_against_decisions_is_left_out():
    sets = {"train": ROWS[:1000], "test": ROWS[1000:]}
    got = audit(sets, models={"live": MODELS["live"]}, features=["score"], decide_by="ks")
    assert got.verdict.model == "live"
    assert [each.model for each in got.results.skipped if each.section == "baselines"] == ["logistic_baseline"]
    assert "ks cannot rank" in got.skipped("baselines")
