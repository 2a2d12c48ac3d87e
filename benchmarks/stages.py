"""Where a run's time goes, by the moments at which it reports its progress. Prints a Markdown table."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from harness import ENVIRONMENT, WORK, data, spec

ROWS = (5_000, 1_000_000, 10_000_000)
RUNS = 5
PROGRESS = (": measuring", ": drawing the report")


def stages(file: Path) -> list[float]:
    """The seconds before measuring, in it, and after it."""
    command = [sys.executable, "-m", "reportgen", "--verbose", "run", str(file), "--out", "out", "--format", "html"]
    moments = [time.perf_counter()]
    with subprocess.Popen(
        command, cwd=WORK, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        moments += [time.perf_counter() for line in process.stdout if line.rstrip().endswith(PROGRESS)]
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return np.diff([*moments, time.perf_counter()]).tolist()


def main() -> None:
    print("| Rows | Imports and reading | Measuring | The page |\n|---|---|---|---|")
    for rows in ROWS:
        file = spec(data(rows))
        seconds = np.median([stages(file) for _ in range(RUNS)], axis=0)
        print(f"| {rows:,} | {' | '.join(f'{each:.2f} s' for each in seconds)} |", flush=True)


if __name__ == "__main__":
    main()
