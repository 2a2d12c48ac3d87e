"""Streamed tables: on this machine, and on a local Dask cluster. Prints rows of a Markdown table.

It needs 3 GB of disk. `billion` takes ten times as long as `workers`.
"""

import argparse
import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
from harness import WORK, data, ours, spec

ROWS = 100_000_000
LIMIT = ("--memory", "2GB")
COPIES = 10
# Well into the passes, on any machine that takes minutes over them.
SECONDS_BEFORE_THE_LOSS = 300


def figures() -> pd.DataFrame:
    """Of the last run."""
    metrics = pd.read_csv(WORK / "out/audit/metrics.csv", low_memory=False)
    wanted = metrics.query("metric in ('roc_auc', 'gain', 'gain_within_budget') and se > 0")
    wanted = wanted.fillna({"slice": "", "versus": ""})
    return wanted.set_index(["metric", "slice", "model", "versus"])[["value", "se"]]


def here() -> None:
    print(f"| {ROWS:,} rows, `--memory 2GB` | {ours(spec(data(ROWS, suffix='')), *LIMIT)} |", flush=True)


def on_a_cluster(folder: Path, workers: int, *, loses_one: bool = False) -> str:
    from distributed import LocalCluster

    address = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit="2GB", **address) as cluster:
        is_done = threading.Event()
        peaks: dict[int, int] = {}

        def watch() -> None:
            while not is_done.wait(0.2):
                for pid in filter(None, (nanny.pid for nanny in cluster.workers.values())):
                    with suppress(psutil.Error):
                        peaks[pid] = max(peaks.get(pid, 0), psutil.Process(pid).memory_info().rss)

        threading.Thread(target=watch, daemon=True).start()
        loss = threading.Timer(SECONDS_BEFORE_THE_LOSS, lambda: psutil.Process(cluster.workers[0].pid).kill())
        if loses_one:
            loss.start()
        try:
            timing = ours(spec(folder), *LIMIT, "--scheduler", cluster.scheduler_address)
        finally:
            is_done.set()
            loss.cancel()
    return f"{timing} | {max(peaks.values()) / 1e6:,.0f} MB | {len(peaks) - workers} lost"


def workers() -> None:
    for number in (1, 2):
        print(f"| {ROWS:,} rows, {number} workers | {on_a_cluster(data(ROWS, suffix=''), number)} |", flush=True)


def billion() -> None:
    """The same files, linked ten times. One worker is killed on the way."""
    folder = WORK / "billion"
    if not folder.exists():
        for copy in range(COPIES):
            shutil.copytree(data(ROWS, suffix=""), folder / f"copy={copy}", copy_function=os.link)
    print(f"| {COPIES * ROWS:,} rows, 2 workers | {on_a_cluster(folder, 2, loses_one=True)} |")
    print(figures().loc[[("roc_auc", "", "m0", ""), ("gain_within_budget", "", "m0", "")]].to_string(float_format=repr))


def main() -> None:
    runs = {each.__name__: each for each in (here, workers, billion)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", choices=runs)
    for name in parser.parse_args().runs:
        runs[name]()


if __name__ == "__main__":
    main()
