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
        # A spreadsheet would run a name such as =cmd as a formula.
        frame[column] = frame[column].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return frame.to_csv(index=False, lineterminator="\n")
