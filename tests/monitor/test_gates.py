"""Gates, and what the other outputs say of them."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from by_hand import auc_of, judged
from helpers import EIGHT_ROWS, PAYOFFS, SMALL_SPEC, Page, audit, cli, night, refusal, scored, write
from simulated import nights

pytestmark = pytest.mark.quick

AUC = {"model": "m", "metric": "roc_auc"}
DROP = [AUC | {"max_drop": 0.02}]


@pytest.mark.parametrize(
    ("gate", "expected"),
    [
        (AUC | {"min": 0.8125}, "passed: AUC of m is 0.8125, meeting the minimum of 0.8125."),
        (AUC | {"min": 0.8126}, "failed: AUC of m is 0.812, below the minimum of 0.8126."),
        (AUC | {"max": 0.8124, "level": "warn"}, "warned: AUC of m is 0.8125, above the maximum of 0.8124."),
        ({"metric": "recall", "min": "70%"}, "passed: Recall of m is 100%, meeting the minimum of 70%."),
        ({"metric": "rows", "min": 1000}, "failed: Rows is 8, below the minimum of 1,000."),
        ({"metric": "gain", "versus": "all_positive", "min": 8}, "passed: Gain of m minus acting on everybody is 8"),
        ({"metric": "gain", "beats": "all_positive"}, "failed: Gain of m does not clearly beat acting on everybody"),
        (
            {"metric": "gain", "beats": "logistic_baseline"},
            "failed: Gain of m is missing: logistic_baseline did not run.",
        ),
        (
            {"metric": "precision", "model": "all_negative", "max": 1},
            "failed: Precision of doing nothing is undefined: no",
        ),
        ({"metric": "variance", "max": 1}, "failed: Variance of m is missing: it was not measured."),
        (AUC | {"max_drop": 0.1}, "pending: AUC of m is 0.81; max_drop needs a history, so run with --site."),
    ],
)
def test_a_gate_states_its_value_limit_and_outcome(gate, expected):
    got = audit(EIGHT_ROWS, gates=[gate], **PAYOFFS)
    assert got.gates[0].startswith(expected)
    assert got.report.passed == (not expected.startswith("failed"))
    assert f"Gate {got.gates[0]}" in str(got.report)


def test_beats_follows_the_metrics_direction_and_the_slice():
    frame = scored().assign(half=["a", "b"] * 2500)
    frame["rival"] = frame.score.where(frame.half == "a", 0.14)
    models = {"m": {"predictions": "score"}, "rival": {"predictions": "rival"}}
    gates = [{"model": "m", "metric": "brier", "beats": "rival", "slice": "half"}]
    got = audit(frame, models=models, gates=[*gates, {"model": "rival", "metric": "brier", "beats": "m"}])
    assert [gate.outcome for gate in got.results.gates] == ["failed", "passed", "failed"]
    assert "in half=b beats rival" in got.gates[1]


@pytest.mark.parametrize(
    ("gate", "expected"),
    [
        ({"metric": "roc_uac", "min": 0}, 'did you mean "roc_auc"?'),
        (AUC, "no condition"),
        (AUC | {"model": "n", "min": 0}, '"n" is not one of the models'),
        (AUC | {"dataset": "tset", "min": 0}, 'did you mean "test"?'),
        (AUC | {"slice": "region=north", "min": 0}, 'column "region" is not in'),
        (AUC | {"min": 0, "against": "2026-01-01"}, "add `max_drop`"),
        ({"metric": "share", "max_drop": 0.1}, "neither direction"),
        ({"metric": "gain_within_budget", "min": 0}, "needs a budget"),
        ({"metric": "error_rate", "max": 10}, "write 10% or 0.1"),
        ({"metric": "roc_auc", "beats": "m"}, "with itself"),
        (AUC | {"minimum": 0.5}, 'unknown key "minimum"'),
    ],
)
def test_a_gate_that_could_never_work_is_refused(gate, expected):
    assert expected in refusal(EIGHT_ROWS, gates=[gate])


def test_the_yardstick_is_the_mean_of_the_nights_that_passed():
    aucs = [*[0.85] * 8, 0.7]
    history = nights((scored(auc=auc, seed=seed) for seed, auc in enumerate(aucs)), gates=[AUC | {"min": 0.8}])
    assert [each.status for each in history].count("failing") == 1
    level = np.mean([each.number("roc_auc", "m") for each in history[:8]])
    got = night(scored(auc=0.78, seed=99), 20, history, gates=DROP)
    assert got.gates[0].startswith("failed")
    assert f"its {level:.3f} over only 8 earlier nights" in got.gates[0]
    few = night(scored(150, auc=0.76, seed=3), 20, history[:8], gates=DROP)
    assert few.gates[0].startswith("passed")
    assert "within noise, though past the limit of 0.02 (one night can show a drop of 0.1" in few.gates[0]


def test_a_pinned_date_catches_a_slow_decline():
    pinned = [AUC | {"max_drop": 0.04, "against": "2026-01-01"}]
    history = nights((scored(auc=0.85 - date * 0.006) for date in range(12)), gates=[AUC | {"max_drop": 0.04}])
    assert [each.status for each in history] == ["pending", *["healthy"] * 9, "failing", "failing"]
    assert night(scored(auc=0.78), 12, history, gates=pinned).gates[0].startswith("failed")
    assert night(scored(auc=0.85 - 9 * 0.006), 9, history[:9], gates=pinned).gates[0].startswith("failed")
    assert "holds no value of it from 2026-01-01" in night(scored(), 12, history[1:], gates=pinned).gates[0]


def test_a_warning_does_not_become_the_yardstick():
    frames = (scored(auc=auc, seed=seed) for seed, auc in enumerate([0.85, *[0.75] * 9]))
    history = judged(map(auc_of, frames), gates=[DROP[0] | {"level": "warn"}])
    assert [(each.status, each.gates[0].outcome) for each in history[1:]] == [("watch", "warned")] * 9


@pytest.mark.usefixtures("unbuilt_charts")
def test_exit_status_junit_and_summary():
    name = "<b>*x*</b> [a](http://b) @all\x07"
    gates = "gates: [{metric: roc_auc, min: 0.9}, {metric: recall, min: 0.9, level: warn}, {metric: f1, max_drop: 0}]"
    result = cli("run", write(SMALL_SPEC + gates + f'\ntitle: "{name[:-1]}\\a"'), "--format", "html")
    sentence = "AUC of m is 0.812, below the minimum of 0.9."
    assert (result.exit_code, f"Gate failed: {sentence}" in result.stdout) == (1, True)
    assert sentence in Page(Path("reports/audit/report.html").read_text("utf-8").partition('id="baselines"')[0]).text
    (suite,) = ElementTree.parse("reports/audit/junit.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "skipped", "errors")] == ["4", "1", "1", "0"]
    assert suite.find("testcase/failure").get("message") == f"Failed: {sentence}"
    summary = Path("reports/audit/summary.md").read_text("utf-8")
    assert f"- **Failed:** {sentence}" in summary
    assert summary.startswith("### \\<b\\>\\*x\\*\\</b\\> \\[a\\](http\\://b) @\u200ball,")

    Path("data.csv").unlink()
    assert cli("run", "audit.yaml").exit_code == 2
    assert "file not found: data.csv" in ElementTree.parse("reports/audit/junit.xml").find(".//error").text
    assert "no report" in Path("reports/audit/summary.md").read_text("utf-8")


def test_the_yardstick_survives_other_gates_and_a_renamed_set_but_not_another_target():
    failing = [*DROP, {"metric": "rows", "min": 10**6}]
    first = night(scored(), 0, gates=failing).results
    assert night(scored(auc=0.6), 1, [first], gates=DROP).gates[0].startswith("failed")
    split = {"datasets": {"test": {"split": {"column": "set", "tonight": "x"}}}}
    assert night(scored(auc=0.6).assign(set="x"), 1, [first], gates=DROP, **split).gates[0].startswith("failed")
    other = night(scored(auc=0.6).rename(columns={"label": "y"}), 1, [first], gates=DROP, target="y")
    assert other.gates[0].startswith("pending")
    assert not other.results.moves


def test_a_gate_that_stops_guarding_says_so():
    frame, gates = scored().assign(region=["east", "west"] * 2500), [AUC | {"min": 0.5, "slice": "region"}]
    first = night(frame, 0, gates=gates).results
    assert "had region=west" in night(frame[::2], 1, [first], gates=gates).finding("slice_vanished")
    gates = {"metric": "f1", "max_drop": 0.1}
    replaced = night(frame.assign(new=frame.score), 1, [first], models={"n": {"predictions": "new"}}, gates=gates)
    assert "for F1 of n" in replaced.finding("gate_without_history")
