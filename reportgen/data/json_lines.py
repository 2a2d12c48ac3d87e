"""Reading a file with one JSON object on each line."""

import json
from pathlib import Path
from typing import Any

from reportgen.data.records import from_records
from reportgen.data.table import Place, Table
from reportgen.data.text_file import read_text_file
from reportgen.errors import Problem, Refused
from reportgen.spec.datasets import Dataset


def read_json_lines(path: Path, options: Dataset, digest: str) -> Table:
    records, lines = [], []
    for number, line in enumerate(read_text_file(path, options.encoding).utf8.splitlines(), 1):
        if line.strip():
            try:
                records.append(_record(line))
            except (ValueError, RecursionError) as error:
                cause = f"not a JSON record: {getattr(error, 'msg', error)}"
                raise Refused(Problem(str(path), number, "", cause, "write one whole object on each line")) from None
            lines.append(number)
    headers = list(dict.fromkeys(key for record in records for key in record))
    rows = [[record.get(key) for key in headers] for record in records]
    return from_records(str(path), headers, rows, options, digest, lambda row: Place(str(path), lines[row]))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key occurs twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _record(line: bytes) -> dict[str, Any]:
    if not isinstance(record := _DECODER.decode(line.decode()), dict):
        raise ValueError("it is not an object")
    return record
