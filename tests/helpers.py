"""Running small audits and reading their numbers back."""

import contextlib
import datetime
import json
from dataclasses import replace
from functools import cached_property
from html.parser import HTMLParser
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pypdfium2
import pytest
from scipy.special import expit, logit, ndtri
from typer.testing import CliRunner

import reportgen
from reportgen import runner
from reportgen.cli import app
from reportgen.concluding import conclude
from reportgen.models.workers import Workers
from reportgen.results.judged import PastRun
from reportgen.spec.rules import Supplied
from reportgen.vocabulary import load_spec

ROOT = Path(__file__).parent.parent
PAYOFFS = {"benefits": {"tp": 10}, "costs": {"fp": 4}}
BLANK_CHART = '<svg width="1" height="1" viewBox="0 0 1 1"><path class="background" d="M0,0h1v1Z"/></svg>'
CELLS = ("tp", "fp", "fn", "tn")
EIGHT_ROWS = "id,label,score\n1,1,0.9\n2,1,0.8\n3,0,0.7\n4,1,0.6\n5,0,0.4\n6,1,0.3\n7,0,0.2\n8,0,0.1\n"
SMALL_SPEC = "target: label\ndatasets: {test: data.csv}\nmodels: {m: {predictions: score}}\n"
_MEASURED = {}


class Audit:
    """A report, with shorthand for its rows. The model defaults to "m"."""

    def __init__(self, report):
        self.report, self.results, self.verdict = report, report._results, report.verdict

    def row(self, metric, model="m", versus="", **where):
        return self.results.get(metric, model, versus, **where)

    def __call__(self, metric, model="m", versus="", **where):
        value = self.row(metric, model, versus, **where).value
        assert value is not None, f"{metric} of {model} has no value"
        return value

    def every(self, metric, model="m"):
        return {row.variant or row.of_class: row.value for row in self.results.every(metric, model)}

    def skipped(self, section):
        return " ".join(each.reason for each in self.results.skipped if each.section == section)

    def cells(self, model="m"):
        return tuple(self(cell, model) for cell in CELLS)

    def curve(self, kind, model="m"):
        (found,) = [each for each in self.results.curves if (each.kind, each.model) == (kind, model)]
        return list(found.x), list(found.y)

    def answer(self, section):
        return " ".join(self.results.answers[section])

    def line(self, label):
        (found,) = [each.text for each in self.verdict.lines if each.label == label]
        return found

    @property
    def said(self):
        """What stands under the verdict's headline."""
        return " ".join([*(each.text for each in self.verdict.lines), *self.verdict.text])

    def check(self, code):
        (found,) = [each for each in self.results.checks if each.code == code]
        return f"{found.status}: {found.text}"

    @property
    def gates(self):
        return [f"{gate.outcome}: {gate.text}" for gate in self.results.gates]

    def finding(self, code):
        return " ".join(each.text for each in self.results.findings if each.code == code)

    @cached_property
    def page(self):
        return Page(self.report._html)


def audit(data, split=None, **keys):
    """`data` is CSV text, the columns of a test set, or DataFrames by set."""
    spec = {"target": "label", "models": {"m": {"predictions": "score"}}} | keys
    if isinstance(data, str | bytes):
        Path("data.csv").write_bytes(data.encode() if isinstance(data, str) else data)
        dataset = {"path": "data.csv"} | ({"split": split} if split else {}) | spec.pop("dataset", {})
        return Audit(reportgen.run({"datasets": {"test": dataset}} | spec, jobs=1))
    if isinstance(data, dict) and isinstance(next(iter(data.values())), pd.DataFrame):
        return Audit(reportgen.run(spec, datasets=data, jobs=1))
    spec |= {"datasets": {"test": {"split": split}}} if split else {}
    return Audit(reportgen.run(spec, datasets={"test": pd.DataFrame(data)}, jobs=1))


def night(frame, date, history=(), **keys):
    """An audit with a site's history, which is a list of earlier audits' results, but with no files."""
    spec = {"target": "label", "models": {"m": {"predictions": "score"}}} | keys
    frames = frame if isinstance(frame, dict) else {"test": frame}
    loaded = load_spec(spec, Supplied(frozenset(frames)), datetime.date(2026, 1, 1) + datetime.timedelta(date))
    return Audit(runner.audit(loaded, frames, {}, Workers(1), past_runs(history)))


def past_runs(history):
    return [PastRun(each.date, lambda each=each: each) for each in reversed(history)]


def measured_once(key, run_audit, date, past):
    """Return the results of `run_audit`. For a key that was seen before, its evidence is only judged again."""
    if key in _MEASURED:
        *evidence, context = _MEASURED[key]
        return conclude(*evidence, replace(context, date=date, history=past))
    with patch.object(runner, "conclude", wraps=conclude) as concluding:
        results = run_audit()._results
    *evidence, context = concluding.call_args.args
    _MEASURED[key] = *evidence, replace(context, history=None)
    return results


def scored(rows=5000, auc=0.85, seed=0, prevalence=0.14):
    """Labels, with the true probability of a signal that has this AUC."""
    rng, shift = np.random.default_rng(seed), np.sqrt(2) * ndtri(auc)
    label = rng.random(rows) < prevalence
    score = expit(logit(prevalence) + shift * rng.normal(shift * label) - shift**2 / 2)
    return pd.DataFrame({"label": label * 1, "score": score})


def refusal(*arguments, **keys):
    with pytest.raises(reportgen.Refused) as caught:
        audit(*arguments, **keys)
    return str(caught.value)


def write(spec=SMALL_SPEC, data=EIGHT_ROWS):
    Path("audit.yaml").write_text(spec, encoding="utf-8")
    Path("data.csv").write_text(data, encoding="utf-8")
    return "audit.yaml"


def cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def strict_json(path):
    return json.loads(Path(path).read_bytes(), parse_constant=lambda name: pytest.fail(f"{name} in {path}"))


def errors_table(**sets):
    """Sets with balanced labels, given as name=(rows, errors)."""
    rows = [
        {"split": name, "label": i % 2, "score": 0.9 if (i % 2) != (i < errors) else 0.1}
        for name, (size, errors) in sets.items()
        for i in range(size)
    ]
    return pd.DataFrame(rows)


def pdf_can_be_made():
    try:
        import weasyprint  # noqa: F401
    except OSError:
        return False
    return True


def pdf_letters(report):
    """For each page: its width and height, and each letter with its left, bottom, right and top."""
    with contextlib.closing(pypdfium2.PdfDocument(report._pdf)) as pdf:
        for page in pdf:
            text = page.get_textpage()
            letters = enumerate(chr(pypdfium2.raw.FPDFText_GetUnicode(text, n)) for n in range(text.count_chars()))
            yield *page.get_size(), [(each, *text.get_charbox(n, loose=True)) for n, each in letters if each.strip()]


def pdf_faults(report):
    """Text outside the margins, and pages that are half empty or end in a heading."""
    faults, side, pages = [], 16 * 72 / 25.4 - 1.5, list(pdf_letters(report))
    for number, (width, height, letters) in enumerate(pages, 1):
        assert len(letters) > 50
        if outside := "".join(letter for letter, left, _, right, _ in letters if left < side or right > width - side):
            faults.append(f"page {number}: {outside} is outside")
        _, _, bottom, _, top = min((each for each in letters if each[2] > 38), key=lambda each: each[2])
        if 1 < number < len(pages) and bottom > height / 2:
            faults.append(f"page {number} is half empty")
        if top - bottom > 15:
            faults.append(f"page {number} ends in a heading")
    return faults


needs_pango = pytest.mark.skipif(not pdf_can_be_made(), reason="the Pango library is not installed")


class Page(HTMLParser):
    """An HTML page's elements and its visible text."""

    def __init__(self, html):
        super().__init__()
        self.html, self.elements, self._text = html, [], []
        self.feed(html)
        self.text = " ".join(" ".join(self._text).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.elements and self.elements[-1][0] not in ("style", "script"):
            self._text.append(data)

    @property
    def charts(self):
        return sum(
            tag == "svg" and attributes.get("role") == "img" and "xmlns" in attributes
            for tag, attributes in self.elements
        )
