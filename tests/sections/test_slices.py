"""Slices: their figures, their names, and which are called weak."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import CELLS, PAYOFFS, audit, refusal, scored
from parts import run, streamed
from sparing import only_sections

RATES = (
    "roc_auc",
    "average_precision",
    "brier",
    "log_loss",
    "accuracy",
    "precision",
    "recall",
    "f1",
    "mcc",
    "share",
    *CELLS,
)
PINNED = {"m": {"predictions": "score", "threshold": 0.2}}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    extra = {"region": rng.choice(list("abc"), 900), "w": rng.integers(1, 4, 900), "amount": rng.gamma(2, 9, 900)}
    return scored(900).round(2).assign(day=np.repeat(pd.date_range("2026-01-01", periods=30), 30), **extra)


def test_a_slice_with_one_class_has_reasons_in_place_of_values(unbuilt_charts):
    data = "region,label,score\n" + 3 * "north,1,0.9\nnorth,0,0.6\nnorth,1,0.4\nnorth,0,0.2\n"
    data += 3 * "south,0,0.3\nsouth,0,0.1\nwest,1,0.8\nwest,1,0.3\n"
    got = audit(
        data, slices=["region"], threshold=0.5, gates=[{"metric": "roc_auc", "slice": "region=south", "min": 0}]
    )
    names = (*CELLS, "roc_auc", "precision", "recall", "accuracy", "brier")
    table = {
        part: [got.row(name, within=f"region={part}").value for name in names] for part in ("north", "south", "west")
    }
    assert table == {
        "north": pytest.approx([3, 3, 3, 3, 0.75, 0.5, 0.5, 0.5, 0.1925]),
        "south": pytest.approx([0, 0, 0, 6, None, None, None, 1, 0.05]),
        "west": pytest.approx([3, 0, 3, 0, None, 1, 0.5, 0.5, 0.265]),
    }
    assert got.gates == ["failed: AUC of m in region=south is undefined: no positive rows."]
    assert "no positive rows" in got.page.text


@pytest.mark.parametrize("keys", [{}, {"weight": "w"}])
@only_sections("slices")
def test_rates_equal_those_of_the_rows_alone(frame, keys):
    got = audit(frame, models=PINNED, slices=["region"], **keys)
    for region, rows in frame.groupby("region"):
        alone = audit(rows, models=PINNED, **keys)
        for name in RATES:
            row = got.row(name, within=f"region={region}")
            assert row.value == pytest.approx(alone(name), rel=1e-12)
            if name in ("roc_auc", "recall"):
                assert (row.low, row.high) == pytest.approx((alone.row(name).low, alone.row(name).high))


@pytest.mark.parametrize(
    "keys",
    [
        {"budget": {"share": 0.1}, "population": 100_000, "weight": "w"},
        {"budget": {"actions": 4, "per": "day"}, "time": "day", "threshold": "tuned"},
        {"budget": {"actions": 77}, "prevalence": 0.05},
    ],
)
@only_sections("slices")
def test_the_slices_money_adds_up(frame, keys):
    got = audit(frame, slices=["region", "amount", "day"], benefits={"tp": "amount"}, costs={"fp": 2, "fn": 1}, **keys)
    for names in got.results.setting.slices.values():
        for model in ("m", "all_positive"):
            for metric in ("gain", "profit", "gain_within_budget", "profit_within_budget"):
                assert sum(got(metric, model, within=name) for name in names) == pytest.approx(got(metric, model))


def test_other_tasks_are_sliced_too(frame, unbuilt_charts):
    frame["guess"] = frame.amount + np.random.default_rng(1).normal(0, np.where(frame.region == "b", 9, 3))
    keys = {"models": {"m": {"predictions": "guess"}}, "slices": "region"}
    got = audit(frame, task="regression", target="amount", costs={"over": 1, "under": 2}, population=5000, **keys)
    misses = (frame.guess - frame.amount).abs().groupby(frame.region).mean()
    assert [got("mae", within=f"region={each}") for each in "abc"] == pytest.approx(misses.tolist())
    assert sum(got("profit", within=f"region={each}") for each in "abc") == pytest.approx(got("profit"))
    assert got.answer("slices").startswith("m is clearly weak in region=b")
    assert "region=b weak" in got.page.text
    classes = audit(frame.assign(guess=frame.w.where(frame.region != "c", 1)), task="multiclass", target="w", **keys)
    assert classes("accuracy", within="region=c") == pytest.approx((frame.w[frame.region == "c"] == 1).mean())


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["007", "7", "NA", ""], {}, ["(empty)", "007", "7", "NA"]),
        ([f"{n:03}" for n in range(20)], {}, [f"{n:03}" for n in range(20)]),
        (range(100), {}, ["under 25", "25 to under 50", "50 to under 75", "75 and over"]),
        ([*[0] * 80, *range(1, 21)], {}, ["under 1", "1 and over"]),
        ([*range(19), ""], {"edges": [2.5, 10]}, ["under 2.5", "2.5 to under 10", "10 and over", "(empty)"]),
        (range(14), {"by": "value"}, sorted(map(str, range(14)))),
        (["2026-01-31", "2026-02-01", "2026-06-01", ""], {}, ["2026-01", "2026-02", "2026-06", "(empty)"]),
        (["2026-01-04", "2026-01-05"], {"by": "week"}, ["week of 2025-12-29", "week of 2026-01-05"]),
    ],
)
def test_how_a_column_is_cut(cells, options, expected):
    cells = [*cells] * 5
    data = "label,score,c\n" + "".join(f"{row % 2},0.{row % 7},{cell}\n" for row, cell in enumerate(cells))
    got = audit(data, slices=[{"column": "c"} | options])
    assert list(got.results.setting.slices["c"]) == [f"c={each}" for each in expected]
    assert sum(got("rows", "", within=f"c={each}") for each in expected) == len(cells)


def test_ids_and_endless_values_are_not_slices():
    frame = scored(3000).assign(name=[f"n{row // 2}" for row in range(3000)])
    assert "over 1,000 slices" in refusal(frame, slices="name")
    assert "names single rows" in refusal(frame, slices="name", id="name")


@pytest.mark.long
def test_chance_is_allowed_for_and_a_real_weakness_is_found():
    def weak(frame):
        got = audit(frame.assign(store=[f"s{row % 25}" for row in range(len(frame))]), slices="store", models=PINNED)
        return [each.slice for each in got.results.weaknesses if each.clear]

    # Unadjusted, about half of these reports would name a slice.
    assert sum(bool(weak(scored(seed=seed))) for seed in range(20)) <= 2
    spoilt = scored()
    spoilt.loc[7::25, "score"] = spoilt.score[7::25].to_numpy()[::-1]
    assert weak(spoilt) == ["store=s7"]


def test_gaps_between_groups(frame):
    frame["score"] = frame.score.where(frame.region != "a", frame.score / 4)
    got = audit(frame, models=PINNED, slices="region", **PAYOFFS)
    acts = frame.score >= 0.2
    for gap, rows in (
        ("selection_rate", frame.index),
        ("recall", frame.label == 1),
        ("false_positive_rate", frame.label == 0),
    ):
        rates, row = acts[rows].groupby(frame.region).mean(), got.row(f"{gap}_gap", variant="region")
        assert row.value == pytest.approx(rates.max() - rates.min())
        assert 0 < row.low < row.value < row.high
        assert f"highest in {rates.idxmax()}, lowest in a" in row.note


def test_a_small_slice_that_is_lucky_does_not_condemn_a_large_one():
    frame = pd.DataFrame({"label": np.arange(1000) % 3, "size": ["small"] * 20 + ["big"] * 980})
    frame["guess"] = frame.label.mask((frame.index % 17 == 0) & (frame.index > 20), 2 - frame.label.clip(0, 1) * 2)
    got = audit(frame, task="multiclass", models={"m": {"predictions": "guess"}}, slices="size")
    assert got("error_rate", within="size=small") == 0
    assert [(each.slice, each.clear) for each in got.results.weaknesses] == [("size=big", False)]


def test_a_gap_names_values_with_an_ampersand_alone_and_crossed_slices_whole():
    rows = pd.DataFrame({"team": ["R & D", "Sales"] * 20, "site": "x", "label": [0, 0, 1, 1] * 10})
    got = audit(rows.assign(score=[0.9, 0.1] * 20), models=PINNED, slices=["team", ["team", "site"]])
    assert "highest in R & D, lowest in Sales" in got.row("selection_rate_gap", variant="team").note
    assert "lowest in team=Sales & site=x" in got.row("selection_rate_gap", variant="team & site").note


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_whole_number_is_one_slice_whether_a_file_has_it_as_an_integer_or_a_float(suffix, is_streamed):
    Path("rows").mkdir()
    for number, kind in enumerate([int, float]):
        rows = scored(300, seed=number).assign(tier=np.array([1, 2, 10] * 100, kind))
        getattr(rows, f"to_{suffix[1:]}")(f"rows/{number}{suffix}", index=False)
    gates = [{"metric": "rows", "slice": name, "min": 200} for name in ("tier=1", "tier=10.0")]
    keys = {"models": {"m": {"predictions": "score"}}, "slices": ["tier"], "gates": gates}
    got = (streamed if is_streamed else run)("rows", keys)
    assert [got("rows", "", within=name) for name in got.results.setting.slices["tier"]] == [200] * 3
    assert [gate.split(":")[0] for gate in got.gates] == ["passed", "passed"]


def test_spellings_of_one_value_are_one_slice():
    spellings = ["east", "EAST", "east ", "Caf\u00e9", "Cafe\u0301", "Caf\u00e9"]
    rows = scored(600).assign(region=spellings * 100)
    gates = [{"metric": "rows", "slice": name, "min": 300} for name in ("region=East", "region=CAFE\u0301")]
    got = audit(rows, slices=["region"], gates=gates)
    assert got.results.setting.slices == {"region": ("region=Caf\u00e9", "region=east")}
    assert [gate.split(":")[0] for gate in got.gates] == ["passed", "passed"]


@pytest.mark.parametrize("slices", [[], ["age>=65"], [["age>=65", "R&D"]]])
def test_a_slice_can_be_gated_whatever_its_column_is_called(slices):
    rows = scored(400).assign(**{"age>=65": ["yes", "no"] * 200, "R&D": np.repeat(["x", "y"], 200)})
    is_crossed = slices and isinstance(slices[0], list)
    names = ["age>=65=yes & R&D=x", "age>=65 & R&D"] if is_crossed else ["age>=65=yes", "age>=65"]
    got = audit(rows, slices=slices, gates=[{"metric": "rows", "slice": name, "min": 50} for name in names])
    assert [gate.split(":")[0] for gate in got.gates] == ["passed"] * (5 if is_crossed else 3)


def test_a_large_slice_has_the_standard_error_of_its_rows():
    frame = scored(12_000).assign(side=["left", "right"] * 6000)
    got = audit(frame, slices=["side"], threshold=0.3, benefits={"tp": 10}, costs={"fp": 4})
    for side, rows in frame.groupby("side"):
        gains = (rows.score >= 0.3) * np.where(rows.label, 10, -4)
        # Three times the noise of 500 bundles and 2,000 draws together.
        assert got.row("gain", within=f"side={side}").se == pytest.approx(gains.std() * len(rows) ** 0.5, rel=0.1)
