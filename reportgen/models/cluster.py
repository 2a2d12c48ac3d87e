"""Running calls on a Dask cluster that already exists."""

import hashlib
import inspect
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import cloudpickle
from distributed import Client

from reportgen.errors import Broken, Problem, Refused

T = TypeVar("T")
PATIENCE_SECONDS = 5
# A cluster gives the numbers of a local run only if it has the same versions of these.
SAME_EVERYWHERE = ("reportgen", "numpy", "pandas", "scipy", "scikit-learn")
# A worker's threads would share the modules beside each spec, the warning filters and the limits on thread pools.
_one_call = threading.Lock()


@dataclass(frozen=True)
class Cluster:
    client: Any
    # What has been sent, by identity. The object is kept, so that its identity is not reused.
    _sent: dict[int, tuple[Any, Any]] = field(default_factory=dict)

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
        return cls(client)

    def close(self) -> None:
        self.client.close()

    def forget(self) -> None:
        """Lets the workers free an audit's data."""
        self._sent.clear()

    def results(self, run: Callable[[Callable[[], T]], Any], calls: Sequence[Callable[[], T]]) -> Iterator[Any]:
        """`run` of each call, in order. A worker that dies has its calls done again by another."""
        futures = deque(
            self.client.submit(_call, run, *self._parts(call), pure=False, priority=-place)
            for place, call in enumerate(calls)
        )
        try:
            while futures:
                # A worker keeps a result for as long as its future is held.
                yield cloudpickle.loads(self._result(futures.popleft()))
        finally:
            self.client.cancel(list(futures))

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

    def _parts(self, call: Callable[[], Any]) -> list[Any]:
        """A call's function and arguments, each as bytes in the cluster that its other calls share."""
        parts: list[Any] = [call]
        if isinstance(call, partial) and not call.keywords:
            parts = [call.func, *call.args]
        function, *arguments = parts
        if inspect.ismethod(function):
            # Each look-up makes a new bound method, but its object is the same and need be sent only once.
            parts = [function.__func__, function.__self__, *arguments]
        return [self._shared(each) for each in parts]

    def _shared(self, value: Any) -> Any:
        if isinstance(value, int | float | str | None):
            return value
        if id(value) not in self._sent:
            # As a task and not by `scatter`: the scheduler can then supply it again after a worker dies.
            with warnings.catch_warnings(action="ignore"):
                future = self.client.submit(_Packed, cloudpickle.dumps(value), key=f"reportgen-{uuid4().hex}")
            self._sent[id(value)] = (value, future)
        _, future = self._sent[id(value)]
        return future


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
    """The SHA-256 of the package's Python files, whatever their line endings."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("[!.]*.py"), key=Path.as_posix):
        digest.update(path.read_text("utf-8").encode())
    return digest.hexdigest()


class _Packed:
    """Unpacked by each call, so that calls on one worker share no state."""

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
