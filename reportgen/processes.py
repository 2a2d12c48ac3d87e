"""Stopping on a signal, and leaving no process or task behind."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from types import FrameType
from typing import Any, TypeVar

P = TypeVar("P")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_stopped_by: list[int] = []


class Stopped(BaseException):
    """A signal stopped the command. It is no `Exception`, so nothing takes it for one model's or spec's failure."""

    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)


def stop_on_signals() -> None:
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)


def _stop(number: int, _: FrameType | None) -> None:
    # A second signal ends the process at once.
    signal.signal(number, signal.SIG_DFL)
    _stopped_by.append(number)
    raise Stopped(number)


def raise_if_stopped() -> None:
    """Raise `Stopped` again. A library may swallow it, or turn it into another error, as in an import."""
    if _stopped_by:
        raise Stopped(_stopped_by[0])


@contextmanager
def stopping_later() -> Iterator[None]:
    """Puts off a stop signal that comes during this block until the block ends."""
    received: list[int] = []
    ours = [number for number in STOP_SIGNALS if signal.getsignal(number) is _stop]
    for number in ours:
        signal.signal(number, lambda number, _: received.append(number))
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, _stop)
    if received:
        signal.raise_signal(received[0])


def end_children() -> None:
    for child in multiprocessing.active_children():
        child.terminate()


@cache
def exit_with_parent(parent: int) -> None:
    """Makes this child process exit when its parent does, since a parent that is killed cannot end its children."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    # A worker's call may also run in the parent itself, or wherever the user's joblib backend sends it.
    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()


def in_order(submit: Callable[[P], Any], items: Iterable[P], ahead: int) -> Generator[Any, None, None]:
    """Yields the future of each item, while at most `ahead` are submitted and not yet done with."""
    futures = map(submit, items)
    waiting = deque(islice(futures, ahead))
    try:
        while waiting:
            yield waiting.popleft()
            waiting.extend(islice(futures, 1))
    finally:
        for future in waiting:
            future.cancel()
