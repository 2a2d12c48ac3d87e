"""What holds of any night, for each task and each kind of metric."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from by_hand import auc_of, evidence, figure, judged
from helpers import scored
from scipy.special import expit, softmax
from simulated import AUC_GATE, next_night, nights, states

import reportgen

CLASSES = ["a", "b", "c"]
TASKS = {
    "binary": {"costs": {"fp": 1, "fn": 2}, "threshold": 0.4},
    "multiclass": {"task": "multiclass", "models": {"m": {"predictions": {name: name for name in CLASSES}}}},
    "regression": {"task": "regression", "costs": {"over": 1, "under": 2}},
}
# A score, a rate, an error, money for a case and a total of money, each where the task has one.
KINDS = {
    "binary": ["roc_auc", "recall", "log_loss", "average_cost", "gain"],
    "multiclass": ["roc_auc", "macro_f1", "error_rate", "log_loss", "average_cost", "profit"],
    "regression": ["r2", "wape", "mae", "rmse", "average_cost", "profit"],
}


def frame(task, seed, spoilt=0.0, rows=400):
    """The first `spoilt` share of the rows have predictions that say the opposite, and so never gain by it."""
    rng = np.random.default_rng(seed)
    is_spoilt = np.arange(rows) < spoilt * rows
    if task == "regression":
        label = rng.normal(100, 20, rows)
        error = rng.normal(0, 5, rows)
        return pd.DataFrame({"label": label, "score": label + np.where(is_spoilt, 8 * error, error)})
    if task == "binary":
        label = rng.random(rows) < 0.4
        margin = rng.normal(1.5, 1.5, rows) - 4 * is_spoilt
        return pd.DataFrame({"label": label * 1, "score": expit(np.where(label, margin, -margin))})
    label = rng.integers(0, 3, rows)
    logits = rng.normal(size=(rows, 3)) + np.eye(3)[label] * (2 - 4 * is_spoilt)[:, None]
    return pd.DataFrame(softmax(logits, axis=1), columns=CLASSES).assign(label=np.array(CLASSES)[label])


def at_chance(task, seed, how, rows):
    table = frame(task, seed, rows=rows)
    columns = [name for name in table if name != "label"]
    if how == "constant":
        return table.assign(**table[columns].mean())
    return table.assign(label=np.random.default_rng([seed, 1]).permutation(table.label))


def keys_of(task, metrics=None):
    """Only `warn` gates keep the figures apart: a failed one would take its night from the others' usual nights."""
    gates = [{"metric": metric, "max_drop": "0.1%", "level": "warn"} for metric in metrics or KINDS[task]]
    return TASKS[task] | {"gates": gates}


def severities(results, task):
    return np.array([2 * gate.has_tripped + gate.is_watched for gate in results.gates[: len(KINDS[task])]])


def levels(results):
    return {(each.row.metric, each.row.model): each.row.value for each in results.usual}


def long_but_for(usual):
    """Every task, for a simulation of many nights. Only one of them is in the default run."""
    cases = [pytest.param(task, marks=() if task == usual else pytest.mark.long) for task in TASKS]
    return pytest.mark.parametrize("task", cases)


@cache
def quiet_nights(task):
    return nights((frame(task, seed) for seed in range(20)), **keys_of(task))


@pytest.fixture(params=TASKS)
def task(request):
    return request.param


@pytest.fixture
def quiet(task):
    return quiet_nights(task)


@pytest.mark.parametrize("seed", [30, pytest.param(31, marks=pytest.mark.long)])
@pytest.mark.parametrize("earlier", ["one night", "quiet nights", "an open fall"])
def test_a_worse_night_never_looks_better(task, quiet, earlier, seed):
    keys = keys_of(task)
    history = quiet[:1] if earlier == "one night" else quiet
    if earlier == "an open fall":
        history = nights([frame(task, 20, spoilt=0.3)], quiet, **keys)
    tonights = [frame(task, seed, spoilt) for spoilt in (0, 0.03, 0.08, 0.2, 0.5, 1)]
    found = [severities(next_night(each, history, **keys), task) for each in tonights]
    assert (np.diff(found, axis=0) >= 0).all()
    assert (found[-1] == 2).all()


@pytest.mark.parametrize("task", ["regression"])
@pytest.mark.parametrize("factor", [20, 1e3, 1e9])
def test_one_wild_row_is_not_its_own_excuse(task, quiet, factor):
    tonight = frame(task, 30)
    tonight.loc[0, "score"] *= factor
    assert (severities(next_night(tonight, quiet, **keys_of(task)), task) == 2).all()


def test_only_healthy_nights_become_usual(task, quiet):
    keys = keys_of(task)
    expected = levels(next_night(frame(task, 40), quiet, **keys))
    broken = nights([frame(task, 20, 0.5), frame(task, 21, 1), frame(task, 22, 0.2, rows=150)], quiet, **keys)
    found = levels(next_night(frame(task, 40), broken, **keys))
    gated = [(metric, "m") for metric in KINDS[task]]
    assert [found[each] for each in gated] == [expected[each] for each in gated]


@long_but_for("regression")
def test_evidence_adds_up_so_a_fall_too_small_for_one_night_is_caught_later(task, quiet):
    spoilt = {"binary": 0.09, "multiclass": 0.07, "regression": 0.02}[task]
    keys = keys_of(task)
    tonights = [frame(task, seed, spoilt) for seed in range(20, 38)]
    alone = np.array([severities(next_night(each, quiet, **keys), task) for each in tonights[:6]])
    later = np.array([severities(each, task) for each in nights(tonights, quiet, **keys)[20:]])
    assert (alone < 2).any()
    assert (later[-3:] == 2).all()


@long_but_for("binary")
def test_one_fall_lasts_until_the_old_level_is_back(task, quiet):
    keys = TASKS[task] | {"gates": [gate | {"level": "fail"} for gate in keys_of(task)["gates"]]}
    # The fourth night is as bad as the others, but has too few rows to prove it.
    fall = [frame(task, seed, 0.25, rows=400 if seed != 23 else 280) for seed in range(20, 28)]
    fallen = nights(fall, quiet, **keys)
    assert all((severities(each, task) == 2).all() for each in fallen[20:])
    assert {(each.incident.since, each.incident.rows_since) for each in fallen[20:]} == {(fallen[20].date,) * 2}
    mended = nights([frame(task, seed) for seed in range(28, 32)], fallen, **keys)
    assert not any(each.incident for each in mended[-3:])
    assert "healthy" in [each.status for each in mended[-4:]]


@pytest.mark.parametrize("how", ["shuffled", "constant"])
@pytest.mark.parametrize("earlier", [1, pytest.param(3, marks=pytest.mark.long)])
def test_a_model_that_falls_to_chance_fails_however_short_the_history(task, how, earlier):
    history = nights((frame(task, seed, rows=150) for seed in range(earlier)), **TASKS[task])
    for metric in KINDS[task]:
        gates = [{"metric": metric, "max_drop": "1%"}]
        got = next_night(at_chance(task, 9, how, 150), history, **TASKS[task], gates=gates)
        assert got.status == "failing", metric


@pytest.mark.parametrize("gate", [{"metric": "precision", "min": 0.17}, {"metric": "roc_auc", "max_drop": 0.3}])
def test_no_gate_lets_a_model_at_chance_become_usual(gate):
    def with_precision(table):
        acted_on = table.label[table.score >= 0.15]
        if acted_on.empty:
            return auc_of(table, figure("precision", None))
        return auc_of(table, figure("precision", acted_on.mean(), acted_on.sem()))

    frames = (scored(1000, 0.72 if seed < 4 else 0.5001, seed) for seed in range(24))
    assert {each.status for each in judged(map(with_precision, frames), gates=[gate])[4:]} == {"failing"}


def test_a_skill_that_is_often_near_chance_does_not_turn_a_likely_fall_into_a_failure():
    rng = np.random.default_rng(0)

    def forecasts(spread, error):
        label = 100 + spread * np.tile([-1, 1], 20)
        return pd.DataFrame({"label": label, "score": label + error * rng.permutation(np.linspace(-2, 2, 40))})

    # On a calm night the outcome varies little, so R² is low however good the forecast.
    usual = [forecasts(spread, 5) for spread in [6, 12, 20, 7, 15] * 4]
    found = nights([*usual, forecasts(8, 6.4)], task="regression", gates=[{"metric": "mae", "max_drop": 0.5}])
    assert found[-1].get("r2", "m").value < 0.2
    assert found[-1].status == "watch"


def test_a_fall_that_outlasts_the_opened_history_still_fails(monkeypatch):
    monkeypatch.setattr("reportgen.monitor.history.MOST_OPENED", 4)
    frames = (scored(1000, 0.85 if seed < 2 else 0.5001, seed) for seed in range(9))
    assert {each.status for each in nights(frames, gates=AUC_GATE)[2:]} == {"failing"}


def test_lucky_first_nights_do_not_hold_an_unsteady_model_in_failure():
    aucs = [0.9, 0.9, 0.9, *[0.84, 0.78, 0.85, 0.79, 0.86, 0.8] * 3]
    found = judged((auc_of(scored(8000, auc, seed)) for seed, auc in enumerate(aucs)), gates=AUC_GATE)
    assert found[3].has_failed
    assert not any(each.has_failed for each in found[10:])


def test_gates_on_many_small_slices_seldom_trip_for_an_unchanged_model():
    def errors_by_state(seed):
        table = states(seed, rows_each=5)[:100]
        errors = (table.score - table.label).abs().groupby("state=" + table.state)
        figures = [figure("mae", mean, se, slice=name) for name, mean, se in errors.agg(["mean", "sem"]).itertuples()]
        return evidence(figures, rows=100, slices=errors.size().to_dict(), task="regression")

    gates = [{"metric": "mae", "max_drop": "10%", "slice": "state"}]
    found = judged(map(errors_by_state, range(28)), task="regression", slices=["state"], gates=gates)
    assert len(found[-1].gates) == 20
    assert not any(each.has_failed for each in found[:14])
    assert sum(each.status != "healthy" for each in found[14:]) <= 2


def test_a_night_on_which_the_champion_did_not_run_is_not_healthy():
    class Broken:
        classes_ = (0, 1)

        def predict_proba(self, _):
            raise RuntimeError("down")

    spec = {"target": "label", "models": {"m": {"predictions": "score"}}, "champion": "live", "features": ["x"]}
    spec["gates"] = [{"model": "m", "metric": "roc_auc", "min": 0.5}]
    report = reportgen.run(spec, datasets={"test": scored().assign(x=1.0)}, models={"live": Broken()}, jobs=1)
    assert report._results.status == "pending"
