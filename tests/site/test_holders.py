"""A name on a site belongs to one audit, whose spec may move."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import EIGHT_ROWS, SMALL_SPEC, cli, write
from sites import RUNS, SITE, in_folder, run, state_of, stored, text

from reportgen.site.publishing import Site

pytestmark = pytest.mark.usefixtures("unbuilt_charts", "bare_reports", "remembered_audits")
FAILING = SMALL_SPEC + "gates: [{metric: roc_auc, min: 0.9}]\n"
OTHER_TARGET = SMALL_SPEC.replace("target: label", "task: regression\ntarget: id")
NAMED = "name: audit\n"


def test_another_audit_from_a_folder_of_the_same_name_is_refused_and_deletes_nothing():
    assert run(1, in_folder("A/specs", FAILING)).exit_code == 1
    before = stored()
    result = run(20, in_folder("B/specs", OTHER_TARGET + "retention: 2d"))
    assert result.exit_code == 2
    assert "an audit on the site with another file or folder and target" in result.stderr
    assert stored() == before
    assert state_of("audit").startswith("Failing since 1 March 2026")


def test_retention_never_deletes_the_runs_of_another_target():
    write()
    run(1)
    write(OTHER_TARGET + "retention: 2d")
    assert [run(day).exit_code for day in (2, 20)] == [0, 0]
    assert sorted(path.name for path in RUNS.iterdir()) == ["2026-03-01", "2026-03-20"]


@pytest.mark.parametrize("mark", ["kept", "deleted", "of an earlier release"])
@pytest.mark.parametrize("other", [OTHER_TARGET, SMALL_SPEC.replace("data.csv", "other.csv")], ids=["target", "data"])
def test_a_second_spec_cannot_take_a_name_in_a_later_command(other, mark):
    Path("other.csv").write_text(EIGHT_ROWS)
    assert run(1, in_folder(".", FAILING + NAMED, "one.yaml")).exit_code == 1
    holder = SITE / "audit/.spec"
    if mark == "deleted":
        holder.unlink()
    elif mark != "kept":
        holder.write_text(json.dumps({key: json.loads(holder.read_text())[key] for key in ("file", "folder")}))
    assert run(1, in_folder(".", other + NAMED, "two.yaml")).exit_code == 2
    assert [path.name for path in RUNS.iterdir()] == ["2026-03-01"]
    assert state_of("audit").startswith("Failing since 1 March 2026")
    assert "<failure" in Path("reports/audit/junit.xml").read_text()


def test_a_named_spec_may_move_or_change_its_data_or_its_target():
    run(1, in_folder("first", SMALL_SPEC + NAMED))
    assert run(2, in_folder("second", SMALL_SPEC.replace("data.csv", "../first/data.csv") + NAMED)).exit_code == 0
    Path("new.csv").write_text(EIGHT_ROWS)
    moved = SMALL_SPEC.replace("data.csv", "../../new.csv") + NAMED
    assert run(3, in_folder("checkout/second", moved)).exit_code == 0
    assert run(4, in_folder("checkout/second", moved.replace("label", "id\ntask: regression"))).exit_code == 0


def test_a_retired_audit_gives_up_its_name():
    run(9, in_folder("A", SMALL_SPEC + NAMED))
    other = in_folder("B", OTHER_TARGET + NAMED)
    assert "first run `reportgen retire` on it" in run(2, other).stderr
    cli("retire", SITE, "audit")
    assert [run(day, other).exit_code for day in (2, 3)] == [0, 0]


def test_a_spec_without_a_name_cannot_take_another_folders_audit():
    assert run(1, in_folder("fraud", FAILING)).exit_code == 1
    result = run(1, in_folder("churn", SMALL_SPEC))
    assert (result.exit_code, "give each spec its own `name`" in result.stderr) == (2, True)
    assert (Site(SITE).names, state_of("audit").startswith("Failing")) == (["audit"], True)
    assert "<failure" in Path("reports/audit/junit.xml").read_text()
    assert run(2, in_folder("checkout-2/fraud", SMALL_SPEC)).exit_code == 0
    assert run(3, in_folder("moved", SMALL_SPEC + NAMED)).exit_code == 0


def test_a_spec_that_moves_and_is_refused_leaves_a_sign_on_every_page():
    run(1, in_folder("old", FAILING.replace("0.9", "0.5")))
    shutil.move("old", "new")
    assert "add `name: audit`" in run(2, "new/audit.yaml").stderr
    assert state_of("audit").startswith("No run since 1 March 2026")
    assert "A run of 2 March 2026 was refused this name" in text("audit/latest.html")
    run(2, in_folder("new", SMALL_SPEC + NAMED))
    assert "refused" not in state_of("audit")


def test_bad_yaml_from_a_new_checkout_marks_the_real_audit():
    run(1, in_folder("checkout-1", SMALL_SPEC + "name: churn"))
    assert run(2, in_folder("checkout-2", "name: churn\nmodels: [")).exit_code == 2
    assert Site(SITE).names == ["churn"]
    assert "The run of 2 March 2026 gave no report." in text("churn/latest.html")


@pytest.mark.parametrize("fault", ["target: label\n", "costs: {fp: -x}\n", "gates: 3\n"])
def test_a_fault_in_the_audits_own_spec_is_its_own_refusal(fault):
    write()
    run(1)
    write(SMALL_SPEC + fault)
    assert run(2).exit_code == 2
    assert state_of("audit").startswith("Refused since 2 March 2026")
