"""How often a canary is called better, worse or unlike the version beside it, when it is looked at every night.

python benchmarks/versions.py [ROLLOUTS]
"""

import sys
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

import reportgen
from reportgen.monitor.versions import Releases

NIGHTS = 28
ROWS = 1000
# One audit measures this many roll-outs, one after another.
AT_ONCE = 3
MONEY = {"costs": {"tp": 1, "fp": 1}, "benefits": {"tp": 6}, "threshold": 0.2}
SPECS: dict[str, dict[str, Any]] = {
    "binary, money": MONEY,
    "binary, AUC": {},
    "multiclass": {"task": "multiclass"},
    "regression": {"task": "regression"},
}


def table(kind: str, share: float, is_worse: bool, seed: int) -> pd.DataFrame:
    """Days differ in how hard they are. The worse version has 0.05 less AUC, or a quarter more error."""
    rng = np.random.default_rng([seed, int(share * 100), is_worse, list(SPECS).index(kind)])
    day = np.repeat(np.arange(NIGHTS * AT_ONCE), ROWS)
    hardness = rng.lognormal(0, 0.2, NIGHTS * AT_ONCE)[day]
    is_new = rng.random(len(day)) < share
    is_poor = is_new & is_worse
    if kind == "regression":
        score = rng.normal(50, 10, len(day))
        label = score + rng.standard_t(3, len(day)) * hardness
        score = label + (score - label) * np.where(is_poor, 1.25, 1)
    elif kind == "multiclass":
        label = rng.integers(0, 3, len(day))
        score = (label + (rng.random(len(day)) < 0.15 * hardness * np.where(is_poor, 1.25, 1))) % 3
    else:
        label = (rng.random(len(day)) < 0.14 * hardness) * 1
        shift = np.sqrt(2) * ndtri(np.where(is_poor, 0.8, 0.85))
        score = expit(logit(0.14) + shift * rng.normal(shift * label) - shift**2 / 2)
    return pd.DataFrame(
        {
            "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(day, "D"),
            "build": np.where(is_new, "new", "old"),
            "region": rng.choice(["east", "north", "west"], len(day), p=[0.6, 0.35, 0.05]),
            "label": label,
            "score": score,
        }
    )


def ever_said(kind: str, frame: pd.DataFrame) -> Counter[str]:
    """Counts the roll-outs of which each thing was said on any night, and those found worse within a week."""
    model = {"predictions": "score", "version": "build"}
    spec = {"target": "label", "time": "day", "slices": ["region"], "models": {"m": model}} | SPECS[kind]
    results = reportgen.run(spec, datasets={"test": frame}, jobs=1)._results
    releases = Releases.of(results, results.date, None, "m")
    assert releases is not None
    better = results.setting.define(releases.metric).better
    days = sorted(releases.contrasts)
    said: Counter[str] = Counter()
    for start in range(0, len(days), NIGHTS):
        looks = []
        for end in range(start + 1, start + NIGHTS + 1):
            so_far = replace(releases, contrasts={day: releases.contrasts[day] for day in days[start:end]})
            comparison = so_far.compared("new", "old")
            looks.append("unlike" if comparison.differ_in else comparison.standing(better))
        said.update({*looks, *(["worse in a week"] if "worse" in looks[:7] else [])})
    return said


def main(rollouts: int) -> None:
    audits = rollouts // AT_ONCE
    print(f"{audits * AT_ONCE} roll-outs each, of {NIGHTS} nights of {ROWS} rows")
    for kind in SPECS:
        for share, is_worse in ((0.02, False), (0.2, False), (0.2, True)):
            said: Counter[str] = Counter()
            for seed in range(audits):
                said += ever_said(kind, table(kind, share, is_worse, seed))
            words = ("better", "worse", "worse in a week", "unlike")
            rates = ", ".join(f"{word} {said[word] / audits / AT_ONCE:.1%}" for word in words)
            print(f"{kind}, {'worse' if is_worse else 'equal'} version on {share:.0%}: {rates}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300)
