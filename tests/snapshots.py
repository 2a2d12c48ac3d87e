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
INTERVAL = re.compile(rf"(−?\$?{DIGITS.pattern})%? to (−?\$?{DIGITS.pattern})")
ROUGH = re.compile(rf"\babout \$?({DIGITS.pattern})")


def report_text(html):
    """Return a line for each paragraph or table row, without charts, the date and the libraries' versions."""
    html = re.sub(r"<(head|script|svg)\b.*?</\1>|<span class=\"date\">.*?</span>", "", html, flags=re.DOTALL)
    blocks = re.split(r"</(?:p|tr|li|h\d|figcaption|dd|pre|label|legend)>", html)
    lines = (" ".join(unescape(re.sub(r"<[^>]*>", " ", block)).split()) for block in blocks)
    text = "\n".join(filter(None, lines)) + "\n"
    # Whether the download is compressed turns on its size, and so on last digits.
    text = text.replace("metrics.csv.gz", "metrics.csv")
    return re.sub(r"python 3\.\d+.*?scikit-learn [\w.]+", "(versions)", text)


def number(text):
    return Decimal(re.sub(r"[^-\d.]", "", text.replace("−", "-")))


def tolerances(line):
    """Yield how far each number of a stored line may move.

    One with decimals may be off by one in its last place, and a whole one by 0.5%. A fit's last digits also reshuffle
    the seeded draws, so the ends of an interval may move by a tenth of its width, and one after "about" by a tenth.
    """
    drawn = {rough.end(): number(rough[1]) / 10 for rough in ROUGH.finditer(line)}
    for interval in INTERVAL.finditer(line):
        drawn[interval.end(1)] = drawn[interval.end(2)] = abs(number(interval[2]) - number(interval[1])) / 10
    for digits in DIGITS.finditer(line):
        size = number(digits[0])
        last_place = size.as_tuple().exponent
        rounding = Decimal(10) ** last_place if last_place else size / 200
        yield max(rounding, drawn.get(digits.end(), 0))


def reads_alike(found, stored):
    """Two lines read alike when they have the same words and signs, and their numbers are within tolerance."""
    if DIGITS.split(found) != DIGITS.split(stored):
        return False
    numbers = zip(DIGITS.findall(found), DIGITS.findall(stored), tolerances(stored), strict=True)
    return all(abs(number(new) - number(old)) <= tolerance for new, old, tolerance in numbers)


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
