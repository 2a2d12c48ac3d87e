"""After each accident the site says what happened, marks only what failed, and loses no history."""

import datetime
import os
import re
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
from helpers import SMALL_SPEC, cli, scored, write
from sites import DATED, GATED, RUNS, SITE, export, run, state_of, stored, text

from reportgen.site.pages import line_of
from reportgen.site.publishing import Site

pytestmark = pytest.mark.usefixtures("no_charts")
MONEY = "costs: {fp: 1, fn: 5}\ncurrency: USD\nthreshold: 0.2\n"


def lines(name="audit"):
    """Each trend's nights, by the key of its row in the newest report."""
    reports = [entry for entry in Site(SITE).archive(name).entries() if entry.has_results]
    key = reports[-1].figure_key
    return {
        tuple(filter(None, each.split("\t"))): line_of(type(key)(*each.split("\t")), reports)
        for each in reports[-1].points
    }


def test_money_in_another_currency_is_not_drawn_and_the_change_is_marked():
    for day, money in ((1, MONEY), (2, MONEY), (3, MONEY.replace("USD", "JPY").replace("5", "700"))):
        export(day)
        write(DATED + money)
        run(day)
    assert (len(lines()["m", "gain_per_case"]), len(lines()["m", "roc_auc"])) == (1, 3)
    history = text("audit/index.html")
    assert "Money in another currency is not drawn." in history
    assert history.count("spec changed") == 2
    assert "no figure has moved beyond noise" in text("audit/latest.html").lower()


def test_only_the_row_that_failed_has_a_cross_and_it_has_a_chart(bare_reports):
    frame = scored(6000).assign(region=np.arange(6000) % 12, blind=0.5)
    frame.loc[frame.region == 11, "score"] = np.random.default_rng(0).random(500)
    write(SMALL_SPEC + "gates: [{metric: roc_auc, slice: region, min: 0.7}]", frame.to_csv())
    assert run(1).exit_code == 1
    assert [key for key, line in lines().items() if line[0].has_failed] == [("region=11", "m", "roc_auc")]
    assert "AUC, m, region=11" in text("audit/index.html")


def test_history_follows_a_rename_keeps_a_removed_model_and_stops_at_a_new_target(bare_reports):
    for day in (1, 2, 3):
        scored(2000, seed=day).assign(paid=lambda rows: rows.label, old=0.3).to_csv(f"2026-03-0{day}.csv")
    write(DATED.replace("{m:", "{gone: {predictions: old}, m:"))
    run(1)
    write(DATED.replace("{m:", "{renamed:").replace("test:", "latest:"))
    run(2)
    assert len(lines()["renamed", "roc_auc"]) == 2
    assert "Grey: gone, no longer in the audit." in text("audit/index.html")
    write(DATED.replace("target: label", "target: paid"))
    run(3)
    assert len(lines()["m", "roc_auc"]) == 1
    assert "Runs with another target are not drawn." in text("audit/index.html")


def five_audits():
    gates = {
        "failing": "gates: [{metric: roc_auc, min: 0.99}]",
        "warning": "gates: [{metric: roc_auc, min: 0.99, level: warn}]",
        "fine": "gates: [{metric: roc_auc, min: 0.5}]",
        "stopped": "",
    }
    for name, gate in gates.items():
        Path(f"{name}.yaml").write_text(DATED + gate)
    Path("stuck.yaml").write_text(SMALL_SPEC.replace("data.csv", "2026-03-01.csv"))
    for day in (1, 2, 3):
        export(day)
        run(day, *(path for path in sorted(Path().glob("*.yaml")) if day == 1 or path.stem != "stopped"))


@pytest.mark.usefixtures("bare_reports", "remembered_audits", "unbuilt_charts")
def test_the_index_sorts_by_what_needs_attention_and_says_since_when():
    five_audits()
    index = text("index.html")
    assert "4 of 5 need attention." in index
    said = [
        "Failing since 1 March",
        "Bad data since 2 March",
        "No run since 1 March",
        "Watch since 1 March",
    ]
    places = [index.index(each) for each in [*said, "Healthy"]]
    assert places == sorted(places)
    assert "stuck" in state_of("stuck").partition("2026")[2]


@pytest.mark.usefixtures("bare_reports", "remembered_audits", "unbuilt_charts")
def test_a_future_date_does_not_count_and_a_run_or_an_audit_can_be_retired():
    write(GATED)
    export(1), export(2, auc=0.6)
    run(1), run(2)
    assert run(str(datetime.date.today() + datetime.timedelta(365))).exit_code == 2
    assert "gave no report" not in text("audit/latest.html")
    assert "a future date, not counted" in text("audit/index.html")

    before = stored()
    assert cli("retire", SITE, "audit", "--date", "2026-03-02").exit_code == 0
    assert "attention" not in text("index.html")
    assert "This run was retired" in text("audit/runs/2026-03-02/report.html")
    assert Site(SITE).archive("audit").history(datetime.date(2026, 3, 9))[0].date.day == 1
    cli("retire", SITE, "audit", "--date", "2026-03-02", "--undo")
    assert "1 of 1 needs attention" in text("index.html")
    cli("retire", SITE, "audit")
    assert ("Retired" in text("index.html"), "attention" in text("index.html")) == (True, False)
    assert stored() == before
    run(2)
    assert "1 of 1 needs attention" in text("index.html")
    assert cli("retire", SITE, "audi").exit_code == cli("retire", SITE, "audit", "--date", "2026-01-01").exit_code == 2


@pytest.mark.usefixtures("bare_reports", "remembered_audits", "unbuilt_charts")
def test_a_dated_report_has_a_way_back_and_says_when_it_was_replaced():
    write()
    run(1), run(1)
    first, second = (Path(RUNS, name, "report.html").read_text() for name in ("2026-03-01", "2026-03-01_2"))
    assert ("replaced this one" in first, "replaced this one" in second) == (True, False)
    links = re.findall(r'href="(\.\./[^"]+)"', first)
    assert len(links) == 3
    assert all((RUNS / "2026-03-01" / link).exists() for link in links)
    assert (SITE / "audit/latest.html").read_text().count("All audits") == 1


@pytest.mark.usefixtures("bare_reports", "remembered_audits", "unbuilt_charts")
def test_a_killed_run_is_unfinished_on_every_page():
    write()
    run(1)
    Site(SITE).begin("audit", datetime.date(2026, 3, 2), None)
    assert "Did not finish" in text("index.html")
    assert "Did not finish" in text("audit/index.html")
    assert "gave no report" in text("audit/latest.html")


@pytest.mark.usefixtures("bare_reports", "remembered_audits")
def test_the_site_records_an_accepted_level():
    write(GATED)
    export(1), export(2, auc=0.7), export(3, auc=0.7)
    run(1), run(2)
    write(GATED + "accept: {since: 2026-03-02, reason: <b>New</b> market}")
    assert run(3).exit_code == 0
    assert "A new level was accepted from 2 March 2026: <b>New</b> market" in text("audit/index.html")


@pytest.mark.usefixtures("bare_reports", "remembered_audits", "unbuilt_charts")
def test_files_are_as_readable_as_the_sites_folder_whatever_the_umask():
    write()
    umask = os.umask(0o077)
    try:
        assert "only you can read it" in run(1).stderr
        assert not (SITE / "index.html").stat().st_mode & stat.S_IROTH
        shutil.rmtree(SITE)
        SITE.mkdir()
        SITE.chmod(0o755)
        run(1)
    finally:
        os.umask(umask)
    assert all(path.stat().st_mode & stat.S_IROTH for path in SITE.rglob("[!.]*"))


@pytest.mark.long
@pytest.mark.parametrize("width", [390, 1300])
def test_nothing_on_the_sites_pages_lies_off_the_screen(tab, width):
    five_audits()
    tab.set_viewport_size({"width": width, "height": 900})
    beyond = "all => all.filter(each => each.getBoundingClientRect().right > innerWidth).map(each => each.textContent)"
    for page in ("index.html", "failing/index.html", "stuck/index.html", "failing/latest.html"):
        tab.goto((SITE / page).resolve().as_uri())
        assert tab.locator("nav a, .site :is(tbody th, tbody td, a, .dateline)").evaluate_all(beyond) == []
        assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_a_change_at_the_end_of_a_long_line_of_the_spec_can_be_seen(unbuilt_charts):
    for day, ending in ((1, "spring"), (2, "summer")):
        write(SMALL_SPEC + f"report: {{notes: [{'A long note. ' * 10}It is {ending}]}}")
        run(day)
    edits = re.search(r"The spec changed: (.*?)\"\.", text("audit/latest.html"))[1]
    assert ("spring" in edits, "summer" in edits) == (True, True)
