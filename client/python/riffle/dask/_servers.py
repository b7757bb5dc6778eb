"""Which server a task calls, and which when that one fails."""

import functools
import os
import pickle
import random
import socket
import time
import urllib.parse
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar, cast

from .._client import Client, connect
from .._errors import Error, InvalidArgument, ResourceExhausted, Unavailable

ServersLike: TypeAlias = str | Client | Iterable[str | Client]
_T = TypeVar("_T")

_SECONDS_SHUNNED = 5.0

# For this process: when each server that was found away is worth preferring again.
_shunned_until: dict[str, float] = {}


@functools.cache
def _connection(pickled: bytes) -> Client:
    client: Client = pickle.loads(pickled)
    return client


@functools.cache
def _is_on_this_host(address: str) -> bool:
    if address.startswith("unix:"):
        return True
    try:
        host = urllib.parse.urlsplit(f"//{address}").hostname
        family, kind, _, _, place = socket.getaddrinfo(host, 0, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, kind) as probe:
            probe.bind(place)  # Only an address of this host can be bound.
    except OSError:
        return False
    return True


def _preference(client: Client) -> tuple[bool, bool, float]:
    shunned = time.monotonic() < _shunned_until.get(client.address, 0)
    return shunned, not _is_on_this_host(client.address), random.SystemRandom().random()


class Servers:
    """Travels with every task. All the tasks in a process share one connection to each server."""

    def __init__(self, servers: ServersLike) -> None:
        several = isinstance(servers, Iterable) and not isinstance(servers, str)
        listed = list(cast(Iterable[Any], servers if several else [servers]))
        if not listed or not all(isinstance(each, (str, Client)) for each in listed):
            raise InvalidArgument(f"servers is {servers!r}; it must be a list of addresses")
        clients = (connect(each) if isinstance(each, str) else each for each in listed)
        self._pickled = [pickle.dumps(client) for client in clients]

    def __dask_tokenize__(self) -> object:
        return self._pickled

    def run(self, work: Callable[..., _T], *arguments: Any) -> _T:
        """Gives work(client, *arguments), from the first server that can do it."""
        clients = sorted(map(_connection, self._pickled), key=_preference)
        hasty = [client.without_retries() for client in clients]
        failures: dict[str, Error] = {}
        device_faults = 0
        # If none is ready, wait for the first as any client would; another may come up meanwhile.
        for client in [*hasty, clients[0], *hasty[1:]]:
            try:
                return work(client, *arguments)
            except Unavailable as error:
                # A chunk that may have crashed one GPU must not go on to crash a fleet.
                device_faults += not error.retryable
                if device_faults > 1:
                    raise
                _shunned_until[client.address] = time.monotonic() + _SECONDS_SHUNNED
                failures[client.address] = error
            except ResourceExhausted as error:
                failures[client.address] = error
        raise _all_failed(list(failures.values()))


def _all_failed(failures: list[Error]) -> Error:
    causes = "; ".join(map(str, failures))
    retryable = any(failure.retryable for failure in failures)
    if all(isinstance(failure, Unavailable) for failure in failures):
        return Unavailable(f"no server can be reached from {os.uname()[1]}: {causes}", retryable)
    return ResourceExhausted(f"no server has room; try smaller chunks: {causes}", retryable)
