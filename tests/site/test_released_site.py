"""A site that the release with format 2 stored. In it, churn has recovered from an incident, and demand is in one."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, cli, scored, strict_json
from sites import SITE, run, state_of, stored, text

from reportgen.site.publishing import Site

# Python 3.12 and 3.13 warn that tar files will be unpacked more strictly.
pytestmark = [pytest.mark.usefixtures("no_charts"), pytest.mark.filterwarnings("ignore:.*extracted tar archives")]
ROWS = 1200


# These two gave the stored nights' rows, for the days 1 to 22 of March 2026.
def churn(day, is_broken=False):
    rng = np.random.default_rng([day, 1])
    rows = scored(ROWS, seed=day).assign(
        region=rng.choice(["north", "south", "west"], ROWS),
        tenure=rng.integers(1, 60, ROWS),
        spend=rng.gamma(4, 10, ROWS).round(2),
    )
    return rows.assign(score=rows.score.mask((rows.region == "north") & is_broken, 1 - rows.score))


def demand(day, is_broken=False):
    rng = np.random.default_rng([day, 2])
    price = rng.uniform(5, 15, ROWS).round(2)
    expected = 100 - 4 * price
    region = rng.choice(["north", "south", "west"], ROWS)
    forecast = expected + 20 * ((region == "west") & is_broken)
    return pd.DataFrame({"sold": rng.normal(expected, 5), "forecast": forecast, "price": price, "region": region})


@pytest.fixture(autouse=True)
def released_site(monkeypatch):
    monkeypatch.delenv("ALERT_URL", raising=False)
    shutil.unpack_archive(ROOT / "tests/samples/stored/format-2-site.tar.xz")


def new_night(name, rows, day=23):
    """Its exit status and its results, under the spec that the site holds."""
    Path(f"{name}.yaml").write_text(strict_json(SITE / name / "runs/2026-03-22/results.json")["provenance"]["spec"])
    Path(name).mkdir(exist_ok=True)
    rows.to_csv(f"{name}/2026-03-{day}.csv", index=False)
    return run(day, f"{name}.yaml").exit_code, strict_json(SITE / name / f"runs/2026-03-{day}/results.json")


@pytest.mark.long
def test_it_opens_whole():
    before = stored()
    assert cli("rebuild", SITE).exit_code == 0
    assert stored() == before
    assert [text(f"{name}/index.html").count("HTML") for name in ("churn", "demand")] == [22, 22]
    statuses = [entry.status for entry in Site(SITE).archive("churn").entries()]
    assert statuses == ["pending", *["healthy"] * 16, "failing", "failing", *["healthy"] * 3]
    assert state_of("demand").startswith("Failing since 21 March 2026. MAE of m is 9.38")


def test_an_ordinary_new_night_is_healthy_and_brings_every_audits_pages_up_to_date():
    before = stored()
    code, results = new_night("churn", churn(23))
    assert (code, results["status"]) == (0, "healthy")
    assert before.items() < stored().items()
    assert state_of("churn").startswith("Healthy")
    assert state_of("demand").startswith("Failing since 21 March 2026")


def test_a_fall_fails_on_the_first_new_night(bare_reports):
    code, results = new_night("churn", churn(23, is_broken=True))
    assert (code, results["status"]) == (1, "failing")
    assert (results["incident"]["since"], results["incident"]["slices"]) == ("2026-03-23", ["region=north"])
    assert state_of("churn").startswith("Failing since 23 March 2026")


def test_half_a_file_is_bad_data_on_the_first_new_night(bare_reports):
    code, results = new_night("churn", churn(23)[: ROWS // 2])
    assert (code, results["status"]) == (1, "bad_data")
    assert state_of("churn").startswith("Bad data since 23 March 2026")


def test_an_open_incident_keeps_its_date_and_can_end(bare_reports):
    code, results = new_night("demand", demand(23, is_broken=True))
    assert (code, results["incident"]["since"]) == (1, "2026-03-21")
    assert state_of("demand").startswith("Failing since 21 March 2026")
    assert new_night("demand", demand(24), day=24)[0] == 0
    assert state_of("demand").startswith("Healthy")
