"""A validator's metrics against outside implementations, the deciles, and `report.metrics`."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, audit, night, refusal, scored
from scipy.stats import entropy, ks_2samp, somersd
from sklearn import metrics


@pytest.fixture(scope="module")
def loans():
    frame = pd.read_csv(ROOT / "examples/loans/loans.csv")
    return frame.assign(label=(frame.Class == "bad") * 1, score=frame.int_rate, w=frame.index % 3 + 1)


def test_gini_and_ks_equal_scipys(loans):
    frame = loans[:1500]
    got = audit(frame, models={"m": {"predictions": "score"}, "n": {"predictions": "revol_util"}})
    for model, column in (("m", "score"), ("n", "revol_util")):
        assert got("gini", model) == pytest.approx(somersd(frame.label, frame[column]).statistic)
        assert got("ks", model) == pytest.approx(
            ks_2samp(*(each for _, each in frame.groupby("label")[column])).statistic
        )
    assert got.row("gini").low == pytest.approx(2 * got.row("roc_auc").low - 1)
    assert got.row("gini", "m", "n").p == got.row("roc_auc", "m", "n").p
    assert got("ks", "m", "n") == pytest.approx(got("ks") - got("ks", "n"))


def test_whole_weights_give_the_ks_of_repeated_rows(loans):
    assert audit(loans, weight="w")("ks") == pytest.approx(audit(loans.loc[loans.index.repeat(loans.w)])("ks"))


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_balanced_accuracy_and_kappa_equal_scikit_learns(loans, task):
    frame = loans.assign(answer=(loans.score >= 18) * 1)
    if task == "multiclass":
        frame = loans.assign(label=loans.inq_last_6mths.clip(upper=2), answer=loans.inq_fi.clip(upper=2))
    got = audit(frame, task=task, weight="w", models={"m": {"predictions": "answer"}})
    # A plain bootstrap of the confusion matrix.
    rng, classes = np.random.default_rng(0), frame.label.nunique()
    cell, weight = (frame.label * classes + frame.answer).to_numpy(), frame.w.to_numpy()
    draws = {"balanced_accuracy": [], "kappa": []}
    for _ in range(150):
        matrix = np.bincount(cell, weight * rng.poisson(1, len(frame))).reshape(classes, classes)
        shares = matrix / matrix.sum()
        by_chance = shares.sum(axis=0) @ shares.sum(axis=1)
        draws["balanced_accuracy"].append(np.mean(shares.diagonal() / shares.sum(axis=1)))
        draws["kappa"].append((shares.trace() - by_chance) / (1 - by_chance))
    for name, score in (("balanced_accuracy", metrics.balanced_accuracy_score), ("kappa", metrics.cohen_kappa_score)):
        assert got(name) == pytest.approx(score(frame.label, frame.answer, sample_weight=frame.w))
        assert got.row(name).se == pytest.approx(np.std(draws[name]), rel=0.2)


def test_psi_equals_optbinnings(loans):
    # optbinning 1.0.0: `jeffrey` of the shares in the bins of PreBinning("classification", "quantile", 10, 1).
    data = {"dev": loans[loans.term == "term_36"], "test": loans[loans.term == "term_60"]}
    got = audit(data, models={"m": {"predictions": "revol_util"}})
    assert got("psi", variant="dev") == pytest.approx(0.03425949895172968)


def test_psi_of_classes_and_of_a_bin_that_empties():
    dev = pd.DataFrame({"label": list("abc") * 20, "score": list("aabbbc") * 10})
    test = dev.assign(score=list("abbccc") * 10)
    got = audit({"dev": dev, "test": test}, task="multiclass")
    assert got("psi", variant="dev") == pytest.approx(entropy([2, 3, 1], [1, 2, 3]) + entropy([1, 2, 3], [2, 3, 1]))
    moved = audit({"dev": scored(500), "test": scored(500).assign(score=0.99)}, gates=[{"metric": "psi", "max": 0.25}])
    assert moved.gates[0].startswith("failed: PSI of m (dev)")


def test_psi_against_the_usual_nights_is_near_that_of_the_rows_and_keeps_failing():
    before, now = scored(4000), scored(4000, seed=1, prevalence=0.25)
    gates = [{"metric": "psi", "max": 0.1}]
    first = night(before, 0, gates=gates)
    got = night(now, 1, [first.results], gates=gates)
    assert got("psi", variant="usual") == pytest.approx(
        audit({"dev": before, "test": now})("psi", variant="dev"), rel=0.1
    )
    later = night(scored(4000, seed=2, prevalence=0.25), 2, [first.results, got.results], gates=gates)
    assert [each.gates[0].split(":")[0] for each in (first, got, later)] == ["pending", "failed", "failed"]


def test_the_ratio_of_selection_rates_equals_fairlearns(loans):
    # fairlearn 0.15.0: demographic_parity_ratio(label, int_rate >= 18, sensitive_features=verification_status).
    gates = [{"metric": "selection_rate_ratio", "min": 0.8}]
    got = audit(loans, threshold=18, slices=["verification_status"], gates=gates)
    row = got.row("selection_rate_ratio", variant="verification_status")
    assert row.value == pytest.approx(0.30417747657118654)
    assert 0.24 < row.low < row.value < row.high < 0.38
    assert got.gates[0].startswith("failed")


def test_the_regression_metrics_equal_scikit_learns(loans):
    frame = loans.assign(label=loans.all_util, mid=0.5 * loans.revol_util + 35)
    frame = frame.assign(low=frame.mid - 20, high=frame.mid + 25)
    models = {"m": {"predictions": "mid", "lower": "low", "upper": "high", "level": 0.8}}
    got = audit(frame, task="regression", weight="w", models=models | {"p90": {"predictions": "high", "quantile": 0.9}})

    def pinball(column, alpha):
        return metrics.mean_pinball_loss(frame.label, frame[column], alpha=alpha, sample_weight=frame.w)

    mae = metrics.mean_absolute_error(frame.label, frame.mid, sample_weight=frame.w)
    assert got("wape") == pytest.approx(mae / np.average(frame.label.abs(), weights=frame.w))
    assert (got("pinball_loss"), got("pinball_loss", "p90")) == pytest.approx(
        (pinball("mid", 0.5), pinball("high", 0.9))
    )
    assert got.row("pinball_loss", "m", "p90").value is None
    assert got("interval_score") == pytest.approx(2 / 0.2 * (pinball("low", 0.1) + pinball("high", 0.9)))


def test_models_of_one_quantile_are_decided_by_pinball_loss():
    rng = np.random.default_rng(0)
    mean = rng.normal(size=2000)
    frame = pd.DataFrame({"label": mean + rng.normal(size=2000), "mean": mean, "high": mean + 1.28})
    got = audit(
        frame, task="regression", models={name: {"predictions": name, "quantile": 0.9} for name in ("mean", "high")}
    )
    assert (got.results.setting.decide_by, got.verdict.model) == ("pinball_loss", "high")
    assert got("quantile_coverage", "mean_baseline") == pytest.approx(0.9)
    assert got.finding("missed_quantile").startswith("mean should have 90%")


def test_the_deciles_equal_pandas(unbuilt_charts):
    frame = scored(1000).assign(amount=lambda rows: rows.index % 7 + 1, rate=lambda rows: rows.index % 3 + 1)
    costs = {"fp": 2, "fn": {"column": "amount", "times": ["rate", "50%"]}}
    got = audit(frame, costs=costs, analyses=["validation"], population=5000)
    frame["gain"] = 5 * np.where(frame.label == 1, frame.amount * frame.rate / 2, -2)
    by_decile = frame.groupby(pd.qcut(-frame.score, 10, labels=False))
    expected = {
        "decile_predicted": by_decile.score.mean(),
        "decile_observed": by_decile.label.mean(),
        "decile_lift": by_decile.label.mean() / frame.label.mean(),
        "decile_recall": by_decile.label.sum().cumsum() / frame.label.sum(),
        "decile_threshold": by_decile.score.min(),
    }
    for metric, values in expected.items():
        assert list(got.every(metric).values()) == pytest.approx(values.tolist()), metric
    # Where few positives would give their amounts away, the money is rounded.
    rough = [
        gain if not 0 < n < 5 else float(f"{gain:.2g}")
        for gain, n in zip(by_decile.gain.sum(), by_decile.label.sum(), strict=True)
    ]
    assert list(got.every("decile_gain").values()) == pytest.approx(rough)
    assert "Deciles of m" in got.page.text


def test_an_amount_may_be_one_column_times_another(loans):
    product = audit(loans, costs={"fn": {"column": "funded_amnt", "times": "int_rate"}, "fp": 9000})
    by_hand = audit(
        loans.assign(amount=loans.funded_amnt * loans.int_rate), costs={"fn": "amount", "fp": 9000}, threshold=15
    )
    assert product("perfect_gain", "") == pytest.approx(by_hand("perfect_gain", ""))
    assert '"rat" is not in' in refusal(loans, costs={"fn": {"column": "funded_amnt", "times": "rat"}})


def test_report_metrics_chooses_page_ones_columns_and_the_trends(no_charts):
    own = {"ours": {"function": "numpy.dot", "label": "Our loss"}}
    report = {"metrics": ["ks", "ours", "recall", "kappa", "psi"]}
    data = {"dev": scored(300, seed=1), "test": scored(300)}
    got = audit(data, costs={"fp": 1, "fn": 5}, budget={"share": 0.1}, metrics=own, report=report)
    assert "Likely range KS Our loss Recall Kappa, budget aside PSI m" in got.page.text
    assert f"{got('recall_within_budget'):.1%} {got('kappa'):.3f} {got('psi', variant='dev'):.3f}" in got.page.text
    assert {"ks", "kappa", "psi"} < set(got.results.setting.watched)


@pytest.mark.parametrize(("name", "cause"), [("giny", "gini"), ("wape", "binary task"), ("rows", "cannot be a column")])
def test_a_column_that_no_report_could_fill_is_refused(name, cause):
    assert cause in refusal(scored(50), report={"metrics": [name]})


@pytest.mark.parametrize("name", ["gini", "ks", "psi", "kappa", "selection_rate_ratio", "share_reviewed", "top_recall"])
def test_an_own_metric_keeps_a_name_that_is_now_built_in(name, unbuilt_charts):
    frame = scored(200).assign(region=lambda rows: rows.index % 2)
    keys = {"slices": ["region"], "gates": [{"metric": name, "max": 500}], "decide_by": name}
    own = {name: {"function": "numpy.dot"}}
    got = audit({"dev": frame, "test": frame}, metrics=own, **keys)
    table = got.report.metrics.query("metric == @name and model == 'm' and versus == '' and dataset == 'test'")
    assert table["slice"].tolist() == ["", "region=0", "region=1"]
    assert got(name) == pytest.approx(frame.label @ frame.score)
    assert got.report.passed
    assert got.verdict.headline in got.page.text


def test_a_gate_can_ask_for_ks_in_each_slice(loans):
    got = audit(loans, slices=["term"], gates=[{"metric": "ks", "slice": "term", "min": 0.1}])
    long = loans[loans.term == "term_60"]
    expected = ks_2samp(long.score[long.label == 1], long.score[long.label == 0]).statistic
    assert (got("ks", within="term=term_60"), got.report.passed) == (pytest.approx(expected), True)
