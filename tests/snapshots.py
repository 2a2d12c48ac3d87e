"""A report's text, held against a stored copy so that a change of a word, a sign or an amount shows in a diff."""

import os
import re
from decimal import Decimal
from html import unescape
from pathlib import Path

import pytest
import sklearn

FOLDER = Path(__file__).parent / "samples" / "snapshots"
# Another release of scikit-learn may fit the examples' models differently.
STORED_WITH = "1.9"
# The sign and the currency are not part of the match, so they are compared as words.
DIGITS = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
WHOLE_NUMBER_TOLERANCE = Decimal("0.005")


def report_text(html):
    """Return a line for each paragraph or table row, without charts, the date and the libraries' versions."""
    html = re.sub(r"<(head|script|svg)\b.*?</\1>|<span class=\"date\">.*?</span>", "", html, flags=re.DOTALL)
    blocks = re.split(r"</(?:p|tr|li|h\d|figcaption|dd|pre|label|legend)>", html)
    lines = (" ".join(unescape(re.sub(r"<[^>]*>", " ", block)).split()) for block in blocks)
    text = "\n".join(filter(None, lines)) + "\n"
    return re.sub(r"python 3\.\d+.*?scikit-learn [\w.]+", "(versions)", text)


def is_close(found, stored):
    """A number with decimals may be off by one in its last place, and a whole number by 0.5%."""
    found, stored = (Decimal(each.replace(",", "")) for each in (found, stored))
    last_place = stored.as_tuple().exponent
    tolerance = Decimal(10) ** last_place if last_place else WHOLE_NUMBER_TOLERANCE * stored
    return abs(found - stored) <= tolerance


def reads_alike(found, stored):
    """Two lines read alike when they have the same words and signs, and their numbers are close."""
    if DIGITS.split(found) != DIGITS.split(stored):
        return False
    return all(map(is_close, DIGITS.findall(found), DIGITS.findall(stored)))


def assert_same_text(found, stored, *, is_fitted):
    """The text must be exact, unless a model was fitted: a fit's last digits differ from one processor to another."""
    found, stored = found.splitlines(), stored.splitlines()
    if is_fitted and len(found) == len(stored):
        found = [old if reads_alike(new, old) else new for new, old in zip(found, stored, strict=True)]
    assert found == stored


def assert_matches_snapshot(name, html, *, is_fitted):
    """After a change that is meant, run the test with REPORTGEN_UPDATE_SNAPSHOTS=1 and read the diff."""
    path = FOLDER / f"{name}.txt"
    if os.environ.get("REPORTGEN_UPDATE_SNAPSHOTS"):
        path.write_text(report_text(html), encoding="utf-8")
    if is_fitted and not sklearn.__version__.startswith(f"{STORED_WITH}."):
        pytest.skip(f"the snapshots were stored with scikit-learn {STORED_WITH}")
    assert_same_text(report_text(html), path.read_text(encoding="utf-8"), is_fitted=is_fitted)
