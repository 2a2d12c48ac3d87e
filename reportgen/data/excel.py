"""Reading one sheet of a workbook."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from reportgen.data.header import HEADER_SEARCH_ROWS, header_among, named_in
from reportgen.data.records import EXACT_FLOATS, from_records
from reportgen.data.table import Place, Table, fold
from reportgen.errors import Problem, Refused, suggest
from reportgen.spec.datasets import Dataset


@dataclass(frozen=True)
class _Sheet:
    name: str
    headers: list[str]
    # By their numbers in the sheet.
    rows: dict[int, list[Any]]


def read_excel(path: Path, options: Dataset, digest: str, expected: Collection[str]) -> Table:
    def refusal(cause: str, fix: str) -> Refused:
        return Refused(Problem(str(path), None, "", cause, fix))

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            chosen = [name for name in names if options.sheet is None or fold(name) == fold(options.sheet)]
            grids = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in chosen}
    except (CalamineError, OSError) as error:
        raise refusal(f"not readable as a workbook: {error}", "save it again as .xlsx, with no password") from None
    if options.sheet and not chosen:
        raise refusal(f'there is no sheet "{options.sheet}"', suggest(options.sheet, names))
    sheets = [sheet for name, grid in grids.items() if (sheet := _sheet(name, grid, expected))]
    if not sheets:
        raise refusal("the sheet is empty", "check the job that exports it")
    most = max(named_in(sheet.headers, expected) for sheet in sheets)
    sheet, *rivals = (sheet for sheet in sheets if named_in(sheet.headers, expected) == most)
    if rivals:
        cause = f"several sheets could be meant ({', '.join(each.name for each in [sheet, *rivals])})"
        raise refusal(cause, f"name one beside the file's `path`, as in `sheet: {sheet.name}`; for `init`, use --sheet")
    numbers = list(sheet.rows)

    def locate(position: int) -> Place:
        return Place(str(path), numbers[position], f'sheet "{sheet.name}"')

    # Two sheets of one workbook are not the same rows.
    digest = hashlib.sha256(f"{digest}{sheet.name}".encode()).hexdigest() if len(names) > 1 else digest
    return from_records(str(path), sheet.headers, list(sheet.rows.values()), options, digest, locate)


def _sheet(name: str, grid: list[list[Any]], expected: Collection[str]) -> _Sheet | None:
    rows = ((number, [_cell(cell) for cell in row]) for number, row in enumerate(grid, 1))
    filled = [(number, row) for number, row in rows if any(cell is not None for cell in row)]
    if not filled:
        return None
    top = [["" if cell is None else str(cell) for cell in row] for _, row in filled[:HEADER_SEARCH_ROWS]]
    header = header_among(top, expected)
    return _Sheet(name, top[header], dict(filled[header + 1 :]))


def _cell(cell: Any) -> Any:
    """A sheet stores the id 7 as 7.0."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_FLOATS:
        return int(cell)
    return None if isinstance(cell, str) and not cell.strip() else cell
