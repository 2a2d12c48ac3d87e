"""Nights on a site in the working directory."""

import re
from functools import cache
from pathlib import Path

from helpers import EIGHT_ROWS, SMALL_SPEC, Page, cli, scored

SITE, RUNS = Path("site"), Path("site/audit/runs")
DATED = SMALL_SPEC.replace("data.csv", '"{date}.csv"')
GATED = DATED + "gates: [{metric: roc_auc, max_drop: 0.02}]\n"


def run(day, *specs, formats="html", verbose=False):
    date = day if isinstance(day, str) else f"2026-03-{day:02}"
    options = ["--site", SITE, "--date", date, "--format", formats, "--jobs", "1"]
    return cli(*["--verbose"] * verbose, "run", *(specs or ["audit.yaml"]), *options)


def export(day, **options):
    Path(f"2026-03-{day:02}.csv").write_text(_exported(day, **options), encoding="utf-8")


@cache
def _exported(day, **options):
    return scored(2000, seed=day, **options).to_csv(index=False, lineterminator="\n")


def in_folder(folder, spec, file="audit.yaml"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "data.csv").write_text(EIGHT_ROWS)
    Path(folder, file).write_text(spec)
    return f"{folder}/{file}"


def part_of(page, pattern):
    return Page(re.search(pattern, (SITE / page).read_text("utf-8"), re.DOTALL)[0]).text


def state_of(name):
    """The audit's status and its sentences, after checking that its history, its row and its bookmark agree."""
    headline, _, sentences = part_of(f"{name}/index.html", "<!--banner-->.*?<!--/banner-->").split(" · ", 2)
    row = part_of("index.html", rf'<a href="\./{name}/latest\.html">.*?</tr>')
    assert sentences in row
    assert headline in row
    assert part_of(f"{name}/latest.html", '<!--banner-->.*?<!--/banner-->|<p class="dateline">.*?</p>').startswith(
        headline
    )
    return f"{headline}. {sentences}"


def text(page):
    return Page((SITE / page).read_text("utf-8")).text


def stored():
    """All but the pages, whose banners may change."""
    return {path: path.read_bytes() for path in SITE.glob("*/runs/*/*") if path.suffix != ".html"}
