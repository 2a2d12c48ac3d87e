"""Simulated nights with the shapes of real streams."""

import datetime
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
from by_hand import FIRST_DAY
from helpers import measured_once, night, past_runs, scored

from reportgen.sections.registry import SECTIONS

# No other section reads an earlier night, or measures what a later night reads.
NIGHTLY_SECTIONS = [each for each in SECTIONS if each.key in ("drift", "incident", "slices", "checks", "changes")]
AUC_GATE = [{"metric": "roc_auc", "max_drop": 0.02}]
MONEY = {"costs": {"tp": 1, "fp": 1}, "benefits": {"tp": 6}, "currency": "USD", "threshold": 0.2}
SLICED = MONEY | {"slices": ["region", "plan"], "gates": AUC_GATE}
REGIONS = ["east", "north", "south", "west"]


def day(number):
    return FIRST_DAY + datetime.timedelta(number)


def results_on(date, frame, history, **keys):
    """Return a night's results with only the nightly sections. A table is measured once for each spec."""
    key = joblib.hash([frame, keys, date if "time" in keys else None])
    with patch("reportgen.sections.registry.SECTIONS", NIGHTLY_SECTIONS):
        return measured_once(key, lambda: night(frame, date, history, **keys).report, day(date), past_runs(history))


def next_night(frame, history, **keys):
    return results_on(len(history), frame, history, **keys)


def nights(frames, earlier=(), **keys):
    """Return the earlier nights' results, and then those of each table."""
    found = list(earlier)
    for frame in frames:
        found.append(next_night(frame, found, **keys))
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
