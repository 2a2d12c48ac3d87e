import gc
import logging
import os
import shutil
from functools import partial

# The test processes already use every core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Tests import these libraries themselves, before reportgen can turn their telemetry off.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

import pytest
from hypothesis import settings
from markupsafe import Markup

# `helpers` is imported only inside fixtures, so that the process which starts the workers need not load reportgen.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_collection_finish():
    # The libraries' objects last to the end, and looking through them for garbage is a tenth of the time.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True, scope="session")
def _no_waiting_for_the_disk():
    # Only a power cut could show the difference.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A command leaves its handler on a stream that is closed when it ends.
    logging.getLogger("reportgen").handlers = []


def _refusing_skips(report, node):
    # Data that may not ship is the one thing that CI cannot install.
    if report.skipped and os.environ.get("REPORTGEN_NO_SKIPS") and not node.get_closest_marker("unshipped_data"):
        report.outcome = "failed"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _refusing_skips((yield), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _refusing_skips((yield), collector)


@pytest.fixture
def no_charts(monkeypatch):
    """For tests of files and words, where drawing would be most of the time."""
    from helpers import BLANK_CHART

    monkeypatch.setattr("reportgen.render.charts.renderer.to_svg", lambda *_: lambda: BLANK_CHART)


@pytest.fixture
def unbuilt_charts(monkeypatch):
    """Where `no_charts` builds each chart and only spares its drawing, this runs none of a chart's code."""
    from helpers import BLANK_CHART

    for builder in ("reportgen.render.charts.svg.ChartSlots.reserve", "reportgen.render.charts.trends.draw_trend"):
        monkeypatch.setattr(builder, lambda *_: Markup(BLANK_CHART))


@pytest.fixture
def bare_reports(monkeypatch):
    """For tests that read no section of a report: its page keeps only the frame, with the banner and the verdict."""
    monkeypatch.setattr("reportgen.render.page.Pages._drawn", lambda *_: Markup())


@pytest.fixture
def remembered_audits(monkeypatch):
    """For tests of a site, which run the same nights again and again: a night's files are measured only once."""
    from helpers import measured_once

    from reportgen import Report
    from reportgen.cli import batch
    from reportgen.data.sources import local_inputs

    audit = batch.audit

    def remembered(loaded, frames, fitted, workers, history, **options):
        files = frozenset((path.name, path.read_bytes()) for path in local_inputs(loaded) if path.is_file())
        run_audit = partial(audit, loaded, frames, fitted, workers, history, **options)
        # The date changes what is measured only where it picks the files or the rows.
        is_dated = loaded.dated or loaded.spec.time or loaded.spec.label_delay
        key = (loaded.origin.file, loaded.date if is_dated else None, files)
        return Report(measured_once(key, run_audit, loaded.date, history))

    monkeypatch.setattr(batch, "audit", remembered)


@pytest.fixture(scope="session")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def tab(browser):
    """A page that notes what it requests and what goes wrong."""
    page = browser.new_page()
    page.requested, page.errors = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda message: page.errors.append(message.text) if message.type == "error" else None)
    yield page
    page.close()
