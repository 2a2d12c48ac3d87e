"""What an audit's history draws."""

import datetime
from dataclasses import replace
from itertools import pairwise

import pytest
from helpers import scored, write
from sites import DATED, GATED, SITE, export, run, text

from reportgen.render.charts import trends as charts
from reportgen.results.judged import UsualRange
from reportgen.site.pages import deploys_of, trends
from reportgen.site.publishing import Site

pytestmark = pytest.mark.usefixtures("no_charts", "bare_reports", "remembered_audits")


@pytest.fixture
def drawn(monkeypatch):
    """The lines and the marks of the last chart of each metric."""
    seen = {}
    draw = charts.draw_trend

    def noting(results, metric, title, lines, marks):
        seen[metric] = lines, marks
        return draw(results, metric, title, lines, marks)

    monkeypatch.setattr(charts, "draw_trend", noting)
    return seen


def days(line):
    return [[point.date.day for point in stretch] for stretch in line]


def test_money_keeps_its_earlier_nights_when_costs_change_and_its_line_breaks(drawn):
    for day, miss in ((1, 5), (2, 5), (3, 9)):
        export(day)
        write(DATED + f"costs: {{fp: 1, fn: {miss}}}")
        run(day)
    assert (days(drawn["gain_per_case"][0]["m"]), days(drawn["roc_auc"][0]["m"])) == ([[1, 2], [3]], [[1, 2, 3]])
    assert "its line breaks where they changed" in text("audit/index.html")
    assert (SITE / "index.html").read_text().count("<polyline") == 2


def test_a_gate_that_warns_leaves_a_mark_of_its_own(drawn, monkeypatch):
    dots = []
    monkeypatch.setattr(charts.Plot, "dots", lambda _, x, y, colour, size, name="", **__: dots.append((name, len(x))))
    write(DATED + "gates: [{metric: roc_auc, min: 0.75, level: warn}]")
    for day, auc in ((1, 0.85), (2, 0.6)):
        export(day, auc=auc)
        run(day)
    assert [(point.has_warned, point.has_failed) for point in drawn["roc_auc"][0]["m"][0]] == [
        (False, False),
        (True, False),
    ]
    assert [each for each in dots if each[0]] == [("A gate warned", 1)]


def test_the_band_is_the_one_that_the_newest_night_stored(drawn):
    write(GATED)
    export(1), export(2)
    run(1), run(2)
    archive = Site(SITE).archive("audit")
    entries = archive.entries()
    results = archive.load(entries[-1])
    row = replace(results.get("roc_auc", "m"), low=0.7, high=0.9)
    since = datetime.date(2026, 3, 1)
    trends(results.model_copy(update={"usual": (UsualRange(row=row, since=since),)}), entries)
    assert drawn["roc_auc"][1].usual == (since, 0.7, 0.9)
    trends(results.model_copy(update={"usual": ()}), entries)
    assert drawn["roc_auc"][1].usual is None


def test_a_promoted_model_keeps_its_own_line_and_its_predecessor_goes_grey(drawn):
    for day in (1, 2):
        scored(2000, seed=day).assign(old=scored(2000, seed=9).score).to_csv(f"2026-03-0{day}.csv")
    write(DATED.replace("{m:", "{production: {predictions: old}, challenger:"))
    run(1)
    write(DATED.replace("{m:", "{production:"))
    run(2)
    lines = drawn["roc_auc"][0]
    assert {name: days(line) for name, line in lines.items()} == {
        "production": [[1, 2]],
        "the former production": [[1]],
    }
    assert all(point.value > 0.8 for point in lines["production"][0])


@pytest.mark.long
def test_the_band_of_a_gated_figure_is_the_range_that_its_gate_used(drawn):
    write(GATED)
    for day in range(1, 19):
        export(day)
    run("2026-03-01..2026-03-18")
    archive = Site(SITE).archive("audit")
    (usual,) = (each for each in archive.load(archive.entries()[-1]).usual if each.row.metric == "roc_auc")
    assert drawn["roc_auc"][1].usual == (usual.since, usual.row.low, usual.row.high)
    assert "the usual range of m" in text("audit/index.html")


def test_deploys_are_marked_once_whatever_is_rerun_or_retired(drawn):
    write(GATED.replace("predictions: score", "predictions: score, version: build"))
    for day, build in ((1, "1.1"), (2, "<b>1.10"), (3, "<b>1.10"), (4, "1.1")):
        scored(500, seed=day).assign(build=build).to_csv(f"2026-03-{day:02}.csv", index=False)
        run(day)
    run(2)
    assert [(date.day, name) for date, name in drawn["roc_auc"][1].deploys] == [(2, "<b>1.10"), (4, "1.1")]
    page = text("audit/index.html")
    assert (page.count("New version <b>1.10 of m, after 1.1"), page.count("Back to version 1.1 of m")) == (1, 1)
    kept = [entry for entry in Site(SITE).archive("audit").entries() if entry.date.day != 2]
    assert [(each.date.day, each.version) for each in deploys_of(kept)] == [(3, "<b>1.10"), (4, "1.1")]


def test_of_many_deploys_the_newest_are_named_and_no_names_overlap(monkeypatch):
    flags = []
    monkeypatch.setattr(charts.Plot, "flags", lambda _, drawn: flags.extend(drawn))
    days = [datetime.date(2026, 3, 1) + datetime.timedelta(number) for number in range(60)]
    plot = charts.Plot(None, charts._date_axis(days), None)
    monkeypatch.setattr(charts.Plot, "inner_width", 280)
    charts._add_deploys(plot, [(day, f"v{number:02}") for number, day in enumerate(days)])
    assert (len(flags), flags[0].label, flags[1].label) == (60, "v59", "v58")
    for line in (0, 1):
        places = [flag.x for flag in flags if flag.label and flag.line == line]
        assert min(later - earlier for later, earlier in pairwise(places)) * 280 / 65 > 3 * charts.LETTER_WIDTH
