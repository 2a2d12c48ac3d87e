"""The HTML, as text."""

import base64
import gzip
import os
import re
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import EIGHT_ROWS, PAYOFFS, SMALL_SPEC, Page, audit, cli, refusal, write
from PIL import Image

from reportgen.render import environment, exports
from reportgen.render.frame import looks

NAMES = ["gbm.v2", "lr[l2]", "R&D <new>"]


@pytest.fixture(scope="module")
def odd_names(tmp_path_factory):
    data = "label,gbm.v2,lr[l2],R&D <new>\n1,0.9,0.9,0.2\n1,0.8,0.4,0.9\n0,0.7,0.3,0.6\n0,0.1,0.6,0.5\n"
    with chdir(tmp_path_factory.mktemp("odd_names")):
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
    got = audit({"dev": frame[:3000], "test": frame[3000:]}, models=models, costs={"fp": 1, "fn": 1})
    printed = got.row("threshold").printed
    assert (sign * frame.score[3000:] >= sign * float(printed)).sum() == got("tp") + got("fp")
    assert len(printed) < 11
    assert f"score {printed} and {'up' if sign == 1 else 'under'}" in got.results.next_steps[0]


def test_the_html_loads_nothing():
    page = audit(EIGHT_ROWS, budget={"actions": 3}, **PAYOFFS).page
    assert "0.8125" in page.text
    assert page.charts >= 11
    assert not {tag for tag, _ in page.elements} & {"link", "img", "image", "iframe", "object"}
    targets = [
        value for _, attributes in page.elements for key, value in attributes.items() if key.endswith(("src", "href"))
    ]
    assert all(target.startswith(("#", "data:")) for target in targets)
    assert "default-src 'none'; script-src 'sha256-" in page.html
    assert "unsafe-eval" not in page.html
    assert {target[:5] for target in re.findall(r"url\((?!#)(.*?)\)", page.html)} == {"data:"}
    assert "@import" not in page.html


def test_names_and_curves_survive_as_typed(odd_names):
    page = odd_names.page
    assert [odd_names("roc_auc", name) for name in NAMES] == [1, 0.75, 0.5]
    assert odd_names.curve("roc", "lr[l2]") == ([0, 0, 0.5, 0.5, 1], [0, 0.5, 0.5, 1, 1])
    assert all(name in page.text for name in NAMES)
    assert "new" not in {tag for tag, _ in page.elements}

    roc = Page(page.html.partition("<title>ROC curves with")[2].partition("</svg>")[0])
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
    assert [attributes for tag, attributes in got.page.elements if tag == "script"] == [
        {"type": "application/json", "id": "what-if-grid"},
        {},
    ]
    assert text in got.page.text
    assert "'=cmd" in set(pd.read_csv(got.report.save("out", formats=[]) / "metrics.csv").model)
    assert "=cmd" in set(got.report.metrics.model)


def test_every_chart_has_its_figures_in_words(odd_names):
    alternatives = re.findall(r"<title>([^<]+)</title><desc>([^<]+)</desc>", odd_names.page.html)
    assert len(alternatives) == odd_names.page.charts
    # Acting on everybody gains 12, and the chart starts from there.
    assert "gbm.v2: −12 at 0%, 8 at 50%" in dict(alternatives)["Profit curves"]
    assert "AUC. The chance that" in odd_names.page.text
    assert "RMSE" not in odd_names.page.text


@pytest.mark.parametrize(
    ("locale", "expected"),
    [
        ("de-DE", ["(1.250.000 cases)", "500.000\xa0€"]),
        ("en_IN", ["(12,50,000 cases)", "€5,00,000"]),
    ],
)
def test_the_locale_reaches_sentences_tables_and_charts_but_not_the_csv(locale, expected):
    got = audit(
        EIGHT_ROWS,
        population=2_500_000,
        threshold=0.5,
        currency="EUR",
        costs={"fp": 2.2},
        benefits={"tp": 5},
        report={"locale": locale},
    )
    assert expected[0] in got.verdict.headline
    assert expected[1] in got.line("Worth")
    decimal, other = ",." if locale == "de-DE" else ".,"
    assert f"0{decimal}8125" in got.page.text
    assert not re.search(rf"\b0[{other}]\d", got.page.text.partition("The spec as run")[0])
    assert "0.8125" in got.report._tables["metrics.csv"].decode()


@pytest.mark.usefixtures("no_charts")
def test_making_it_ours():
    Path("ours/sections").mkdir(parents=True)
    Path("ours/sections/checks.html").write_text(
        '<p>Ask {{ appearance.owner }}.</p>{% include "reportgen/sections/checks.html" %}'
    )
    Image.new("RGB", (4, 4)).save("logo.png")
    look = (
        "{owner: Risk & Co, logo: logo.png, accent: '#fd0', templates: ours, sections: [checks, worth], sign_off: CFO}"
    )
    assert cli("run", write(SMALL_SPEC + f"report: {look}"), "--format", "html").exit_code == 0
    page = Page(Path("reports/audit/report.html").read_text("utf-8"))
    assert [attributes["id"] for tag, attributes in page.elements if tag == "section"] == [
        "summary",
        "checks",
        "worth",
        "sign_off",
    ]
    assert "Ask Risk & Co. Too few positives" in page.text
    assert 'src="data:image/png;base64,' in page.html
    assert "--brand: #FFDD00" in page.html

    Path("logo.png").unlink()
    assert "file not found: logo.png" in cli("check", "audit.yaml").stderr
    render = ("render", "reports/audit/results.json", "--format", "html", "--templates", "ours", "--out", "again")
    assert cli(*render).exit_code == 0
    assert Path("again/report.html").read_text("utf-8") == page.html
    Path("ours/sections/checks.html").write_text("\n{{ nothing.here }}")
    os.utime("ours/sections/checks.html", (0, 0))
    assert "checks.html:2: 'nothing' is undefined" in cli(*render).stderr


@pytest.mark.parametrize(
    ("look", "expected"),
    [
        ({"accent": None}, "begins a comment"),
        ({"accent": "red; } body { display: none"}, "is not a colour"),
        ({"locale": "klingon"}, "is not a locale"),
        ({"paper": "A3"}, "use A4 or Letter"),
        ({"logo": "data.csv"}, "it is not an image"),
        ({"templates": "absent"}, "folder not found"),
        ({"sections": {"exclude": ["roc"]}}, "'ranking'"),
    ],
)
def test_a_look_that_cannot_be_had_is_refused(look, expected):
    assert expected in refusal(EIGHT_ROWS, report=look)


def test_custom_css_is_used_and_a_stray_override_is_warned_of(unbuilt_charts):
    Path("ours/sections").mkdir(parents=True)
    Path("ours/custom.css").write_text("h1 { letter-spacing: 7px }")
    Path("ours/sections/check.html").write_text("<p>Unused</p>")
    result = cli("run", write(SMALL_SPEC + "report: {templates: ours}"), "--format", "html")
    assert result.exit_code == 0
    assert "h1 { letter-spacing: 7px }" in Path("reports/audit/report.html").read_text("utf-8")
    assert result.stderr.count("it replaces no template") == 1
    assert "sections/checks.html" in result.stderr


@pytest.mark.parametrize("can_write", [True, False])
def test_compiled_templates_are_kept_where_that_is_possible_and_never_outlive_an_edit(can_write, monkeypatch):
    monkeypatch.setattr(environment, "OUR_TEMPLATES", Path.cwd())
    monkeypatch.setattr(environment, "_environment", environment._environment.__wrapped__)
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    if not can_write:
        Path("__pycache__").touch()
    for greeting in ("Hello", "Hello", "Bye"):
        Path("page.html").write_text(greeting + " {{ name }}")
        assert environment.render("page.html", None, name="<b>") == greeting + " &lt;b&gt;"
    assert len(list(Path().glob("__pycache__/*"))) == can_write


@pytest.mark.parametrize(
    ("rows", "offered"), [(10, "metrics.csv"), (60_000, "metrics.csv.gz"), (200_000, "metrics.csv, without slices")]
)
def test_the_download_is_plain_compressed_or_partial_by_its_size(rows, offered, odd_names):
    table = "".join(f"{number}\n" for number in np.random.default_rng(0).random(rows))
    page = exports.with_download(exports.SLOT, table, odd_names.results)
    assert re.findall(">Download (.*?)</a>", page) == [offered]
    assert len(page) <= exports.LARGEST_PAGE
    if offered == "metrics.csv.gz":
        assert gzip.decompress(base64.b64decode(re.search('base64,(.*?)"', page)[1])).decode() == table
