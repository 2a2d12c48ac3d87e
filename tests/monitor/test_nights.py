"""A night against the audit's usual nights: gates, drift, what changed, and incidents."""

import datetime
import json

import nights as benchmark
import numpy as np
import pandas as pd
import pytest
from helpers import night, scored
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reportgen.stats.nights import Usual, mix_and_within

pytestmark = pytest.mark.usefixtures("no_charts")
GATE = [{"metric": "roc_auc", "max_drop": 0.02}]
MONEY = {"costs": {"tp": 1, "fp": 1}, "benefits": {"tp": 6}, "currency": "USD", "threshold": 0.2}


def regions(seed, auc=0.85, broken=None, shares=(1, 1, 1)):
    frame = scored(3000, auc=auc, seed=seed)
    rng = np.random.default_rng([seed, 1])
    frame["region"] = rng.choice(["north", "south", "west"], len(frame), p=np.divide(shares, sum(shares)))
    frame["plan"] = rng.choice(["basic", "plus"], len(frame))
    north = frame.region == "north"
    if broken == "shuffled":
        frame.loc[north, "score"] = rng.permutation(frame.score[north])
    elif broken == "divided":
        frame.loc[north, "score"] /= 10
    return frame


def nights(frames, earlier=(), **keys):
    """The results of each, after the earlier ones."""
    found = list(earlier)
    for frame in frames:
        found.append(night(frame, len(found), found, **keys).results)
    return found


SLICED = MONEY | {"slices": ["region", "plan"], "gates": GATE}


@pytest.fixture(scope="module")
def quiet():
    return nights(map(regions, range(15)), **SLICED)


def test_the_usual_level_and_its_noise_are_those_of_a_t_prediction_interval():
    values = np.random.default_rng(0).normal(0.8, 0.03, 30)
    usual = Usual.of(values, np.full(30, 0.01))
    half_width = stats.t.ppf(0.9975, 29) * values.std(ddof=1) * np.sqrt(1 + 1 / 30)
    assert (usual.level, usual.errors * usual.noise(0.01)) == pytest.approx((values.mean(), half_width))


def test_weekdays_have_their_own_levels_only_when_they_clearly_differ():
    days_ago = np.arange(1, 43)
    noise = np.random.default_rng(0).normal(0, 0.01, 42)
    for effect in (0, 0.01, 0.05):
        values = 0.8 + noise - effect * (days_ago % 7 < 2)
        p = stats.f_oneway(*(values[days_ago % 7 == day] for day in range(7))).pvalue
        usual = Usual.of(values, np.full(42, 0.005), days_ago=days_ago)
        assert usual.is_by_weekday == (p < 0.01)
    assert usual.level == pytest.approx(values[days_ago % 7 == 0].mean())


def test_overlapping_windows_are_not_taken_for_independent_nights():
    rng = np.random.default_rng(0)
    alarms = []
    for _ in range(2000):
        *earlier, tonight = np.convolve(rng.normal(size=42), np.ones(7) / 7, "valid")
        usual = Usual.of(np.array(earlier), np.full(35, 0.01), window=7)
        alarms.append(usual.level - tonight > usual.errors * usual.noise(0.01))
    assert np.mean(alarms) < 0.01


@pytest.mark.long
@pytest.mark.parametrize("weekend", [0, 0.03])
def test_quiet_nights_pass_and_a_drop_or_a_slide_fails(weekend):
    false_alarms, at_once, slide, at_the_end = benchmark.simulation(weekend, 14).values()
    assert (false_alarms <= 0.02, at_once >= 0.95, slide >= 0.9, at_the_end) == (True, True, True, 1)


def test_a_model_that_earns_far_less_than_usual_is_not_called_healthy(quiet):
    few_positives = regions(15).query("label == 0 or index % 3 == 0")
    keys = SLICED | {"gates": [{"metric": "roc_auc", "min": 0.5}]}
    assert night(few_positives, 15, quiet, **keys).results.health[0].startswith("m passes its gates: it earns")


def test_a_healthy_model_leads_page_one_and_there_is_no_incident(quiet):
    got = night(regions(15), 15, quiet, **SLICED)
    assert got.results.health == (f"m is healthy: it earns ${got('gain'):,.0f} a night, as usual.",)
    assert got.page.text.index("m is healthy") < got.page.text.index(got.verdict.headline)
    assert json.loads(got.report._tables["results.json"])["incident"] is None
    assert "over 15 usual nights" in got.gates[0]


def test_with_little_history_the_report_says_so(quiet):
    got = night(regions(3), 3, quiet[:3], **SLICED)
    assert "over only 3 earlier nights" in got.gates[0]
    assert got.results.health[1].startswith("With only 3 earlier nights")


def loss(frame):
    acted = frame.score >= 0.2
    return np.array([5 * (~acted & (frame.label == 1)).sum(), (acted & (frame.label == 0)).sum()])


def test_an_incident_says_since_when_where_and_at_what_cost(quiet):
    bad = [regions(seed, broken="shuffled") for seed in (15, 16, 17)]
    got = night(bad[-1], 17, nights(bad[:-1], quiet, **SLICED), **SLICED)
    stored = json.loads(got.report._tables["results.json"])["incident"]
    assert (stored["since"], stored["slices"][0]) == ("2026-01-16", "region=north")
    assert not {"region=south", "region=west"} & set(stored["slices"])

    usual = pd.concat(map(regions, range(15)))
    rates = loss(usual) / usual.label.value_counts()[[1, 0]].to_numpy()
    costs = [loss(frame).sum() - rates @ frame.label.value_counts()[[1, 0]].to_numpy() for frame in bad]
    incident = got.results.incident
    assert (incident.cost_tonight, incident.cost_so_far) == pytest.approx((costs[-1], sum(costs)))
    assert sum(part.mix + part.within for part in incident.parts) == pytest.approx(sum(costs))
    assert got.results.health[0] == "m has been failing since 16 January."
    assert got.results.health[1].endswith("so far; nearly all of it is in region=north.")
    assert "m has been failing since 16 January" in got.report._tables["summary.md"].decode()


@given(st.lists(st.tuples(*[st.floats(0, 1000).map(round)] * 2, *[st.floats(0, 9)] * 2), min_size=1, max_size=8))
def test_mix_and_within_add_up_to_the_fall(slices):
    cases, usual_cases, rate, usual_rate = np.array(slices, dtype=float).T
    mix, within = mix_and_within(cases, cases * rate, usual_cases, usual_cases * usual_rate)
    fall = cases @ rate - cases.sum() * np.average(usual_rate, weights=usual_cases) if usual_cases.any() else 0
    assert mix.sum() + within.sum() == pytest.approx(fall, abs=1e-6)
    assert within[(rate == usual_rate) & (usual_cases > 0)] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_more_of_a_hard_slice_is_mix_and_not_a_slice_that_broke(task):
    def frame(seed, hard_share):
        rng = np.random.default_rng(seed)
        is_hard = rng.random(1500) < hard_share
        label = rng.integers(0, 3, 1500)
        is_wrong = rng.random(1500) < np.where(is_hard, 0.5, 0.1)
        return pd.DataFrame(
            {"label": label, "score": (label + is_wrong) % 3, "kind": np.where(is_hard, "hard", "easy")}
        )

    metric = "mae" if task == "regression" else "error_rate"
    keys = {"task": task, "slices": ["kind"], "gates": [{"metric": metric, "max_drop": 0.02}]}
    incident = nights([frame(0, 0.2), frame(1, 0.2), frame(2, 0.8)], **keys)[-1].incident
    assert incident.slices == ()
    assert sum(part.mix + part.within for part in incident.parts) == pytest.approx(incident.cost_so_far)
    assert sum(part.mix for part in incident.parts) == pytest.approx(incident.cost_so_far, rel=0.15)


def test_scores_that_move_in_one_slice_show_before_their_labels(quiet):
    sets = {"test": regions(15), "tonight": regions(16, broken="divided").assign(label=np.nan)}
    got = night(sets, 15, quiet, headline="test", **SLICED)
    assert got.finding("drift").startswith(
        "Against the earlier nights, tonight has drift in the scores of m (most in region=north"
    )
    assert got.results.health[0].startswith("m has scores that have drifted")


def test_a_lasting_fall_fails_until_its_level_is_accepted(quiet):
    fallen = nights([regions(seed, auc=0.75) for seed in range(15, 19)], quiet, **SLICED)
    assert [each.status for each in fallen[15:]] == ["failed"] * 4
    accept = {"since": datetime.date(2026, 1, 16), "reason": "A harder market"}
    got = night(regions(19, auc=0.75), 19, fallen, accept=accept, **SLICED)
    assert (got.results.status, got.results.incident) == ("passed", None)
    assert "over only 4 earlier nights" in got.gates[0]
    assert not night(regions(20, auc=0.6), 20, [*fallen, got.results], accept=accept, **SLICED).report.passed


def test_a_fall_in_the_first_nights_does_not_become_the_usual():
    fallen = nights([scored(1500, auc=0.7 if seed else 0.85, seed=seed) for seed in range(17)], gates=GATE)
    assert {each.status for each in fallen[1:]} == {"failed"}


@pytest.mark.parametrize("budget", [None, {"share": 0.1}])
@pytest.mark.parametrize("metric", ["gain_per_case", "profit"])
def test_earlier_money_is_repriced_as_a_run_at_tonights_costs_would_give_it(budget, metric):
    metric += "_within_budget" if budget else ""
    before = MONEY | {"budget": budget, "gates": [{"metric": metric, "max_drop": 0.01}]}
    after = before | {"benefits": {"tp": 300}, "currency": "JPY"}
    got = night(scored(seed=1), 1, nights([scored()], **before), **after)
    unchanged = night(scored(seed=1), 1, nights([scored()], **after), **after)
    assert got.gates[0].partition("(one night")[0] == unchanged.gates[0].partition("(one night")[0]
    assert not night(scored(auc=0.6), 1, nights([scored()], **before), **after).report.passed


def test_money_that_cannot_be_repriced_starts_afresh_and_says_so():
    before = MONEY | {"threshold": "bayes", "gates": [{"metric": "gain_per_case", "max_drop": 0.01}]}
    got = night(scored(seed=1), 1, nights([scored()], **before), **before | {"benefits": {"tp": 3}})
    assert got.gates[0].startswith("pending")
    assert "starts afresh, since the costs, currency, budget, population or rules changed" in got.gates[0]
    assert {move.change.metric for move in got.results.moves} == {"roc_auc"}


def test_a_renamed_model_and_set_keep_their_history_and_a_new_target_does_not():
    first = nights([scored()], gates=GATE)
    renamed = {"models": {"new": {"predictions": "score"}}, "gates": GATE}
    assert night({"latest": scored(auc=0.7)}, 1, first, **renamed).results.status == "failed"
    assert "The verdict is the same." in night({"latest": scored(seed=1)}, 1, first, **renamed).answer("changes")
    other = night(scored(auc=0.7).rename(columns={"label": "paid"}), 1, first, target="paid", gates=GATE)
    assert other.results.status == "pending"
    assert "predicted something else" in other.answer("changes")


def test_the_report_says_what_changed():
    frame, keys = scored(), {"costs": {"fp": 1, "fn": 9}, "threshold": "tuned"}
    first = night(frame, 0, **keys).results
    quiet = night(scored(seed=2), 1, [first], **keys).answer("changes")
    assert quiet.startswith("No figure has moved beyond noise since 2026-01-01. The verdict is the same.")
    assert "The threshold of m was re-tuned from" in quiet
    assert "The spec is the same. The data is new: 5,000 labelled rows, against 5,000." in quiet
    worse = night(scored(auc=0.5001, seed=1), 1, [first], **keys | {"threshold": 0.9}).answer("changes")
    assert "the gain per case of m fell from" in worse
    assert "The verdict moved from m to acting on everybody, which now clearly beats it." in worse
    assert 'The spec changed: removed ""threshold": "tuned""; added ""threshold": 0.9".' in worse


def test_a_new_reason_for_the_same_level_does_not_clear_an_incident():
    accept = {"since": datetime.date(2026, 1, 1), "reason": "new ap"}
    fallen = nights(
        [scored(auc=0.78 if seed > 2 else 0.85, seed=seed) for seed in range(12)], gates=GATE, accept=accept
    )
    for keys in ({"accept": accept | {"reason": "new app"}}, {}):
        assert not night(scored(auc=0.78, seed=12), 12, fallen, gates=GATE, **keys).report.passed


@pytest.mark.long
def test_a_pinned_date_is_found_however_old(quiet):
    same = [quiet[1].model_copy(update={"date": quiet[1].date + datetime.timedelta(day)}) for day in range(410)]
    gates = [GATE[0] | {"against": "2026-01-01"}]
    assert night(regions(1), 420, [quiet[0], *same], gates=gates).gates[0].startswith("passed")


@pytest.mark.long
def test_each_day_of_overlapping_windows_costs_once():
    days = [
        regions(seed, broken="shuffled" if seed >= 6 else None).assign(day=f"2026-01-{seed + 1:02}")
        for seed in range(9)
    ]
    table = pd.concat(days, ignore_index=True)

    def cost(window):
        keys = SLICED | {"time": "day", "datasets": {"test": {"window": window}}}
        found = []
        for date in range(2, 9):
            found.append(night(table, date, found, **keys).results)
        return found[-1].incident.cost_so_far

    assert cost(3) == pytest.approx(cost(1), rel=0.05)


def test_a_regression_is_priced_as_it_was_served():
    def frame(seed, bias):
        rng = np.random.default_rng(seed)
        label = rng.normal(50, 10, 2000)
        part = np.array(["a", "b"] * 1000)
        return pd.DataFrame(
            {"label": label, "score": label + rng.normal(size=2000) + bias * (part == "a"), "part": part}
        )

    keys = {"task": "regression", "costs": {"over": 3, "under": 1}, "slices": ["part"]}
    incident = nights([frame(0, 0), frame(1, 5)], gates=[{"metric": "mae", "max_drop": 0.1}], **keys)[-1].incident
    assert incident.slices == ("part=a",)
    assert incident.cost_tonight == pytest.approx(1000 * (3 * 5 - 2 * np.sqrt(2 / np.pi)), rel=0.03)
