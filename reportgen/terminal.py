"""What the commands print. Colour, wrapping and progress are for a person at a terminal, and a log gets none."""

import logging
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import typer

from reportgen.errors import Line, Tone

COLOURS = {"good": "green", "doubtful": "yellow", "bad": "red"}
CLEAR_LINE = "\r\x1b[K"
WIDEST = 110
INDENT = "  "

log = logging.getLogger("reportgen")


class _ProgressLine(logging.StreamHandler):  # type: ignore[type-arg]
    """Progress is one line that each step writes over. Warnings stay."""

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)
        if record.levelno == logging.INFO:
            # A line that wraps could not be erased.
            text = text.strip()[: shutil.get_terminal_size().columns - 1]
        else:
            text += "\n"
        self.stream.write(CLEAR_LINE + text)
        self.flush()


def start_log(*, verbose: bool) -> None:
    """Sends the log to standard error. With `verbose`, every step gets a line of its own, terminal or not."""
    shows_progress = sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not verbose
    log.handlers = [(_ProgressLine if shows_progress else logging.StreamHandler)(sys.stderr)]
    log.setLevel(logging.DEBUG if verbose else logging.INFO if shows_progress else logging.WARNING)


@contextmanager
def during(stage: str) -> Iterator[None]:
    """Prefixes the stage to every step and warning that is logged within this block."""

    def prefixed(record: logging.LogRecord) -> bool:
        record.msg = f"{stage}: {record.msg}"
        return True

    log.addFilter(prefixed)
    try:
        yield
    finally:
        log.removeFilter(prefixed)


def erase_progress() -> None:
    if any(isinstance(each, _ProgressLine) for each in log.handlers):
        log.info("")


def print_lines(lines: Iterable[Line]) -> None:
    """Prints the lines, and indents all but the first."""
    erase_progress()
    for number, line in enumerate(lines):
        text = INDENT + line.text if number else line.text
        typer.echo(_dressed(text, line.tone) if sys.stdout.isatty() else text)


def _dressed(text: str, tone: Tone) -> str:
    if tone == "path":
        # It stays whole, so that it can be copied.
        return text
    width = min(shutil.get_terminal_size().columns, WIDEST)
    text = textwrap.fill(text, width, subsequent_indent=2 * INDENT, break_long_words=False, break_on_hyphens=False)
    if tone == "plain" or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return typer.style(text, fg=COLOURS.get(tone), bold=tone == "headline")


def complain(message: str) -> None:
    erase_progress()
    typer.echo(message, err=True)
