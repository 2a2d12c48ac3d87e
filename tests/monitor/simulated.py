"""Simulated nights with the shapes of real streams."""

import datetime

import numpy as np
import pandas as pd
from helpers import night, scored

FIRST_DAY = datetime.date(2026, 1, 1)
AUC_GATE = [{"metric": "roc_auc", "max_drop": 0.02}]
MONEY = {"costs": {"tp": 1, "fp": 1}, "benefits": {"tp": 6}, "currency": "USD", "threshold": 0.2}
SLICED = MONEY | {"slices": ["region", "plan"], "gates": AUC_GATE}
REGIONS = ["east", "north", "south", "west"]


def day(number):
    return FIRST_DAY + datetime.timedelta(number)


def nights(frames, earlier=(), **keys):
    """The results of each, after the earlier ones."""
    found = list(earlier)
    for frame in frames:
        found.append(night(frame, len(found), found, **keys).results)
    return found


def regions(seed, auc=0.85, shuffled=(), rows=3000):
    """Binary outcomes in four regions, in some of which the scores may be shuffled."""
    frame = scored(rows, auc=auc, seed=seed)
    rng = np.random.default_rng([seed, 1])
    frame["region"] = rng.choice(REGIONS, rows)
    frame["plan"] = rng.choice(["basic", "plus"], rows)
    frame["age"] = rng.normal(40, 10, rows)
    frame["id"] = seed * rows + np.arange(rows)
    for region in shuffled:
        is_in = frame.region == region
        frame.loc[is_in, "score"] = rng.permutation(frame.score[is_in])
    return frame


def states(seed, bias=0.0, rows_each=1):
    """Counts for each of 51 states of very different sizes, and their forecast."""
    rng = np.random.default_rng([seed, 2])
    size = np.geomspace(20, 1400, 51).repeat(rows_each)
    names = np.repeat([f"s{k:02}" for k in range(51)], rows_each)
    return pd.DataFrame({"state": names, "label": rng.poisson(size), "score": size + bias})
