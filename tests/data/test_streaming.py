"""A table that is streamed is understood as it is when held, however it is cut into files, partitions and batches."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from parts import AMOUNTS, DATE, MONEY, QUANTITY, SPECS, SPLIT, TWO_MODELS, long_except, run, saved, table

import reportgen
from reportgen.data import dependence, partitions, profile, sample, sizing, text_files
from reportgen.data.load import load_data
from reportgen.data.opening import open_tables
from reportgen.data.sets import shared_rows
from reportgen.errors import Problems
from reportgen.models.lineup import column_predictors
from reportgen.models.workers import Workers
from reportgen.spec.rules import Supplied
from reportgen.tasks.registry import TASKS
from reportgen.vocabulary import load_spec


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 150)
    monkeypatch.setattr(partitions, "BATCH_ROWS", 300)
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 700)
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 50_000)


@pytest.fixture
def longer_batches(monkeypatch):
    """For a table of several thousand rows, which is still read in several partitions."""
    monkeypatch.setattr(partitions, "BATCH_ROWS", 1000)
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 2500)


def loaded_with(path, keys):
    keys = dict(keys)
    spec = {"target": "label", "models": TWO_MODELS, "datasets": {"test": {"path": path} | keys.pop("dataset", {})}}
    return load_spec(spec | keys, Supplied(), DATE)


def held(loaded):
    problems = Problems()
    return load_data(loaded, open_tables(loaded, {}, problems), TASKS[loaded.spec.task].target, problems)


def streamed(loaded):
    task = TASKS[loaded.spec.task]
    return profile.profile(loaded, task.target, Workers(2).map_partitions, has_classes=not task.facts.predicts_quantity)


def as_frame(data, cases=None):
    """All that a set says of its scored rows, by their places in the dataset."""
    scored = data.rows(shared_rows(data.predictions, len(data.cases)))
    cases = scored.cases if cases is None else cases
    arrays = {"truth": cases.truth, "weight": cases.weight, "day": cases.day, "group": cases.group}
    arrays |= {"cluster": cases.cluster, **cases.cost, **scored.tags, **scored.reference}
    arrays |= {f"slices of {key}": each.codes.astype(int) for key, each in scored.slices.items()}
    for kind, by_model in (("output", scored.predictions), ("band", scored.bands)):
        for model, values in by_model.items():
            arrays |= {f"{kind} {n} of {model}": each for n, each in enumerate(np.atleast_2d(values.T))}
    return pd.DataFrame(
        {key: each for key, each in arrays.items() if each is not None}, scored.table.positions_in_dataset
    )


def facts(loaded, data):
    kinds = {
        name: each.kind for name, each in column_predictors(loaded, data, TASKS[loaded.spec.task].modelling).items()
    }
    found = {"classes": data.target.names, "days": data.days, "newest": data.newest_rows, "kinds": kinds}
    for key, each in data.scored.items():
        slices = {
            key: (one.names, one.is_lasting, one.cuts, one.pooled, one.has_pool) for key, one in each.slices.items()
        }
        distinct = {noun: (one.size, one.repeats) for noun, one in each.distinct(loaded.spec).items()}
        found[key] = [each.left_out, each.rows_read, each.rows_scored, slices, list(each.tags), distinct]
        found[key] += [each.caveats, each.table.caveats, each.table.sha256, each.table.source, each.table.encoding]
    return found


def assert_same(path, keys):
    """Returns the streamed data."""
    loaded = loaded_with(path, keys)
    whole, profiled = held(loaded), streamed(loaded)
    assert facts(loaded, profiled) == facts(loaded, whole)
    batches = [batch for own in profiled.partitions.values() for each in own for batch in each.batches()]
    for key, data in whole.scored.items():
        kept = shared_rows(data.predictions, len(data.cases))
        cases = data.cases.rows(kept)
        if key != "train":
            deployed = whole.target.as_deployed(cases, loaded.spec) if key in whole.sets else cases
            outputs = [each[kept] for each in data.predictions.values()]
            found = dependence.with_unit(deployed, outputs, data.table, kept, loaded.spec, whole.target)
            cases = type(cases)(cases.truth, cases.weight, cases.cost, found.group, cases.day, cluster=found.cluster)
            assert profiled.scored[key].cases.unit == found.unit
        expected = as_frame(data, cases)
        pd.testing.assert_frame_equal(
            pd.concat(as_frame(each.sets[key]) for each in batches if key in each.sets), expected
        )
        in_sample = data.table.positions_in_dataset[sample.in_sample(data.table, loaded.spec.seed)]
        pd.testing.assert_frame_equal(as_frame(profiled.scored[key]), expected[expected.index.isin(in_sample)])
    return profiled


def awkward_table(rng, rows=1500):
    frame = table(rows, rng.integers(1000))

    def somewhere(number):
        return rng.choice(rows, number, replace=False)

    frame.loc[somewhere(3), "region"] = "rock"
    frame.loc[somewhere(7), "region"] = ["Reef", "reef ", "REEF", "reef", "reef", "Reef", "reef"]
    frame.loc[somewhere(6), "region"] = ""
    frame.loc[somewhere(1), "b"] = rng.choice([0.5, 1.5])
    frame["id"] = (frame.id // rng.choice([1, 1, 3])).astype(str).mask(frame.index.isin(somewhere(4)), "")
    frame["notes"] = rng.choice(["", "dark", "Dark; blurry", "blurry"], rows)
    frame.loc[somewhere(2), "notes"] = "torn"
    frame["answer"] = frame.kind.map({"x": "0", "y": "1", "z": "2"}).mask(frame.index < rows // 2, "1")
    frame["week"] = np.arange(rows) // 40
    frame["lean"] = frame.a * np.where(frame.week % 2, 1, 0.5)
    frame["day"] = pd.to_datetime(frame.day).dt.strftime(str(rng.choice(["%Y-%m-%d", "%d %b %Y"])))
    return frame


BY_WEEK = {"time": "week", "models": {"m": {"predictions": "lean"}}}
AWKWARD = SPECS | {
    "ids": {"id": "id", "slices": ["region", "shop", "age"], "tags": {"column": "notes", "separator": ";"}},
    "where": {"dataset": {"where": {"region": ["north", "reef"], "odd": 0}} | SPLIT, "slices": ["region", "day"]},
    "weeks": BY_WEEK | {"prevalence": 0.3},
    "weeks across groups": BY_WEEK | {"group": "shop"},
    "weeks and ids": BY_WEEK | {"id": "id", "target": "some_labels", "slices": [["region", "age"]]},
    "answers": {
        "task": "multiclass",
        "target": "kind",
        "models": {"m": {"predictions": "answer", "classes": list("xyz")}},
    },
}


@pytest.mark.parametrize(
    "name",
    long_except(
        AWKWARD, "weights and groups", "gaps", "quantity with costs", "ids", "where", "weeks and ids", "answers"
    ),
)
def test_the_batches_and_the_profile_equal_the_held_table(name):
    rng = np.random.default_rng(list(AWKWARD).index(name))
    frame = awkward_table(rng)
    cuts = rng.integers(0, len(frame), rng.integers(0, 6))
    keys = {key: value for key, value in AWKWARD[name].items() if key != "threshold"}
    assert_same(saved(frame, cuts, rng.choice([".csv", ".parquet"])), keys)


# How cells are written.


def plain_table(rows=1200):
    return table(rows)[["id", "label", "a", "b", "amount", "region", "odd", "day", "part"]]


def as_files(*frames, **options):
    Path("rows").mkdir()
    for number, frame in enumerate(frames):
        frame.to_csv(f"rows/{number}.csv", index=False, **options)
    return "rows"


def refusals(path, keys):
    """What the held table and the streamed one are refused with."""
    found = []
    for read in (held, streamed):
        with pytest.raises(reportgen.Refused) as refused:
            read(loaded_with(path, keys))
        found.append(str(refused.value))
    return found


def all_rows(data, of_set, key="test"):
    return np.concatenate([of_set(batch.sets[key]) for each in data.partitions["test"] for batch in each.batches()])


def test_one_cell_settles_the_decimal_mark_of_every_file():
    frame = plain_table()
    amounts = np.random.default_rng(0).integers(100_000, 999_999, len(frame))
    frame["amount"] = [f"{each:,}".replace(",", ".") for each in amounts]
    frame.loc[411, "amount"] = f"{frame.amount[411]},50"
    data = assert_same(as_files(frame[:600], frame[600:]), AMOUNTS)
    assert all_rows(data, lambda each: 5 - each.cases.cost["tp"]).sum() == amounts.sum() + 0.5


def test_a_mark_that_no_cell_settles_is_refused():
    frame = plain_table().assign(a=1, b=0, amount=lambda rows: (rows.amount % 9 + 1.111).map("{:.3f}".format))
    first, second = refusals(as_files(frame[:600], frame[600:], sep=";"), AMOUNTS)
    assert "is ambiguous" in first
    assert second == first


def with_total(frame, word):
    return pd.concat([frame, pd.DataFrame([{"region": word} | dict(frame[["size", "guess", "rough"]].sum())])])


@pytest.mark.parametrize("word", ["Total", ""])
def test_a_row_of_totals_is_refused_or_dropped(word):
    frame = table(1200)[["region", "size", "guess", "rough", "low", "high"]]
    folder = as_files(with_total(frame[:800], word), with_total(frame[800:], word))
    first, second = refusals(folder, QUANTITY)
    assert re.search(r"0.csv:802: .* looks like a row of totals", first)
    assert second == first
    data = assert_same(folder, QUANTITY | {"dataset": {"totals": "drop"}})
    assert all_rows(data, lambda each: each.cases.truth).sum() == pytest.approx(frame["size"].sum())


def test_two_rare_values_make_a_column_of_counts_one_of_ranges(longer_batches):
    frame = plain_table(3000).assign(visits=lambda rows: rows.id % 12)
    frame.loc[[1700, 2900], "visits"] = 15, 40
    names = assert_same(saved(frame, [900]), {"slices": ["visits"]}).sets["test"].slices["visits"].names
    assert re.fullmatch(r"visits=under \d", names[0])


@pytest.mark.parametrize("keys", [{}, {"dataset": {"window": 9}}, {"label_delay": 4}])
def test_one_daily_file_settles_the_form_of_dates(keys):
    frame = plain_table().assign(day=lambda rows: pd.to_datetime(rows.day).dt.strftime("%d/%m/%Y"))
    frame.loc[1190:, "day"] = "13/03/2026"
    folder = as_files(frame[:300], frame[300:700], frame[700:1190], frame[1190:])
    data = assert_same(folder, MONEY | {"time": "day", "budget": {"actions": 5, "per": "day"}} | keys)
    assert data.days["test"][1].month == 3


def test_a_column_may_be_of_whole_numbers_in_one_file_and_of_fractions_in_another():
    frame = plain_table()
    folder = saved(frame, [500, 900])
    frame[500:900].astype({"odd": float, "id": float, "a": "float32"}).to_parquet(f"{folder}/001.parquet")
    frame[900:].astype({"label": bool}).iloc[:, ::-1].to_parquet(f"{folder}/002.parquet")
    data = assert_same(folder, {"slices": ["odd"], "id": "id"})
    assert data.sets["test"].slices["odd"].names == ["odd=0.0", "odd=1.0"]


def test_cells_of_several_lines_and_escaped_quotes_are_read_across_chunks(monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 3000)
    frame = plain_table().assign(region=lambda rows: rows.region.replace("south", "far\n" * 9 + "south"))
    frame.loc[1100:, "region"] = 'the "cape"'
    data = assert_same(as_files(frame, doublequote=False, escapechar="\\", quoting=2), {"slices": ["region"]})
    sliced = data.sets["test"].slices["region"]
    sizes = dict(zip(sliced.names, data.sets["test"].profile.scored_by_slice["region"], strict=True))
    assert sizes == ("region=" + frame.region).value_counts().to_dict()


def test_folders_give_columns_and_an_unnamed_column_is_read_on_demand():
    frame = plain_table()
    frame.to_parquet("rows", partition_cols=["region"])
    data = assert_same("rows", {"slices": ["region"]}).sets["test"]
    in_order = frame.sort_values("region", kind="stable").amount.to_numpy()
    assert data.table.column("amount").tolist() == in_order[data.table.positions_in_dataset].tolist()


def test_a_training_set_without_scores_and_a_night_without_labels():
    frame = plain_table(2400)
    frame[:900].drop(columns=["a", "b"]).to_csv("train.csv", index=False)
    frame[900:].drop(columns="label").to_parquet("night.parquet")
    keys = {"datasets": {"train": "train.csv", "test": "night.parquet"}, "label_delay": 3, "slices": ["region"]}
    assert assert_same("", keys | {"id": "id"}).waiting["test"].rows_read == 1500


def test_training_rows_without_labels_come_with_all_columns():
    frame = table(1200)
    data = assert_same(saved(frame, [500]), {"dataset": SPLIT, "target": "some_labels", "id": "id"})
    batches = [batch for each in data.partitions["test"] for batch in each.batches(all_columns=True)]
    found = pd.concat(batch.spare["train"].table.column("id") for batch in batches)
    assert found.tolist() == frame.id[(frame.part == "train") & frame.some_labels.isna()].tolist()


# The checks.


def run_streamed(path, keys):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sizing, "HELD_ROWS", 0)
        return run(path, keys)


def assert_same_findings(path, keys):
    """Returns the streamed audit."""
    whole, parted = run(path, keys), run_streamed(path, keys)
    for records in ("checks", "findings"):
        expected, found = (
            [each for each in getattr(audit.results, records) if each.code in CODES] for audit in (whole, parted)
        )
        assert found == expected
    return parted


CODES = {
    "repeated_ids",
    "repeated_cases",
    "periods_differ",
    "shared_ids",
    "shared_rows",
    "time_order",
    "selective_labels",
}


def check(audit, code):
    return next(each.text for each in audit.results.checks if each.code == code)


def test_every_row_twice_is_found_with_an_id_and_without():
    folder = saved(pd.concat([plain_table()] * 2), [700, 1500])
    assert "only 1,200 distinct ids" in assert_same_findings(folder, {"id": "id"}).finding("repeated_ids")
    assert "same 1,200 cases 2 times" in assert_same_findings(folder, {}).finding("repeated_cases")


def test_copies_of_a_quantity_are_one_case_when_slices_are_pooled():
    frame = table(600)
    frame.loc[:2, "region"] = "rock"
    data = assert_same(saved(pd.concat([frame] * 3), [700]), QUANTITY | {"slices": ["region"]}).sets["test"]
    assert (data.cases.unit.copies, data.slices["region"].has_pool) == (3, True)


def test_ids_rows_and_days_that_training_shares_are_found(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 700)
    frame = plain_table().sort_values("part", ignore_index=True)
    leaked = frame[frame.part == "train"][:200].assign(part="test")
    folder = saved(pd.concat([frame, leaked]), [500])
    got = assert_same_findings(folder, {"dataset": SPLIT, "id": "id", "time": "day"})
    assert "share 200 ids" in check(got, "shared_ids")
    assert "dated before the last training row" in check(got, "time_order")
    got = run_streamed(folder, {"dataset": SPLIT, "features": {"include": ["amount", "id"]}})
    assert re.search(r"Training rows recur, .* as about [12]\d\d rows of test", check(got, "shared_rows"))


def test_with_very_many_ids_a_check_claims_only_what_it_compared(monkeypatch):
    monkeypatch.setattr(sample, "MOST_IDS", 100)
    frame = plain_table()
    got = run_streamed(saved(frame, [500]), {"dataset": SPLIT, "id": "id"})
    assert re.search(r"checked for a random 1\d(\.\d)?% of them", check(got, "shared_ids"))
    assert re.search(r"among a random 1\d(\.\d)?% of the ids", got.finding("ids_sampled"))
    twice = assert_same_findings(saved(pd.concat([frame] * 2), [500], folder="twice"), {"id": "id"})
    assert twice("repeated_share", "") == pytest.approx(0.5, abs=0.1)


def test_selective_labels_are_found(longer_batches):
    frame = plain_table(3000).assign(label=lambda rows: rows.label.mask(rows.a < 0.05))
    got = assert_same_findings(saved(frame, [900]), {"time": "day"})
    assert f"{frame.label.isna().sum():,} rows with no label" in check(got, "selective_labels")


@pytest.mark.parametrize("keys", [{"id": "id"}, {}])
def test_pooled_models_are_refused(keys):
    frame = plain_table().assign(label=lambda rows: (rows.id % 150 == 0) * 1)
    long = pd.concat([frame.assign(model="glm"), frame.assign(model="forest", a=frame.b)])
    long = long.rename(columns={"model": "variant" if keys else "model"})
    first, second = refusals(saved(long, [900]), {"models": {"m": {"predictions": "a"}}} | keys)
    assert "several models would be pooled" in first
    assert second == first


def test_periods_that_the_sample_cannot_tell_apart_are_found_in_all_rows(monkeypatch):
    monkeypatch.setattr(partitions, "BATCH_ROWS", 3000)
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 7000)
    rng = np.random.default_rng(0)
    week = np.arange(20_000) // 2000
    frame = pd.DataFrame(
        {"week": week, "a": rng.random(len(week)), "label": rng.random(len(week)) < 0.3 + week % 2 / 20}
    )
    data = assert_same(saved(frame, [9000]), {"time": "week", "models": {"m": {"predictions": "a"}}})
    assert data.sets["test"].cases.unit.groups == "periods"


# What depends on a set's size.


def test_very_many_groups_keep_one_number_each_and_are_pooled_for_the_test_of_periods(monkeypatch, longer_batches):
    monkeypatch.setattr(sample, "MOST_NUMBERED", 20)
    monkeypatch.setattr(dependence, "MOST_ROWS_IN_DETAIL", 1000)
    monkeypatch.setattr(dependence, "MOST_FOLLOWED", 10)
    monkeypatch.setattr(dependence, "MOST_CELLS", 1400)
    monkeypatch.setattr(dependence, "MOST_PERIODS", 30)
    frame = awkward_table(np.random.default_rng(0), 3000)
    data = streamed(loaded_with(saved(frame, [900]), BY_WEEK | {"group": "shop"}))
    groups = all_rows(data, lambda each: each.cases.group)
    assert groups.min() >= 0
    assert pd.factorize(groups)[0].tolist() == pd.factorize(frame.shop)[0].tolist()
    assert data.sets["test"].profile.groups == frame.shop.nunique()
    assert data.sets["test"].cases.unit[:3] == ("groups", "periods", False)


def test_a_small_slice_is_pooled_by_its_cases_however_few_of_them_are_told_apart(monkeypatch):
    monkeypatch.setattr(profile, "MOST_CASES", 10)
    frame = plain_table(600)
    frame.loc[:3, "region"] = "rock"
    frame.loc[4:8, "region"] = "reef"
    frame.loc[9, "region"] = "cape"
    data = assert_same(saved(pd.concat([frame] * 3), [700]), {"id": "id", "slices": ["region"]})
    assert {"region=reef", "region=rock"} & set(data.sets["test"].slices["region"].names) == {"region=reef"}


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("cuts", [[], [1, 400, 400, 999]])
def test_the_number_of_rows_alone_decides_whether_a_table_is_streamed(suffix, cuts, monkeypatch):
    folder = saved(plain_table(1000), cuts, suffix)
    monkeypatch.setattr(sizing, "HELD_ROWS", 1000)
    assert not sizing.is_streamed(loaded_with(folder, {}))
    monkeypatch.setattr(sizing, "HELD_ROWS", 999)
    assert sizing.is_streamed(loaded_with(folder, {}))
    assert not sizing.is_streamed(loaded_with(folder, {"dataset": {"split": {"dev": 0.5, "test": 0.5}}}))


def test_small_files_share_a_partition_and_a_large_one_is_shared_out():
    frame = plain_table(2100)
    of_small = streamed(loaded_with(saved(frame, range(100, 2100, 100), ".csv"), {})).partitions["test"]
    of_large = streamed(loaded_with(saved(frame, folder="large"), {})).partitions["test"]
    assert [each.size for each in of_small] == [700, 700, 700]
    assert [each.size for each in pickle.loads(pickle.dumps(of_large))] == [600, 600, 600, 300]
