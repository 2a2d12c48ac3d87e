"""Running calls on a Dask cluster that already exists."""

import hashlib
import inspect
import operator
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import cloudpickle
from distributed import Client

from reportgen.errors import Broken, Problem, Refused
from reportgen.processes import in_order

P = TypeVar("P")
T = TypeVar("T")
PATIENCE_SECONDS = 5
# So many tasks for each of the cluster's threads are submitted at a time.
TASKS_AHEAD = 4
# A cluster gives the numbers of a local run only if it has the same versions of these.
SAME_EVERYWHERE = ("reportgen", "numpy", "pandas", "scipy", "scikit-learn")
# A worker's threads would share the modules beside each spec, the warning filters and the limits on thread pools.
_one_call = threading.Lock()


@dataclass(frozen=True)
class Cluster:
    client: Any
    address: str
    # An error can leave tasks unread. They must be cancelled while the client is still open.
    _unread: ExitStack = field(default_factory=ExitStack, init=False, compare=False)

    @classmethod
    def connect(cls, address: str) -> "Cluster":
        try:
            client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False, direct_to_workers=False)
        except (OSError, ValueError) as error:
            first_line = str(error).partition("\n")[0]
            cause = f"no Dask scheduler answers at {address} ({first_line})"
            raise _refusal(cause, "start one with `dask scheduler`, or leave the option out to run here") from None
        try:
            _check_workers(client, address)
        except BaseException:
            client.close()
            raise
        return cls(client, address)

    def close(self) -> None:
        self._unread.close()
        self.client.close()

    def map(self, function: Callable[[P], T], items: Sequence[P]) -> Iterator[T]:
        """Yields `function` of each item, in order. The function is sent once."""
        sent = self._send(function)
        return self._results([operator.call, sent, _Packed(cloudpickle.dumps(item))] for item in items)

    def run(self, guard: Callable[[Callable[[], T]], Any], calls: Sequence[Callable[[], T]]) -> Iterator[Any]:
        """Yields `guard` of each call, in order. What several calls share, such as training rows, is sent once."""
        parts = [_parts(call) for call in calls]
        distinct = {id(part): part for part in chain(*parts) if not isinstance(part, int | float | str | None)}
        sent = {identity: self._send(part) for identity, part in distinct.items()}
        return self._results([guard, *(sent.get(id(part), part) for part in of_call)] for of_call in parts)

    def _send(self, value: Any) -> Any:
        # As a task and not by `scatter`: the scheduler can then supply it again after a worker dies.
        with warnings.catch_warnings(action="ignore"):
            return self.client.submit(_Packed, cloudpickle.dumps(value), key=f"reportgen-{uuid4().hex}")

    def _results(self, tasks: Iterable[list[Any]]) -> Iterator[Any]:
        """Yields each task's result in order. A task holds `_call`'s arguments, and is run again if its worker dies."""
        priorities = count(0, -1)

        def submit(task: list[Any]) -> Any:
            return self.client.submit(_call, *task, key=f"reportgen-{uuid4().hex}", priority=next(priorities))

        # A worker keeps a result for as long as its future is held.
        ahead = TASKS_AHEAD * max(sum(self.client.nthreads().values()), 1)
        for future in self._unread.enter_context(closing(in_order(submit, tasks, ahead))):
            yield cloudpickle.loads(self._result(future))

    def _result(self, future: Any) -> bytes:
        while True:
            try:
                result: bytes = future.result(timeout=6 * PATIENCE_SECONDS)
                return result
            except TimeoutError:
                if not self.client.nthreads():
                    raise Broken("the cluster has lost all its workers") from None
            except (Exception, CancelledError) as error:
                raise Broken(f"the cluster failed: {type(error).__name__}: {error}") from None


def _parts(call: Callable[[], Any]) -> list[Any]:
    """Returns a call's function and its arguments."""
    parts: list[Any] = [call]
    if isinstance(call, partial) and not call.keywords:
        parts = [call.func, *call.args]
    function, *arguments = parts
    if inspect.ismethod(function):
        # Each look-up makes a new bound method, but its object is the same and need be sent only once.
        return [function.__func__, function.__self__, *arguments]
    return parts


def _refusal(cause: str, fix: str) -> Refused:
    return Refused(Problem("--scheduler", None, "", cause, fix))


def _check_workers(client: Any, address: str) -> None:
    """Refuse a cluster that has no workers, or whose libraries differ from ours."""
    start_one = "start `dask worker` in an environment with reportgen installed"
    try:
        client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
        # A lambda is sent by value, so that a worker without reportgen can still say so.
        by_worker = client.run(
            lambda names: {name: __import__("importlib.metadata").metadata.version(name) for name in names},
            SAME_EVERYWHERE,
        )
    except TimeoutError:
        raise _refusal(f"the cluster at {address} has no workers", start_one) from None
    except ImportError as error:
        raise _refusal(f"on a worker: {error}", start_one) from None
    for worker, versions in by_worker.items():
        for name, theirs in versions.items():
            if theirs != version(name):
                cause = f"{worker} has {name} {theirs}, not {version(name)}"
                raise _refusal(cause, "install the same versions on every worker")
    # An editable install keeps its version while its code changes, and copies with no history share one.
    ours = _code_digest()
    for worker, theirs in client.run(_code_digest).items():
        if theirs != ours:
            cause = f"{worker} has another build of reportgen {version('reportgen')}: its code differs"
            raise _refusal(cause, "install the same commit on every worker, and start the workers again")


@cache
def _code_digest() -> str:
    """Gives the SHA-256 of the package's Python files, whatever their line endings."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("[!.]*.py"), key=Path.as_posix):
        digest.update(path.read_text("utf-8").encode())
    return digest.hexdigest()


class _Packed:
    """A pickled value. Each call unpacks its own copy, so that calls on one worker share no state."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def __sizeof__(self) -> int:
        return len(self.content)


def _call(run: Callable[[Callable[[], Any]], Any], *parts: Any) -> bytes:
    with _one_call:
        function, *arguments = (
            cloudpickle.loads(each.content) if isinstance(each, _Packed) else each for each in parts
        )
        result: bytes = cloudpickle.dumps(run(partial(function, *arguments)))
    return result
