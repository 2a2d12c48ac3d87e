"""A table that is streamed is understood as it is when held, however it is cut into files, partitions and batches."""

import numpy as np
import pandas as pd
import pytest
from parts import DATE, SPECS, SPLIT, TWO_MODELS, saved, table

from reportgen.data import dependence, partitions, profile, sample, text_file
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
    monkeypatch.setattr(text_file, "CHUNK_BYTES", 50_000)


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


@pytest.mark.parametrize(("seed", "name"), list(enumerate(AWKWARD)))
def test_the_batches_and_the_profile_equal_the_held_table(seed, name):
    rng = np.random.default_rng(seed)
    frame = awkward_table(rng)
    cuts = rng.integers(0, len(frame), rng.integers(0, 6))
    keys = {key: value for key, value in AWKWARD[name].items() if key != "threshold"}
    assert_same(saved(frame, cuts, rng.choice([".csv", ".parquet"])), keys)
