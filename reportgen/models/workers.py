"""Running many refits, on any number of cores or on a Dask cluster, to the same numbers."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from reportgen.errors import Broken, Problem, Refused
from reportgen.processes import exit_with_parent

if TYPE_CHECKING:
    from reportgen.models.cluster import Cluster

T = TypeVar("T")
# Makes a call on a worker, and returns its result or its error.
Guard = Callable[[Callable[[], Any]], Any]

progress = logging.getLogger("reportgen")


@dataclass(frozen=True)
class Workers:
    """`jobs` is the number of local processes. A `cluster` takes their place.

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

    def run(self, title: str, calls: Sequence[Callable[[], T]]) -> list[T | Exception]:
        """Each call's result or its error, in order."""
        return list(self.stream(title, calls, on_one_thread))

    def results(self, title: str, calls: Sequence[Callable[[], T]]) -> Iterator[T]:
        """Each call's result in order, of which only a few are held at once. The first error is raised."""
        try:
            for result in self.stream(title, calls, caught):
                if isinstance(result, Exception):
                    raise result
                yield result
        finally:
            if self.cluster:
                self.cluster.forget()

    def stream(self, title: str, calls: Sequence[Callable[[], T]], guard: Guard) -> Iterator[T | Exception]:
        """As `run`, but each result comes as soon as it is ready, and `guard` makes the calls."""
        from rich.console import Console
        from rich.progress import track

        console = Console(stderr=True)
        shows_bar = console.is_terminal and progress.isEnabledFor(logging.INFO)
        if not shows_bar:
            progress.info("  %s: %d tasks%s", title, len(calls), " on the cluster" if self.cluster else "")
        results = self.cluster.results(guard, calls) if self.cluster else self._local(calls, guard)
        yield from track(results, f"  {title}", len(calls), console=console, transient=True, disable=not shows_bar)

    def _local(self, calls: Sequence[Callable[[], T]], guard: Guard) -> Iterator[T | Exception]:
        from joblib import Parallel, delayed

        # Copied, not memory-mapped: a worker's arrays then behave as the main process's do.
        parallel = Parallel(self.jobs or -1, return_as="generator", max_nbytes=None)
        results: Iterator[T | Exception] = parallel(delayed(_as_child)(os.getpid(), guard, call) for call in calls)
        return results


def _as_child(parent: int, guard: Guard, call: Callable[[], Any]) -> Any:
    exit_with_parent(parent)
    return guard(call)


@cache
def thread_pools() -> Any:
    """What limits the threads of BLAS and OpenMP."""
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


def all_of(results: Sequence[T | Exception]) -> list[T]:
    """The results, or the first error among them."""
    for each in results:
        if isinstance(each, Exception):
            raise each
    return [each for each in results if not isinstance(each, Exception)]
