"""Running calls on a Dask cluster that already exists."""

import inspect
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar
from uuid import uuid4

import cloudpickle
from distributed import Client

from reportgen.errors import Broken, Problem, Refused

T = TypeVar("T")
PATIENCE_SECONDS = 5
# Results are the local run's only if these are.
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
        def refusal(cause: str, fix: str) -> Refused:
            return Refused(Problem("--scheduler", None, "", cause, fix))

        try:
            client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False, direct_to_workers=False)
        except (OSError, ValueError) as error:
            cause = f"no Dask scheduler answers at {address} ({str(error).partition(chr(10))[0]})"
            raise refusal(cause, "start one with `dask scheduler`, or leave the option out to run here") from None
        try:
            client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
            # Sent by value, so that a worker without reportgen can still say so.
            found = client.run(
                lambda names: {name: __import__("importlib.metadata").metadata.version(name) for name in names},
                SAME_EVERYWHERE,
            )
            if odd := [
                f"{worker} has {name} {theirs}, not {version(name)}"
                for worker, versions in found.items()
                for name, theirs in versions.items()
                if theirs != version(name)
            ]:
                raise refusal(odd[0], "install the same versions on every worker")
        except BaseException as error:
            client.close()
            if isinstance(error, TimeoutError | ImportError):
                cause = (
                    f"the cluster at {address} has no workers"
                    if isinstance(error, TimeoutError)
                    else f"on a worker: {error}"
                )
                raise refusal(cause, "start `dask worker` in an environment with reportgen installed") from None
            raise
        return cls(client)

    def close(self) -> None:
        self.client.close()

    def forget(self) -> None:
        """Lets the workers free an audit's data."""
        self._sent.clear()

    def results(self, run: Callable[[Callable[[], T]], Any], calls: Sequence[Callable[[], T]]) -> Iterator[Any]:
        """`run` of each call, in order. A worker that dies has its calls done again by another."""
        futures = [self.client.submit(_call, run, *self._parts(call), pure=False) for call in calls]
        try:
            for future in futures:
                yield cloudpickle.loads(self._result(future))
        finally:
            self.client.cancel(futures)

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
        parts: list[Any] = [call.func, *call.args] if isinstance(call, partial) and not call.keywords else [call]
        if inspect.ismethod(parts[0]):
            parts[:1] = [parts[0].__func__, parts[0].__self__]
        return [self._shared(each) for each in parts]

    def _shared(self, value: Any) -> Any:
        if isinstance(value, int | float | str | None):
            return value
        if id(value) not in self._sent:
            # As a task and not by `scatter`: the scheduler can then supply it again after a worker dies.
            with warnings.catch_warnings(action="ignore"):
                self._sent[id(value)] = (
                    value,
                    self.client.submit(_Packed, cloudpickle.dumps(value), key=f"reportgen-{uuid4().hex}"),
                )
        return self._sent[id(value)][1]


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
