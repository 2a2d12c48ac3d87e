"""Finding where a condition begins to hold."""

from collections.abc import Callable


def first_true(holds: Callable[[float], bool], low: float, high: float, steps: int = 24) -> float:
    """The least value in the range from which on `holds` is true, from above. `high` if it never is.

    >>> round(first_true(lambda x: x * x >= 2, 0, 2), 4)
    1.4142
    """
    if holds(low):
        return low
    for _ in range(steps):
        middle = (low + high) / 2
        if holds(middle):
            high = middle
        else:
            low = middle
    return high
