"""Nights on a site in the working directory."""

from pathlib import Path

from helpers import SMALL_SPEC, Page, cli, scored

SITE, RUNS = Path("site"), Path("site/audit/runs")
DATED = SMALL_SPEC.replace("data.csv", '"{date}.csv"')
GATED = DATED + "gates: [{metric: roc_auc, max_drop: 0.02}]\n"


def run(day, *specs, formats="html", verbose=False):
    date = day if isinstance(day, str) else f"2026-03-{day:02}"
    options = ["--site", SITE, "--date", date, "--format", formats, "--jobs", "1"]
    return cli(*["--verbose"] * verbose, "run", *(specs or ["audit.yaml"]), *options)


def export(day, **options):
    scored(2000, seed=day, **options).to_csv(f"2026-03-{day:02}.csv", index=False)


def text(page):
    return Page((SITE / page).read_text("utf-8")).text


def stored():
    """All but the pages, whose banners may change."""
    return {path: path.read_bytes() for path in SITE.glob("*/runs/*/*") if path.suffix != ".html"}
