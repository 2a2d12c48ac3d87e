"""Vega-Lite to SVG, in a helper process.

The renderer takes a second to start, holds the interpreter's lock while it draws, and aborts its process when it
cannot go on. A helper starts while the numbers are computed, draws one chart while the next is built, and dies alone.
This module imports little, so that it can go first.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from reportgen.errors import Broken
from reportgen.processes import exit_with_parent
from reportgen.render import fonts

T = TypeVar("T")
NUMBER = {"type": "quantitative"}
WARM_UP = {
    "data": {"values": [{"x": number, "y": number % 7} for number in range(300)]},
    "layer": [
        {"mark": mark, "encoding": {"x": NUMBER | {"field": "x"}, "y": NUMBER | {"field": "y"}}}
        for mark in ("line", "line", "point")
    ],
}


def _fresh_process() -> Executor:
    # Unlike the standard library's, this executor's new interpreter does not import the user's `__main__` again.
    from joblib.externals import loky

    executor: Executor = loky.ProcessPoolExecutor(1, initializer=_start, initargs=(os.getpid(),))
    return executor


def _forked_process() -> Executor:
    """It spares starting an interpreter and importing joblib there, but is safe only before any thread has begun."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _start, (os.getpid(),))


class _Helper:
    """One process, started on first use and again after it has died."""

    def __init__(self) -> None:
        self.executor: Executor | None = None
        self.one_report = False

    def submit(self, call: Callable[[], T]) -> "Future[T]":
        if self.executor is not None:
            with suppress(BrokenExecutor):
                return self.executor.submit(call)
        self.stop()
        self.executor = _fresh_process()
        return self.executor.submit(call)

    def stop(self) -> None:
        if self.executor is not None:
            self.executor.shutdown()
            self.executor = None


_helper = _Helper()


@contextmanager
def warming_up(*, one_report: bool) -> Iterator[None]:
    """Starts the helper ahead of the first chart, and stops it at the end."""
    _helper.one_report = one_report
    with ExitStack() as stack:
        if not _draws_here():
            if sys.platform == "linux" and threading.active_count() == 1:
                _helper.executor = _forked_process()
            # With nowhere to write, the charts are the same and take longer.
            with suppress(OSError):
                folder = stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
                _helper.submit(partial(_warm_up, Path(folder)))
        try:
            yield
        finally:
            _helper.one_report = False
            _helper.stop()


def report_drawn() -> None:
    """A helper with nothing more to draw gives back its memory."""
    if _helper.one_report:
        _helper.stop()


def to_svg(spec: dict[str, Any], locale: dict[str, Any] | None) -> Callable[[], str]:
    """Starts the drawing, and returns a function that waits for it. That raises `Broken` if there is no chart."""
    return _started(partial(_draw, spec, locale))


def to_png(svg: str) -> bytes:
    return _started(partial(_rasterise, svg))()


def _draws_here() -> bool:
    """A process that has the renderer loaded needs no second one, and a Dask worker may not have children."""
    return "vl_convert" in sys.modules or multiprocessing.current_process().daemon


def _started(call: Callable[[], T]) -> Callable[[], T]:
    if _draws_here():
        return partial(_finished, call)
    return partial(_finished, _helper.submit(call).result)


def _finished(result: Callable[[], T]) -> T:
    try:
        return result()
    except BrokenExecutor:
        raise Broken(_why_it_died()) from None
    except ValueError as error:
        raise Broken("the chart renderer failed: " + " ".join(str(error).splitlines()[:2])) from None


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


def _start(parent: int) -> None:
    exit_with_parent(parent)
    # A fork inherits the command's handlers. Ctrl-C is for the command, which then ends its helper.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Left open: older loky closes standard input, which the renderer needs, and this then takes its place.
    nowhere = os.open(os.devnull, os.O_RDWR)
    # When it aborts, the renderer prints a long trace of its C code.
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)


@cache
def _library() -> Any:
    import vl_convert

    vl_convert.register_font_directory(str(fonts.FOLDER))
    return vl_convert


def _warm_up(folder: Path) -> None:
    import vl_convert

    # The renderer parses the font again for each label, a third of its work. Of two fonts, it takes the first given.
    fonts.write_trimmed(folder)
    vl_convert.register_font_directory(str(folder))
    for _ in range(2):
        _draw(WARM_UP, None)


def _draw(spec: dict[str, Any], locale: dict[str, Any] | None) -> str:
    return str(_library().vegalite_to_svg(spec, allowed_base_urls=[], format_locale=locale))


def _rasterise(svg: str) -> bytes:
    return bytes(_library().svg_to_png(svg, scale=3))
