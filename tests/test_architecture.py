"""The examples of docs/architecture.md work as they are written, in a copy of the package."""

import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import BLANK_CHART, ROOT, Page, scored
from manual import blocks

# With these limits, tables of a few thousand rows are counted in bins, in batches, and streamed.
LOW_LIMITS = """
from reportgen.data import partitions, sample, sizing

sample.SAMPLE_ROWS, sizing.HELD_ROWS = 3000, 10_000
partitions.BATCH_ROWS, partitions.PARTITION_ROWS = 4000, 8000
"""
# Only the page's words are read, so no chart is drawn.
NO_CHARTS = f"""
from reportgen.render.charts import renderer

renderer.to_svg = lambda *_: lambda: {BLANK_CHART!r}
"""
SCRIPT = """
import reportgen

for name in ("small", "held", "streamed"):
    spec = {"name": name, "target": "label", "datasets": {"test": f"{name}.parquet"}, "threshold": "median"}
    report = reportgen.run(spec | {"models": {"m": {"predictions": "score"}}}, jobs=1)
    report.save("reports", ["html"] if name == "small" else [])
"""


def add_the_examples():
    shutil.copytree(ROOT / "reportgen", "reportgen")
    shutil.copytree(ROOT / "templates", "reportgen/templates")
    for block in blocks(ROOT / "docs/architecture.md"):
        text = textwrap.dedent(block.text)
        if named := re.match(r"{?# (?:reportgen/)?([\w/]+\.\w+)", text):
            path = Path("reportgen", named[1])
            if path.exists():
                edit(path, "\nNAMED = {", f"\n{text}\nNAMED = {{MEDIAN: choose_median, ")
            else:
                path.write_text(text, encoding="utf-8")
    edit(Path("reportgen/sections/registry.py"), '"checks",', '"confident_misses", "checks",')


def edit(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


@pytest.mark.parametrize(
    ("limits", "sizes"),
    [
        pytest.param(LOW_LIMITS, {"small": 3000, "held": 9000, "streamed": 15_000}, id="low limits"),
        pytest.param(
            "", {"small": 3000, "held": 210_000, "streamed": 1_100_000}, id="real limits", marks=pytest.mark.long
        ),
    ],
)
def test_a_new_section_and_a_new_rule_are_right_on_small_and_large_tables(limits, sizes):
    add_the_examples()
    frames = {name: scored(rows) for name, rows in sizes.items()}
    for name, frame in frames.items():
        frame.to_parquet(f"{name}.parquet")
    subprocess.run([sys.executable, "-c", limits + NO_CHARTS + SCRIPT], check=True)
    for name, frame in frames.items():
        metrics = pd.read_csv(f"reports/{name}/metrics.csv").query("model == 'm' and versus.isna()").set_index("metric")
        missed = (frame.label == 1) & (frame.score < 0.05)
        expected = [missed.mean(), missed.sem(), np.sort(frame.score)[len(frame) // 2]]
        found = [*metrics.loc["confident_misses", ["value", "se"]], metrics.value["threshold"]]
        assert found == pytest.approx(expected, rel=1e-9)
        results = Path(f"reports/{name}/results.json").read_text("utf-8")
        assert ("coarsened" in results, "read_in_parts" in results) == (name != "small", name == "streamed")
    page = Page(Path("reports/small/report.html").read_text("utf-8"))
    assert re.search(r"sure and wrong\? m confidently misses \d\.\d+% .* Confident misses", page.text)
