"""Pickles that hold compiled code. Such code suits one version of Python, and any other may crash on it."""

import operator
import re
import sys
from dataclasses import dataclass
from typing import Any

import cloudpickle

THIS_PYTHON = "{}.{}".format(*sys.version_info)
# The `name` of the ImportError that such a pickle raises on another Python.
OTHER_PYTHON = "python"
# The whole string, after its length as pickle writes that in the newer protocols and in the older.
CODE_TYPE = re.compile(rb"(\x8c\x08|X\x08\x00\x00\x00)CodeType")
# It is source text, which every version can run, and it needs no reportgen.
CHECK = """\
import sys
running = "{}.{}".format(*sys.version_info)
if running != saved_on:
    raise ImportError(
        f"this model holds code that was compiled by Python {saved_on}, and this is Python {running}; "
        f"use Python {saved_on}, or make the hand-off again with Python {running}",
        name=name,
    )
"""


def holds_code(content: bytes) -> bool:
    """cloudpickle names this type for each function that it saves whole."""
    return CODE_TYPE.search(content) is not None


def pickled(model: Any) -> bytes:
    """A pickle that joblib opens. One with code checks the version of Python before any of that code is rebuilt."""
    # Unlike joblib, cloudpickle can save a function or a class from a module beside the spec.
    content: bytes = cloudpickle.dumps(model)
    if holds_code(content):
        # A pickle is rebuilt in order, so this runs the check, builds the model, and gives the model.
        check = _Call(exec, (CHECK, {"saved_on": THIS_PYTHON, "name": OTHER_PYTHON}))
        content = cloudpickle.dumps(_Call(operator.getitem, ((check, model), 1)))
    return content


@dataclass(frozen=True)
class _Call:
    """Unpickled, it is the result of the call."""

    function: Any
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments
