"""What a replay of 300 nights takes, against the same range stored with `--site`.

    python benchmarks/replay.py [OTHER]

OTHER is a folder with another commit's source, which then stores the range.
"""

import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import ENVIRONMENT, WORK

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples" / "nightly"
FOLDER = WORK / "replay"
NIGHTS = pd.date_range("2024-01-01", periods=300)
FALLEN = NIGHTS[200:210]
# The example's own fault begins after these 16 weeks.
SOUND_DAYS = 112
DATASETS = {"table": "{path: flights.parquet, window: 1d}", "files": '{path: "days/{date}.parquet"}'}


def write_inputs() -> None:
    """Draws each night from a day of the example's flights, and plants the example's fault on ten nights."""
    (FOLDER / "days").mkdir(parents=True, exist_ok=True)
    days = [day for _, day in pd.read_parquet(EXAMPLE / "flights.parquet").groupby("day")]
    rng = np.random.default_rng(0)
    nights = []
    for number, date in enumerate(NIGHTS):
        night = days[number % SOUND_DAYS].sample(frac=1, replace=True, random_state=rng).assign(day=date)
        if date in FALLEN:
            night["p_production"] = night.p_production.mask(night.origin == "EWR", night.p_production / 10)
        night.to_parquet(FOLDER / "days" / f"{date:%Y-%m-%d}.parquet", index=False)
        nights.append(night)
    pd.concat(nights).to_parquet(FOLDER / "flights.parquet", index=False)
    spec = (EXAMPLE / "late.yaml").read_text("utf-8")
    for name, dataset in DATASETS.items():
        (FOLDER / f"{name}.yaml").write_text(spec.replace(DATASETS["table"], dataset), "utf-8")


def run_range(source: Path, name: str, *options: str) -> str:
    """Runs every night with the code in `source`. Gives the time of the process and its children, and its summary."""
    dates = f"{NIGHTS[0]:%Y-%m-%d}..{NIGHTS[-1]:%Y-%m-%d}"
    command = [sys.executable, "-m", "reportgen", "run", f"{name}.yaml", "--date", dates, *options]
    environment = ENVIRONMENT | {"PYTHONPATH": os.fspath(source)}
    start, before = time.perf_counter(), cpu_seconds()
    done = subprocess.run(command, cwd=FOLDER, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode <= 1, done.stderr
    summary = done.stdout[done.stdout.rindex(f"{name}, ") :]
    return f"{time.perf_counter() - start:.1f} s, {cpu_seconds() - before:.1f} s of CPU\n{summary}"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    other = Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT
    shutil.rmtree(FOLDER, ignore_errors=True)
    write_inputs()
    for name in DATASETS:
        print("Replayed:", run_range(ROOT, name))
        print("Stored:", run_range(other, name, "--site", f"site-of-{name}"))


if __name__ == "__main__":
    main()
