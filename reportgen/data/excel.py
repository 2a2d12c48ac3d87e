"""Reading one sheet of a workbook."""

import hashlib
import io
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from reportgen.data.header import HEADER_SEARCH_ROWS, find_header, header_among, named_in
from reportgen.data.records import EXACT_FLOATS, from_records
from reportgen.data.table import Place, Table, name_key
from reportgen.errors import suggest
from reportgen.spec.datasets import Dataset
from reportgen.storage import StoredFile

# The parts of an .ods and of an .xlsb archive that hold the cells.
CELLS = re.compile(r"content\.xml|xl/worksheets/[^/]+\.bin")
# A span of rows in an .ods file, or an .xlsb file's BrtMergeCell record whose last row is not its first.
MERGED_DOWN = re.compile(rb'number-rows-spanned="(?!1")|\xb0\x01\x10(.{4})(?!\1).{12}[\xb0\xb2]\x01', re.DOTALL)


@dataclass(frozen=True)
class _Sheet:
    """`rows` are those that are not blank, by their numbers in the sheet."""

    name: str
    rows: dict[int, list[Any]]
    knows_merged_cells: bool

    @property
    def top(self) -> list[list[str]]:
        rows = list(self.rows.values())[:HEADER_SEARCH_ROWS]
        return [["" if cell is None else str(cell) for cell in row] for row in rows]

    def columns_named(self, expected: Collection[str]) -> int:
        return named_in(self.top[header_among(self.top, expected)], expected)


def read_excel(file: StoredFile, options: Dataset, expected: Collection[str]) -> Table:
    content = file.read()
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            sheets = [_sheet(book.get_sheet_by_name(name)) for name in _candidates(file, listed, options.sheet)]
    except (CalamineError, OSError) as error:
        raise file.refusal(f"not readable as a workbook: {error}", "save it again as .xlsx, with no password") from None
    sheet = _best_sheet(file, [sheet for sheet in sheets if sheet.rows], expected)
    header = find_header(file, sheet.top, options, expected)
    numbers = list(sheet.rows)[header.rows :]

    def locate(position: int) -> Place:
        return Place(file.name, numbers[position], f'sheet "{sheet.name}"')

    digest = hashlib.sha256(content).hexdigest()
    if len(listed) > 1:
        # Two sheets of one workbook are not the same rows.
        digest = hashlib.sha256(f"{digest}{sheet.name}".encode()).hexdigest()
    table = from_records(file.name, header.names, [sheet.rows[number] for number in numbers], options, digest, locate)
    if not sheet.knows_merged_cells:
        _refuse_unread_merges(file, content, table, expected)
    return replace(table, caveats=header.caveats)


def _candidates(file: StoredFile, listed: list[Any], named: str | None) -> list[str]:
    """A hidden sheet is read only if it is named."""
    if named is None:
        return [each.name for each in listed if each.visible == SheetVisibleEnum.Visible]
    names = [each.name for each in listed]
    chosen = [name for name in names if name_key(name) == name_key(named)]
    if not chosen:
        raise file.refusal(f'there is no sheet "{named}"', suggest(named, names))
    return chosen


def _best_sheet(file: StoredFile, sheets: list[_Sheet], expected: Collection[str]) -> _Sheet:
    if not sheets:
        raise file.refusal("the sheet is empty", "check the job that exports it, or name a hidden sheet in `sheet`")
    most = max(sheet.columns_named(expected) for sheet in sheets)
    best = [sheet for sheet in sheets if sheet.columns_named(expected) == most]
    if len(best) > 1:
        cause = f"several sheets could be meant ({', '.join(sheet.name for sheet in best)})"
        fix = f"name one beside the file's `path`, as in `sheet: {best[0].name}`; for `init`, use --sheet"
        raise file.refusal(cause, fix)
    return best[0]


def _sheet(sheet: CalamineSheet) -> _Sheet:
    grid = [[_cell(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    rows = {number: row for number, row in enumerate(grid, 1) if any(cell is not None for cell in row)}
    # A cell that is merged down several rows is stored in the first alone.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        for row in grid[first + 1 : last + 1]:
            if column < len(row):
                row[column] = grid[first][column]
    return _Sheet(sheet.name, rows, sheet.merged_cell_ranges is not None)


def _cell(cell: Any) -> Any:
    """A sheet stores the id 7 as 7.0."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_FLOATS:
        return int(cell)
    return None if isinstance(cell, str) and not cell.strip() else cell


def _refuse_unread_merges(file: StoredFile, content: bytes, table: Table, expected: Collection[str]) -> None:
    """The reader gives no merged cells for .ods and .xlsb files, so there they would pass for empty ones."""
    with_gaps = [name for name in sorted(expected) if table.has(name) and table.column(name).isna().any()]
    if not with_gaps:
        return
    with ZipFile(io.BytesIO(content)) as archive:
        is_merged = any(MERGED_DOWN.search(archive.read(name)) for name in archive.namelist() if CELLS.fullmatch(name))
    if is_merged:
        cause = f'it has cells that are merged down several rows, and "{with_gaps[0]}" is empty in some rows'
        raise file.refusal(cause, "save it as .xlsx, whose merged cells are read")
