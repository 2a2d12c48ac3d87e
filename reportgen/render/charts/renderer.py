"""Vega-Lite to SVG, in a helper process that runs this module.

The renderer takes a second to start, holds the interpreter's lock while it draws, and aborts its process when it
cannot go on. A helper starts while the numbers are computed, draws one chart while the next is built, and dies alone.
This module imports little, so that it can go first.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, cast

from reportgen.errors import Broken

_AXIS = {"type": "quantitative", "axis": {"labelExpr": "replace(format(abs(datum.value), '~s'), 'G', 'B')"}}
_POSITION = {"x": _AXIS | {"field": "x"}, "y": _AXIS | {"field": "y"}, "description": {"field": "y"}}
# The renderer compiles its own code as it runs, so a chart like ours makes the first real ones faster.
WARM_UP = {
    "data": {"values": [{"x": number, "y": number % 7} for number in range(100)]},
    "layer": [{"mark": mark, "encoding": _POSITION} for mark in ("line", "line", "line", "point", "rule")],
}
WARM_UPS = 5


class _Helper:
    """A process that makes calls of `vl_convert` in the order in which they are sent."""

    def __init__(self) -> None:
        self._owned = ExitStack()
        command = [sys.executable, "-P", "-m", __name__]
        # With nowhere to write the trimmed fonts, the charts are the same and take longer.
        with suppress(OSError):
            command.append(self._owned.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # When it aborts, the renderer prints a long trace of its C code.
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        self._owned.enter_context(self.process)
        # Each pipe has a thread, so that neither process waits for the other.
        self._writer = self._owned.enter_context(ThreadPoolExecutor(1))
        self._reader = self._owned.enter_context(ThreadPoolExecutor(1))
        atexit.register(self.stop)

    def submit(self, function: str, *arguments: Any, **options: Any) -> "Future[Any]":
        self._writer.submit(_send, (function, arguments, options), cast(IO[bytes], self.process.stdin))
        return self._reader.submit(pickle.load, cast(IO[bytes], self.process.stdout))

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError):
            self._owned.close()


_helper: _Helper | None = None
_lock = threading.RLock()


def start() -> _Helper:
    """Starts the helper, unless it is running. An early call hides the time that this takes."""
    global _helper
    with _lock:
        if _helper is None or _helper.process.poll() is not None:
            _helper = _Helper()
        return _helper


def to_svg(spec: dict[str, Any], locale: dict[str, Any] | None) -> Callable[[], str]:
    """Starts the drawing, and returns a function that waits for it. That raises `Broken` if there is no chart."""
    with _lock:
        return partial(_result, start().submit("vegalite_to_svg", spec, allowed_base_urls=[], format_locale=locale))


def to_png(svg: str) -> bytes:
    with _lock:
        return bytes(_result(start().submit("svg_to_png", svg, scale=3)))


def _result(reply: "Future[Any]") -> Any:
    try:
        result = reply.result()
    except (EOFError, pickle.UnpicklingError):
        raise Broken(_why_it_died()) from None
    if isinstance(result, ValueError):
        raise Broken("the chart renderer failed: " + " ".join(str(result).splitlines()[:2]))
    return result


def _why_it_died() -> str:
    if sys.platform != "win32":
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_AS)
        if limit != resource.RLIM_INFINITY:
            return (
                f"the chart renderer died under a limit of {limit / 2**30:.3g} GiB on address space (ulimit -v): "
                "it reserves far more than it uses\n"
                "  Fix: lift that limit, or run `reportgen render` on results.json where there is none"
            )
    return (
        "the chart renderer died: it was killed, ran out of memory or crashed\n"
        "  Fix: run `reportgen render` on results.json to draw the charts again"
    )


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _serve(folders: list[str]) -> None:
    """Answers calls in the helper until its input closes, as it does when its parent ends in any way."""
    # The replies get a descriptor of their own, so that nothing which the renderer prints can mix with them.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    import vl_convert

    from reportgen.render import fonts

    # The renderer parses the font again for each label, a third of its work. Of two fonts, it takes the first given.
    for folder in folders:
        with suppress(OSError):
            fonts.write_trimmed(Path(folder))
            vl_convert.register_font_directory(folder)
    vl_convert.register_font_directory(str(fonts.FOLDER))
    for _ in range(WARM_UPS):
        vl_convert.vegalite_to_svg(WARM_UP)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        function, arguments, options = pickle.load(sys.stdin.buffer)
        try:
            reply = getattr(vl_convert, function)(*arguments, **options)
        except ValueError as error:
            reply = error
        _send(reply, replies)


if __name__ == "__main__":
    _serve(sys.argv[1:])
