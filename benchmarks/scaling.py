"""How time and memory grow with rows, models, slices and specs. Prints a Markdown table."""

import argparse

import numpy as np
import pandas as pd
from harness import WORK, data, ours, spec
from scipy.special import expit

MILLION = 1_000_000


def search_timings() -> None:
    """A million rows of 30 columns, with five planted segments, and with the search off and on."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(MILLION, 20)).astype(np.float32)).add_prefix("x")
    for number in range(10):
        frame[f"c{number}"] = pd.Categorical.from_codes(rng.integers(0, 20, MILLION), list("abcdefghijklmnopqrst"))
    columns = list(frame)
    linear = rng.normal(-2, 1, MILLION)
    fault = sum((frame[f"c{number}"] == "a") & (frame[f"x{number}"] > 0) for number in range(5))
    frame = frame.assign(m0=expit(linear), label=(rng.random(MILLION) < expit(linear + 2 * fault)) * 1)
    WORK.mkdir(parents=True, exist_ok=True)
    frame.assign(segment="all").to_parquet(WORK / "wide.parquet")
    for name, searched in (("off", "false"), ("on", columns)):
        file = spec(WORK / "wide.parquet", models=1)
        file.write_text(f"{file.read_text()}segments: {searched}\n")
        print(f"| 1,000,000 rows of 30 columns, with the search {name} | {ours(file, repeats=5)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--search", action="store_true", help="only the search for weak segments")
    arguments = parser.parse_args()
    if arguments.search:
        search_timings()
        return
    print("| Work | Time and memory |\n|---|---|")
    for rows, models, slices, suffix in (
        (MILLION, 3, 8, ".parquet"),
        (MILLION, 3, 8, ".csv"),
        (3 * MILLION, 3, 8, ".parquet"),
        (MILLION, 10, 8, ".parquet"),
        (MILLION, 20, 8, ".parquet"),
        (MILLION, 3, 100, ".parquet"),
        (MILLION, 3, 200, ".parquet"),
        (MILLION, 20, 200, ".parquet"),
    ):
        timing = ours(spec(data(rows, models, slices, suffix), models), repeats=3)
        print(f"| {rows:,} rows of {suffix[1:]}, {models} models, {slices} slices | {timing} |", flush=True)
    fleet = [spec(data(5_000), name=f"audit{number}") for number in range(8)]
    for specs, jobs in ((fleet[:1], []), (fleet, ["--jobs", 1]), (fleet, [])):
        timing = ours(*specs, *jobs, formats="html,pdf", repeats=3)
        print(f"| {len(specs)} × 5,000 rows with PDF{', `--jobs 1`' if jobs else ''} | {timing} |", flush=True)


if __name__ == "__main__":
    main()
