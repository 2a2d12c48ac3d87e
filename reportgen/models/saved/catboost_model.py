"""CatBoost's files, and its categories.

CatBoost keeps a hash of each category's text, and not the text. So the model is asked: it knows a spelling if it
scores that differently from one that it cannot have seen.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.table import MISSING, Table, class_key, commonest_first
from reportgen.errors import Caveat
from reportgen.models.saved.boosters import Columns
from reportgen.models.saved.categories import Categories, Form, Numbers
from reportgen.spec.values import as_number

NEVER_SEEN = "\N{REPLACEMENT CHARACTER} never seen"
# CatBoost takes no gaps in a category. These are what a gap becomes when a column is turned into text.
GAP_SPELLINGS = ("", "nan", "None", "<NA>")
# The commonest cells are enough to show how a column was spelt.
MOST_CELLS_ASKED = 200
ROWS_A_QUESTION = 16


def is_catboost_json(path: Path) -> bool:
    """Says whether the file is CatBoost's JSON. XGBoost writes .json files too."""
    return path.suffix.lower() == ".json" and b'"features_info":' in path.read_bytes()


def load_catboost(path: Path) -> Any:
    return import_module("catboost").CatBoost().load_model(str(path), format=path.suffix[1:].lower())


def with_interface(model: Any) -> Any:
    """Turns a plain `CatBoost`, which predicts only raw margins, into the classifier or the regressor that it is."""
    if type(model).__name__ != "CatBoost":
        return model
    catboost = import_module("catboost")
    try:
        return catboost.to_classifier(model) if len(model.classes_) else catboost.to_regressor(model)
    except catboost.CatBoostError:
        # It is a ranker, whose margin is its score.
        return model


def _whole(cell: str) -> str:
    number = as_number(class_key(cell))
    return str(int(number)) if number is not None and number % 1 == 0 else cell


def _decimal(cell: str) -> str:
    number = as_number(class_key(cell))
    return cell if number is None else str(float(number))


def _truth(cell: str) -> str:
    return {"0": "False", "1": "True"}.get(class_key(cell), cell)


def _after_a_space(cell: str) -> str:
    return f" {cell}"


# How a table's cell may have been spelt in the training rows: as it is, as 415, as 415.0, as True, or after ", ".
STYLES: tuple[Callable[[str], str], ...] = (str, _whole, _decimal, _truth, _after_a_space)


@dataclass(frozen=True)
class Hashed(Categories):
    """A column of categories for CatBoost, which is given as text in the `style` that the model knows best."""

    style: Callable[[str], str] = str
    # The texts, among those that were asked about, that the model is shown to know.
    recognised: frozenset[str] = field(default_factory=frozenset)
    # Whether any of the model's trees reads the column.
    is_used: bool = True
    # False if a step before the model deals with the gaps.
    fills_gaps: bool = True

    def merged(self, other: Categories) -> Categories:
        if not isinstance(other, Hashed):
            return other
        return max(self, other, key=lambda each: len(each.recognised))

    def after_a_step(self) -> "Hashed":
        return replace(self, fills_gaps=False)

    def column(self, table: Table, name: str) -> pd.Series:
        codes, cells = table.codes(name)
        return pd.Series(np.array([self._text(cell) for cell in cells], object)[codes], dtype=object)

    def _text(self, cell: str) -> str | float:
        if not self._is_gap(cell):
            return self.style(cell)
        if not self.fills_gaps:
            return np.nan
        return next((each for each in GAP_SPELLINGS if each in self.recognised), cell)

    def _is_gap(self, cell: str) -> bool:
        return not cell or (class_key(cell) in MISSING and self.style(cell) not in self.recognised)

    def caveat(self, model: str, name: str, tables: Mapping[str, Table]) -> Caveat | None:
        if not self.is_used:
            return None
        if not self.recognised.difference(GAP_SPELLINGS):
            text = f'{model} scores every category of column "{name}" as one that it has never seen. '
            return Caveat("unseen_categories", f"{text}Check how the column is coded, or refit the model.")
        cells = [each for table in tables.values() for each in commonest_first(table, name)]
        gaps = sum(rows for cell, rows in cells if self._is_gap(cell))
        if not gaps or not self.fills_gaps or self.recognised.intersection(GAP_SPELLINGS):
            return None
        text = (
            f'In {gaps:,} of {sum(rows for _, rows in cells):,} rows, column "{name}" is empty or holds a word such '
            f"as NA, which {model} scores as a category that it has never seen. If gaps were filled for its training, "
            "fill them in the same way."
        )
        return Caveat("unseen_categories", text)


def catboost_forms(model: Any, columns: Columns, tables: Sequence[Table]) -> Iterator[tuple[str, Form]]:
    categorical = model.get_cat_feature_indices()
    for position, name in enumerate(columns):
        if name is None or position in model.get_embedding_feature_indices():
            continue
        if position in categorical:
            yield name, _hashed(model, position, name, tables)
        else:
            yield name, Categories() if position in model.get_text_feature_indices() else Numbers()


def _hashed(model: Any, position: int, name: str, tables: Sequence[Table]) -> Hashed:
    rows = sum((Counter(dict(commonest_first(table, name))) for table in tables), Counter[str]())
    cells = [cell for cell, _ in rows.most_common(MOST_CELLS_ASKED) if cell]
    # A word such as NA is a gap unless the model knows it, so it is asked about however rare it is.
    words_for_gaps = [cell for cell in rows if class_key(cell) in MISSING]
    texts = {style(cell) for style in STYLES for cell in cells + words_for_gaps}
    recognised = _recognised(model, position, sorted(texts.union(GAP_SPELLINGS)))
    style = max(STYLES, key=lambda each: sum(rows[cell] for cell in cells if each(cell) in recognised))
    importance = model.get_feature_importance(type="PredictionValuesChange")[position]
    return Hashed(style=style, recognised=recognised, is_used=bool(importance > 0))


def _recognised(model: Any, position: int, texts: list[str]) -> frozenset[str]:
    """Gives the texts that, in the column at this position, move the score of some made-up row."""
    rng = np.random.default_rng(0)
    made_up = np.full((ROWS_A_QUESTION, len(model.feature_names_)), NEVER_SEEN, object)
    for number, borders in model.get_borders().items():
        made_up[:, number] = rng.choice([*borders, np.inf], ROWS_A_QUESTION)
    asked = [NEVER_SEEN, *texts]
    rows = np.tile(made_up, (len(asked), 1))
    rows[:, position] = np.repeat(np.array(asked, object), ROWS_A_QUESTION)
    unseen, *scores = model.predict(rows, prediction_type="RawFormulaVal").reshape(len(asked), -1)
    return frozenset(text for text, own in zip(texts, scores, strict=True) if (own != unseen).any())
