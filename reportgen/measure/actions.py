"""What a decision does with each row."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from reportgen.stats.arrays import Floats


class Actions(NamedTuple):
    """`loss` is each row's regret against the right answer, which is NaN without a label. None does not apply."""

    score: Floats | None
    action: NDArray[Any] | None
    loss: Floats | None
