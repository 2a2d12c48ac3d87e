"""The digest, against the rows, against `history.csv` and against the nights' own reports."""

import datetime
import io
import re
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, Page, cli, needs_pango, scored, strict_json
from pypdf import PdfReader
from sites import SITE, run, stored, text
from sparing import only_sections

from reportgen.sections.registry import sections_of
from reportgen.site.digest import Digest
from reportgen.site.publishing import Site

pytestmark = [
    pytest.mark.usefixtures("unbuilt_charts", "bare_reports", "nightly_sections"),
    pytest.mark.filterwarnings("ignore:.*extracted tar archives"),
]
FLOOR = "[{model: m, metric: roc_auc, min: 0.75}]"


@pytest.fixture
def nightly_sections():
    with only_sections("incident", "checks"):
        yield


def write_spec(name="audit", window=1, hit=10, currency="USD", more="", models="", gates=FLOOR, dataset=None):
    dataset = dataset or f'{{path: "{name}/{{date}}.csv", window: {window}d}}'
    Path(f"{name}.yaml").write_text(
        f"target: label\ndatasets: {{test: {dataset}}}\n"
        f"models: {{m: {{predictions: score, threshold: 0.2}}, {models}}}\n"
        f"champion: m\ncosts: {{fp: 2}}\nbenefits: {{tp: {hit}}}\ncurrency: {currency}\ngates: {gates}\n{more}"
    )


def export(day, /, name="audit", auc=0.87, seed=None, **columns):
    rows = scored(1000, auc=0.87, seed=day if seed is None else seed)
    if auc < 0.87:
        rows["score"] = rows.score.sample(frac=1, random_state=day).to_numpy()
    Path(name).mkdir(exist_ok=True)
    rows = rows.assign(**columns)
    rows.to_csv(f"{name}/2026-03-{day:02}.csv", index=False)
    return rows


def gain_of(rows, hit=10, column="score"):
    return sum((hit if label else -2) for label, score in zip(rows.label, rows[column], strict=True) if score >= 0.2)


def march(day):
    return datetime.date(2026, 3, day)


def digest(first, last):
    return Digest.of(Site(SITE), march(first), march(last))


def page_one(first, last):
    return Page(digest(first, last).html().partition('class="account"')[0]).text


def shown(first, last, name, column):
    """The amounts in a cell of page one's table, by currency."""
    row = re.search(rf"<bdi>{name}</bdi></a><small>.*?</tr>", digest(first, last).html(), re.DOTALL)[0]
    cell = re.search(rf'data-label="{column}">(.*?)</td>', row, re.DOTALL)[1]
    amounts = re.findall(r"<div>(?:about )?(−?)([$€]?)([\d,.]+)</div>", cell)
    return {
        {"$": "USD", "€": "EUR", "": ""}[sign]: float(minus.replace("−", "-") + size.replace(",", ""))
        for minus, sign, size in amounts
    }


def summed(first, last, name, column):
    history = pd.read_csv(SITE / name / "history.csv")
    within = history[history.date.between(str(march(first)), str(march(last)))].dropna(subset=column)
    return within.groupby(within.unit.astype("string").fillna(""))[column].sum().to_dict()


def eventful_nights(seed, days):
    """Runs nights with random accidents. Gives the window, and each standing night's currency and gain on its day."""
    rng = np.random.default_rng(seed)
    terms = {"window": [1, 3][seed % 2], "hit": 10, "currency": "USD"}
    fault = rng.integers(3, days - 3) + np.arange(rng.integers(1, 5))
    accidents = rng.permutation(np.resize(["rerun", "retire", "refuse", "costs", "skip", "currency", "", ""], days - 1))
    gains = {}
    for day, accident in enumerate(["", *accidents], 1):
        terms |= {"costs": {"hit": int(rng.integers(8, 30))}, "currency": {"currency": "EUR"}}.get(accident, {})
        write_spec(**terms, more="nonsense: 1" * (accident == "refuse"))
        rows = export(day, auc=0.5 if day in fault else 0.87)
        if accident != "skip":
            run(day)
        if accident == "rerun":
            rows = export(day, seed=100 + day)
            run(day)
        if accident not in ("skip", "refuse", "retire"):
            gains[day] = terms["currency"], gain_of(rows, terms["hit"])
    for day in np.flatnonzero(accidents == "retire") + 2:
        cli("retire", SITE, "audit", "--date", march(day))
    return terms["window"], gains


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 12))])
def test_money_and_incident_costs_are_sums_over_the_history(seed):
    days = 11
    window, gains = eventful_nights(seed, days)
    assert summed(1, days, "audit", "incident_cost") or seed > 1
    for first, last in [(1, days), (1, 5), (4, days), (5, 8)]:
        for label, column in (("Earned", "earned"), ("Incidents cost", "incident_cost")):
            assert shown(first, last, "audit", label) == pytest.approx(summed(first, last, "audit", column), abs=0.5)
        if window > 1:
            # No day counts twice, whatever became of the nights.
            assert digest(first, last).accounts[0].days_earned <= last - first + window
        else:
            by_hand = pd.DataFrame([each for day, each in gains.items() if first <= day <= last])
            assert shown(first, last, "audit", "Earned") == by_hand.groupby(0)[1].sum().to_dict()
    before = (SITE / "audit/history.csv").read_bytes()
    for path in [*SITE.glob("audit/.entries.json"), SITE / "audit/history.csv"]:
        path.unlink()
    cli("rebuild", SITE)
    assert (SITE / "audit/history.csv").read_bytes() == before


def test_overlapping_windows_count_each_day_once_also_across_a_missing_night():
    write_spec(window=3)
    # Each day earns the same, so the truth does not depend on how a window's total is shared out.
    daily = {gain_of(export(day, seed=0, id=np.arange(1000) + 1000 * day)) for day in range(1, 10)}
    for day in (3, 4, 5, 7, 8, 9):
        run(day)
    assert shown(1, 9, "audit", "Earned") == {"USD": 7 * daily.pop()}
    assert re.search(r"about \$[\d,]+ in 7 days", page_one(1, 9))


@pytest.mark.parametrize("window", [1, 3])
def test_an_incident_costs_what_its_last_report_says(window):
    write_spec(window=window, gates="[{model: m, metric: roc_auc, max_drop: 0.02}]")
    for day in range(1, 14):
        export(day, auc=0.5 if day > 9 else 0.87)
    run("2026-03-03..2026-03-13")
    incident = strict_json(SITE / "audit/runs/2026-03-13/results.json")["incident"]
    assert shown(1, 13, "audit", "Incidents cost") == {"USD": round(incident["cost_so_far"])}
    cost = f"${incident['cost_so_far']:,.0f}"
    assert re.search(
        rf"audit : Mend the model.*failing since 1\d March.*This incident has cost {re.escape(cost)} so far",
        page_one(1, 13),
    )
    for page in ("index.html", "audit/index.html"):
        assert re.search(rf"Incidents.*Failing .*Still open \d bad nights {re.escape(cost)}", text(page))


def test_an_incident_is_told_as_it_stood_at_the_end_of_the_period():
    write_spec()
    for day in range(1, 6):
        export(day, auc=0.5 if day == 3 else 0.87)
    run("2026-03-01..2026-03-05")
    assert "1 of 1 audit needs a decision" in page_one(1, 3)
    assert "No decision waits" in page_one(1, 5)
    assert "1, with none still open" in page_one(1, 5)
    assert "None was found" in page_one(4, 5)
    assert re.search(r"2026-03-03 Failing .* 2026-03-04 1 bad night \$", text("audit/index.html"))


def test_a_challengers_incident_costs_nothing():
    write_spec(models="other: {predictions: other, threshold: 0.2}", gates="[{metric: roc_auc, min: 0.75}]")
    for day in (1, 2, 3):
        export(day, other=lambda rows, day=day: rows.score if day < 3 else 1 - rows.score)
        run(day)
    assert strict_json(SITE / "audit/runs/2026-03-03/results.json")["incident"]["cost_so_far"] > 0
    assert shown(1, 3, "audit", "Incidents cost") == {"USD": 0}
    assert "Mend or drop other, which is not in use." in page_one(1, 3)


def test_currencies_stay_apart_and_missing_nights_are_stated():
    totals = {"USD": 0, "EUR": 0}
    for name, currency, days in (("a", "USD", (1, 2, 3, 6)), ("b", "USD", (4, 5, 6)), ("c", "EUR", (1, 2))):
        write_spec(name, currency=currency, more=f"report: {{owner: Team {name}}}")
        for day in days:
            totals[currency] += gain_of(export(day, name))
            run(day, f"{name}.yaml")
    said = page_one(1, 6)
    assert f"earned €{totals['EUR']:,} and ${totals['USD']:,} compared with doing nothing" in said
    assert "a Team a Healthy 2 missing, 4 healthy" in said
    assert "b Team b Healthy 3 healthy" in said
    assert "c : Get the audit running again, or retire it. The run that was due on 3 March 2026 did not come." in said
    assert "No run came for 4 March to 5 March." in Page(digest(1, 6).html()).text
    cli("retire", SITE, "c")
    assert "No decision waits" in page_one(1, 6)
    assert "Team c" not in page_one(3, 6)


def test_a_site_whose_scheduler_stopped_is_not_called_well():
    write_spec()
    export(1)
    run(1)
    assert "audit : Get the audit running again" in page_one(1, 6)
    write_spec("other")
    export(6, "other")
    run(6, "other.yaml")
    assert "5 missing no report not checked" in page_one(2, 6)


@pytest.mark.parametrize(
    ("more", "columns", "reason"),
    [
        ("", {}, "rows have no dates"),
        ("time: day", {"day": np.repeat(["2025-01-01", "2025-06-01"], 500)}, "rows of many days"),
    ],
)
def test_rows_that_may_be_the_same_each_night_earn_nothing(more, columns, reason):
    write_spec(dataset="latest.csv", more=more)
    for day in (1, 2):
        export(day, **columns).to_csv("latest.csv", index=False)
        run(day)
    assert shown(1, 2, "audit", "Earned") == {}
    assert reason in page_one(1, 2)


def test_a_stuck_export_counts_once():
    write_spec()
    rows = export(1)
    export(2, seed=1)
    run("2026-03-01..2026-03-02")
    assert shown(1, 2, "audit", "Earned") == {"USD": gain_of(rows)}


def test_a_growing_table_earns_nothing_past_its_first_day_but_a_weekly_export_does():
    write_spec("growing", dataset="growing.csv", more="time: day")
    write_spec("weekly", dataset="weekly.csv", more="time: day")
    days = [scored(300, auc=0.87, seed=day).assign(day=march(day)) for day in range(1, 22)]
    for day in (7, 14, 21):
        pd.concat(days[:day]).to_csv("growing.csv")
        pd.concat(days[day - 7 : day]).replace({march(8): march(7)}).to_csv("weekly.csv")
        run(day, "growing.yaml", "weekly.yaml")
    assert shown(8, 21, "growing", "Earned") == {}
    assert "Give the dataset a window" in digest(8, 21).html()
    assert shown(1, 21, "weekly", "Earned") == {"USD": gain_of(pd.concat(days))}
    assert "missing" not in page_one(1, 21)


def test_stray_dates_and_rest_days_do_not_change_the_money():
    write_spec(more="time: day")
    write_spec("weekdays", window=7, dataset="{path: weekdays.csv, window: 7d}", more="time: day")
    strays = {3: march(4), 4: datetime.date(2026, 12, 3), 5: march(4)}
    gains = [gain_of(export(day, day=[strays.get(day, march(day)), *[march(day)] * 999])) for day in range(2, 7)]
    run("2026-03-02..2026-03-06")
    assert shown(2, 6, "audit", "Earned") == {"USD": sum(gains)}

    rows = scored(300, auc=0.87)
    weekdays = [day for day in range(2, 21) if march(day).weekday() < 5]
    pd.concat(rows.assign(day=march(day)) for day in weekdays).to_csv("weekdays.csv")
    for day in weekdays[4:]:
        run(day, "weekdays.yaml")
    assert shown(9, 20, "weekdays", "Earned") == {"USD": 10 * gain_of(rows)}


def test_a_rerun_splits_an_incident():
    write_spec()
    for day in range(1, 6):
        export(day, auc=0.5 if day > 2 else 0.87)
    run("2026-03-01..2026-03-05")
    export(4)
    run(4)
    assert strict_json(SITE / "status.json")["audits"][0]["since"] == "2026-03-05"
    assert "2, with 1 still open" in page_one(1, 5)
    assert "2 failing, 3 healthy" in page_one(1, 5)


def test_money_on_a_split_says_that_it_is_partial():
    write_spec(dataset='{path: "audit/{date}.csv", split: {dev: 0.5, test: 0.5}}')
    export(1)
    run(1)
    assert "in 1 day, on some rows" in page_one(1, 1)


def challenged(noise, days=8):
    """The model in use has noise in its scores, and its challenger has none. Gives the challenger's lead."""
    write_spec(
        models="new: {predictions: pure, threshold: 0.2, label: New model}", gates="[{metric: roc_auc, min: 0.6}]"
    )
    lead = 0
    for day in range(1, days + 1):
        blur = np.exp(np.random.default_rng(day).normal(0, noise, 1000))
        rows = export(day, pure=lambda rows: rows.score, score=lambda rows, blur=blur: (rows.score * blur).clip(0, 1))
        lead += gain_of(rows, column="pure") - gain_of(rows)
    run(f"2026-03-01..2026-03-{days:02}")
    return lead


def test_a_challenger_with_a_clear_lead_is_a_decision_with_its_money():
    lead = challenged(noise=0.9)
    said = page_one(1, 8)
    assert "audit : Switch to New model" in said
    assert f"Over 8 ordinary days together, New model did better than m by ${float(f'{lead:.3g}'):,.0f} (95%: $" in said


def test_a_failing_third_model_and_a_refused_rerun_do_not_hide_a_switch():
    challenged(noise=0.9)
    spec = Path("audit.yaml").read_text().replace("new:", "broken: {predictions: wrong}, new:")
    Path("audit.yaml").write_text(spec)
    for path in Path("audit").glob("*.csv"):
        pd.read_csv(path).assign(wrong=lambda rows: 1 - rows.score).to_csv(path, index=False)
    run("2026-03-04..2026-03-08")
    Path("audit/2026-03-08.csv").unlink()
    run(8)
    asks = [each.ask[:20] for each in digest(1, 8).accounts[0].agenda.decisions]
    assert asks == ["Mend or drop broken,", "Get the audit runnin", "Switch to New model "]
    assert "Over 8 ordinary days together, New model did better" in page_one(1, 8)


def test_a_lead_that_only_the_whole_period_shows_is_a_decision_too(monkeypatch):
    monkeypatch.setattr("reportgen.site.books._advice", lambda _: None)
    challenged(noise=0.9)
    assert "audit : Consider switching to New model." in page_one(1, 8)


def test_an_equal_challenger_is_no_decision():
    challenged(noise=0.05)
    assert "No decision waits" in page_one(1, 8)


def test_it_opens_a_released_site_and_writes_nothing_there():
    shutil.unpack_archive(ROOT / "tests/samples/stored/format-2-site.tar.xz")
    shutil.copytree(ROOT / "tests/samples/stored/format-1-site/audit", SITE / "first")
    before = {path: path.stat().st_mtime_ns for path in SITE.rglob("*")}
    said = page_one(1, 22)
    assert {path: path.stat().st_mtime_ns for path in SITE.rglob("*")} == before
    assert "2 failing, 1 not judged, 19 healthy" in said
    assert re.search(r"Mend the model.* MAE of m is 9.38", said)
    gains = (strict_json(path)["metrics"] for path in SITE.glob("churn/runs/*/results.json"))
    place = {"dataset": "test", "model": "m", "metric": "gain"}
    whole = [
        row for rows in gains for row in rows if place.items() <= row.items() and not row.keys() & {"slice", "versus"}
    ]
    assert shown(1, 22, "churn", "Earned") == {"": round(sum(row["value"] for row in whole))}
    files = stored()
    cli("rebuild", SITE)
    assert stored() == files
    for label, column in (("Earned", "earned"), ("Incidents cost", "incident_cost")):
        assert shown(1, 22, "churn", label) == pytest.approx(summed(1, 22, "churn", column), abs=0.5)


@needs_pango
def test_the_pdf_has_a_page_of_decisions_and_half_a_page_for_each_audit():
    write_spec(more='title: "<b>Fraud</b> & co"')
    for day in (1, 2, 3):
        export(day, auc=0.5 if day == 3 else 0.87)
        run(day)
    for number in range(14):
        shutil.copytree(
            SITE / "audit", SITE / f"copy{number}", ignore=shutil.ignore_patterns("2026-03-03") if number > 3 else None
        )
    cli("retire", SITE, "copy13")
    for _ in range(2):
        assert cli("digest", SITE, "--date", "2026-03-01..2026-03-02", "--out", "out").exit_code == 0
    pdf = PdfReader("out/digest-2026-03-01-to-2026-03-02.pdf")
    assert [page.extract_text().count("<b>Fraud</b> & co") for page in pdf.pages] == [15, *[2] * 7, 1]
    assert len(pd.read_csv(io.BytesIO(pdf.attachments["history.csv"][0]))) == 30
    assert "<b>Fraud" not in Path("out/digest-2026-03-01-to-2026-03-02.html").read_text("utf-8")


def test_a_period_without_runs_and_a_file_in_the_way_are_refused():
    assert "give the folder passed to --site" in cli("digest", "nowhere", "--date", "2026-03-01..2026-03-31").stderr
    write_spec()
    export(1)
    run(1)
    result = cli("digest", SITE, "--date", "2026-04-01..2026-04-30")
    assert (result.exit_code, "its runs are from 2026-03-01 to 2026-03-01" in result.stderr) == (2, True)
    assert "at most 10 years" in cli("digest", SITE, "--date", "2026-03-01..9999-12-31").stderr
    theirs = Path("digest-2026-03-01-to-2026-03-01.html")
    theirs.write_text("Minutes of the meeting")
    assert cli("digest", SITE, "--date", "2026-03-01", "--out", ".").exit_code == 2
    assert theirs.read_text() == "Minutes of the meeting"


@pytest.mark.parametrize(
    ("floor", "ask"),
    [(0.5, "Consider going back from version b2 to b1."), (0.8, "Mend version b2, or consider going back")],
)
def test_a_bad_version_is_a_decision(floor, ask):
    write_versioned_spec(floor)
    for day in range(1, 9):
        is_new = (np.arange(1000) % 2 == 0) & (day > 4)
        export(
            day,
            build=np.where(is_new, "b2", "b1"),
            score=lambda rows, new=is_new: rows.score.mask(new, rows.score.shift(2, fill_value=0)),
        )
    with patch("reportgen.runner.sections_of", sections_of):
        run("2026-03-01..2026-03-08")
    assert f"audit : {ask}" in page_one(1, 8)
    assert "Deployed: b2 on 5 March." in Page(digest(1, 8).html()).text
    assert ("The fall came with version b2" in text("index.html").partition("Incidents of")[2]) == (floor == 0.8)


def write_versioned_spec(floor):
    write_spec(gates=f"[{{model: m, metric: roc_auc, min: {floor}}}]")
    Path("audit.yaml").write_text(Path("audit.yaml").read_text().replace("threshold:", "version: build, threshold:"))


def test_the_log_of_incidents_drops_a_blame_that_was_withdrawn():
    write_versioned_spec(0.8)
    for day, build in enumerate(["b1", "b1", "b1", "b2", "b3"], 1):
        export(day, build=build, score=lambda rows, by=2 * (day > 3): rows.score.shift(by, fill_value=0))
    for dates, is_blamed in (("2026-03-01..2026-03-04", True), ("2026-03-05", False)):
        with patch("reportgen.runner.sections_of", sections_of):
            run(dates)
        assert ("came with version b2" in text("index.html").partition("Incidents of")[2]) == is_blamed


@pytest.mark.parametrize("floor", [0.5, 0.8], ids=["passing", "failing"])
@pytest.mark.parametrize("has_newer_rows", [False, True])
def test_with_late_labels_going_back_is_dated_or_dropped(floor, has_newer_rows):
    write_versioned_spec(floor)
    newer = ', tonight: "new/{date}.csv"}\nheadline: test' if has_newer_rows else "}"
    spec = Path("audit.yaml").read_text().replace('{date}.csv", window: 1d}}', '{date-2d}.csv", window: 1d}' + newer)
    Path("audit.yaml").write_text(spec)
    for day in range(1, 8):
        is_new = (np.arange(1000) % 2 == 0) & (day in (4, 5))
        rows = export(
            day,
            build=np.where(is_new, "b2", "b1"),
            score=lambda rows, new=is_new: rows.score.mask(new, rows.score.shift(2, fill_value=0)),
        )
        Path("new").mkdir(exist_ok=True)
        rows.assign(label=None).to_csv(f"new/{march(day)}.csv", index=False)
    with patch("reportgen.runner.sections_of", sections_of):
        run("2026-03-03..2026-03-07")
    page = page_one(1, 7)
    assert "refused" not in page
    assert ("going back" in page, "That is as of 5 March" in page) == (not has_newer_rows,) * 2
    assert ("Version b2 no longer runs" in page) == (has_newer_rows and floor == 0.8)
