"""Writes curve.csv: a sine curve with noise, and its true values."""

from pathlib import Path

import numpy as np
import pandas as pd

SETS = {"train": 160, "dev": 1000, "test": 1000}

rng = np.random.default_rng(0)
x = rng.uniform(-1, 1, sum(SETS.values())).round(4)
f = np.sin(4 * x)
frame = pd.DataFrame({"set": np.repeat(list(SETS), list(SETS.values())), "x": x, "f": f, "y": rng.normal(f, 0.3)})
frame.to_csv(Path(__file__).with_name("curve.csv"), index=False, float_format="%.4f", lineterminator="\n")
