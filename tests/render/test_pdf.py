"""The PDF, read back."""

import io
import logging
import re

import numpy as np
import pandas as pd
import pytest
from helpers import PAYOFFS, audit, needs_pango, pdf_faults, pdf_letters, scored
from pypdf import PdfReader

from reportgen.errors import Broken

pytestmark = needs_pango


def squeezed(text):
    return "".join(text.split())


@pytest.mark.long
def test_three_models_at_any_size():
    frame = scored(120_000)
    for name, noise in (("R&D <new>", 0.1), ("lr[l2]", 0.2)):
        frame[name] = (frame.score + np.random.default_rng(1).normal(0, noise, len(frame))).clip(0.001, 0.999)
    frame["part"] = [f"p{row % 8}" for row in range(len(frame))]
    models = {name: {"predictions": name} for name in ("score", "R&D <new>", "lr[l2]")}
    keys = {"models": models, "budget": {"share": 0.08}, "slices": "part", "population": 4e13, "currency": "USD"}
    got = audit(
        frame,
        split={"train": 0.2, "dev": 0.2, "test": 0.6},
        report={"paper": "letter", "sign_off": "Owner"},
        **keys,
        **PAYOFFS,
    )
    folder = got.report.save("out")
    assert all((folder / f"report.{each}").stat().st_size < 1e6 for each in ("html", "pdf"))
    pdf, table = PdfReader(folder / "report.pdf"), pd.read_csv(folder / "metrics.csv", keep_default_na=False)
    assert pdf_faults(got.report) == []
    assert tuple(pdf.pages[0].mediabox[2:]) == (612, 792)
    assert {name: content for name, (content,) in pdf.attachments.items()} == {
        "metrics.csv": (folder / "metrics.csv").read_bytes(),
        "spec.yaml": got.results.provenance.spec.encode(),
    }

    first = pdf.pages[0].extract_text()
    row = (
        table.query("dataset == 'test' and slice == '' and versus == '' and metric == 'gain_over_today'")
        .set_index("model")
        .loc[got.verdict.model]
    )
    printed = re.search(r"\$([\d.]+)tn more than.*?by \$([\d.]+)tn to \$([\d.]+)tn", " ".join(first.split())).groups()
    places = max(len(each.partition(".")[2]) for each in printed)
    assert [float(each) for each in printed] == [
        round(float(row[each]) / 1e12, places) for each in ("value", "low", "high")
    ]
    assert all(name in first for name in models)

    bookmarks = {each.title: pdf.get_destination_page_number(each) + 1 for each in pdf.outline[1]}
    contents = pdf.pages[1].extract_text()
    assert bookmarks["Appendix"] <= 11
    assert all(squeezed(title) in squeezed(contents) for title in bookmarks)
    listed = re.findall(
        r"\d+",
        pdf.pages[1]
        .extract_text(extraction_mode="layout")
        .partition("What is it worth")[2]
        .partition("What is it worth")[0],
    )
    assert {str(page) for page in bookmarks.values()} <= set(listed)
    assert f"Page 2 of {len(pdf.pages)}" in contents
    assert not any(page.images for page in pdf.pages)
    fonts = [font.get_object() for page in pdf.pages for font in page["/Resources"]["/Font"].values()]
    assert all(any("FontFile" in key for key in font["/DescendantFonts"][0]["/FontDescriptor"]) for font in fonts)


@pytest.mark.long
def test_twelve_long_names_and_other_scripts(caplog):
    rows = "Łódź,1,0.9\nŁódź,0,0.2\n東京,1,0.4\n東京,0,0.6\nlaunch \U0010fff0,1,0.7\nlaunch \U0010fff0,0,0.1\n"
    # Three times over, because a slice of under five rows is pooled and not named.
    data = "city,label,score\n" + rows * 3
    names = [f"{'gradient_boosting_with_many_features_' * 2:.57}_{number:02}" for number in range(12)]
    got = audit(data, models={name: {"predictions": "score"} for name in names}, slices="city", **PAYOFFS)
    with caplog.at_level(logging.WARNING, "reportgen"):
        pages = ["".join(letter for letter, *_ in letters) for _, _, letters in pdf_letters(got.report)]
    assert "(U+10FFF0)" in caplog.text
    assert pdf_faults(got.report) == []
    assert [text for text in [*names, "0.8889", "city=Łódź"] if text not in "".join(pages)] == []
    assert [got("roc_auc", names[0], within=name) for name in ("city=Łódź", "city=東京")] == [1, 0]
    assert "Contents" in pages[1]
    headers = (
        "AtthethresholdAccuracy",
        "RankingAUC",
        "(decisionrisk)",
        "Tunedondev",
        "CalibrationBrier",
        "ModelWhatitis",
    )
    assert any(sum(header in page for page in pages) > 1 for header in headers), "a split table repeats its header"
    assert got.report._renderer.html("print").count('role="img"') == got.page.charts


@pytest.mark.long
def test_one_model_tiny_amounts_and_right_to_left_labels():
    frame = scored(600).assign(city=["תל אביב", "القاهرة"] * 300)
    # Slices are drawn when one is weak.
    frame.loc[::2, "score"] = frame.score[::2].to_numpy()[::-1]
    got = audit(frame, slices="city", costs={"fp": 4e-7, "fn": 3e-6}, currency="USD")
    pdf = PdfReader(io.BytesIO(got.report._pdf))
    assert pdf_faults(got.report) == []
    # The one chart with such labels is a bitmap, and the table's own text runs from the right.
    assert len({image.data for page in pdf.pages for image in page.images}) == 1
    letters = {letter: left for _, _, page in pdf_letters(got.report) for letter, left, *_ in page}
    assert letters["ת"] > letters["ל"]


def test_a_chart_that_cannot_be_drawn_fails_the_pdf(monkeypatch):
    monkeypatch.setattr("weasyprint.svg.SVG.draw", lambda *_, **__: 1 / 0)
    with pytest.raises(Broken, match="could not be drawn"):
        audit(scored(50), report={"sections": []}).report.save("out")
