"""How time and memory grow with rows, models, slices and specs. Prints a Markdown table."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from harness import WORK, data, ours, spec
from scipy.special import expit
from sklearn.metrics import roc_auc_score

MILLION = 1_000_000


def auc_error(folder: Path) -> float:
    rows = pd.read_parquet(folder, columns=["label", "m0"])
    metrics = pd.read_csv(WORK / "out/audit/metrics.csv", float_precision="round_trip", low_memory=False)
    (reported,) = metrics.query("metric == 'roc_auc' and model == 'm0' and versus.isna() and slice.isna()").value
    return abs(reported - roc_auc_score(rows.label, rows.m0))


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
    parser.add_argument(
        "--huge", action="store_true", help="only 100 million rows, which need 3 GB of disk and 12 GB of memory"
    )
    parser.add_argument("--search", action="store_true", help="only the search for weak segments")
    arguments = parser.parse_args()
    if arguments.search:
        search_timings()
        return
    if arguments.huge:
        folder = data(100 * MILLION, suffix="")
        print(f"| 100,000,000 rows in 20 Parquet files | {ours(spec(folder))} |", flush=True)
        print(f"The AUC differs from scikit-learn's by {auc_error(folder):.1e}")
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
