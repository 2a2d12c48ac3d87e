"""Running many refits, on any number of cores, to the same numbers."""

import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

progress = logging.getLogger("reportgen")


@dataclass(frozen=True)
class Workers:
    """`jobs` is the number of processes; None takes every core."""

    jobs: int | None = None

    def run(self, title: str, calls: Sequence[Callable[[], T]]) -> list[T | Exception]:
        """Each call's result or its error, in order."""
        from joblib import Parallel, delayed
        from rich.console import Console
        from rich.progress import track

        console = Console(stderr=True)
        shows_bar = console.is_terminal and progress.isEnabledFor(logging.INFO)
        if not shows_bar:
            progress.info("  %s: %d tasks", title, len(calls))
        # Copied, not memory-mapped: a worker's arrays then behave as the main process's do.
        parallel = Parallel(self.jobs or -1, return_as="generator", max_nbytes=None)
        results = parallel(delayed(_alone)(call) for call in calls)
        return list(track(results, f"  {title}", len(calls), console=console, disable=not shows_bar))


@cache
def _thread_pools() -> Any:
    # scikit-learn loads the OpenMP library that the controller must find.
    import sklearn  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _alone(call: Callable[[], T]) -> T | Exception:
    # On one thread, since the order of a threaded sum depends on how many there are.
    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        # The first fit has already reported what this estimator warns of.
        warnings.simplefilter("ignore")
        try:
            return call()
        except Exception as error:
            return error


def all_of(results: Sequence[T | Exception]) -> list[T]:
    """The results, or the first error among them."""
    for each in results:
        if isinstance(each, Exception):
            raise each
    return [each for each in results if not isinstance(each, Exception)]
