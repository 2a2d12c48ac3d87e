"""Tables of every kind of column, specs that use them, and audits that treat them as if they were large."""

import datetime
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import Audit
from scipy.special import expit, softmax

from reportgen import runner
from reportgen.data import partitions, sample, sizing
from reportgen.models.workers import Workers
from reportgen.spec.rules import Supplied
from reportgen.tasks.binary import pooled
from reportgen.vocabulary import load_spec

DATE = datetime.date(2026, 3, 13)
TWO_MODELS = {"m": {"predictions": "a"}, "other": {"predictions": "b"}}
MONEY = {"costs": {"tp": 5, "fp": 5}, "benefits": {"tp": 50}}
AMOUNTS = {"costs": {"tp": 5, "fp": 5}, "benefits": {"tp": {"column": "amount"}}}
SPLIT = {"split": {"column": "part"}}
BY_CLASS = {name: {"predictions": {each: f"{name}_{each}" for each in "xyz"}} for name in ("m", "other")}
THREE_CLASSES = {"task": "multiclass", "target": "kind", "models": BY_CLASS}
QUANTITY = {
    "task": "regression",
    "target": "size",
    "models": {"m": {"predictions": "guess", "lower": "low", "upper": "high"}, "other": {"predictions": "rough"}},
}
REVIEW = {"costs": {"fp": 10, "fn": 60}, "review": {"cost": 2, "error_rate": 0.05, "capacity": {"share": 0.1}}}

# The key "dataset" holds the options of the one file.
SPECS = {
    "plain": {"slices": ["region"]},
    "budget": MONEY
    | {
        "budget": {"share": 0.08},
        "threshold": "bayes",
        "slices": ["region", "age"],
        "champion": "other",
        "tags": ["odd"],
    },
    "dev": MONEY | {"dataset": SPLIT, "analyses": ["validation"], "slices": [["region", "odd"]], "population": 10**6},
    "weights and groups": MONEY | {"dataset": SPLIT, "weight": "weight", "group": "shop", "slices": ["region"]},
    "amounts": AMOUNTS
    | {"dataset": SPLIT, "budget": {"actions": 90}, "slices": ["region"], "analyses": ["validation"]},
    "by gain": AMOUNTS | {"models": {"m": {"predictions": "a", "rank_by": "expected_gain"}}, "budget": {"share": 0.1}},
    "daily": MONEY | {"time": "day", "budget": {"actions": 20, "per": "day"}, "slices": ["region"], "threshold": 0.1},
    "late labels": MONEY | {"time": "day", "label_delay": 4, "budget": {"share": 0.1}, "threshold": 0.1},
    "window": {"time": "day", "dataset": {"window": 5}, "target": "some_labels"},
    "prevalence": MONEY | {"dataset": SPLIT, "prevalence": 0.05, "slices": ["region"]},
    "requirement": MONEY | {"dataset": SPLIT, "require": {"recall": 0.9}, "group": "shop"},
    "review": REVIEW | {"dataset": SPLIT, "slices": ["region"], "champion": "other"},
    "fairness": MONEY
    | {
        "fairness": {
            "attributes": {"region": "north", "age": {"edges": 40, "reference": "under 40"}},
            "favourable": "act",
        },
        "target": "some_labels",
        "weight": "weight",
        "group": "shop",
        "champion": "other",
        "budget": {"share": 0.2},
        "threshold": 0.1,
    },
    "kinds of score": {
        "dataset": SPLIT,
        "models": {"m": {"predictions": "raw", "direction": "lower"}, "flag": {"predictions": "odd"}},
        "breakdown": {"loss": "balanced_error"},
    }
    | MONEY,
    "gaps": MONEY | {"models": {"m": {"predictions": "gappy"}}, "missing_predictions": "drop", "threshold": 0.2},
    "scenario": MONEY | {"threshold": 0.2, "scenarios": {"dear": {"costs": {"fp": 20}}}},
    "versions": {"models": {"m": {"predictions": "a", "version": "region"}}, "time": "day", "slices": ["odd"]},
    "versions with costs": AMOUNTS
    | {"models": {"m": {"predictions": "a", "version": "region"}}, "time": "day", "group": "shop", "weight": "weight"},
    "cross-fitted": MONEY | {"threshold": "tuned", "budget": {"share": 0.3}},
    "classes": THREE_CLASSES | {"slices": ["region"], "champion": "other"},
    "classes with costs": THREE_CLASSES
    | {"dataset": SPLIT, "weight": "weight", "group": "shop", "costs": [{"actual": "x", "cost": 5}, {"cost": 1}]},
    "quantity": QUANTITY | {"slices": ["region"], "champion": "other"},
    "quantity with costs": QUANTITY
    | {"dataset": SPLIT, "weight": "weight", "group": "shop", "costs": {"over": 1, "under": {"column": "amount"}}},
    "quantiles": QUANTITY
    | {
        "models": {"m": {"predictions": "guess", "quantiles": {0.1: "low", 0.9: "high"}}},
        "costs": {"over": 1, "under": 9},
    },
    "cross-fitted shift": QUANTITY | {"costs": {"over": 1, "under": 3}},
}


def long_except(names, *kept):
    """A parameter for each name. Those that are not `kept` in the default run are marked `long`."""
    assert set(kept) <= set(names)
    return [pytest.param(name, marks=[] if name in kept else [pytest.mark.long]) for name in names]


def table(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    shop = rng.integers(0, 150, rows)
    signal = rng.normal(size=rows) + rng.normal(size=150)[shop] / 2
    label = (rng.random(rows) < expit(1.5 * signal - 2)) * 1
    size = np.exp(3 + signal / 2 + rng.normal(size=rows) / 3)
    guess = np.exp(3 + signal / 2)
    logits = rng.normal(size=(rows, 3)) * 1.5 + [1, 0, -1]
    frame = pd.DataFrame(
        {
            "id": np.arange(rows) + 1000,
            "label": label,
            "some_labels": np.where(rng.random(rows) < 0.1, np.nan, label),
            "a": expit(1.5 * signal - 2),
            "b": expit(signal + rng.normal(size=rows) - 2).round(2),
            "raw": rng.normal(size=rows) - 3 * signal,
            "gappy": np.where(rng.random(rows) < 0.1, np.nan, expit(1.5 * signal - 2)),
            "odd": (signal + rng.normal(size=rows) > 1.5) * 1,
            "weight": rng.choice([0, 0.5, 1, 4], rows),
            "amount": np.exp(rng.normal(3.5, 1, rows)).round(2),
            "shop": [f"shop {each}" for each in shop],
            "region": rng.choice(["north", "south", "isles"], rows, p=[0.6, 0.39, 0.01]),
            "age": rng.integers(18, 90, rows),
            "part": rng.choice(["train", "dev", "test"], rows, p=[0.2, 0.3, 0.5]),
            "day": [f"2026-03-{each:02d}" for each in np.sort(rng.integers(1, 13, rows))],
            "kind": np.array(list("xyz"))[(logits + rng.gumbel(size=(rows, 3))).argmax(axis=1)],
            "size": size,
            "guess": guess,
            "low": guess / 2,
            "high": guess * 2,
            "rough": (guess * np.exp(rng.normal(size=rows) / 4)).round(),
        }
    )
    for name, noise in (("m", 0), ("other", 1)):
        frame[[f"{name}_{each}" for each in "xyz"]] = softmax(logits + noise * rng.normal(size=(rows, 3)), axis=1)
    return frame


def saved(frame, cuts=(), suffix=".parquet", folder="rows"):
    """A folder with a file for the rows between each two cuts."""
    Path(folder).mkdir()
    for number, rows in enumerate(np.split(np.arange(len(frame)), sorted(cuts))):
        path = Path(folder, f"{number:03d}{suffix}")
        if suffix == ".parquet":
            frame.iloc[rows].to_parquet(path, row_group_size=max(len(frame) // 7, 1), index=False)
        else:
            frame.iloc[rows].to_csv(path, index=False)
    return folder


@contextmanager
def as_if_large(*, streamed=True, sample_rows=400, batch_rows=700):
    """Within this block a table of a few thousand rows is counted in bins, in batches, and perhaps streamed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sample, "SAMPLE_ROWS", sample_rows)
        patch.setattr(partitions, "BATCH_ROWS", batch_rows)
        patch.setattr(partitions, "PARTITION_ROWS", 2 * batch_rows)
        patch.setattr(pooled, "MOST_ROWS", sample_rows)
        patch.setattr(sizing, "HELD_ROWS", 0 if streamed else 10**9)
        yield


def spec_of(path, keys):
    keys = dict(keys)
    dataset = {"path": path} | keys.pop("dataset", {})
    return {"target": "label", "models": TWO_MODELS, "datasets": {"test": dataset}} | keys


def run(path, keys, workers=None):
    loaded = load_spec(spec_of(path, keys), Supplied(), DATE)
    return Audit(runner.audit(loaded, {}, {}, workers or Workers(1)))


def streamed(path, keys, workers=None, **sizes):
    with as_if_large(**sizes):
        return run(path, keys, workers)
