"""The blocking client."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _arguments as check
from . import _arrays, _native, _resident
from ._errors import InvalidArgument
from ._operations import Operations
from ._operations.base import Selected
from ._plan import Plan
from ._resident import Resident
from ._session import Endpoint, Progress, Session, Trace

if TYPE_CHECKING:
    from ._tables import Tables

_Self = TypeVar("_Self", bound="BaseClient")
_Residents = list[Resident]  # In Client, `list` is a method.
_Results = list[Any]


@dataclasses.dataclass(frozen=True)
class Info:
    """What a server is, and how full. Memory is in bytes of its device."""

    version: str
    instance_id: str
    device: str
    device_name: str
    memory_limit: int
    memory_used: int
    memory_resident: int
    resident_tensors: int


class BaseClient:
    """What the blocking and the asyncio client share: all that never waits for the server."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def address(self) -> str:
        return self._session.endpoint.address

    def with_timeout(self: _Self, seconds: float | None) -> _Self:
        """The same connection, with a deadline for each call that covers its retries."""
        return type(self)(dataclasses.replace(self._session, timeout=check.timeout(seconds)))

    def without_retries(self: _Self) -> _Self:
        """The same connection, raising at once if the server is away or busy."""
        return type(self)(dataclasses.replace(self._session, retry=False))

    def with_progress(self: _Self, callback: Callable[[Progress], object] | None) -> _Self:
        """The same connection, calling back during large transfers. Raising cancels the call."""
        return type(self)(dataclasses.replace(self._session, progress=callback))

    @contextlib.contextmanager
    def trace(self) -> Iterator[Trace]:
        """Records the calls on this connection, from every thread, while the block runs."""
        trace = Trace()
        self._session.traces.append(trace)
        try:
            yield trace
        finally:
            self._session.traces.remove(trace)

    def empty(self, shape: check.ShapeLike, dtype: DTypeLike = "float64") -> NDArray[Any]:
        """An uninitialised array that a server on the same host reads in place."""
        try:
            parsed = np.dtype(dtype)
        except TypeError as error:
            raise InvalidArgument(f"dtype is {dtype!r}: {error}") from None
        name, unit = _arrays.name_and_unit(parsed)
        return _arrays.to_array(self._session.native.empty(name, unit, check.lengths(shape)))

    def __repr__(self) -> str:
        return f"<riffle client of {self.address!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        session = self._session
        return _reconnect, (type(self), session.endpoint, session.timeout, session.retry)


def _reconnect(kind: type[_Self], endpoint: Endpoint, timeout: float | None, retry: bool) -> _Self:
    return kind(dataclasses.replace(endpoint.open(timeout), retry=retry))


class Client(BaseClient, Operations):
    """A connection to a server, from `connect` or `start`.

    Operations take anything with the buffer, array or DLPack protocol, and return NumPy arrays; if
    any operand is resident, so are the results. A call that finds the server away or busy is
    retried. A client is thread-safe, releases the GIL, stops on Ctrl-C, and can be pickled.
    """

    def _operand(self, name: str, x: object) -> _native.Tensor:
        return _resident.to_tensor(name, x)

    def _step(self, operation: str, fields: dict[str, object], results: Sequence[str]) -> _Results:
        session = self._session
        plan = _native.Plan()
        values = plan.add_step(operation, fields, results)
        tensors = session.native.run(session.options(), plan, values, None, "")
        return [_resident.from_tensor(session, tensor) for tensor in tensors]

    @property
    def tables(self) -> "Tables":
        """Queries on pyarrow, pandas and Polars tables. It needs pyarrow."""
        from ._tables import Tables  # pyarrow is optional, and slow to import.

        return Tables(self._session)

    def plan(self) -> Plan:
        """A plan, for several operations in one round trip."""
        return Plan(self._session)

    def topk_stream(
        self,
        shards: Iterable[object],
        k: SupportsIndex,
        axis: SupportsIndex | None = -1,
        largest: bool = True,
        nans: check.Nans = "last",
    ) -> Selected:
        """The top-k of the shards' concatenation along an axis, holding one shard at a time."""
        stream = _native.TopKStream(
            check.integer("k", k),
            check.optional_integer("axis", axis),
            check.flag("largest", largest),
            check.nans_first(nans),
        )
        for shard in shards:
            stream.add(
                self._session.native, self._session.options(), self._operand("a shard", shard)
            )
            del shard  # Before the next one is made.
        return Selected(*map(_arrays.to_array, stream.result()))

    def put(self, x: object, name: str | None = None) -> Resident:
        """Keeps a tensor on the server. A name replaces any tensor that had it."""
        session = self._session
        name = "" if name is None else check.word("name", name)
        (kept,) = session.native.run(
            session.options(), _native.Plan(), [self._operand("x", x)], True, name
        )
        return _resident.hold(session, kept)

    def get(self, x: Resident) -> Any:
        """Fetches a resident tensor, with this client's timeout and progress callback."""
        return _resident.fetch(self._session, self._operand("x", x))

    def tensor(self, name: str) -> Resident:
        """The tensor that has this name now."""
        found = self._session.native.find(self._session.options(), check.word("name", name))
        return _resident.hold(self._session, found)

    def list(self) -> _Residents:
        """The named tensors, in the order of their names."""
        named = self._session.native.named(self._session.options())
        return [_resident.hold(self._session, tensor) for tensor in named]

    def release(self, x: Resident | str) -> bool:
        """Removes a resident tensor, or the one of that name. Says whether it was still there."""
        tensor = self._operand("x", self.tensor(x) if isinstance(x, str) else x)
        return self._session.native.release(self._session.options(), tensor)

    def info(self) -> Info:
        """The server's version, device and memory."""
        return Info(**self._session.native.info(self._session.options()))

    def close(self) -> None:
        """Cancels running calls, releases unnamed tensors, and stops a private server."""
        self._session.native.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def connect(
    address: str | None = None,
    *,
    timeout: float | None = None,
    token: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
    cert_file: str | os.PathLike[str] | None = None,
    key_file: str | os.PathLike[str] | None = None,
    tls: bool | None = None,
    max_connections: int | None = None,
    share_memory: bool = True,
) -> Client:
    """A client of the server at "HOST:PORT" or "unix:PATH". Nothing is sent before the first call.

    With no address it is that in $RIFFLE_SERVER or, if there is none, a private server's. `timeout`
    is in seconds, for each call. Large transfers spread over up to `max_connections`, and on the
    same host go through shared memory; the defaults suit every size.

    `token` and the PEM files default to $RIFFLE_TOKEN, $RIFFLE_CA_FILE and so on. TCP has TLS if
    any file is named, or if a token would leave this host; `tls` decides that outright.
    """
    if address is None:
        address = os.environ.get("RIFFLE_SERVER") or None
    if address is None:
        return start(timeout=timeout)
    if not isinstance(token, str | None):
        raise InvalidArgument(f"token is of type {type(token).__name__}; it must be a str")
    files = (os.path.abspath(path) if path else None for path in (ca_file, cert_file, key_file))
    endpoint = Endpoint(address, max_connections, share_memory, (token, *files), tls)
    return Client(endpoint.open(check.timeout(timeout)))


def start(
    device: str = "auto",
    *,
    timeout: float | None = None,
    memory_limit: int | str | None = None,
    cpu_below: int | str | None = None,
) -> Client:
    """A client of a private server, which ends when the client closes or this process ends.

    `device` is "auto", "cpu", "cuda" or "cuda:N". The sizes, in bytes or as "20GiB", are
    riffle-server's flags of the same names.
    """
    timeout = check.timeout(timeout)
    sizes = {"memory-limit": memory_limit, "cpu-below": cpu_below}
    flags = [f"--{flag}={size}" for flag, size in sizes.items() if size is not None]
    beside = Path(_native.__file__).parent / "bin" / "riffle-server"
    native = _native.start(device, flags, str(beside) if beside.exists() else "")
    return Client(Session(native, Endpoint(native.address), timeout))
