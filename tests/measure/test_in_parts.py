"""A table that is read in parts gives the figures that it gives in memory, however it is cut."""

import re
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, scored
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from parts import AMOUNTS, MONEY, QUANTITY, REVIEW, SPECS, SPLIT, THREE_CLASSES, run, saved, table
from sklearn.metrics import roc_auc_score

import reportgen
from reportgen import memory
from reportgen.data import partitions, sample
from reportgen.measure import rows as row_sets

# These are judged across folds, which are dealt in another way in parts.
CROSS_FITTED = ("cross-fitted", "cross-fitted shift")
QUICK = ("budget", "classes", "quantity with costs")
NAMES = [pytest.param(name, marks=[] if name in QUICK else [pytest.mark.long]) for name in SPECS]
NUMBERS = ["value", "low", "high", "se", "p"]
# Their intervals come from influences, and not from seeded draws.
UNSEEDED = (
    "roc_auc|ks|average_precision|brier|log_loss|calibration_bias|ceiling|decile_.*|rmse|mae|r2|macro_f1|swapped.*"
)
_folders = count()


def figures(audit):
    assert not [each.text for each in audit.results.findings if each.level == "error"]
    frame = pd.DataFrame(each.model_dump() for each in audit.results.metrics)
    keys = ["dataset", "slice", "model", "versus", "of_class", "variant", "metric"]
    # That is only for tables far too small to be read in parts.
    return frame[frame.metric != "pooled_gain"].set_index(keys)[NUMBERS].astype(float).sort_index()


def assert_equal(first, second):
    pd.testing.assert_frame_equal(first, second, rtol=1e-9, atol=1e-11)


def cut(frame, cuts=(), suffix=".parquet"):
    return saved(frame, cuts, suffix, f"rows{next(_folders)}")


@pytest.mark.parametrize("name", NAMES)
def test_parts_give_the_figures_of_the_table_in_memory(name):
    frame = table()
    in_memory = run(cut(frame), SPECS[name], in_parts=False)
    in_parts = run(cut(frame, [1, 700, 701, 1900]), SPECS[name])
    whole, parted = figures(in_memory), figures(in_parts)
    unseeded = whole.index.get_level_values("metric").str.fullmatch(UNSEEDED)
    assert in_parts.verdict.model == in_memory.verdict.model
    assert_equal(parted[unseeded], whole[unseeded])
    if name in CROSS_FITTED:
        assert not ((parted.value - whole.value).abs() > whole.se + 1e-9)[whole.se > 0].any()
        return
    assert_equal(parted[["value"]], whole[["value"]])
    # 2,000 draws of 2,000 bundles give a standard error to within a few per cent.
    assert (parted.se / whole.se)[whole.se > 1e-9].median() == pytest.approx(1, abs=0.03)
    assert in_parts.verdict.headline == in_memory.verdict.headline
    assert in_parts.results.setting.sets[-1].unlabelled == in_memory.results.setting.sets[-1].unlabelled
    # Which rows of a split tie are taken is a matter of chance.
    settled = ["dataset", "row", "label", "score", "label_doubt"]
    ours, theirs = in_parts.report.rows, in_memory.report.rows
    pd.testing.assert_frame_equal(ours[settled], theirs[settled], check_dtype=False)
    assert len(ours.action.compare(theirs.action)) < len(ours) / 100


@pytest.mark.long
@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    name=st.sampled_from(list(SPECS)),
    cuts=st.lists(st.integers(0, 900), max_size=4),
    part_rows=st.integers(150, 900),
    suffix=st.sampled_from([".parquet", ".csv"]),
    seed=st.integers(0, 100),
)
def test_cutting_a_table_in_any_way_changes_no_result(name, cuts, part_rows, suffix, seed):
    frame = table(900, seed)
    as_one = run(cut(frame, suffix=suffix), SPECS[name])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partitions, "BATCH_ROWS", part_rows)
        patch.setattr(partitions, "PARTITION_ROWS", 400)
        as_many = run(cut(frame, cuts, suffix), SPECS[name])
    assert_equal(figures(as_many), figures(as_one))
    assert as_many.verdict == as_one.verdict


def hard_table(kind, rows=300_000):
    frame = scored(rows, auc=0.97 if kind == "rare" else 0.8, prevalence=0.004 if kind == "rare" else 0.14)
    rng = np.random.default_rng(1)
    if kind == "crowded":
        frame["score"] = np.where(frame.score < 0.05, 0, 1 - (1 - frame.score) ** 6 * 1e-6)
    return frame.assign(
        day=pd.Timestamp("2025-03-01") + pd.to_timedelta(rng.integers(0, 365, rows), "D"),
        amount=rng.pareto(2.5, rows) * 60,
        region=rng.choice(["a", "b", "c"], rows),
        part=rng.choice(["dev", "test"], rows),
    )


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("usual", MONEY | {"budget": {"share": 0.08}}),
        ("rare", MONEY | {"budget": {"actions": 300}}),
        ("crowded", MONEY | {"budget": {"share": 0.02}, "threshold": 0.5}),
        ("usual", MONEY | {"budget": {"actions": 40}, "threshold": 0.1}),
        ("usual", MONEY | {"time": "day", "budget": {"actions": 30, "per": "day"}, "threshold": 0.1}),
        ("usual", REVIEW | {"threshold": "bayes"}),
        ("usual", AMOUNTS | {"dataset": SPLIT, "require": {"recall": 0.9}}),
    ],
)
def test_a_coarse_tally_keeps_auc_and_money_within_a_hundredth_of_their_error(kind, keys, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 20_000)
    frame = hard_table(kind)
    keys = keys | {"models": {"m": {"predictions": "score"}}, "slices": ["region"]}
    in_parts = run(cut(frame, [100_000]), keys)
    in_memory = run(cut(frame), keys, in_parts=False)
    money = "gain_within_budget" if "budget" in keys else "gain"
    for metric in ("roc_auc", money):
        for within in ("", "region=a"):
            exact = in_memory.row(metric, within=within)
            assert in_parts(metric, within=within) == pytest.approx(exact.value, abs=exact.se / 100, rel=0)
    assert "hundredth of their standard error" in in_parts.page.text
    assert re.search(r"seeded sample of [\d,]+ rows", in_parts.page.text)


def test_an_exact_tally_needs_no_word_on_bins(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(row_sets, "MOST_BINS", 600)
    frame = scored(5000).assign(score=lambda frame: frame.score.round(2))
    got = run(cut(frame), {"models": {"m": {"predictions": "score"}}})
    assert got("roc_auc") == pytest.approx(roc_auc_score(frame.label, frame.score), abs=1e-12)
    assert (bool(got.finding("read_in_parts")), got.finding("coarsened")) == (True, "")


def test_what_the_sample_would_miss_is_still_counted(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 50)
    frame = table()
    frame["label"] = np.isin(frame.index, [5, 2000, 2900]) * 1.0
    frame.loc[1500, "label"] = np.nan
    frame.loc[2995:, "region"] = "rock"
    got = run(cut(frame, [1000]), {"slices": ["region"], "threshold": 0.3})
    assert (got("positives", ""), got("unlabelled_rows", ""), got("rows", "", within="region=rock")) == (3, 1, 5)


def test_one_odd_score_settles_the_kind_of_its_column(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 50)
    frame = table().astype({"odd": float})
    frame.loc[2500, ["a", "odd"]] = 1.5, 0.5
    got = run(cut(frame), {"models": {"m": {"predictions": "a"}, "flag": {"predictions": "odd"}}})
    assert [each.kind for each in got.results.setting.models[:2]] == ["raw", "probability"]


def test_a_small_set_has_a_sample_of_its_own_and_keeps_a_model_that_scored_little_of_it(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 1000)
    frame = table(30_000).assign(part=lambda frame: np.where(frame.index % 50, "test", "dev"))
    keys = {"dataset": SPLIT, "missing_predictions": "drop", "threshold": 0.3}
    assert run(cut(frame), keys)("psi", variant="dev") < 0.05
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 30)
    frame.loc[(frame.part == "dev") & (frame.index < 29_800), "b"] = np.nan
    assert run(cut(frame), keys)("rows", "", on="dev") == 4


def test_what_is_said_of_rows_is_of_all_of_them(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 1000)
    frame = table(6000)
    crossed = frame.assign(low=frame.low.mask(frame.index % 4 == 0, frame.high + 1))
    assert "In 1,500 of 6,000 rows" in run(cut(crossed), QUANTITY).finding("crossed_band")

    flipped = run(cut(frame.assign(label=frame.label ^ (frame.age >= 70))), MONEY | {"segments": ["age"]})
    assert flipped("rows", "", within="segment=1") == pytest.approx((frame.age >= 70).sum(), rel=0.15)

    daily = MONEY | {"dataset": SPLIT, "time": "day", "budget": {"actions": 50, "per": "day"}}
    with pytest.raises(reportgen.Refused, match=r"share: 0\.1, per: day"):
        run(cut(frame), daily)


def test_an_own_metric_that_is_a_total_is_withheld(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 500)
    Path("ours.py").write_text("def total(labels, scores):\n    return abs(labels - scores).sum()\n", encoding="utf-8")
    got = run(cut(table()), {"metrics": {"total": "ours.total"}})
    assert (got.row("total").value, got.report.passed) == (None, False)
    assert "it grows with the number of rows" in got.finding("metric_failed")


@pytest.mark.parametrize(
    ("suffix", "column", "cell", "message"),
    [
        (".parquet", "a", np.nan, r'001.parquet: row 1501, column "a": "a" is missing in 1 of .*counted in a sample'),
        (".parquet", "amount", 1e99, r'001.parquet: row 1501, column "amount": the amount .* is over the limit'),
        (".parquet", "label", 7, r'001.parquet: row 1501, column "label": 3 classes .*counted in a sample'),
        (".csv", "a", "high", r'001.csv:1502: column "a": "high" is not a number'),
    ],
)
def test_a_fault_outside_the_sample_is_refused_with_its_place(suffix, column, cell, message, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 50)
    frame = table()
    frame[column] = frame[column].astype(object if isinstance(cell, str) else frame[column].dtype)
    frame.loc[2500, column] = cell
    with pytest.raises(reportgen.Refused, match=message):
        run(cut(frame, [1000], suffix), AMOUNTS)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("rows.csv", {"sep": ";", "decimal": ",", "encoding": "cp1252"}),
        ("rows.csv", {"encoding": "utf-8-sig", "lineterminator": "\r\n", "quoting": 1}),
        ("rows.tsv", {"sep": "\t", "encoding": "utf-16"}),
        ("rows.csv.gz", {}),
    ],
)
def test_text_is_read_in_parts_as_users_save_it(name, options, monkeypatch):
    monkeypatch.setattr("reportgen.data.text_file.CHUNK_BYTES", 4096)
    frame = table(600)[["label", "a", "b", "region"]].replace({"region": {"south": "Côte d'Azur, été"}})
    frame.to_csv(name, index=False, **options)
    got = run(name, {"slices": ["region"]})
    south = frame[frame.region.str.startswith("C")]
    assert got("roc_auc", within="region=Côte d'Azur, été") == pytest.approx(roc_auc_score(south.label, south.a))
    assert got.results.setting.sets == run(name, {}, in_parts=False).results.setting.sets


def test_a_window_of_dated_files_is_read_in_parts():
    frame = table()
    for day, rows in frame.groupby("day"):
        rows.to_parquet(f"{day}.parquet")
    got = run("{date}.parquet", {"dataset": {"window": 4}, "threshold": 0.3})
    recent = frame[frame.day >= "2026-03-10"]
    assert got("roc_auc") == pytest.approx(roc_auc_score(recent.label, recent.a))
    assert "no rows for 2026-03-13" in got.finding("missing_days")


@pytest.mark.parametrize("keys", [MONEY, THREE_CLASSES, QUANTITY], ids=["binary", "multiclass", "regression"])
def test_an_own_metric_is_from_the_sample_and_says_so(keys, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 500)
    function = "mean_absolute_error" if keys is QUANTITY else "accuracy_score"
    own = {"metrics": {"ours": {"function": f"sklearn.metrics.{function}", "input": "decisions"}}}
    got = run(cut(table()), keys | own)
    assert re.search(r"approximate: from a sample of \d{3} rows", got.row("ours").note)
    assert got("rows", "") == 3000


def test_drift_in_scores_says_that_it_is_from_the_sample():
    got = run(cut(table()), {"dataset": SPLIT})
    notes = {row.metric: row.note for row in got.results.metrics if row.metric.endswith("_drift")}
    assert "from a sample" in notes["score_drift"]
    assert "from a sample" not in notes["target_drift"]


@pytest.mark.long
def test_the_command_reads_in_parts_what_its_limit_has_no_room_for():
    frame = scored(3_000_000).assign(score=lambda frame: frame.score.round(3))
    frame.to_parquet("rows.parquet")
    Path("audit.yaml").write_text(
        "target: label\ndatasets: {test: rows.parquet}\nmodels: {m: {predictions: score}, n: {predictions: score}}\n"
        "costs: {fp: 1, fn: 9}\nthreshold: 0.1\ngates: [{metric: roc_auc, min: 0.9}]\n",
        encoding="utf-8",
    )
    limit = f"{memory.in_use() // 10**6 + 630}MB"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("reportgen.data.sizing.HEADROOM", 5)
        result = cli(
            "run", "audit.yaml", "--format", "html", "--memory", limit, "--rows", "--handoff", "--site", "site"
        )
    assert (result.exit_code, "read in parts" in Path("reports/audit/report.html").read_text("utf-8")) == (1, True)
    rows = pd.read_csv("reports/audit/rows.csv", usecols=["row", "action", "loss"])
    metrics = pd.read_csv("reports/audit/metrics.csv").query("metric == 'profit' and versus.isna()").set_index("model")
    assert rows.row.tolist() == list(range(1, len(frame) + 1))
    assert rows.loss.sum() == pytest.approx(-metrics.value["m"])
