"""Whether the search finds a planted weak segment, finds none in a sound model, and prices what it finds.

    python benchmarks/segments.py [--runs 400] [--sliceline RUNS]

The comparison needs `pip install sliceline`, which searches the rows' losses with each number cut into fifths. With 40
runs of it, the script takes about 15 minutes. A segment counts as the planted one from a Jaccard overlap of 0.7.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

from decisions import Row, print_table, study_of

# isort: split
import numpy as np
import pandas as pd
from planted import CATEGORIES, COLUMNS, NUMBERS, World, jaccard, meeting

from reportgen.results.details import Segment
from reportgen.results.records import Metric
from reportgen.sections.losses.segments import weak_segments

SAME_SEGMENT = 0.7
VARIANTS = {"": {}, ", groups": {"has_groups": True}, ", weights": {"has_weights": True}}
VARIANTS[", miscalibrated"] = {"is_miscalibrated": True}
WORLDS = {
    f"{task.capitalize()}{name}": World(task, **keys)
    for task in ("binary", "regression", "multiclass")
    for name, keys in VARIANTS.items()
}


def first_found(world: World, frame: pd.DataFrame) -> tuple[Any, Any]:
    """The first segment and its gain, or None twice."""
    records = list(weak_segments(study_of({"test": frame}, **world.keys), "m"))
    segments = (each for each in records if isinstance(each, Segment))
    gains = (each for each in records if isinstance(each, Metric) and each.metric == "recoverable_gain")
    return next(segments, None), next(gains, None)


def ours(world: World, runs: int) -> Row:
    rng = np.random.default_rng(1)
    population = world.table(rng, 400_000)
    before = world.losses(population)
    hits, estimates, truths, covered = [], [], [], []
    for _ in range(runs):
        frame = world.table(rng)
        segment, gain = first_found(world, frame)
        hits.append(bool(segment) and jaccard(meeting(frame, segment.conditions), frame.inside) >= SAME_SEGMENT)
        if segment:
            after = world.losses(
                population, segment.correction * meeting(population, segment.conditions), segment.of_class
            )
            truths.append(len(frame) * np.average(before - after, weights=population.weight))
            estimates.append(gain.value)
            covered.append(gain.low is not None and gain.low <= truths[-1] <= gain.high)
    alarms = [first_found(world, world.table(rng, is_planted=False))[0] is not None for _ in range(runs)]
    # A true gain can be near 0, so errors are given as shares of what the planted segment loses.
    ceiling = len(frame) * np.average(before * population.inside, weights=population.weight)
    errors = np.subtract(estimates, truths) / ceiling
    return {
        "Planted comes first": np.mean(hits),
        "Reports one for a sound model": np.mean(alarms),
        "Bias of the gain": errors.mean(),
        "Its standard error": errors.std() / np.sqrt(len(errors)),
        "Interval covers": np.mean(covered),
    }


def _slicelines_first(world: World, frame: pd.DataFrame) -> np.ndarray | None:
    from sliceline.slicefinder import Slicefinder

    binned = [pd.qcut(frame[name], 5, labels=False) for name in NUMBERS]
    codes = np.column_stack([*binned, *(pd.factorize(frame[name])[0] for name in CATEGORIES)])
    assert codes.shape[1] == len(COLUMNS)
    if world.task == "binary":
        losses = -np.log(np.where(frame.y == 1, frame.score, 1 - frame.score))
    else:
        losses = world.losses(frame)
    finder = Slicefinder(alpha=0.95, k=1, max_l=2, min_sup=20, verbose=False).fit(codes, losses)
    return finder.transform(codes)[:, 0].astype(bool) if len(finder.top_slices_) else None


def sliceline(world: World, runs: int) -> Row:
    rng = np.random.default_rng(1)
    frames = [world.table(rng) for _ in range(runs)]
    found = [(_slicelines_first(world, frame), frame.inside) for frame in frames]
    alarms = [_slicelines_first(world, world.table(rng, is_planted=False)) is not None for _ in range(runs)]
    hits = [rows is not None and jaccard(rows, inside) >= SAME_SEGMENT for rows, inside in found]
    return {"Planted comes first": np.mean(hits), "Reports one for a sound model": np.mean(alarms)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--sliceline", type=int, default=0, metavar="RUNS")
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        if arguments.runs:
            print_table("reportgen", WORLDS, list(pool.map(partial(ours, runs=arguments.runs), WORLDS.values())))
        if arguments.sliceline:
            plain = {name: world for name, world in WORLDS.items() if "," not in name}
            print_table(
                "sliceline", plain, list(pool.map(partial(sliceline, runs=arguments.sliceline), plain.values()))
            )


if __name__ == "__main__":
    main()
