"""The HTML and the PDF."""

import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import EIGHT_ROWS, PAYOFFS, Page, audit, needs_pango
from pypdf import PdfReader

from reportgen.render.looks import looks
from reportgen.render.pdf import render_pdf

NAMES = ["gbm.v2", "lr[l2]", "R&D <new>"]
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.fixture
def odd_names():
    data = "label,gbm.v2,lr[l2],R&D <new>\n1,0.9,0.9,0.2\n1,0.8,0.4,0.9\n0,0.7,0.3,0.6\n0,0.1,0.6,0.5\n"
    return audit(data, models={name: {"predictions": name} for name in NAMES}, **PAYOFFS)


def test_the_report_does_not_grow_with_the_data():
    row = np.arange(200_000)
    score, label = (row + 0.5) / 200_000, (row % 2 == 1) & (row >= 100_000)
    frame = pd.DataFrame({"label": label, "score": score})
    got = audit({"dev": frame, "test": frame}, budget={"actions": 12_345}, **PAYOFFS)
    assert got("roc_auc") == pytest.approx(0.8333, abs=5e-5)
    assert (got("best_profit"), got("best_share"), got("best_threshold")) == (300_004, 99_999 / 200_000, 0.5000075)
    assert got.row("threshold").printed == "0.5000075"
    shares, gains = got.curve("profit")
    assert (shares[0], shares[-1], max(gains)) == (0, 1, 300_004)
    assert 12_345 / 200_000 in shares
    assert max(len(curve.x) for curve in got.results.curves) <= 1000
    assert len(got.page.html.encode()) < 500_000
    assert "0.5000075" in got.page.text


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_a_printed_threshold_gives_the_printed_counts(direction):
    rng, sign = np.random.default_rng(0), 1 if direction == "higher" else -1
    label = rng.random(6000) < 0.4
    frame = pd.DataFrame({"label": label, "score": 1000 + sign * rng.normal(label)})
    models = {"m": {"predictions": "score", "direction": direction}}
    got = audit({"dev": frame[:3000], "test": frame[3000:]}, models=models)
    printed = got.row("threshold").printed
    assert (sign * frame.score[3000:] >= sign * float(printed)).sum() == got("tp") + got("fp")
    assert len(printed) < 11
    assert f"score {'≥' if sign == 1 else '≤'} {printed}" in got.results.next_steps[0]


def test_the_html_loads_nothing():
    page = audit(EIGHT_ROWS, budget={"actions": 3}, **PAYOFFS).page
    assert "0.8125" in page.text
    assert page.charts >= 12
    assert not {tag for tag, _ in page.elements} & {"script", "link", "img", "image", "iframe", "object"}
    assert not [each for _, attributes in page.elements for each in attributes if each.endswith(("src", "href"))]
    assert {target[:5] for target in re.findall(r"url\((?!#)(.*?)\)", page.html)} == {"data:"}
    assert "@import" not in page.html


def test_names_and_curves_survive_as_typed(odd_names):
    page = odd_names.page
    assert [odd_names("roc_auc", name) for name in NAMES] == [1, 0.75, 0.5]
    assert odd_names.curve("roc", "lr[l2]") == ([0, 0, 0.5, 0.5, 1], [0, 0.5, 0.5, 1, 1])
    assert all(name in page.text for name in NAMES)
    assert "new" not in {tag for tag, _ in page.elements}

    roc = Page(page.html.partition("<title>ROC curves")[2].partition("</svg>")[0])
    paths = {attributes.get("stroke"): attributes["d"] for tag, attributes in roc.elements if tag == "path"}
    drawn = {name: paths[looks(odd_names.results.setting)[name].colour] for name in NAMES}
    x, y = np.array(re.findall(r"[ML]([\d.]+),([\d.]+)", drawn["lr[l2]"]), dtype=float).T
    assert (x / x.max(), 1 - y / y.max()) == (pytest.approx([0, 0, 0.5, 0.5, 1]), pytest.approx([0, 0.5, 0.5, 1, 1]))

    ids = [attributes["id"] for _, attributes in page.elements if "id" in attributes]
    assert len(ids) == len(set(ids))
    assert set(re.findall(r"url\(#(.*?)\)", page.html)) <= set(ids)


def test_users_text_stays_text():
    text = '</title><script>alert("{{ 7 * 7 }}")</script>'
    wording = {"cases": text, "action": text, "notes": [text]}
    got = audit(
        EIGHT_ROWS, title=text, report=wording, models={text: {"predictions": "score"}, "=cmd": {"predictions": "id"}}
    )
    assert "script" not in {tag for tag, _ in got.page.elements}
    assert text in got.page.text
    assert "'=cmd" in set(pd.read_csv(got.report.save("out", formats=[]) / "metrics.csv").model)
    assert "=cmd" in set(got.report.metrics.model)


@needs_pango
def test_the_pdf_holds_the_names(odd_names):
    first_page = PdfReader(io.BytesIO(render_pdf(odd_names.page.html))).pages[0].extract_text()
    assert all(name in first_page for name in NAMES)


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on the PATH")
def test_a_browser_shows_the_file_alone_in_a_folder(odd_names):
    Path("report.html").write_text(odd_names.page.html, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync user-data-dir=profile print-to-pdf=shown.pdf"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [CHROMIUM, *(f"--{flag}" for flag in flags.split()), Path("report.html").resolve().as_uri()]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    shown = " ".join(" ".join(page.extract_text() for page in PdfReader("shown.pdf").pages).split())
    for text in [*NAMES, "0.7500", "False positive rate", "Gain over doing nothing"]:
        assert text in shown
