"""Small data: out-of-fold predictions, and thresholds chosen without the fold that they judge."""

import numpy as np
import pandas as pd
import pytest
from helpers import audit
from references import exactly
from simulation import study_of
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sparing import rough_bands

FOLDS = {"folds": 4}
UNFITTED = {"m": {"predictions": "y_again"}}
LOGISTIC = {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}}


def rows(task, size=120):
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, size))
    y = {"binary": (x + noise > 0.5) * 1, "multiclass": np.digitize(x + noise, [-0.5, 1]), "regression": x + noise}
    return pd.DataFrame({"x": x, "z": z, "y": y[task]})


def folded(frame, **keys):
    """The audit, and the fold of each row."""
    study = study_of(frame.assign(y_again=frame.y), datasets={"test": {"split": FOLDS}}, **keys | {"models": UNFITTED})
    return audit(frame, FOLDS, target="y", **keys), study.rows_of(study.headline).cases.fold


def out_of_fold(frame, fold, estimator, method):
    parts, x = [], frame[["x", "z"]]
    for each in range(4):
        fit = make_pipeline(StandardScaler(), estimator).fit(x[fold != each], frame.y[fold != each])
        parts.append(pd.DataFrame(getattr(fit, method)(x[fold == each]), index=frame.index[fold == each]))
    return pd.concat(parts).sort_index().to_numpy()


def test_each_fold_is_judged_at_the_threshold_of_the_others():
    frame = rows("binary")
    got, fold = folded(frame, models=LOGISTIC, threshold="tuned", costs={"fp": 1, "fn": 3.14})
    score, y = out_of_fold(frame, fold, LogisticRegression(), "predict_proba")[:, 1], frame.y.to_numpy()

    def cost(among, threshold):
        return np.where(score >= threshold, 1 - y, 3.14 * y)[among].sum()

    def cheapest(among):
        return min(sorted([np.inf, *score[among]], reverse=True), key=lambda each: round(cost(among, each), 9))

    assert got("average_cost") == exactly(sum(cost(fold == k, cheapest(fold != k)) for k in range(4)) / 120)
    assert got("average_cost") > got("min_average_cost")
    assert got("roc_auc") == exactly(np.mean([roc_auc_score(y[fold == k], score[fold == k]) for k in range(4)]))
    assert "approximate" in got.row("roc_auc").note


def test_multiclass_folds_equal_a_loop():
    frame = rows("multiclass")
    got, fold = folded(frame, task="multiclass", models=LOGISTIC)
    chances = out_of_fold(frame, fold, LogisticRegression(), "predict_proba")
    assert got("log_loss") == exactly(log_loss(frame.y, chances))
    assert got("accuracy") == exactly(np.mean(chances.argmax(axis=1) == frame.y))
    assert got("roc_auc", "majority_baseline") == exactly(0.5)


def test_regression_folds_and_their_bands_equal_a_loop():
    frame = rows("regression")
    got, fold = folded(frame, task="regression", models={"m": {"estimator": "sklearn.linear_model.LinearRegression"}})
    miss = np.abs(out_of_fold(frame, fold, LinearRegression(), "predict")[:, 0] - frame.y.to_numpy())
    assert got("mae") == exactly(miss.mean())
    # The 87th of the other folds' 90 residuals, since 0.95 × 91 = 86.45.
    half = np.array([np.sort(miss[fold != k])[86] for k in fold])
    assert (got("interval_width"), got("interval_coverage")) == exactly((2 * half.mean(), np.mean(miss <= half)))
    others_mean = np.array([frame.y[fold != k].mean() for k in fold])
    assert got("mae", "mean_baseline") == exactly(np.abs(others_mean - frame.y).mean())


def test_a_useless_model_that_memorises_ranks_no_better_than_chance():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=2000), "label": rng.integers(0, 2, 2000)})
    models = {"m": {"estimator": "sklearn.tree.DecisionTreeClassifier"}}
    got = audit(frame, FOLDS, models=models)
    assert got("roc_auc", on="train") == 1
    assert got("roc_auc") == pytest.approx(0.5, abs=3 * np.sqrt(1 / (3 * 2000)))
    assert got("roc_auc", "majority_baseline") == 0.5


def test_a_group_stays_in_one_fold():
    frame = rows("binary").assign(who=np.arange(120) % 30, y_again=0)
    study = study_of(frame, datasets={"test": {"split": FOLDS}}, models=UNFITTED, group="who")
    assert frame.assign(fold=study.rows_of(study.headline).cases.fold).groupby("who").fold.nunique().eq(1).all()


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@rough_bands()
def test_no_analysis_lets_a_fit_see_the_rows_that_judge_it(task):
    """The target is noise, which a full tree recalls on its own rows and misses on any other."""
    frame = rows(task, 90).assign(y=lambda each: np.random.default_rng(1).permutation(each.y))
    tree = f"sklearn.tree.DecisionTree{'Regressor' if task == 'regression' else 'Classifier'}"
    analyses = ["learning_curve", "bias_variance", "model_shape"]
    got = audit(frame, {"folds": 2}, target="y", task=task, models={"m": {"estimator": tree}}, analyses=analyses)
    assert got.report.passed
    assert set(got.every("learning_training_error").values()) == {0}
    assert list(got.every("learning_error").values())[-1] == exactly(got("breakdown_error"))
    loss = got("rmse") ** 2 if task == "regression" else got("brier")
    assert got("refit_loss") == pytest.approx(loss, abs=3 * got.row("refit_loss").se * np.sqrt(2))
    assert got("refit_rows") == 22
