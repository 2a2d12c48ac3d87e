"""Delimited text that could be read in two ways is read in the right one, or refused with the key that settles it."""

import csv
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SMALL_SPEC, Audit, audit, refusal, scored
from sklearn.metrics import roc_auc_score

import reportgen

pytestmark = pytest.mark.quick

FRAME = scored(400).round(4)
AUC = roc_auc_score(FRAME.label, FRAME.score)


def is_whole(got):
    return (got("rows", ""), got("roc_auc")) == (400, pytest.approx(AUC, abs=1e-12))


@pytest.mark.parametrize("path", ["a.csv", "a.tsv", "a.xlsx"])
@pytest.mark.parametrize("region", [35.5, "north"])
def test_a_file_with_no_header_needs_its_columns(path, region):
    frame = FRAME.assign(region=region)
    if path == "a.xlsx":
        frame.to_excel(path, header=False, index=False)
    else:
        frame.to_csv(path, header=False, index=False, sep="\t" if path == "a.tsv" else ",")
    assert "it has no header" in refusal("", datasets={"test": path})
    first_row = {"target": str(FRAME.label[0]), "models": {"m": {"predictions": str(FRAME.score[0])}}}
    assert "`columns: [label, score]`" in refusal("", datasets={"test": path}, **first_row)
    assert "lists 2 names" in refusal("", datasets={"test": {"path": path, "columns": ["label", "score"]}})
    assert is_whole(audit("", datasets={"test": {"path": path, "columns": list(frame)}}))


@pytest.mark.parametrize("names", [("0", "1"), ("label", "0.9"), ("2025", "2026")])
def test_numbers_can_be_headers(names):
    text = FRAME.set_axis(names, axis="columns").to_csv(index=False)
    assert is_whole(audit(text, target=names[0], models={"m": {"predictions": names[1]}}))


@pytest.mark.parametrize("separator", ["\t", ";", "|", ","])
def test_dots_beside_decimal_commas_may_be_thousands(separator):
    amount = np.arange(400) * 10 + 500
    frame = FRAME.assign(amount=[f"{each:,}".replace(",", ".") for each in amount])
    text = frame.to_csv(sep=separator, decimal=",", index=False)
    keys = {"benefits": {"tp": "amount"}, "costs": {"fp": 1}}
    assert 'column "amount": "1.000" is ambiguous' in refusal(text, **keys)
    assert audit(text, dataset={"decimal": ","}, **keys)("perfect_gain", "") == amount @ FRAME.label


@pytest.mark.parametrize("separator", ["\t", ";", ","])
def test_dots_beside_decimal_points_are_decimal_points(separator):
    text = FRAME.assign(amount="3.869").to_csv(sep=separator, index=False)
    got = audit(text, benefits={"tp": "amount"}, costs={"fp": 1})
    assert got("perfect_gain", "") == pytest.approx(3.869 * FRAME.label.sum())


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize("closing", ['screen is 27"', 'a 27" screen', "no quote"])
def test_a_stray_quote_swallows_no_rows(separator, position, closing):
    frame = FRAME.copy()
    frame.insert(position, "comment", "ok")
    frame.loc[[10, 310], "comment"] = ['"Great service', closing]
    text = frame.to_csv(sep=separator, index=False, quoting=csv.QUOTE_NONE, quotechar="'")
    message = refusal(text)
    assert f"data.csv:12: a quote is left open until line {401 if closing == 'no quote' else 312}" in message
    assert "`quoted: false`" in message
    assert is_whole(audit(text, dataset={"quoted": False}))


def test_stray_quotes_are_found_beside_gaps_and_a_cell_of_two_lines_is_no_stray():
    frame = FRAME.assign(comment="ok", age="31")
    frame.loc[[10, 200], ["comment", "age"]] = [['"big', "31"], ['5 inch"', "unknown"]]
    assert "left open until line 202" in refusal(frame.to_csv(index=False, quoting=csv.QUOTE_NONE, quotechar="'"))
    frame = FRAME.assign(text="ok", lang="en", id=1)[["id", "score", "text", "label", "lang"]]
    frame.loc[10, "text"] = "Hi\nthanks"
    assert is_whole(audit(frame.to_csv(index=False)))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no colon in a name")
def test_a_colon_in_a_name_does_not_make_it_an_address():
    FRAME.to_csv("scores-10:00.csv")
    assert all(is_whole(audit("", datasets={"test": path})) for path in ("scores-10:00.csv", "scores-*.csv"))


@pytest.mark.parametrize("writer", [{}, {"doublequote": False, "escapechar": "\\"}], ids=["doubled", "backslashed"])
def test_text_with_quotes_and_line_breaks_is_read_as_written(writer):
    remarks = ['say "hi", then go', 'a 27"', "C:\\temp\\", "one, two\nthree, four"]
    text = FRAME.assign(remark=remarks * 100).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, **writer)
    got = audit(text, slices=["remark"])
    assert is_whole(got)
    assert set(got.results.setting.slices["remark"]) == {f"remark={each}" for each in remarks}


def test_a_huge_cell_and_many_unused_columns_are_read():
    unused = pd.DataFrame(1, index=FRAME.index, columns=[f"x{number}" for number in range(1000)])
    frame = pd.concat([FRAME.assign(remark=["word, " * 25_000, *["ok"] * 399]), unused], axis="columns")
    assert is_whole(audit(frame.to_csv(index=False)))


@pytest.mark.parametrize("word", ["£5", "€10", "Zoë", "½"])
def test_a_guessed_code_page_is_shown_with_a_word_as_read(word):
    content = FRAME.assign(offer=word).to_csv(index=False).encode("cp1252")
    guessed = audit(content, slices=["offer"])
    (as_read,) = guessed.results.setting.slices["offer"]
    assert f'which gives "{as_read.removeprefix("offer=")}". Name its encoding' in guessed.finding("guessed_encoding")
    assert "is not Unicode" in str(guessed.report)
    named = audit(content, slices=["offer"], dataset={"encoding": "cp1252"})
    assert (named.results.setting.slices["offer"], named.finding("guessed_encoding")) == ((f"offer={word}",), "")
    Path("data.csv").unlink()
    assert not audit(content.decode("cp1252").encode("utf-16")).finding("guessed_encoding")


@pytest.mark.parametrize("plan", ["TV+Internet", "~{name~}"])
def test_ascii_that_could_be_a_seven_bit_encoding_is_read_as_written(plan):
    Path("data.csv").write_text(FRAME.assign(plan=plan).to_csv(index=False))
    Path("audit.yaml").write_text(f"title: '{plan}'\n{SMALL_SPEC}slices: [plan]\n")
    got = Audit(reportgen.run("audit.yaml", jobs=1))
    assert (got.results.title, got.results.setting.slices["plan"]) == (plan, (f"plan={plan}",))
    assert not got.finding("guessed_encoding")


def test_iso_2022_is_still_told_by_its_escapes_and_the_guess_is_shown():
    got = audit(FRAME.assign(city="東京").to_csv(index=False).encode("iso2022_jp"), slices=["city"])
    assert 'which gives "東京"' in got.finding("guessed_encoding")
