"""Reading a file with one JSON object on each line."""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from reportgen.data.records import from_records
from reportgen.data.table import Place, Table
from reportgen.data.text_file import TextFile
from reportgen.spec.datasets import Dataset
from reportgen.storage import StoredFile


def read_json_lines(file: StoredFile, options: Dataset, expected: Collection[str]) -> Table:
    text = TextFile.open(file, options.encoding, keep=True)
    records = {}
    for number, line in enumerate((line for chunk in text.chunks() for line in chunk.splitlines()), 1):
        if line.strip():
            try:
                records[number] = _record(line)
            except (ValueError, RecursionError) as error:
                cause = f"not a JSON record: {getattr(error, 'msg', error)}"
                raise file.refusal(cause, "write JSON Lines (.jsonl): one whole object on each line", number) from None
    lines = list(records)
    headers = list(dict.fromkeys(key for record in records.values() for key in record))
    rows = [[record.get(key) for key in headers] for record in records.values()]
    table = from_records(file.name, headers, rows, options, text.sha256(), lambda row: Place(file.name, lines[row]))
    return replace(table, caveats=text.caveats())


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("a key occurs twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _record(line: bytes) -> dict[str, Any]:
    record = _DECODER.decode(line.decode())
    if not isinstance(record, dict):
        raise ValueError("it is not an object")
    return record
