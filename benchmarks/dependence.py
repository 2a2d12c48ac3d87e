"""How often the default intervals cover the truth when rows depend on each other, and the spec does not say so.

    python benchmarks/dependence.py [--runs 400] [PART ...]

The parts are coverage, flights and copies. Each prints a Markdown table. Together they take about ten minutes.
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd
from decisions import print_table, study_of
from scipy.signal import lfilter
from scipy.special import expit
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reportgen.gathering import deciding_evidence
from reportgen.tasks.registry import TASKS

MISS, THRESHOLD = 5, 0.2
MONEY = {"costs": {"fp": 1, "fn": MISS}, "threshold": THRESHOLD}
Row = dict[str, float]


class World(NamedTuple):
    """Rows whose log-odds are a signal, which the model sees, and an effect of the day and of the case."""

    keys: dict[str, str]
    cases: int = 2000
    days: int = 1
    # The spread of the days' effects, and the correlation of one day's with the next.
    day_effect: float = 0.0
    memory: float = 0.0
    # Each case is scored so many times. In a panel it has a new outcome each time, on another day.
    repeats: int = 1
    is_panel: bool = False

    def sample(self, rng: np.random.Generator) -> pd.DataFrame:
        case = np.tile(np.arange(self.cases), self.repeats)
        day = rng.integers(0, self.days, len(case))
        shocks = rng.normal(0, self.day_effect, (2, self.days + 50))
        level, skill = lfilter([np.sqrt(1 - self.memory**2)], [1, -self.memory], shocks)[:, 50:]
        signal, hidden = rng.normal(size=(2, self.cases))[:, case]
        chance = expit(-2 + level[day] + (1.3 + skill[day] / 2) * signal + hidden)
        luck = rng.random(len(case)) if self.is_panel else rng.random(self.cases)[case]
        score = expit(-1.7 + 1.1 * signal + rng.normal(0, 0.2, len(case)))
        dates = np.datetime64("2026-01-01") + day
        return pd.DataFrame({"y": luck < chance, "a": score, "case": case, "day": dates})

    def truth(self) -> tuple[float, float]:
        many = self._replace(cases=2_000_000, days=200_000, repeats=1)
        return figures(many.sample(np.random.default_rng(0)))


def figures(rows: pd.DataFrame) -> tuple[float, float]:
    """The AUC, and the gain per case."""
    return roc_auc_score(rows.y, rows.a), np.mean((rows.a >= THRESHOLD) * np.where(rows.y, MISS, -1))


DATED, NAMED = {"time": "day"}, {"id": "case"}
WORLDS = {
    "Independent rows, 10 days": World(DATED | NAMED, days=10),
    "Independent rows, 30 days": World(DATED | NAMED, days=30),
    "Independent rows, 200 days": World(DATED | NAMED, days=200),
    "10 repeats, with `id`": World(NAMED, cases=300, repeats=10),
    "10 repeats, without": World({}, cases=300, repeats=10),
    "10 days that differ a little": World(DATED, days=10, day_effect=0.25),
    "10 days that differ": World(DATED, days=10, day_effect=0.7),
    "30 days that differ a little": World(DATED, days=30, day_effect=0.25),
    "30 days that differ": World(DATED, days=30, day_effect=0.7),
    "200 days that differ": World(DATED, cases=6000, days=200, day_effect=0.7),
    "200 days, each like the last": World(DATED, cases=6000, days=200, day_effect=0.7, memory=0.7),
    "The same 300 ids on 30 days that differ": World(
        DATED | NAMED, cases=300, days=30, day_effect=0.7, repeats=10, is_panel=True
    ),
}


def intervals(rows: pd.DataFrame, keys: dict[str, Any]) -> np.ndarray:
    """The ends of the intervals for the AUC and the gain per case, and then their widths if rows were independent."""
    study = study_of({"test": rows}, **MONEY, **keys)
    evidence = deciding_evidence(study, TASKS["binary"])
    found = [evidence.get(metric, "a") for metric in ("roc_auc", "gain_per_case")]
    return np.array([[row.low, row.high] for row in found])


def summary(samples: list[pd.DataFrame], keys: dict[str, str], truth: tuple[float, float]) -> Row:
    """Shuffled and without the keys, the rows are taken to be independent."""
    default = np.array([intervals(rows, keys) for rows in samples])
    plain = np.array([intervals(rows.sample(frac=1, random_state=0), {}) for rows in samples])

    def covers(ends: np.ndarray) -> np.ndarray:
        return ((ends[:, :, 0] <= truth) & (truth <= ends[:, :, 1])).mean(axis=0)

    width = (np.ptp(default, axis=2) / np.ptp(plain, axis=2)).mean(axis=0)
    names = ["AUC covers", "Money covers", "AUC, as independent", "Money, as independent", "AUC width", "Money width"]
    return dict(zip(names, [*covers(default), *covers(plain), *width], strict=True))


def coverage(world: World, runs: int) -> Row:
    rng = np.random.default_rng(1)
    return summary([world.sample(rng) for _ in range(runs)], world.keys, world.truth())


def flights(days: int, runs: int) -> Row:
    """Days of the example's real flights, drawn with replacement, with 100 flights from each."""
    table = pd.read_csv(Path(__file__).parent.parent / "examples/flights/flights.csv")
    population = pd.DataFrame({"y": table.late, "a": table.p_late, "day": table.day})
    by_day = [rows for _, rows in population.groupby("day")]
    rng = np.random.default_rng(1)

    def sample(days: int) -> pd.DataFrame:
        drawn = [
            by_day[each].sample(100, replace=True, random_state=rng) for each in rng.integers(0, len(by_day), days)
        ]
        return pd.concat(drawn).assign(day=np.datetime64("2026-01-01") + np.arange(days).repeat(100))

    return summary([sample(days) for _ in range(runs)], DATED, figures(sample(10_000)))


LEARNERS = {
    "Logistic regression": lambda: make_pipeline(StandardScaler(), LogisticRegression()),
    "A forest": lambda: RandomForestClassifier(50, min_samples_leaf=3, random_state=0),
}


def copies(learner: str, runs: int) -> Row:
    """How often the number of repeats is found, from scikit-learn's scores on 300 of its diabetes patients."""
    features, progress = datasets.load_diabetes(return_X_y=True)
    rng = np.random.default_rng(1)
    found: dict[int, list[bool]] = {repeats: [] for repeats in (1, 2, 3, 5, 10)}
    for run in range(max(runs // 25, 1)):
        chosen = rng.permutation(len(progress))[:300]
        x, y = features[chosen], (progress[chosen] > 150) * 1
        folds = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=run).split(x, y))
        labels = np.concatenate([y[test] for _, test in folds])
        fits = ((LEARNERS[learner]().fit(x[train], y[train]), test) for train, test in folds)
        scores = np.concatenate([fit.predict_proba(x[test])[:, 1] for fit, test in fits])
        table = pd.DataFrame({"y": labels, "a": scores, "fold": np.arange(50).repeat(60)})
        for repeats, hits in found.items():
            study = study_of({"test": table[: 300 * repeats]})
            hits.append(study.headline.sizes.unit.copies == repeats)
    return {f"{repeats} found": float(np.mean(hits)) for repeats, hits in found.items()}


PARTS = {
    "coverage": (coverage, WORLDS),
    "flights": (flights, {f"{days} days of real flights": days for days in (14, 30, 90)}),
    "copies": (copies, {name: name for name in LEARNERS}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--runs", type=int, default=400)
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for part in arguments.parts:
            measure, settings = PARTS[part]
            rows = list(pool.map(partial(measure, runs=arguments.runs), settings.values()))
            print_table(f"{part}, {arguments.runs} runs", settings, rows)


if __name__ == "__main__":
    main()
