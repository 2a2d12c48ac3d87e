"""Vega-Lite to SVG, here or in a helper process.

The renderer takes a second to start and holds the interpreter's lock while it draws. A helper starts while the
numbers are computed, and draws one chart while the next is built. This module imports little, so that it can go first.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import IO, Any

import font_source_sans_pro

from reportgen.errors import Broken

NUMBER = {"type": "quantitative"}
WARM_UP = {
    "data": {"values": [{"x": number, "y": number % 7} for number in range(300)]},
    "layer": [
        {"mark": mark, "encoding": {"x": NUMBER | {"field": "x"}, "y": NUMBER | {"field": "y"}}}
        for mark in ("line", "line", "point")
    ],
}


class _Helper:
    def __init__(self, one_report: bool) -> None:
        self.one_report = one_report
        command = [sys.executable, "-P", "-m", __name__]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.courier = ThreadPoolExecutor(1)

    def ask(self, request: bytes) -> str:
        assert self.process.stdin
        assert self.process.stdout
        with suppress(OSError):
            self.process.stdin.write(request + b"\n")
            self.process.stdin.flush()
        answer = json.loads(self.process.stdout.readline() or '{"error": "the renderer stopped"}')
        if "error" in answer:
            raise Broken(f"a chart could not be drawn: {answer['error']}")
        return str(answer["svg"])

    def stop(self) -> None:
        if self in _helpers:
            _helpers.remove(self)
            self.process.kill()
            self.courier.shutdown(cancel_futures=True)
            self.process.communicate()


_helpers: list[_Helper] = []


@contextmanager
def warming_up(*, one_report: bool) -> Iterator[None]:
    """Charts are drawn by a helper until this ends, unless the renderer is loaded here already."""
    if "vl_convert" in sys.modules:
        yield
        return
    _helpers.append(helper := _Helper(one_report))
    try:
        yield
    finally:
        helper.stop()


def report_drawn() -> None:
    """A helper with nothing more to draw gives back its memory."""
    if _helpers and _helpers[-1].one_report:
        _helpers[-1].stop()


def to_svg(spec: dict[str, Any], locale: dict[str, Any] | None) -> "Future[str]":
    if _helpers:
        return _helpers[-1].courier.submit(_helpers[-1].ask, json.dumps([spec, locale]).encode())
    drawn: Future[str] = Future()
    drawn.set_result(_draw(spec, locale))
    return drawn


@cache
def library() -> Any:
    import vl_convert

    vl_convert.register_font_directory(font_source_sans_pro.font_directory)
    return vl_convert


def _draw(spec: dict[str, Any], locale: dict[str, Any] | None) -> str:
    return str(library().vegalite_to_svg(spec, allowed_base_urls=[], format_locale=locale))


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    """Until the parent closes its end, which it also does by dying."""
    for _ in range(2):
        _draw(WARM_UP, None)
    for line in requests:
        try:
            answer = {"svg": _draw(*json.loads(line))}
        except ValueError as error:
            answer = {"error": str(error)}
        answers.write(json.dumps(answer).encode() + b"\n")
        answers.flush()


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer)
