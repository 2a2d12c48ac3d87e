"""Giving a model a column in the form that it was fitted on, however the table stores it."""

import datetime
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.table import MISSING, Table, class_key
from reportgen.errors import Caveat
from reportgen.spec.values import as_number

# Unseen categories in this share of a set's rows are a warning, and in fewer a note.
NOTABLE_SHARE = 0.01
# A rarer value could identify a person, so the report does not name it.
ROWS_TO_NAME = 5
MOST_NAMED = 3


@dataclass(frozen=True)
class Numbers:
    """The model takes the column only as numbers."""


@dataclass(frozen=True)
class Categories:
    """A column of categories. `seen` are the model's own, in its type and spelling; with none, it is plain text."""

    seen: tuple[Any, ...] = ()
    # For a model that takes a category only as a pandas one.
    dtype: pd.CategoricalDtype | None = None

    def merged(self, other: "Categories") -> "Categories":
        """Combines two forms of a column that several members of an ensemble read."""
        dtype = self.dtype or other.dtype
        if self.dtype is not None and other.dtype is not None:
            dtype = pd.CategoricalDtype(self.dtype.categories.union(other.dtype.categories, sort=False))
        return Categories(tuple(dict.fromkeys(self.seen + other.seen)), dtype)

    def after_a_step(self) -> "Categories":
        """Gives the form of a column that passes through a step of a pipeline first."""
        return self

    @property
    def known(self) -> list[Any]:
        return [each for each in self.seen if not pd.isna(each)]

    def column(self, table: Table, name: str) -> pd.Series:
        codes, cells = table.codes(name)
        find = self._finder(table, name)
        if self.dtype is not None:
            places = {each: place for place, each in enumerate(self.dtype.categories)}
            own_codes = np.array([places.get(find(cell), -1) for cell in cells])[codes]
            return pd.Series(pd.Categorical.from_codes(own_codes, dtype=self.dtype))
        is_text = all(isinstance(each, str) for each in self.known)
        gap = next((each for each in self.seen if pd.isna(each)), np.nan)

        def value(cell: str) -> Any:
            own = find(cell)
            if own is not None:
                return own
            if self._is_gap(cell):
                return gap
            number = None if is_text else as_number(cell)
            return cell if number is None else number

        values = pd.Series(np.array([value(cell) for cell in cells], object)[codes], dtype=object)
        return values if is_text else values.infer_objects()

    def unseen(self, table: Table, name: str) -> Counter[str]:
        """Counts the rows that hold each category that the model has never seen."""
        codes, cells = table.codes(name)
        find = self._finder(table, name)
        rows = dict(zip(cells, np.bincount(codes, minlength=len(cells)).tolist(), strict=True))
        return Counter({cell: rows[cell] for cell in cells if find(cell) is None and not self._is_gap(cell)})

    def caveat(self, model: str, name: str, tables: Mapping[str, Table]) -> Caveat | None:
        """Gives what the report says of the rows whose category the model has never seen."""
        if not self.seen:
            return None
        counted = {key: self.unseen(table, name) for key, table in tables.items()}
        by_set = {key: unseen for key, unseen in counted.items() if unseen}
        if not by_set:
            return None
        where = ", ".join(f"{unseen.total():,} of {len(tables[key]):,} rows of {key}" for key, unseen in by_set.items())
        commonest = sum(by_set.values(), Counter[str]()).most_common(MOST_NAMED)
        named = ", ".join(f'"{cell:.40}"' for cell, rows in commonest if rows >= ROWS_TO_NAME)
        examples = f", such as {named}" if named else ""
        text = (
            f'In {where}, column "{name}" holds a category that {model} has never seen{examples}. '
            "Check how the column is coded, or refit the model."
        )
        is_notable = any(unseen.total() >= NOTABLE_SHARE * len(tables[key]) for key, unseen in by_set.items())
        return Caveat("unseen_categories", text, "warning" if is_notable else "note")

    def occur_in(self, table: Table, name: str) -> bool:
        find = self._finder(table, name)
        return any(find(cell) is not None for cell in table.codes(name)[1])

    def _is_gap(self, cell: str) -> bool:
        return not cell or (bool(self.seen) and class_key(cell) in MISSING)

    def _finder(self, table: Table, name: str) -> Callable[[str], Any]:
        """Gives a function from a cell to the model's own category, or to None."""
        exact = {str(each): each for each in self.known}
        alike = {class_key(str(each)): each for each in self.known}
        # "007" is not "7" where both sides are text, but it is where either side holds numbers.
        stored_as_numbers = table.column(name).dtype.kind in "iuf"
        numeric = [each for each in self.known if stored_as_numbers or not isinstance(each, str)]
        counts = Counter(map(as_number, numeric))
        by_number = {as_number(each): each for each in numeric if counts[as_number(each)] == 1}
        by_number.pop(None, None)
        alike |= {text: each for each in self.known for text in _other_spellings(each) if text not in alike}

        def find(cell: str) -> Any:
            if cell in exact:
                return exact[cell]
            return alike.get(class_key(cell), by_number.get(as_number(cell)))

        return find


def _other_spellings(category: Any) -> list[str]:
    """Gives the ways in which a file writes a date, or a fraction that the model stored in single precision."""
    if isinstance(category, np.datetime64 | datetime.date):
        moment = pd.Timestamp(category)
        day = [str(moment.date())] if moment == moment.normalize() else []
        return [str(moment), class_key(moment.isoformat()), *day]
    if isinstance(category, float) and abs(category) < 1e38 and float(np.float32(category)) == category:
        return [str(np.float32(category))]
    return []


Form = Numbers | Categories
