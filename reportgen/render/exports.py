"""The metrics table, as a DataFrame and as CSV."""

import pandas as pd

from reportgen.results.judged import Results

NUMBERS = ["value", "low", "high", "se", "p"]
COLUMNS = [
    "audit",
    "date",
    "dataset",
    "slice",
    "model",
    "versus",
    "class",
    "variant",
    "metric",
    *NUMBERS,
    "note",
]


def metrics_frame(results: Results) -> pd.DataFrame:
    shared = {
        "audit": results.name,
        "date": results.date.isoformat(),
    }
    frame = pd.DataFrame([shared | row.model_dump(by_alias=True) for row in results.metrics], columns=COLUMNS)
    return frame.astype(dict.fromkeys(NUMBERS, "float64"))


def metrics_csv(results: Results) -> str:
    frame = metrics_frame(results)
    for column in frame.columns.difference(NUMBERS):
        frame[column] = as_inert_text(frame[column])
    return frame.to_csv(index=False, lineterminator="\n")


def as_inert_text(column: pd.Series) -> pd.Series:
    """A spreadsheet would run a cell such as =cmd as a formula. A negative number is none."""
    text = column.astype("string")
    is_formula = text.str.match(r"[=+\-@\t\r]") & ~text.str.fullmatch(r"-[0-9]+(\.[0-9]+)?")
    return text.mask(is_formula.fillna(False), "'" + text)
