"""Time and peak memory of joining ten million outcomes: `python benchmarks/labels.py [SCORED_ROWS ...]`.

PostgreSQL is measured too if REPORTGEN_TEST_POSTGRES has the address of a scratch server, which gets two tables.
"""

import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet
import sqlalchemy
from harness import WORK, ours, table

OUTCOMES = 10_000_000
SERVER = "REPORTGEN_TEST_POSTGRES"
# Text ids are as long as a UUID.
PREFIX = "3f2b8c1e-9a4d-4e7b-b5c6-"


def write(kind: str, sizes: list[int]) -> None:
    """Writes the outcomes in a random order, and the scores of the first rows."""
    rows = table(OUTCOMES, models=1, slices=8, seed=0)
    ids = pyarrow.array(np.arange(OUTCOMES) + 10**11)
    if kind == "text":
        ids = pyarrow.compute.binary_join_element_wise(PREFIX, ids.cast("string"), "")
    rows = rows.append_column("id", ids)
    for size in sizes:
        pyarrow.parquet.write_table(rows.drop_columns("label")[:size], WORK / f"scores-{kind}-{size}.parquet")
    outcomes = rows.select(["id", "label"]).take(np.random.default_rng(0).permutation(OUTCOMES))
    pyarrow.parquet.write_table(outcomes, WORK / f"outcomes-{kind}.parquet")
    pyarrow.csv.write_csv(outcomes, WORK / f"outcomes-{kind}.csv")
    if SERVER in os.environ:
        copy_to_server(kind)


def copy_to_server(kind: str) -> None:
    with sqlalchemy.create_engine(os.environ[SERVER]).begin() as connection:
        connection.exec_driver_sql(f"drop table if exists outcomes_{kind}")
        connection.exec_driver_sql(f"create unlogged table outcomes_{kind} (id {kind}, label smallint)")
        statement = f"copy outcomes_{kind} from stdin (format csv, header)"
        with connection.connection.cursor().copy(statement) as copy, (WORK / f"outcomes-{kind}.csv").open("rb") as file:
            while chunk := file.read(2**23):
                copy.write(chunk)


def measure(kind: str, size: int, labels: str) -> str:
    spec = WORK / "labels.yaml"
    spec.write_text(
        f"target: label\nid: id\ndatasets: {{test: scores-{kind}-{size}.parquet}}\nlabels: {labels}\n"
        "models: {m0: {predictions: m0}}\ncosts: {tp: 5, fp: 5}\nbenefits: {tp: 50}\nslices: [segment]\n"
    )
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    timing = ours(spec, "--memory", "2GB")
    return f"{timing}, {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before:.0f} s of CPU"


def main(sizes: list[int]) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    for kind in ("bigint", "text"):
        # Elsewhere, since a timed process inherits this one's peak memory.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write, kind, sizes).result()
        sources = {"Parquet": f"outcomes-{kind}.parquet", "CSV": f"outcomes-{kind}.csv"}
        if SERVER in os.environ:
            sources["PostgreSQL"] = f"{{sql: select * from outcomes_{kind}, url_env: {SERVER}}}"
        for size in sizes:
            for name, labels in sources.items():
                print(f"{size:,} scored rows, {kind} ids, {name}: {measure(kind, size, labels)}", flush=True)


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [100_000, OUTCOMES])
