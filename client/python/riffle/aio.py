"""Riffle for asyncio: the same methods, awaited. Cancelling the task cancels the call.

    async with riffle.aio.connect("gpu-node:7433") as r:
        values, indices = await r.topk(scores, 10)

Fetch a resident tensor with `await r.get(t)`; its own `numpy()` blocks.
"""

import asyncio
import concurrent.futures
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _client, _plan
from ._session import is_cancelled

__all__ = ["Client", "Plan", "connect"]

_P = ParamSpec("_P")
_T = TypeVar("_T")

_MAX_CALLS_AT_ONCE = 64


@functools.cache
def _threads(process: int) -> concurrent.futures.Executor:
    """A pool of Riffle's own, so that waiting calls cannot starve the loop's default one."""
    return concurrent.futures.ThreadPoolExecutor(_MAX_CALLS_AT_ONCE, f"riffle-{process}")


async def _in_thread(call: Callable[[], _T]) -> _T:
    cancelled = threading.Event()
    context = contextvars.copy_context()
    context.run(is_cancelled.set, cancelled.is_set)
    try:
        return await asyncio.wrap_future(_threads(os.getpid()).submit(context.run, call))
    finally:
        cancelled.set()


def _awaitable(
    method: Callable[Concatenate[_client.Client, _P], _T],
) -> Callable[Concatenate["Client", _P], Coroutine[Any, Any, _T]]:
    @functools.wraps(method)
    async def call(self: "Client", /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return await _in_thread(lambda: method(_client.Client(self._session), *args, **kwargs))

    return call


class Plan(_plan.Steps):
    """As `riffle.Plan`; only `run` is awaited."""

    async def run(self, *outputs: object, keep: bool | None = None, name: str | None = None) -> Any:
        """As `riffle.Plan.run`."""
        return await _in_thread(lambda: self._run(outputs, keep, name))


class Tables:
    """As `riffle.Client.tables`, with each query awaited."""

    def __init__(self, blocking: object) -> None:
        self._blocking = blocking

    def __getattr__(self, name: str) -> Callable[..., Coroutine[Any, Any, Any]]:
        query = getattr(self._blocking, name)
        return lambda *args, **kwargs: _in_thread(lambda: query(*args, **kwargs))


class Client(_client.BaseClient):
    """As `riffle.Client`. Up to 64 calls run at once in a process; more wait their turn."""

    topk = _awaitable(_client.Client.topk)
    kth = _awaitable(_client.Client.kth)
    median = _awaitable(_client.Client.median)
    quantile = _awaitable(_client.Client.quantile)
    threshold = _awaitable(_client.Client.threshold)
    unique = _awaitable(_client.Client.unique)
    group_by = _awaitable(_client.Client.group_by)
    lookup = _awaitable(_client.Client.lookup)
    randint = _awaitable(_client.Client.randint)
    choice = _awaitable(_client.Client.choice)
    permutation = _awaitable(_client.Client.permutation)
    multinomial = _awaitable(_client.Client.multinomial)
    sample_logits = _awaitable(_client.Client.sample_logits)
    perfect_tile = _awaitable(_client.Client.perfect_tile)
    categorical = _awaitable(_client.Client.categorical)
    location = _awaitable(_client.Client.location)
    quantize = _awaitable(_client.Client.quantize)
    dequantize = _awaitable(_client.Client.dequantize)
    elementwise = _awaitable(_client.Client.elementwise)
    sort = _awaitable(_client.Client.sort)
    argsort = _awaitable(_client.Client.argsort)
    sort_by_key = _awaitable(_client.Client.sort_by_key)
    sorted_order = _awaitable(_client.Client.sorted_order)
    searchsorted = _awaitable(_client.Client.searchsorted)
    take = _awaitable(_client.Client.take)
    take_along_axis = _awaitable(_client.Client.take_along_axis)
    concat = _awaitable(_client.Client.concat)
    reshape = _awaitable(_client.Client.reshape)
    topk_stream = _awaitable(_client.Client.topk_stream)
    put = _awaitable(_client.Client.put)
    get = _awaitable(_client.Client.get)
    tensor = _awaitable(_client.Client.tensor)
    list = _awaitable(_client.Client.list)
    release = _awaitable(_client.Client.release)
    info = _awaitable(_client.Client.info)
    close = _awaitable(_client.Client.close)

    @property
    def tables(self) -> Tables:
        return Tables(_client.Client(self._session).tables)

    def plan(self) -> Plan:
        """A plan, for several operations in one round trip."""
        return Plan(self._session)

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


def _wrapping(open_client: Callable[_P, _client.Client]) -> Callable[_P, Client]:
    @functools.wraps(open_client)
    def wrapped(*args: _P.args, **kwargs: _P.kwargs) -> Client:
        return Client(open_client(*args, **kwargs)._session)

    return wrapped


connect = _wrapping(_client.connect)
