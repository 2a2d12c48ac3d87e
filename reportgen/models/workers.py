"""Where work runs: on this machine's cores or on a Dask cluster, to the same numbers."""

import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

from reportgen.errors import Broken, Problem, Refused
from reportgen.numerals import current_locale, written_for
from reportgen.processes import exit_with_parent, in_order

if TYPE_CHECKING:
    from reportgen.models.cluster import Cluster

P = TypeVar("P")
T = TypeVar("T")

progress = logging.getLogger("reportgen")


@dataclass(frozen=True)
class Workers:
    """Runs calls on `jobs` local cores, or on a `cluster` in their place.

    As in joblib, -1 takes every core and -2 all but one. None takes every core too.
    """

    jobs: int | None = None
    cluster: "Cluster | None" = None

    @classmethod
    @contextmanager
    def open(cls, jobs: int | None, scheduler: str | None) -> Iterator["Workers"]:
        if scheduler is None:
            yield cls(jobs)
            return
        try:
            from reportgen.models.cluster import Cluster
        except ImportError:
            problem = Problem("--scheduler", None, "", "Dask is not installed", "run `pip install distributed`")
            raise Refused(problem) from None
        with closing(Cluster.connect(scheduler)) as cluster:
            yield cls(jobs, cluster)

    @property
    def cores(self) -> int:
        if self.jobs and self.jobs > 0:
            return self.jobs
        available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        left_free = -self.jobs - 1 if self.jobs else 0
        return max(available - left_free, 1)

    def map_partitions(self, title: str, function: Callable[[P], T], partitions: Sequence[P]) -> Iterator[T]:
        """Yields `function` of each partition, in order, and raises the first error. Few results are held at once.

        It runs on threads, since NumPy and Arrow release the interpreter's lock, or else on the cluster, which is
        sent the function once. A single partition is done here and now.
        """
        if len(partitions) <= 1:
            return map(function, partitions)
        if self.cluster:
            in_locale = partial(_in_locale, current_locale(), function)
            results: Iterator[T] = map(_raised, self.cluster.map(in_locale, partitions))
        else:
            results = _on_threads(function, partitions, self.cores)
        return self._shown(title, results, len(partitions))

    def run(self, title: str, calls: Sequence[Callable[[], T]]) -> list[T | Exception]:
        """Returns each call's result or its error, in order. It is for models, whose code needs a process to itself."""
        if self.cluster:
            results = self.cluster.run(on_one_thread, calls)
        else:
            results = in_processes([partial(on_one_thread, call) for call in calls], self.cores)
        return list(self._shown(title, results, len(calls)))

    def _shown(self, title: str, results: Iterable[T], count: int) -> Iterator[T]:
        """Passes the results on, with a bar in a terminal and a line in a log."""
        if sys.stderr.isatty() and progress.isEnabledFor(logging.INFO):
            from rich.console import Console
            from rich.progress import track

            yield from track(results, f"  {title}", count, console=Console(stderr=True), transient=True)
        else:
            progress.info("  %s: %d tasks%s", title, count, " on the cluster" if self.cluster else "")
            yield from results


def _on_threads(function: Callable[[P], T], partitions: Sequence[P], cores: int) -> Iterator[T]:
    if cores == 1:
        yield from map(function, partitions)
        return
    # The context holds the locale and the limit on memory.
    context = copy_context()
    with ThreadPoolExecutor(cores) as pool:
        futures = in_order(lambda each: pool.submit(context.copy().run, function, each), partitions, 2 * cores)
        with closing(futures):
            yield from (future.result() for future in futures)


def _in_locale(locale: str, function: Callable[[P], T], partition: P) -> T | Exception:
    with written_for(locale):
        return caught(partial(function, partition))


def in_processes(calls: Sequence[Callable[[], T]], cores: int) -> Iterator[T]:
    """Yields each call's result in order. With one core, the calls are made in this process."""
    from joblib import Parallel, delayed

    # Copied, not memory-mapped: a worker's arrays then behave as the main process's do.
    parallel = Parallel(cores, return_as="generator", max_nbytes=None)
    yield from parallel(delayed(_as_child)(os.getpid(), call) for call in calls)


def _as_child(parent: int, call: Callable[[], T]) -> T:
    exit_with_parent(parent)
    return call()


@cache
def thread_pools() -> Any:
    """Returns what limits the threads of BLAS and OpenMP."""
    # scikit-learn loads the OpenMP library that the controller must find.
    import sklearn  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def on_one_thread(call: Callable[[], T]) -> T | Exception:
    # On one thread, since the order of a threaded sum depends on how many there are.
    with thread_pools().limit(limits=1), warnings.catch_warnings():
        # The first fit has already reported what this estimator warns of.
        warnings.simplefilter("ignore")
        return caught(call)


def caught(call: Callable[[], T]) -> T | Exception:
    try:
        return call()
    except Exception as error:
        return error
    except SystemExit as error:
        return Broken(f"code that the spec names called sys.exit({error.code!r})")


def _raised(result: T | Exception) -> T:
    if isinstance(result, Exception):
        raise result
    return result


def all_of(results: Sequence[T | Exception]) -> list[T]:
    """Returns the results of `Workers.run`, or raises the first error among them."""
    return [_raised(each) for each in results]
