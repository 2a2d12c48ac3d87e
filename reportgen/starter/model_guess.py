"""A model that was found among a table's columns."""

from dataclasses import dataclass
from typing import Any

from reportgen.starter.profile import Column
from reportgen.stats.arrays import Floats


@dataclass(frozen=True, eq=False)
class ModelGuess:
    """`keys` go into the spec, and `remark` beside them."""

    name: str
    keys: dict[str, Any]
    columns: list[Column]
    remark: str = "a model's predictions"
    # A column for each of its classes, by which its other outputs are known for its own.
    scores: Floats | None = None
    # Whether some labelled rows have no prediction.
    lacks_scores: bool = False
