"""How often the intervals of the fairness review cover a known truth: python benchmarks/fairness.py [AUDITS]"""

import sys

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, ndtr

import reportgen

# How much higher each model scores the group, in standard deviations.
SHIFTS = {"new": 0.6, "old": 0.2}
SPEC = {
    "target": "label",
    "models": {name: {"predictions": name} for name in SHIFTS},
    "champion": "old",
    "threshold": 0.5,
    "fairness": {"attributes": {"sex": "male"}, "favourable": "leave"},
}
# Each has its rows, the group's share of them, and further keys of the spec.
CASES = {
    "400 rows": (400, 0.4, {}),
    "400 rows, about 20 of them in the group": (400, 0.05, {}),
    "600 rows with lognormal weights": (600, 0.4, {"weight": "weight"}),
    "1,500 rows in 30 clusters": (1500, 0.4, {"group": "cluster"}),
    "600 rows and a budget for a fifth": (600, 0.4, {"budget": {"share": 0.2}}),
}
CLUSTERS = 30


def people(rows: int, share: float, seed: int, *, is_clustered: bool) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    is_female = rng.random(rows) < share
    cluster = rng.integers(0, CLUSTERS, rows)
    signal = rng.normal(size=rows)
    if is_clustered:
        # A cluster moves both sexes, though not by quite the same amount.
        effects = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], CLUSTERS)
        signal = 0.8 * signal + 0.6 * effects[cluster, is_female * 1]
    weaker = 0.8 * signal + 0.6 * rng.normal(size=rows)
    return pd.DataFrame(
        {
            "sex": np.where(is_female, "female", "male"),
            "label": (rng.random(rows) < expit(2 * signal)) * 1,
            "new": expit(signal + SHIFTS["new"] * is_female),
            "old": expit(weaker + SHIFTS["old"] * is_female),
            "weight": rng.lognormal(0, 0.8, rows),
            "cluster": cluster,
        }
    )


def true_ratio(shift: float, share: float, budget: dict[str, float] | None) -> float:
    cut = 0.0
    if budget:
        cut = brentq(lambda at: share * ndtr(shift - at) + (1 - share) * ndtr(-at) - budget["share"], -5, 5)
    return float(ndtr(cut - shift) / ndtr(cut))


def main(audits: int) -> None:
    for name, (rows, share, keys) in CASES.items():
        new, old = (true_ratio(shift, share, keys.get("budget")) for shift in SHIFTS.values())
        covered = []
        for seed in range(audits):
            frame = people(rows, share, seed, is_clustered="group" in keys)
            table = reportgen.run(SPEC | keys, datasets={"test": frame}, jobs=1).metrics
            found = table.query("metric == 'impact_ratio' and slice == 'sex=female' and model == 'new'")
            truth = np.where(found.versus == "old", new - old, new)
            covered.append((found.low <= truth) & (truth <= found.high))
        of_ratio, of_change = np.mean(covered, axis=0)
        print(f"| {name} | {of_ratio:.0%} | {of_change:.0%} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
