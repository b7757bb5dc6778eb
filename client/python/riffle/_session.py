"""The C++ client with one set of call options: what clients, plans and tensors make calls with."""

import contextvars
import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native

if TYPE_CHECKING:
    from ._native import _Options

# While this is set, it is asked now and then whether to give up the running call.
is_cancelled: contextvars.ContextVar[Callable[[], bool] | None] = contextvars.ContextVar(
    "is_cancelled", default=None
)


class Progress(NamedTuple):
    """How far a large transfer has come."""

    downloading: bool
    bytes_done: int
    bytes_total: int


class CallRecord(NamedTuple):
    """Where one call's time went. `total_ms` is on the client's clock, retries included."""

    device: str
    queue_ms: float
    upload_ms: float
    compute_ms: float
    download_ms: float
    total_ms: float
    bytes_up: int
    bytes_down: int
    connections: int
    attempts: int


@dataclasses.dataclass(eq=False)
class Trace:
    """One record for each operation or plan that succeeded while the trace was open."""

    calls: list[CallRecord] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class Endpoint:
    """All that another process needs to reach the same server."""

    address: str
    max_connections: int | None = None
    share_memory: bool = True
    # The token, and the files of the authority, the certificate and its key.
    secrets: tuple[str | None, ...] = dataclasses.field(default=(None,) * 4, repr=False)
    tls: bool | None = None

    def open(self, timeout: float | None) -> "Session":
        native = _native.connect(
            self.address, self.max_connections, self.share_memory, self.secrets, self.tls
        )
        return Session(native, self, timeout)


@dataclasses.dataclass(frozen=True, eq=False)
class Session:
    native: _native.Client
    endpoint: Endpoint
    timeout: float | None = None
    progress: Callable[[Progress], object] | None = None
    retry: bool = True
    # Shared with the sessions made from this one.
    traces: list[Trace] = dataclasses.field(default_factory=list)

    def options(self) -> "_Options":
        return (
            self.timeout,
            is_cancelled.get(),
            self._report if self.progress else None,
            self._record if self.traces else None,
            self.retry,
        )

    def _report(self, downloading: bool, done: int, total: int) -> None:
        if self.progress:
            self.progress(Progress(downloading, done, total))

    def _record(self, *fields: Any) -> None:
        for trace in tuple(self.traces):
            trace.calls.append(CallRecord(*fields))
