"""The analyses that refit, on data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from helpers import EIGHT_ROWS, Audit, audit, scored
from references import exactly
from scipy.special import expit, logit
from simulation import World, gaussians, study_of
from sklearn.datasets import load_digits
from sparing import only_sections

import reportgen
from reportgen.sections.bias_variance import PAIRS, _Pair, _parts

EVERY_ANALYSIS = ["learning_curve", "bias_variance", "feature_selection", "imbalance", "model_shape"]
HALVES = {"train": 0.5, "test": 0.5}
LOGISTIC = {"estimator": "sklearn.linear_model.LogisticRegression"}
LEAST_SQUARES = {"estimator": "sklearn.linear_model.LinearRegression"}
NOISE = 0.25
RARE = World(auc=0.85, prevalence=0.1, rows=4000)


def sine(rng, rows):
    x = rng.uniform(-1, 1, rows)
    return pd.DataFrame({"x": x, "f": np.sin(4 * x), "label": rng.normal(np.sin(4 * x), np.sqrt(NOISE))})


@pytest.fixture(scope="module")
def curve_fits():
    rng = np.random.default_rng(0)
    models = {
        "rigid": LEAST_SQUARES,
        "flexible": {"estimator": "sklearn.tree.DecisionTreeRegressor"},
    }
    sets = {"train": sine(rng, 1000), "test": sine(rng, 3000)}
    analyses = ["bias_variance", "learning_curve"]
    return audit(sets, task="regression", models=models, reference={"truth": "f"}, analyses=analyses)


@pytest.mark.parametrize("model", ["rigid", "flexible"])
def test_bias_variance_and_noise_match_fits_on_fresh_rows(curve_fits, model):
    rng, x, fits = np.random.default_rng(1), np.linspace(-1, 1, 400), []
    for _ in range(300):
        known = rng.uniform(-1, 1, 500)
        y = rng.normal(np.sin(4 * known), np.sqrt(NOISE))
        nearest = y[np.abs(known - x[:, None]).argmin(axis=1)]
        fits.append(np.polyval(np.polyfit(known, y, 1), x) if model == "rigid" else nearest)
    variance = np.var(fits, axis=0, ddof=1).mean()
    bias2 = np.mean((np.mean(fits, axis=0) - np.sin(4 * x)) ** 2) - variance / 300
    truth = {"refit_bias2": bias2, "refit_variance": variance, "refit_noise": NOISE}
    for part, value in truth.items():
        assert curve_fits(part, model) == pytest.approx(value, abs=3 * curve_fits.row(part, model).se), part
    assert sum(curve_fits(part, model) for part in truth) == exactly(curve_fits("refit_loss", model))
    assert curve_fits("refit_rows", model) == 500


def test_a_rigid_model_is_diagnosed_as_bias_and_a_flexible_one_as_variance(curve_fits):
    said = curve_fits.answer("bias_variance")
    assert "flexible is too flexible" in said
    assert "rigid and plain linear regression are too rigid" in said


@pytest.mark.long
def test_the_intervals_allow_for_the_luck_of_the_one_training_set():
    rng = np.random.default_rng(0)
    test = sine(rng, 3000)
    study = study_of(test.assign(y=test.label, a=0, b=0), task="regression", reference={"truth": "f"})

    def fit(rows):
        return np.polyval(np.polyfit(*rows, 5), test.x.to_numpy())

    def fresh(rows):
        return sine(rng, rows)[["x", "label"]].to_numpy().T

    fits = np.array([fit(fresh(50)) for _ in range(600)])
    truth = {"refit_variance": fits.var(axis=0).mean(), "refit_bias2": np.mean((fits.mean(axis=0) - test.f) ** 2)}
    covered = {part: [] for part in truth}
    for _ in range(100):
        train = fresh(100)
        halves = (np.split(rng.permutation(train, axis=1), 2, axis=1) for _ in range(PAIRS))
        for row in _parts(study, "a", [_Pair(50, list(map(fit, each)), []) for each in halves]):
            if row.metric in truth:
                covered[row.metric].append(row.low <= truth[row.metric] <= row.high)
    assert min(map(np.mean, covered.values())) >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / 100)


def test_a_stated_noise_above_the_whole_loss_is_doubted():
    frame = sine(np.random.default_rng(0), 200).drop(columns="f")
    keys = {"reference": {"noise_variance": 5}, "analyses": ["bias_variance"]}
    got = audit(frame, HALVES, task="regression", models={"m": LEAST_SQUARES}, **keys)
    assert got.answer("bias_variance").startswith("The stated noise looks too high")
    assert "which beats the reference" in got.answer("breakdown")


@only_sections("bias_variance")
def test_the_shift_from_balancing_is_not_taken_for_bias():
    frame = gaussians(RARE).assign(f=lambda each: RARE.probability(each.x))
    models = {"m": LOGISTIC | {"balance": "class_weight"}}
    got = audit(frame, HALVES, models=models, reference={"truth": "f"}, analyses=["bias_variance"])
    assert got("refit_bias2") == pytest.approx(0, abs=3 * got.row("refit_bias2").se)


def test_a_learning_curve_ends_at_the_models_own_errors(curve_fits):
    for model in ("rigid", "flexible"):
        assert curve_fits("learning_error", model, variant="rows=1000") == exactly(curve_fits("rmse", model) ** 2)
        on_training = curve_fits("rmse", model, on="train") ** 2
        assert curve_fits("learning_training_error", model, variant="rows=1000") == exactly(on_training)
    assert "rigid and plain linear regression have little to gain" in curve_fits.answer("learning_curve")


@only_sections("breakdown", "learning_curve")
def test_a_falling_curve_promises_what_a_memorised_training_set_cannot():
    x = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
    frame = pd.DataFrame({"x": x[:, 0], "z": x[:, 1], "label": np.sin(4 * x[:, 0]) + x[:, 1]})
    split = {"train": 0.1, "test": 0.9}
    keys = {"task": "regression", "models": {"m": {"estimator": "sklearn.tree.DecisionTreeRegressor"}}}
    assert audit(frame, split, **keys).verdict.more_data == "unknown"
    assert audit(frame, split, **keys, analyses=["learning_curve"]).verdict.more_data == "helps"


def digits_curve(estimator, seed, **params):
    digits = load_digits(as_frame=True).frame.rename(columns={"target": "label"})
    keys = {"task": "multiclass", "reference": {"human_error": "1%"}, "analyses": ["learning_curve"], "seed": seed}
    models = {"m": {"estimator": estimator, "params": params}}
    return audit(digits, {"train": 0.6, "dev": 0.2, "test": 0.2}, models=models, **keys)


def test_one_lucky_fit_does_not_make_a_flat_curve_fall():
    got = digits_curve("sklearn.tree.DecisionTreeClassifier", seed=0, max_depth=4)
    *_, half, whole = got.every("learning_error").values()
    assert half - whole > 0.08
    assert (got.verdict.model, got.verdict.more_data) == ("logistic_baseline", "does_not_help")
    assert "The curve is flat" in got.answer("learning_curve")
    advice = "More data will not help m: reduce bias with better features or a more flexible model."
    assert advice in got.results.next_steps
    assert got.answer("breakdown").startswith(advice)


@only_sections("breakdown", "learning_curve")
def test_a_curve_that_truly_falls_is_called_so_for_a_model_that_the_baseline_beats():
    got = digits_curve("sklearn.tree.DecisionTreeClassifier", seed=0)
    assert (got.verdict.model, got.verdict.more_data) == ("logistic_baseline", "helps")
    assert got.answer("learning_curve").startswith("Probably: the last doubling of the training rows of m took")


@only_sections("breakdown", "learning_curve")
def test_a_curve_that_falls_to_the_human_error_is_not_called_flat():
    x = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
    frame = pd.DataFrame({"x": x[:, 0], "z": x[:, 1], "label": x[:, 0] > x[:, 1]})
    keys = {"models": {"m": {"estimator": "sklearn.tree.DecisionTreeClassifier"}}, "champion": "m"}
    split = {"train": 0.1, "test": 0.9}
    human = {"human_error": audit(frame, split, **keys)("breakdown_error")}
    got = audit(frame, split, **keys, reference=human, analyses=["learning_curve"])
    assert got.row("gain_from_doubling").low > 0
    assert "m has little to gain" not in got.answer("learning_curve")


def test_columns_are_skipped_with_the_reason():
    got = audit(EIGHT_ROWS, analyses=EVERY_ANALYSIS)
    assert all("as an estimator" in got.skipped(section) for section in EVERY_ANALYSIS)
    assert got.report.passed


def test_analyses_that_do_not_apply_say_why():
    frame = sine(np.random.default_rng(0), 60).drop(columns="f")
    models = {"m": LEAST_SQUARES}
    got = audit(frame, HALVES, task="regression", models=models, analyses=["imbalance", "feature_selection"])
    assert "for binary tasks" in got.skipped("imbalance")
    assert "one feature" in got.skipped("feature_selection")


@pytest.mark.long
def test_the_numbers_are_the_same_for_any_jobs():
    forest = {"estimator": "sklearn.ensemble.ExtraTreesClassifier", "params": {"n_estimators": 2}}
    spec = {"target": "label", "datasets": {"test": {"split": HALVES}}, "models": {"m": forest}}
    spec |= {"analyses": EVERY_ANALYSIS}
    frames = {"test": gaussians(World(auc=0.85, prevalence=0.3, rows=120))}
    one, two = (reportgen.run(spec, datasets=frames, jobs=jobs)._results for jobs in (1, 2))
    assert not any(map(one.skips, EVERY_ANALYSIS))
    assert (one.metrics, one.curves, one.answers) == (two.metrics, two.curves, two.answers)


def test_prevalence_reweights_the_classes():
    got = audit(EIGHT_ROWS, prevalence=0.1, threshold=0.5, costs={"fp": 1, "fn": 5})
    assert (got("recall"), got("specificity"), got("roc_auc")) == exactly((0.75, 0.75, 13 / 16))
    assert got("precision") == exactly(0.1 * 0.75 / (0.1 * 0.75 + 0.9 * 0.25))
    assert got("average_cost") == exactly(0.1 * 0.25 * 5 + 0.9 * 0.25)


def test_a_model_fitted_on_down_sampled_rows_is_judged_where_it_is_used():
    sets = {name: gaussians(World(0.85, 0.5, 2000), seed) for seed, name in enumerate(["train", "test"])}
    got = audit(sets, models={"m": LOGISTIC}, prevalence=0.1, costs={"fp": 1, "fn": 4})
    assert got("threshold") == exactly(expit(logit(0.2) - logit(0.1) + logit(sets["train"].label.mean())))
    best = RARE.truth(0.2, 4, 0.5)["average_cost"]
    assert got("average_cost") == pytest.approx(best, abs=3 * got.row("average_cost").se)


@pytest.fixture(scope="module")
def rebalanced():
    ways = {way: LOGISTIC | {"balance": way} for way in ("upsample", "downsample", "class_weight")}
    keys = {"costs": {"fp": 1, "fn": 4}, "analyses": ["imbalance", "model_shape"], "champion": "m"}
    return audit(gaussians(RARE), HALVES, models={"m": LOGISTIC} | ways, **keys)


@pytest.mark.parametrize("way", ["upsample", "downsample", "class_weight"])
def test_balancing_shifts_the_probabilities_and_the_threshold_with_them(rebalanced, way):
    share = rebalanced("prevalence", "", on="train")
    assert rebalanced("threshold", way) == exactly(expit(logit(0.2) - logit(share)))
    assert rebalanced.row("calibration_bias", way).low > 0.15
    assert rebalanced("imbalance_gain", variant=way) == exactly(rebalanced("gain", way))
    assert rebalanced("imbalance_lead", variant=way) == exactly(rebalanced("gain", way, "m"))
    assert rebalanced.answer("imbalance").startswith("No: for m, no way of rebalancing clearly beats")


def test_importance_and_the_boundaries_follow_the_true_model(rebalanced):
    assert rebalanced.row("importance", variant="x").low > abs(rebalanced("importance", variant="z"))
    lines = {each.label: each for each in rebalanced.results.drawn("boundary")}
    rows = gaussians(RARE)
    # The standard error of a logistic fit's crossing, from the information in half of these rows.
    design, chance = np.column_stack([np.ones(len(rows)), rows.x]), RARE.probability(rows.x.to_numpy())
    covariance = np.linalg.inv((design.T * chance * (1 - chance)) @ design / 2)
    for label, level in (("even", 0.5), ("cheapest", 0.2)):
        at = np.array([1, RARE.signal(level)])
        assert np.mean(lines[label].x) == pytest.approx(at[1], abs=3 * np.sqrt(at @ covariance @ at) / RARE.shift)


@only_sections("breakdown", "learning_curve")
def test_with_costs_the_learning_curve_is_in_money():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(20_600, 40))).add_prefix("x")
    frame["label"] = rng.random(len(frame)) < 1 / (1 + np.exp(3.85 - 0.5 * frame.iloc[:, :6].sum(axis=1)))
    keys = {"costs": {"fp": 1, "fn": 12}, "threshold": "bayes", "currency": "USD", "analyses": ["learning_curve"]}
    models = {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}}
    got = audit({"train": frame[:1200], "test": frame[1200:]}, models=models, **keys)
    assert got("learning_cost", variant="rows=1200") == pytest.approx(got("perfect_gain", "") - got("gain"))
    assert got.verdict.more_data == "helps"
    assert got.answer("learning_curve").startswith("Probably: the last doubling of the training rows of ")
    assert " saved $" in got.answer("learning_curve")


@pytest.mark.long
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "jsonl"])
def test_rebalancing_runs_in_other_processes_whatever_the_file(suffix):
    frame = scored(400)
    writers = {
        "csv": lambda path: frame.to_csv(path, index=False),
        "parquet": frame.to_parquet,
        "xlsx": lambda path: frame.to_excel(path, index=False),
        "jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
    }
    writers[suffix](f"data.{suffix}")
    spec = {
        "target": "label",
        "datasets": {"all": {"path": f"data.{suffix}", "split": {"train": 0.5, "test": 0.5}}},
        "models": {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}},
        "analyses": ["imbalance"],
    }
    got = Audit(reportgen.run(spec, jobs=2))
    assert got.finding("section_failed") == ""
    assert got.every("imbalance_gain")
