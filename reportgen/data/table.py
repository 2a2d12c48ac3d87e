"""A table as it was read, which can say where each of its cells came from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from reportgen.errors import Problem, Refused
from reportgen.spec.datasets import Dataset
from reportgen.stats.arrays import Bools

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>")


def fold(name: str) -> str:
    """Headers match whatever their letter case and spacing."""
    return " ".join(name.split()).casefold()


@dataclass(frozen=True)
class Table:
    """`frame` has numbered columns, and each row's position in the source for an index."""

    source: str
    headers: tuple[str, ...]
    frame: pd.DataFrame
    options: Dataset
    sha256: str
    # For a text file: how it was decoded and split, and the line on which a row starts.
    encoding: str | None = None
    separator: str | None = None
    line_of: Callable[[int], int] | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.frame)

    def positions(self, name: str) -> list[int]:
        exact = [i for i, header in enumerate(self.headers) if header == name]
        return exact or [i for i, header in enumerate(self.headers) if fold(header) == fold(name)]

    def has(self, name: str) -> bool:
        return bool(self.positions(name))

    def column(self, name: str) -> pd.Series:
        first, *others = self.positions(name)
        if others:
            cause = f'column "{name}" occurs twice (columns {first + 1} and {others[0] + 1})'
            raise Refused(Problem(self.source, None, "", cause, "rename or remove one of them"))
        return self.frame[first]

    def text(self, name: str) -> pd.Series:
        """Cells as typed, without the spaces around them. An empty cell is ""."""
        return self.column(name).astype("str").fillna("").str.strip()

    def rows(self, keep: Bools) -> "Table":
        return self if keep.all() else replace(self, frame=self.frame[keep])

    def refusal(self, name: str, bad: Bools, cause: str, fix: str) -> Refused:
        """Refuse a column, at the first row where `bad` holds. `{cell}` in the cause is that row's text."""
        first = int(np.argmax(bad))
        cause = cause.replace("{cell}", f'"{self.text(name).iloc[first][:60]}"')
        position = int(self.frame.index[first])
        if self.line_of is None:
            return Refused(Problem(self.source, None, f'row {position + 1}, column "{name}"', cause, fix))
        return Refused(Problem(self.source, self.line_of(position), f'column "{name}"', cause, fix))
