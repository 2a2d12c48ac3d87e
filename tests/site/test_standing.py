"""The index, the bookmark and the history say one thing of an audit."""

import datetime
import re
import shutil
from pathlib import Path

import pytest
from helpers import SMALL_SPEC, cli, scored, strict_json, write
from sites import DATED, RUNS, SITE, export, run, state_of, text

from reportgen.site.entries import Entry
from reportgen.site.standing import Standing, missed_run

pytestmark = pytest.mark.usefixtures("unbuilt_charts", "bare_reports", "remembered_audits")
FLOOR = DATED + "gates: [{metric: roc_auc, min: 0.75}]\n"


def nights(*aucs, spec=FLOOR):
    write(spec)
    for day, auc in enumerate(aucs, 1):
        export(day, auc=auc)
        run(day)


def run_another(day):
    Path("other.yaml").write_text(SMALL_SPEC)
    run(day, "other.yaml")


def test_an_audit_that_stops_says_so_on_every_page_until_it_runs_again():
    nights(0.85, 0.85)
    run_another(3)
    assert state_of("audit").startswith("Healthy")
    run_another(4)
    assert state_of("audit").startswith("No run since 2 March 2026. The run that was due")
    assert "The run that was due on 3 March 2026 did not come." in text("audit/latest.html")
    cli("retire", SITE, "other")
    assert state_of("audit").startswith("Healthy")


def test_an_audit_whose_pages_still_hold_is_not_written_again():
    nights(0.85)
    before = [path.stat().st_mtime_ns for path in SITE.glob("audit/*.html")]
    run_another(1)
    assert [path.stat().st_mtime_ns for path in SITE.glob("audit/*.html")] == before


def test_a_retired_newest_night_is_named_on_every_page():
    nights(0.85, 0.6)
    cli("retire", SITE, "audit", "--date", "2026-03-02")
    assert state_of("audit").startswith("Healthy. The run of 2 March 2026 was retired. As of 1 March 2026:")
    assert "was retired. This is the older report of 1 March 2026." in text("audit/latest.html")


def test_a_failed_gate_on_rows_is_named_and_leads_as_bad_data():
    nights(0.6, spec=DATED + "gates: [{metric: roc_auc, min: 0.75}, {metric: rows, min: 5000}]")
    state = state_of("audit")
    assert state.startswith("Bad data since 1 March 2026")
    assert "5,000" in state


def test_an_incident_outlasts_a_refusal_and_a_stop():
    nights(0.85, 0.6, 0.6)
    assert run(4).exit_code == 2
    assert state_of("audit").startswith("Failing since 2 March 2026. As of 3 March 2026:")
    assert "The run of 4 March 2026 gave no report." in state_of("audit")
    run_another(9)
    assert state_of("audit").startswith("Failing since 2 March 2026. As of 3 March 2026:")
    assert "due on 5 March 2026 did not come" in state_of("audit")


def test_a_night_without_labels_does_not_end_an_incident():
    nights(0.85, 0.6, spec=FLOOR + "label_delay: 1d")
    scored(2000, seed=3).assign(label=None).to_csv("2026-03-03.csv", index=False)
    run(3)
    assert state_of("audit").startswith("Failing since 2 March 2026. As of 2 March 2026:")
    assert "The run of 3 March 2026 could not tell whether that is over." in state_of("audit")
    assert "1 of 1 needs attention" in text("index.html")


def test_two_models_that_fail_on_different_days_give_one_date():
    write(FLOOR.replace("{m:", "{rival: {predictions: other}, m:") + "champion: m")
    for day in (1, 2, 3):
        frame = scored(2000, seed=day)
        frame.assign(other=frame.score if day < 2 else 0.5, score=frame.score if day < 3 else 0.5).to_csv(
            f"2026-03-0{day}.csv"
        )
        run(day)
    since = datetime.date.fromisoformat(strict_json(RUNS / "2026-03-03/results.json")["incident"]["since"])
    assert set(re.findall(r"(?:since|fail on) (\d+) March", state_of("audit"))) == {str(since.day)}


@pytest.mark.parametrize("how", ["corrected", "retired"])
def test_a_past_night_that_no_longer_fails_leaves_one_date_and_a_word(how):
    nights(0.85, 0.6, 0.6)
    export(2)
    run(2) if how == "corrected" else cli("retire", SITE, "audit", "--date", "2026-03-02")
    assert set(re.findall(r"since (\d+) March", state_of("audit"))) == {"2"}
    assert "Its first night has since been corrected or retired" in state_of("audit")
    export(4, auc=0.6)
    run(4)
    assert state_of("audit").startswith("Failing since 3 March 2026")
    assert "corrected" not in state_of("audit")


def test_green_is_only_for_an_audit_whose_gates_passed():
    nights(0.85, spec=DATED)
    assert state_of("audit").startswith("No gates")
    badges = re.compile(r'class="status (\w+)"')
    assert set(badges.findall((SITE / "index.html").read_text() + (SITE / "audit/index.html").read_text())) == {
        "unchecked"
    }
    nights(0.85)
    assert badges.findall((SITE / "index.html").read_text()) == ["healthy"]


def test_two_audits_with_one_title_are_told_apart_by_name():
    write(SMALL_SPEC + "title: Churn")
    shutil.copy("audit.yaml", "europe.yaml")
    run(1)
    assert "(" not in text("index.html").partition("Churn")[2][:3]
    run(1, "europe.yaml")
    assert ("Churn ( audit )" in text("index.html"), "Churn ( europe )" in text("index.html")) == (True, True)


def march(*days):
    return [datetime.date(2026, 3, 1) + datetime.timedelta(day - 1) for day in days]


# 2 March 2026 is a Monday.
@pytest.mark.parametrize(
    ("runs", "last_quiet_day"),
    [
        (range(2, 12), 12),
        ([2, 3, 4, 5, 6], 9),
        ([2, 3, 4, 5, 6, 9, 10, 11, 12, 13], 16),
        ([2, 3, 4, 5, 6, 9, 10], 11),
        ([3, 4, 5, 6, 7, 10, 11, 12, 13, 14], 17),
        ([2, 4, 6, 9, 11, 13], 16),
        ([2, 9, 16], 23),
        ([*range(1, 9), 20, 21], 22),
    ],
    ids=["daily", "a first week", "Friday", "Tuesday", "to Saturday", "thrice a week", "weekly", "after an outage"],
)
def test_an_audit_is_overdue_only_when_the_day_of_its_next_run_is_over(runs, last_quiet_day):
    due, day_after = march(last_quiet_day, last_quiet_day + 1)
    assert (missed_run(march(*runs), due), missed_run(march(*runs), day_after)) == (None, due)


def test_a_monthly_audit_is_never_overdue_on_its_day():
    firsts = [datetime.date(2026, month, 1) for month in range(1, 13)]
    assert not any(missed_run(firsts[:month], firsts[month]) for month in range(2, 12))
    assert missed_run(firsts, datetime.date(2027, 1, 10))


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ({"status": "healthy"}, "healthy"),
        ({"status": "pending", "pending": ("another row",)}, "pending"),
        ({"status": "pending", "pending": ("auc",)}, "failing"),
        ({"status": "pending", "has_labels": False}, "failing"),
        ({"status": "bad_data", "trouble": "bad_data"}, "bad_data"),
        ({"status": "broken"}, "failing"),
        ({"status": "pending", "pending": ("auc",), "accepted": {"since": "2026-03-02", "reason": "New"}}, "pending"),
    ],
)
def test_only_a_night_that_could_have_seen_the_fault_ends_an_incident(later, status):
    report = {"message": "", "files": ("results.json",), "has_labels": True}
    bad = {"status": "failing", "trouble": "failing", "failed": ("auc",)}
    entries = [
        Entry(folder=str(day), date=day, **report | each) for day, each in zip(march(1, 2), (bad, later), strict=True)
    ]
    assert Standing("audit", entries).status == status
