"""Letting many measures share each pass over a table, while each is written as if it ran alone.

Every measure gets a thread, but only one runs at a time. It runs until it asks for something. When all have asked or
ended, their requests are answered together.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextvars import copy_context
from functools import partial
from typing import Any, Protocol, TypeVar

S = TypeVar("S")
T = TypeVar("T")

_here = threading.local()


class Request(Protocol):
    @staticmethod
    def answer(requests: Sequence[Any]) -> None:
        """Stores each one's result or error in it."""


class _Abandoned(BaseException):
    """Ends a thread whose result is no longer wanted."""


class _Turn:
    def __init__(self, call: Callable[[], Any]) -> None:
        self.requests: Sequence[Request] = ()
        self.is_done = False
        self.result: Any = None
        self.error: BaseException | None = None
        self._is_abandoned = False
        self._may_run = threading.Semaphore(0)
        self._has_stopped = threading.Semaphore(0)
        # The context holds the locale and the limit on memory.
        threading.Thread(target=copy_context().run, args=(self._run, call), daemon=True).start()

    def _run(self, call: Callable[[], Any]) -> None:
        _here.turn = self
        try:
            self._wait()
            self.result = call()
        except BaseException as error:
            self.error = error
        self.is_done = True
        self._has_stopped.release()

    def _wait(self) -> None:
        self._may_run.acquire()
        if self._is_abandoned:
            raise _Abandoned

    def pause(self, requests: Sequence[Request]) -> None:
        """From its own thread, until these are answered."""
        self.requests = requests
        self._has_stopped.release()
        self._wait()

    def resume(self) -> None:
        """From another thread, which waits until it pauses or ends."""
        self._may_run.release()
        self._has_stopped.acquire()

    def abandon(self) -> None:
        self._is_abandoned = True
        self._may_run.release()


def ask(requests: Sequence[Request]) -> None:
    """Returns when they are answered."""
    turn = getattr(_here, "turn", None)
    if turn is None:
        requests[0].answer(requests)
    else:
        turn.pause(requests)


def in_turns(function: Callable[[S], T], items: Iterable[S]) -> list[T]:
    """`function` of each item, in order. Calls may be nested."""
    turns = [_Turn(partial(function, item)) for item in items]
    waiting = turns
    try:
        while waiting:
            for turn in waiting:
                turn.resume()
                if turn.error is not None:
                    raise turn.error
            waiting = [turn for turn in waiting if not turn.is_done]
            if waiting:
                ask([request for turn in waiting for request in turn.requests])
    finally:
        for turn in waiting:
            turn.abandon()
    return [turn.result for turn in turns]
