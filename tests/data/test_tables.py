"""Every kind of table gives the result of a clean CSV file, or a message that says where and why not."""

import datetime
import gzip
import io
import tracemalloc
from decimal import Decimal
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from helpers import EIGHT_ROWS, PAYOFFS, ROOT, audit, refusal, scored
from openpyxl import Workbook, load_workbook

from reportgen import Refused
from reportgen.data.numbers import read_numbers
from reportgen.data.records import from_frame
from reportgen.data.sources import open_file
from reportgen.data.times import read_dates, read_times
from reportgen.spec.datasets import DatasetSpec
from reportgen.spec.document import Origin

pytestmark = pytest.mark.quick

FRAME = pd.read_csv(io.StringIO(EIGHT_ROWS))
ROWS = [list(FRAME), *map(list, FRAME.itertuples(index=False))]


def opened(path, expected=(), **keys):
    return open_file((), DatasetSpec(path=path, **keys), Origin(), expected)


def from_text(text, expected=(), **keys):
    Path("data.csv").write_text(text, encoding="utf-8")
    return opened("data.csv", expected, **keys)


def workbook(path="data.xlsx", **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def parts(*frames):
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for number, frame in enumerate(frames):
        frame.to_parquet(f"parts/{number}.parquet")
    return "parts"


def daily_files(suffix, save):
    for number, rows in enumerate([FRAME[:3], FRAME[:0], FRAME[3:]]):
        Path(f"days/day={number}").mkdir(parents=True)
        save(rows, f"days/day={number}/part{suffix}")


def as_decimals(frame):
    return frame.map(lambda number: Decimal(str(number)).quantize(Decimal("1e-18")))


KINDS = {
    "days": lambda _: daily_files(".csv", lambda rows, path: rows.to_csv(path, index=False)),
    "days/*/*.tsv.gz": lambda _: daily_files(".tsv.gz", lambda rows, path: rows.to_csv(path, sep="\t")),
    "days/**/*.json": lambda _: daily_files(".json", lambda r, path: r.to_json(path, orient="records", lines=True)),
    "days/day=?": lambda _: daily_files("", pd.DataFrame.to_parquet),
    "days/*/*.xlsx": lambda _: daily_files(".xlsx", pd.DataFrame.to_excel),
    "decimals.parquet": lambda path: as_decimals(FRAME).to_parquet(path),
    "bytes.parquet": lambda path: FRAME.map(lambda number: str(number).encode()).to_parquet(path),
    "data.tsv": lambda path: FRAME.to_csv(path, sep="\t"),
    "data.csv.gz": lambda path: Path(path).write_bytes(gzip.compress(EIGHT_ROWS.encode("utf-16"))),
    "from_r.csv": lambda path: FRAME.rename(index=str).to_csv(path, index_label="", quoting=2),
    "from_r.txt": lambda path: FRAME.rename(lambda i: str(90 - i)).to_csv(path, sep="\t", index_label=False, quoting=2),
    "data.jsonl": lambda path: FRAME.astype({"label": bool}).to_json(path, orient="records", lines=True),
    "data.ndjson.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "data.xlsx": lambda path: workbook(path, Notes=[["See the next sheet"]], Scores=[["Title"], [], *ROWS]),
    "text.parquet": lambda path: FRAME.astype(str).to_parquet(path),
    "single.parquet": lambda path: FRAME.astype({"score": "float32", "label": "Int8"}).to_parquet(path),
    "hive": lambda path: FRAME.to_parquet(path, partition_cols=["label"]),
    "parts": lambda _: parts(FRAME[:3], FRAME[:0], FRAME[3:].astype({"score": "float32", "label": float})),
    "parts/*.parquet": lambda _: parts(FRAME[:3], FRAME[3:]),
}


@pytest.fixture(scope="module")
def clean():
    return audit(FRAME, **PAYOFFS).report.metrics


@pytest.mark.parametrize("path", KINDS)
def test_every_kind_of_file_gives_the_clean_result(path, clean):
    KINDS[path](path)
    pd.testing.assert_frame_equal(audit("", datasets={"test": path}, **PAYOFFS).report.metrics, clean, rtol=1e-12)


@pytest.mark.parametrize(("first", "second"), [(12345678901, 12345678901.0), (1, True)])
def test_parts_that_disagree_on_a_type_keep_one_value_as_one(first, second):
    table = opened(parts(pd.DataFrame({"shop": [first]}), pd.DataFrame({"shop": [second]})))
    assert [float(each) for each in set(table.text("shop"))] == [first]


def test_decimals_and_bytes_in_a_frame_are_numbers_and_text(clean):
    for frame in (as_decimals(FRAME), FRAME.map(lambda number: str(number).encode())):
        pd.testing.assert_frame_equal(audit(frame, **PAYOFFS).report.metrics, clean, rtol=1e-12)
    pd.DataFrame({"uuid": [b"\xff\x00"], "long": [Decimal(10**25 + 1)]}).to_parquet("a.parquet")
    assert [opened("a.parquet").cell(name, 0) for name in ("uuid", "long")] == ["ff00", str(10**25 + 1)]


def test_decimal_features_fit_as_numbers_do():
    frame = scored(200).round(4)
    keys = {"features": ["score"], "datasets": {"all": {"path": "a.parquet", "split": {"train": 0.5, "test": 0.5}}}}
    frame.to_parquet("a.parquet")
    expected = audit("", **keys)("log_loss", "logistic_baseline")
    as_decimals(frame).to_parquet("a.parquet")
    assert audit("", **keys)("log_loss", "logistic_baseline") == expected


def save_ods(spanned):
    """The first cell spans so many rows, and the one below it is empty."""

    def row(*cells, span=1):
        typed = [f'office:value-type="string" office:string-value="{cell}"' if cell else "" for cell in cells]
        typed[0] += f' table:number-rows-spanned="{span}"'
        return (
            "<table:table-row>"
            + "".join(f"<table:table-cell {each}></table:table-cell>" for each in typed)
            + "</table:table-row>"
        )

    rows = [row("label", "score"), row("1", "0.9", span=spanned), row("", "0.8"), row("0", "0.1")]
    with ZipFile("a.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<table:table table:name="S">{"".join(rows)}</table:table>')


def test_gaps_in_an_ods_file_are_refused_only_if_they_may_be_merged_cells():
    save_ods(spanned=2)
    assert "merged down several rows" in refusal("", datasets={"test": "a.ods"})
    save_ods(spanned=1)
    assert audit("", datasets={"test": "a.ods"})("rows", "") == 2


def test_a_merged_cell_of_an_xlsb_file_holds_for_all_its_rows():
    samples = ROOT / "tests/samples"
    assert audit("", datasets={"test": str(samples / "merged_down.xlsb")})("positives", "") == 2
    assert audit("", datasets={"test": str(samples / "merged_across.xlsb")})("rows", "") == 2


def test_a_merged_cell_holds_for_all_its_rows():
    book = load_workbook(workbook(S=[["Title"], ["region", "label"], ["north", 1], [None, 0], [None, 1], [None, 0]]))
    book["S"].merge_cells("A1:B1")
    book["S"].merge_cells("A3:A5")
    book.save("data.xlsx")
    assert list(opened("data.xlsx").text("region")) == ["north", "north", "north", ""]


def test_a_hidden_sheet_is_read_only_by_name():
    book = load_workbook(workbook(Scores=ROWS, Old=ROWS[:5]))
    book["Old"].sheet_state = "hidden"
    book.save("data.xlsx")
    assert (len(opened("data.xlsx", ["label"])), len(opened("data.xlsx", sheet="old"))) == (8, 4)


def test_cells_stay_as_typed():
    frame = pd.DataFrame({"id": ["007", "7", "NA"], "n": pd.array([2**53 + 1, None, 3], dtype="Int64")})
    frame.to_csv("a.csv")
    frame.to_parquet("a.parquet")
    frame.to_parquet("hive", partition_cols=["id"])
    Path("a.jsonl").write_text('{"id": "007", "n": 9007199254740993}\n\n{"id": 7}\n{"n": 3, "id": "NA"}')
    for path in ("a.csv", "a.parquet", "hive", "a.jsonl"):
        assert (list(opened(path).text("id")), list(opened(path).text("n"))) == (
            ["007", "7", "NA"],
            ["9007199254740993", "", "3"],
        )
    assert list(opened(workbook(S=[["id"], ["007"], [7], ["NA"]])).text("id")) == ["007", "7", "NA"]


def test_an_accent_is_one_letter_however_it_is_encoded():
    got = audit(
        "re\u0301el,score\nre\u0301sili\u00e9,0.9\nr\u00e9sili\u00e9,0.8\nnon,0.1\n", target="réel", positive="résilié"
    )
    assert got("positives", "") == 2


def test_a_sheets_own_numbers_are_never_read_as_thousands():
    path = workbook(S=[["x"], [1.234], ["0,5"]])
    assert list(read_numbers(opened(path, decimal=","), "x")) == [1.234, 0.5]
    with pytest.raises(Refused, match=r'data.xlsx:3: sheet "S", column "x": "0,5" is not a number'):
        read_numbers(opened(path, decimal="."), "x")
    with pytest.raises(Refused):
        read_numbers(opened(path), "x")


def test_a_sheet_must_be_named_when_several_fit():
    path = workbook(May=ROWS[:5], June=ROWS)
    assert "several sheets could be meant (May, June)" in refusal("", datasets={"test": path})
    assert 'did you mean "June"?' in refusal("", datasets={"test": {"path": path, "sheet": "Jun"}})
    got = audit("", datasets={"dev": {"path": path, "sheet": "May"}, "test": {"path": path, "sheet": "june"}})
    assert (got("rows", ""), got.finding("same_rows")) == (8, "")


@pytest.mark.parametrize(
    ("path", "content", "expected"),
    [
        ("a.jsonl", '{"label": 1, "score": 0.5}\n\n{"label": 0,', "a.jsonl:3: not a JSON record"),
        ("a.jsonl", '{"label": 1, "score": 0.5, "score": 0.1}', "a key occurs twice"),
        ("a.jsonl", '{"label": 1, "score": 1}\n\n{"label": 0, "score": "x"}', 'a.jsonl:3: column "score": "x"'),
        ("a.csv.gz", EIGHT_ROWS, "not readable as gzip"),
        ("a.xlsx", EIGHT_ROWS, "not readable as a workbook"),
        ("a.parquet", EIGHT_ROWS, "not readable as Parquet"),
        ("a.json", "[]", "JSON Lines (.jsonl)"),
    ],
)
def test_a_damaged_file_of_any_kind_is_refused(path, content, expected):
    Path(path).write_text(content)
    assert expected in refusal("", datasets={"test": path})


def test_a_folder_is_refused_at_the_file_that_is_wrong():
    parts(FRAME, FRAME.assign(score=[0.5, np.nan] * 4))
    assert '1.parquet: row 2, column "score"' in refusal("", datasets={"test": "parts"})
    FRAME.drop(columns="label").to_parquet("parts/2.parquet")
    assert '2.parquet: column "label" is in only one' in refusal("", datasets={"test": "parts"})
    assert "no file is found" in refusal("", datasets={"test": "parts/x*"})
    FRAME.to_csv("parts/2.csv")
    assert "parts/0.parquet and parts/2.csv are not of one format" in refusal("", datasets={"test": "parts"})


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("path", ["table", "table/data/label=1", "table/data/*/*.parquet"])
def test_a_table_that_keeps_old_versions_is_refused(log, path):
    FRAME.to_parquet("table/data", partition_cols=["label"])
    Path("table", log).parent.mkdir()
    Path("table", log).write_text("{}")
    assert "whose files include old and deleted rows" in refusal("", datasets={"test": path})


def test_a_file_that_changes_between_two_columns_is_refused():
    table = opened(parts(FRAME))
    FRAME[:4].to_parquet("parts/0.parquet")
    with pytest.raises(Refused, match="changed while it was being read"):
        table.column("score")


def test_a_parquet_column_costs_one_array_and_a_selection_of_rows_none():
    rows = 400_000
    pd.DataFrame({"a": np.linspace(0, 1, rows), "b": 1.0, "gbm.v2": ["north", "south"] * (rows // 2)}).to_parquet(
        "a.pq"
    )
    keep = np.arange(rows) % 2 == 0
    tracemalloc.start()
    try:
        table = opened("a.pq")
        assert table.rows(keep).codes("gbm.v2")[1] == ["north"]
        assert tracemalloc.get_traced_memory()[1] < 8 * rows
        assert read_numbers(table, "a")[-1] == 1
        assert tracemalloc.get_traced_memory()[1] < 12 * rows
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "cells",
    [
        [True, False, True],
        [-100, 100, 7],
        np.array([-128, 127, 0], dtype=np.int8),
        np.array([2**64 - 1, 2**64 - 2, 2**64 - 1], dtype=np.uint64),
        [0.5, np.nan, 1.0],
        [" b", "b", None],
        pd.Categorical(["a", None, "c"], categories=["c", "unused", "a"]),
        pd.array([1, None, 1], dtype="Int64"),
    ],
)
def test_codes_spell_the_text(cells):
    frame = pd.DataFrame({"x": cells})
    frame.to_parquet("a.parquet", row_group_size=1)
    for whole in (from_frame("a", frame, DatasetSpec()), opened("a.parquet")):
        for table in (whole, whole.rows(np.array([False, True, True])).rows(np.array([False, True]))):
            codes, distinct = table.codes("x")
            assert [distinct[code] for code in codes] == list(table.text("x"))
            assert (distinct, codes.dtype) == (sorted(set(table.text("x"))), np.int8)
        assert list(table.positions_in_source) == [2]


@pytest.mark.parametrize(
    "cells",
    [
        ("2026-03-04", "2026-03-31T23:30:00-05:00"),
        ("2026/03/04", "2026/3/31"),
        ("20260304", "20260331"),
        ("46085", "46112.75"),
        ("04/03/2026", "31/03/2026"),
        ("3/4/2026 1:05 PM", "3/31/2026 11:59:59 PM"),
        ("3/4/26", "3/31/26"),
        ("04.03.2026 08:00", "31.03.2026 23:00"),
        ("4-Mar-26", "31-Mar-26"),
        ("04MAR2026", "31MAR2026"),
        ("March 4th, 2026", "Tuesday, March 31, 2026"),
        ("Wed, 04 Mar 2026 00:10:00 +0900", "Tue, 31 Mar 2026 10:00:00 GMT"),
    ],
)
def test_a_date_with_one_reading_is_read(cells):
    table = from_text("n,day\n" + "".join(f'1,"{cell}"\n' for cell in cells))
    assert read_dates(table, "day").tolist() == [datetime.date(2026, 3, 4), datetime.date(2026, 3, 31)]
    assert read_dates(table.rows(np.array([True, False])), "day").tolist() == [datetime.date(2026, 3, 4)]
    assert list(read_times(table, "day", by_day=False)) == [0, 1]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (("01/01/2026", "03/04/2026"), 'data.csv:3: column "day": "03/04/2026" is ambiguous'),
        (("31/03/26", "30/03/26"), "is ambiguous"),
        (("13/04/2026", "04/13/2026"), "is not a date"),
        (("2026-03-04", "today"), '"today" is not a date'),
        (("2026-03-04", "2026-02-30"), '"2026-02-30" is not a date'),
        (("2026-03-04", ""), '"" is not a date'),
    ],
)
def test_any_other_date_is_refused(cells, expected):
    with pytest.raises(Refused, match="date_format") as caught:
        read_dates(from_text("n,day\n" + "".join(f"1,{cell}\n" for cell in cells)), "day")
    assert expected in str(caught.value)


@pytest.mark.parametrize("form", ["%m.%Y", "%m.%y", "%d%m%Y", "%m%d%Y", "%m%Y", "%d%m%y"])
@pytest.mark.parametrize("stored_as", [str, float])
def test_dates_that_look_like_numbers_are_never_put_in_numerical_order(form, stored_as):
    days = pd.to_datetime(["2019-07-31", "2019-12-15", "2020-01-02", "2020-11-01"])
    frame = pd.DataFrame({"day": days.strftime(form).astype(stored_as)})
    with pytest.raises(Refused, match=r"could be a number or a date.*\n.*date_format"):
        read_times(from_frame("a", frame, DatasetSpec()), "day", by_day=False)
    assert list(read_times(from_frame("a", frame, DatasetSpec(date_format=form)), "day", by_day=False)) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "cells",
    [(1, 2, 53), (201011, 201012, 201101), (2019.25, 2019.5, 2020), (1.5e9, 1.6e9, 1.7e9), (2025.09, 2025.13, 2026.01)],
)
def test_other_numbers_put_rows_in_order(cells):
    assert list(read_times(from_frame("a", pd.DataFrame({"t": cells}), DatasetSpec()), "t", by_day=False)) == [0, 1, 2]


@pytest.mark.parametrize("cells", [("27.2025", "01.2026"), ("20257", "202510", "20261"), ("2026.9", "2026.10")])
def test_weeks_and_unpadded_months_are_not_numbers_either(cells):
    with pytest.raises(Refused, match="could be a number or a date"):
        read_times(from_frame("a", pd.DataFrame({"t": cells}), DatasetSpec()), "t", by_day=False)


def test_a_day_is_the_one_on_the_users_clock():
    late = pd.to_datetime(["2026-03-04 23:30"]).tz_localize("America/New_York")
    pd.DataFrame({"day": late}).to_parquet("a.parquet")
    tables = [
        opened("a.parquet", date_format="%d/%m/%Y"),
        opened(workbook(S=[["day"], [datetime.datetime(2026, 3, 4, 23, 30)]])),
        from_text("n,day\n1,04/03/2026 23:30 -0500\n", date_format="%d/%m/%Y %H:%M %z"),
    ]
    assert [read_dates(table, "day").tolist() for table in tables] == [[datetime.date(2026, 3, 4)]] * 3


SALES = "id,label,score\n1,10,12\n2,25,20\n3,30,33\n4,20,21\n"


@pytest.mark.parametrize("last", ["Total,85,86", "Grand total:,85,86", ",85,86", "5,85,86", "Average,21.25,21.5"])
def test_a_row_of_totals_is_refused_until_a_key_settles_it(last):
    message = refusal(SALES + last, task="regression")
    assert message.startswith("data.csv:6: column ")
    assert "`totals: drop`" in message
    assert audit(SALES + last, task="regression", dataset={"totals": "drop"})("mae") == 11 / 4
    assert len(opened("data.csv", ["label", "score"], totals="keep")) == 5


@pytest.mark.parametrize("first", [",85,86", "All,85,86"])
def test_so_is_a_first_row_of_sums(first):
    text = SALES.replace("\n", f"\n{first}\n", 1)
    assert refusal(text, task="regression").startswith("data.csv:2: column ")
    assert audit(text, task="regression", dataset={"totals": "drop"})("mae") == 11 / 4


def test_subtotals_go_with_the_total_and_ordinary_rows_stay():
    rows = [["region", "label"], ["North", 1], ["North Total", 1], ["South", 2], ["South Total", 2], ["Grand Total", 3]]
    assert list(opened(workbook(S=rows), totals="drop").text("region")) == ["North", "South"]
    assert len(from_text("rating,label\nAverage,1\nGood,2\nGood,3\nAverage,6\n", ["label"], totals="drop")) == 4


def test_a_plan_named_total_is_data_and_every_dropped_row_is_counted(no_charts):
    frame = scored(60).assign(plan=["Total Care", "Care", "Net total"] * 20)
    got = audit("Export\n" + frame.to_csv(index=False) + ",,Total\n", dataset={"totals": "drop"})
    assert got("rows", "") == 60
    assert "Left out of data.csv: 1 row of totals." in got.page.text
    assert got.finding("title_rows") == "Left out of data.csv: 1 row above the header."


@pytest.mark.parametrize("cells", [("$10", "¥1000"), ("85%", "85")])
def test_a_column_in_two_units_is_refused(cells):
    message = refusal("label,score\n1,{}\n0,{}\n".format(*cells))
    assert f'data.csv:3: column "score": "{cells[1]}" is in' in message
