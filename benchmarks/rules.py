"""How often a requirement holds on new rows, what review loses against the best, and how the new intervals cover.

    python benchmarks/rules.py [--runs 1000] [PART ...]

The parts are require, review and intervals. Each prints a Markdown table. Together they take about ten minutes.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from decisions import Row, judged, print_table, study_of
from scipy.special import expit, logit, ndtri
from scipy.stats import binom, ks_2samp
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score
from worlds import drawn, forest_scores, gaussian, shaped

GROUP_SIZE = 10


class Setting(NamedTuple):
    population: Callable[[], pd.DataFrame]
    rows: int
    miss: float
    keys: dict[str, Any]
    has_dev: bool = True


@cache
def grouped() -> pd.DataFrame:
    """Groups of ten rows of one class, which share half of their noise."""
    rng = np.random.default_rng(0)
    label = np.repeat(rng.random(100_000) < 0.2, GROUP_SIZE)
    noise = (np.repeat(rng.normal(size=100_000), GROUP_SIZE) + rng.normal(size=len(label))) * np.sqrt(0.5)
    shift = np.sqrt(2) * ndtri(0.85)
    return pd.DataFrame({"y": label, "a": expit(logit(0.2) + shift * (shift * label + noise) - shift**2 / 2)})


@cache
def weighted() -> pd.DataFrame:
    population = gaussian(0.2, 0.85)
    return population.assign(w=np.random.default_rng(0).lognormal(size=len(population)))


def _sample(setting: Setting, rng: np.random.Generator) -> pd.DataFrame:
    population = setting.population()
    if "group" not in setting.keys:
        return drawn(population, rng, setting.rows)
    starts = GROUP_SIZE * rng.integers(0, len(population) // GROUP_SIZE, setting.rows // GROUP_SIZE)
    rows = (starts[:, None] + np.arange(GROUP_SIZE)).ravel()
    return population.take(rows).assign(g=np.arange(len(rows)) // GROUP_SIZE)


def _study(setting: Setting, sample: pd.DataFrame, other: pd.DataFrame, **keys: Any) -> Any:
    sets = {"dev": sample, "test": other} if setting.has_dev else {"test": sample}
    return study_of(sets, costs={"fp": 1, "fn": setting.miss}, **setting.keys, **keys)


def _rate(metric: str, population: pd.DataFrame, acted: np.ndarray) -> float:
    label = population.y.to_numpy()
    weight = population.w.to_numpy() if "w" in population else np.ones(len(label))
    among = {"recall": label, "false_positive_rate": ~label, "precision": acted}[metric] * weight
    return float((label if metric == "precision" else acted) @ among / among.sum()) if among.any() else 1.0


def _by_order_statistics(metric: str, limit: float, sample: pd.DataFrame) -> float:
    """The threshold of Tong, Feng and Li (2018), from SciPy's binomial."""
    is_recall = metric == "recall"
    scores = np.sort(sample.a[sample.y == is_recall].to_numpy())
    places = np.arange(1, len(scores) + 1)
    k = places[binom.sf(places - 1, len(scores), 1 - limit if is_recall else limit) >= 0.95].max(initial=1)
    return float(scores[k - 1] if is_recall else np.nextafter(scores[-k], np.inf))


def require(setting: Setting, runs: int) -> Row:
    """Over the runs in which a threshold qualified."""
    ((metric, limit),) = setting.keys["require"].items()
    population = setting.population()
    scores = population.a.to_numpy()
    rng = np.random.default_rng(1)
    ours = []
    rules = []
    for _ in range(runs):
        sample = _sample(setting, rng)
        study = _study(setting, sample, sample)
        policy = study.policies["a"]
        if not policy.shown[metric].holds:
            continue
        acted = scores >= policy.threshold
        if policy.band is not None:
            error_rate = study.review.error_rate
            acted = np.where((scores >= policy.band.start) & ~acted, np.abs(population.y - error_rate), acted)
        ours.append(_rate(metric, population, acted))
        if metric != "precision" and not {"weight", "group", "review"} & setting.keys.keys():
            rules.append(_rate(metric, population, scores >= _by_order_statistics(metric, limit, sample)))
    holds = np.less_equal(ours, limit) if metric == "false_positive_rate" else np.greater_equal(ours, limit)
    by_rule = float(np.mean(rules)) if rules else np.nan
    return {
        "Qualifies": len(ours) / runs,
        "Holds": holds.mean(),
        "Mean": np.mean(ours),
        "The plain rule's mean": by_rule,
    }


def review(setting: Setting, runs: int) -> Row:
    """What review saves on a large set, short of what it would with the true probabilities."""
    truth = gaussian(0.1, 0.85).head(50_000)
    test = setting.population().head(50_000)
    chance = truth.a.to_numpy()
    price = setting.keys["review"]["cost"]
    alone = np.minimum(chance * setting.miss, 1 - chance)
    places = round(len(test) * setting.keys["review"].get("capacity", {"share": 1})["share"])
    best = alone.sum() - np.sort(np.maximum(alone - price, 0))[::-1][:places].sum()
    rng = np.random.default_rng(1)
    costs = []
    for _ in range(runs):
        sample = _study(setting, _sample(setting, rng), test).headline
        reviewed = sample.reviewed("a")()
        costs.append(
            (1 - reviewed) @ np.where(sample.eligible["a"], 1 - chance, chance * setting.miss) + price * reviewed.sum()
        )
    return {
        "Cost over the least possible": np.mean(costs) / best - 1,
        "Deciding alone at its best": alone.sum() / best - 1,
    }


def intervals(setting: Setting, runs: int) -> Row:
    population = setting.population()
    label = population.y.to_numpy()
    acted = population.a.to_numpy() >= 0.2
    true = {
        "ks": ks_2samp(population.a[label], population.a[~label]).statistic,
        "balanced_accuracy": balanced_accuracy_score(label, acted),
        "kappa": cohen_kappa_score(label, acted),
    }
    rng = np.random.default_rng(1)
    covered = []
    for _ in range(runs):
        sample = _sample(setting, rng)
        evidence, _ = judged(_study(setting, sample, sample, threshold=0.2))
        rows = {metric: evidence.get(metric, "a") for metric in true}
        covered.append([row.low <= true[metric] <= row.high for metric, row in rows.items()])
    return dict(zip(["KS", "Balanced accuracy", "Kappa"], np.mean(covered, axis=0), strict=True))


USUAL = partial(gaussian, 0.2, 0.85)
RECALL = {"require": {"recall": 0.9}}
FALSE_ALARMS = {"require": {"false_positive_rate": 0.05}}
REVIEW = {"review": {"cost": 0.3}}
LIMITED = {"review": {"cost": 0.3, "capacity": {"share": 0.1}}}
PARTS = {
    "require": (
        require,
        1.0,
        {
            "Recall 90%, 50 positives": Setting(USUAL, 250, 2, RECALL),
            "Recall 90%, 200 positives": Setting(USUAL, 1000, 2, RECALL),
            "Recall 90%, 1% positives, a miss costs 20": Setting(partial(gaussian, 0.01, 0.9), 10_000, 20, RECALL),
            "Recall 90%, skewed scores": Setting(partial(shaped, "skewed", 0.2, 0.85), 1000, 2, RECALL),
            "Recall 80%, a forest's tied scores": Setting(forest_scores, 1500, 2, {"require": {"recall": 0.8}}),
            "Recall 90%, no dev": Setting(USUAL, 1000, 2, RECALL, has_dev=False),
            "Recall 90%, lognormal weights": Setting(weighted, 2000, 2, RECALL | {"weight": "w"}),
            "Recall 90%, groups of 10": Setting(grouped, 5000, 2, RECALL | {"group": "g"}),
            "Recall 90%, with review": Setting(USUAL, 1000, 2, RECALL | {"review": {"cost": 0.4, "error_rate": 0.03}}),
            "False positives 5%, 200 negatives": Setting(USUAL, 250, 9, FALSE_ALARMS),
            "False positives 5%, heavy-tailed": Setting(
                partial(shaped, "heavy-tailed", 0.2, 0.85), 1000, 9, FALSE_ALARMS
            ),
            "False positives 1%": Setting(USUAL, 2000, 9, {"require": {"false_positive_rate": 0.01}}),
            "False positives 5%, groups of 10": Setting(grouped, 5000, 9, FALSE_ALARMS | {"group": "g"}),
            "Precision 60%": Setting(USUAL, 2000, 9, {"require": {"precision": 0.6}}),
            "Precision 70%, negatives on top": Setting(
                partial(shaped, "negatives on top", 0.3, 0.9), 3000, 9, {"require": {"precision": 0.7}}
            ),
        },
    ),
    "review": (
        review,
        0.05,
        {
            "Calibrated": Setting(partial(gaussian, 0.1, 0.85), 2000, 9, REVIEW),
            "Calibrated, capacity 10%": Setting(partial(gaussian, 0.1, 0.85), 2000, 9, LIMITED),
            "Overconfident": Setting(partial(shaped, "overconfident", 0.1, 0.85), 2000, 9, REVIEW),
            "Overconfident, capacity 10%": Setting(partial(shaped, "overconfident", 0.1, 0.85), 2000, 9, LIMITED),
            "Ten levels, capacity 10%": Setting(partial(shaped, "ten levels", 0.1, 0.85), 2000, 9, LIMITED),
        },
    ),
    "intervals": (
        intervals,
        0.5,
        {
            "AUC 0.85, 40 positives": Setting(USUAL, 200, 4, {}, has_dev=False),
            "AUC 0.85, 600 positives": Setting(USUAL, 3000, 4, {}, has_dev=False),
            "AUC 0.6, 100 positives": Setting(partial(gaussian, 0.2, 0.6), 500, 4, {}, has_dev=False),
            "AUC 0.9, 2% positives": Setting(partial(gaussian, 0.02, 0.9), 3000, 4, {}, has_dev=False),
            "Groups of 10": Setting(grouped, 3000, 4, {"group": "g"}, has_dev=False),
        },
    ),
}


def measure(part: str, name: str, runs: int) -> Row:
    function, _, settings = PARTS[part]
    return function(settings[name], runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--runs", type=int, default=1000, help="each part takes its own multiple of this")
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for part in arguments.parts:
            _, multiple, settings = PARTS[part]
            runs = round(multiple * arguments.runs)
            print_table(f"{part}, {runs} runs", settings, list(pool.map(partial(measure, part, runs=runs), settings)))


if __name__ == "__main__":
    main()
