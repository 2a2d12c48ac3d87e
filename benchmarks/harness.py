"""The benchmarks' data and specs, and timing a whole process."""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np
import psutil
import pyarrow
import pyarrow.csv
import pyarrow.parquet
from scipy.special import expit, logit

WORK = Path(__file__).resolve().parent.parent / "reports" / "benchmarks"
POSITIVES, PART_ROWS = 0.14, 5_000_000
# Without cached bytecode, imports take longer than the work.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"} | {
    "DO_NOT_TRACK": "1"
}


class Timing(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def table(rows: int, models: int, slices: int, seed: int) -> pyarrow.Table:
    rng = np.random.default_rng(seed)
    label = rng.random(rows) < POSITIVES
    segments = pyarrow.DictionaryArray.from_arrays(
        rng.integers(0, slices, rows, np.int32), [f"s{n}" for n in range(slices)]
    )
    columns = {"label": label.astype(np.int8), "segment": segments.cast(pyarrow.string())}
    for number, shift in enumerate(np.linspace(1.5, 1.1, models)):
        columns[f"m{number}"] = expit(logit(POSITIVES) + shift * rng.normal(shift * label) - shift**2 / 2)
    return pyarrow.table(columns)


def data(rows: int, models: int = 3, slices: int = 8, suffix: str = ".parquet") -> Path:
    """Made once. With no suffix it is a partitioned folder."""
    if not (path := WORK / f"{rows}-{models}-{slices}{suffix}").exists():
        # Elsewhere, since a timed process inherits this one's peak memory.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_write, path, rows, models, slices).result()
    return path


def _write(path: Path, rows: int, models: int, slices: int) -> None:
    (partial := path.with_name("partial")).parent.mkdir(parents=True, exist_ok=True)
    if path.suffix:
        write = pyarrow.csv.write_csv if path.suffix == ".csv" else pyarrow.parquet.write_table
        write(table(rows, models, slices, 0), partial)
    for part in () if path.suffix else range(rows // PART_ROWS):
        (partial / f"part={part}").mkdir(parents=True, exist_ok=True)
        pyarrow.parquet.write_table(table(PART_ROWS, models, slices, part), partial / f"part={part}/rows.parquet")
    partial.rename(path)


def spec(path: Path, models: int = 3, name: str = "audit") -> Path:
    columns = ", ".join(f"m{n}: {{predictions: m{n}}}" for n in range(models))
    (file := WORK / f"{name}.yaml").write_text(
        f"target: label\ndatasets: {{test: {path.name}}}\nmodels: {{{columns}}}\n"
        "costs: {tp: 5, fp: 5}\nbenefits: {tp: 50}\ncurrency: USD\nbudget: {share: 0.08}\nslices: [segment]\n"
    )
    return file


def timed(*command: object, repeats: int = 1) -> Timing:
    """The run with the median time. Memory is the peak of the process and its children together."""
    runs = []
    for _ in range(repeats):
        with (WORK / "last.log").open("wb") as log:
            start, peak = time.perf_counter(), 0
            process = psutil.Popen(
                list(map(str, command)), cwd=WORK, env=ENVIRONMENT, stdout=log, stderr=subprocess.STDOUT
            )
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                with suppress(psutil.Error):
                    peak = max(
                        peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
                    )
                time.sleep(0.05)
        if ended[1]:
            raise SystemExit(f"{command} failed:\n{(WORK / 'last.log').read_text()[-2000:]}")
        own_peak = ended[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        runs.append(Timing(time.perf_counter() - start, max(peak, own_peak) / 1e6))
    return median_low(runs)


def ours(*arguments: object, formats: str = "html", repeats: int = 1) -> Timing:
    return timed(
        sys.executable, "-m", "reportgen", "run", *arguments, "--out", "out", "--format", formats, repeats=repeats
    )
