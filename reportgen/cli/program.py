"""The command line as a process: its streams, its signals, and exit status 1 for a failed gate alone."""

import gc
import io
import logging
import os
import sys
from typing import Any, NoReturn, TextIO

import typer

from reportgen.errors import BROKEN, GATE_FAILED
from reportgen.processes import Stopped, end_children, stop_on_signals
from reportgen.terminal import complain

# Shells give a process that a signal ends this status, plus the signal's number.
SIGNALLED = 128

progress = logging.getLogger("reportgen")


class Judged(SystemExit):
    """The exit of a command that has judged gates and written its results to files."""


class Program(typer.Typer):
    """A typer app that keeps exit status 1 for a failed gate.

    Python and typer would also exit with 1 on an uncaught error, an abort or a closed pipe.
    """

    def __call__(self, *arguments: Any, **options: Any) -> NoReturn:
        output = _Outlet(sys.stdout)
        sys.stdout = output.as_text()
        sys.stderr = _Outlet(sys.stderr).as_text()
        stop_on_signals()
        status: int | str | None = 0
        try:
            super().__call__(*arguments, **options)
        except Judged as judged:
            status = judged.code
        except SystemExit as ended:
            status = ended.code or 0
            if status == GATE_FAILED or not isinstance(status, int) or (status == 0 and output.failure):
                status = BROKEN
        except Stopped as stopped:
            end_children()
            complain(f"reportgen was stopped by {stopped.signal.name}.")
            status = SIGNALLED + stopped.signal
        except BaseException as error:
            progress.debug("the failure in full", exc_info=error)
            complain(f"reportgen failed: {error!r}\n  For details, put --verbose first.")
            status = BROKEN
        if output.failure:
            typer.echo(f"Standard output could not be written: {output.failure}.", err=True)
        # Python would otherwise look through every object for garbage on its way out.
        gc.freeze()
        sys.exit(status)


class _Outlet(io.BufferedIOBase):
    """A standard stream that drops what it cannot write, so that a full log or a closed pipe stops no audit."""

    def __init__(self, stream: TextIO | None) -> None:
        if stream is None:
            # It was closed. This takes its descriptor, which workers would otherwise find in other use.
            stream = open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
            os.set_inheritable(stream.fileno(), True)
        self.stream = stream
        self.failure: str | None = None

    def as_text(self) -> TextIO:
        return io.TextIOWrapper(self, self.stream.encoding, errors="backslashreplace", write_through=True)

    def write(self, content: Any) -> int:
        try:
            self.stream.buffer.write(content)
            self.stream.buffer.flush()
        except OSError as error:
            # A reader such as `head` closes its pipe on purpose.
            if not isinstance(error, BrokenPipeError):
                self.failure = error.strerror
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.fileno())
        return len(content)

    @property
    def name(self) -> str:
        return self.stream.name

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self.stream.fileno()

    def isatty(self) -> bool:
        return self.stream.isatty()
