"""Run by test_site.py, in a process of its own: forks writers of a site, and kills them."""

import datetime
import json
import os
import random
import re
import signal
import sys
import time
from pathlib import Path

from helpers import BLANK_CHART

import reportgen
from reportgen.catalogue import CATALOGUE
from reportgen.render.charts import renderer
from reportgen.results.store import load_results
from reportgen.site.publishing import Site

site, files = Site(Path("site")), {}


def publish(day, name="audit"):
    site.begin(name, date := datetime.date(2026, 1, 1) + datetime.timedelta(day), None)
    site.publish(name, date, files)


def forked(days, name="audit"):
    if (child := os.fork()) == 0:
        status = 1
        try:
            for day in days:
                publish(day, name)
            status = 0
        finally:
            os._exit(status)
    return child


def without_banner(path):
    return re.sub(rb"(?s)\n<!--banner-->.*?<!--/banner-->", b"", path.read_bytes())


def stored():
    return {path: without_banner(path) for path in site.root.glob("*/runs/*/*")}


def assert_sound(before):
    assert before.items() <= stored().items()
    assert all(path.read_bytes().rstrip().endswith(b"</html>") for path in site.root.rglob("*.html"))
    assert all(
        {path.name: without_banner(path) for path in run.iterdir()} == files for run in site.root.glob("*/runs/*/")
    )
    assert all(json.loads(path.read_bytes())["audits"] for path in site.root.glob("status.json"))
    assert all(path.read_bytes().endswith(b"\n") for path in site.root.glob("*/history.csv"))


def main():
    # Without the drawing, the kills land among the writes. The renderer would not survive a fork either.
    renderer.to_svg = lambda *_: lambda: BLANK_CHART
    report = reportgen.run("audit.yaml")
    files.update(report._tables | dict(report._pages(["html"])))
    publish(0)
    start = time.perf_counter()
    os.waitpid(forked([1]), 0)
    duration, rng = time.perf_counter() - start, random.Random(0)
    for day in range(2, 52):
        before, child = stored(), forked([day] * 100)
        time.sleep(rng.uniform(0, 1.5 * duration))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        assert_sound(before)
    statuses = [entry.status for entry in site.archive("audit").entries()]

    before = stored()
    assert [os.waitpid(child, 0)[1] for child in [forked([60, 60, 61, 62, 63], "both") for _ in range(2)]] == [0, 0]
    publish(70)
    assert_sound(before)
    assert "damaged" not in statuses
    assert not list(site.root.rglob("*.partial"))
    assert "gave no report" not in (site.root / "audit/latest.html").read_text("utf-8")
    together = [load_results(path, CATALOGUE) for path in site.root.glob("both/runs/*/results.json")]
    assert (site.root / "both/index.html").read_text("utf-8").count(">HTML<") == len(together)
    json.dump(
        {"unfinished": statuses.count("unfinished"), "stored": statuses.count("unchecked"), "together": len(together)},
        sys.stdout,
    )


if __name__ == "__main__":
    main()
