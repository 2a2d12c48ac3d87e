"""A folder or a pattern gives the rows that its writer committed, all of them, or a refusal."""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from helpers import audit, refusal, scored

from reportgen.storage import StorageError, find_files

pytestmark = pytest.mark.quick

FRAME = scored(100)
NOBODY = 65534


def part(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    FRAME.to_parquet(path)
    return Path(path).name


def databricks_write(folder, transaction, *, replacing=(), commits=True):
    name = part(f"{folder}/part-00000-tid-{transaction}-a1-c000.snappy.parquet")
    Path(folder, f"_started_{transaction}").touch()
    if commits:
        Path(folder, f"_committed_{transaction}").write_text(json.dumps({"added": [name], "removed": list(replacing)}))
    return name


def rows(path):
    return audit("", datasets={"test": path})("rows", "")


@pytest.mark.parametrize("path", ["lake", "lake/day=2", "lake/*/*.parquet"])
def test_a_databricks_write_that_was_not_committed_is_refused(path):
    databricks_write("lake/day=1", 11)
    databricks_write("lake/day=2", 11)
    databricks_write("lake/day=2", 22, commits=False)
    assert "lake/day=2 has _started_22, a write that has not been committed" in refusal("", datasets={"test": path})
    for file in Path("lake/day=2").glob("*22*"):
        file.unlink()
    assert rows(path) == (100 if path == "lake/day=2" else 200)


@pytest.mark.parametrize("path", ["lake", "lake/*.parquet"])
def test_files_that_databricks_replaced_or_abandoned_are_left_out(path):
    first = databricks_write("lake", 11)
    databricks_write("lake", 22, replacing=[first])
    databricks_write("lake", 33)
    part("lake/part-00000-tid-33-b2-c000.snappy.parquet")
    assert rows(path) == 200


@pytest.mark.parametrize("path", ["lake", "lake/*", "lake/*/*.parquet", "lake/**/*.parquet"])
@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log", "a Delta table"), ("_spark_metadata", "the output of a Spark")]
)
def test_a_table_with_a_log_is_found_among_plain_folders(path, log, kind):
    for folder in "abc":
        part(f"lake/{folder}/0.parquet")
    Path("lake/b", log).mkdir()
    Path("lake/b", log, "0").write_text("v1")
    assert f"lake/b is {kind}" in refusal("", datasets={"test": path})


@pytest.mark.skipif(not hasattr(os, "seteuid"), reason="it needs the permissions of a Unix")
@pytest.mark.parametrize("path", ["*/*.parquet", "*/0.parquet", "**/*.parquet", "*", "."])
@pytest.mark.parametrize("mode", [0o000, 0o444])
def test_a_folder_that_cannot_be_read_is_refused_and_not_passed_over(path, mode):
    user = os.geteuid()
    with TemporaryDirectory() as lake:
        for folder in "abc":
            part(f"{lake}/{folder}/0.parquet")
        Path(lake).chmod(0o755)
        Path(lake, "b").chmod(mode)
        # Root may read anything.
        os.seteuid(user or NOBODY)
        try:
            with pytest.raises(StorageError, match=r"Permission denied"):
                find_files(f"{lake}/{path}")
        finally:
            os.seteuid(user)
