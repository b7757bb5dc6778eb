"""Exact quantiles in two passes: one brackets each rank, the other keeps what lies inside."""

import dataclasses
import math
import typing
from collections.abc import Sequence
from typing import Any, SupportsIndex

import dask.array as da
import numpy as np
from dask.task_spec import TaskRef
from numpy.typing import ArrayLike, NDArray

from .. import _arguments as check
from .._client import Client
from .._errors import InvalidArgument
from .._operations.select import Method
from . import _brackets, _layout
from ._brackets import Bundle, Samples, Summary
from ._graph import FAN_IN, Graph
from ._servers import ServersLike

# A block with up to this many rows is split where it lies.
_MOST_ROWS = 32


@dataclasses.dataclass(frozen=True)
class _Job:
    q: tuple[float, ...]
    method: Method | None  # None is the median, which rounds in its own way.
    skip_nans: bool

    @property
    def picks(self) -> bool:
        return self.method not in (None, "linear", "midpoint")

    def ask(self, r: Client, x: NDArray[Any], q: Sequence[float]) -> NDArray[Any]:
        """Along the last axis, with q first."""
        if self.method is None:
            return np.array([r.median(x, -1, self.skip_nans)])
        return np.array(r.quantile(x, q, -1, self.method, self.skip_nans))


@dataclasses.dataclass(frozen=True)
class _Places:
    """Each quantile lies `beyond` of the way from the element at its rank to the next."""

    ranks: list[int]
    beyond: list[float]
    stops: list[int]
    splitters: Samples


def quantile(
    x: da.Array,
    q: ArrayLike,
    axis: SupportsIndex | None = None,
    method: Method = "linear",
    skip_nans: bool = False,
    *,
    servers: ServersLike,
) -> Any:
    """Exact quantiles, as `numpy.quantile`, for a q or a list of them from 0 to 1."""
    fractions = check.numbers("q", q)
    if not np.all((fractions >= 0) & (fractions <= 1)):
        raise InvalidArgument(f"q is {q!r}; it must be from 0 to 1")
    if method not in typing.get_args(Method):
        raise InvalidArgument(f"method is {method!r}; it must be one of {typing.get_args(Method)}")
    job = _Job(tuple(fractions.ravel().tolist()), method, check.flag("skip_nans", skip_nans))
    results = _quantiles(x, axis, job, servers)
    return results if fractions.ndim else results[0]


def median(
    x: da.Array, axis: SupportsIndex | None = None, skip_nans: bool = False, *, servers: ServersLike
) -> Any:
    """The middle, or the mean of the two middles."""
    return _quantiles(x, axis, _Job((0.5,), None, check.flag("skip_nans", skip_nans)), servers)[0]


def _quantiles(
    x: da.Array, axis: SupportsIndex | None, job: _Job, servers: ServersLike
) -> da.Array:
    x = _layout.checked(x)
    # Positions matter only to the sign of a picked zero. Otherwise no block need move.
    if axis is None and x.ndim > 1 and not (job.picks and x.dtype.kind in "fV"):
        x = da.concatenate([_layout.flattened(x.blocks[i]) for i in np.ndindex(*x.numblocks)])
    x, _ = _layout.along_last(x, axis)
    x, rows_fit = _layout.by_rows(x, _MOST_ROWS)

    graph = Graph(x, servers, job)
    blocks = {
        (0, *row): graph.served(_of_block, parts[0], job)
        if rows_fit
        else _of_row(graph, parts, x.shape[-1], x.ndim, job)
        for row, parts in graph.rows()
    }
    dtype = x.dtype if job.picks or x.dtype.kind in "mM" else np.float64
    return graph.array(blocks, 0, [(len(job.q),), *x.chunks[:-1]], dtype)


def _of_block(r: Client, block: NDArray[Any], job: _Job) -> tuple[NDArray[Any]]:
    return (job.ask(r, block, job.q),)


def _of_row(graph: Graph, parts: list[TaskRef], length: int, ndim: int, job: _Job) -> TaskRef:
    # The summaries and what the brackets hold are then about as large as each other.
    size = math.isqrt(length * len(job.q)) + 1
    summaries = [graph.served(_summarise, part, i, size) for i, part in enumerate(parts)]
    summary = graph.merged(_brackets.merge_summaries, summaries, {}, size, fan_in=FAN_IN)
    nans = [graph.local(_count_nans, part) for part in parts]
    places = graph.local(_locate, summary, nans, job)
    bundles = [graph.served(_collect, part, i, places) for i, part in enumerate(parts)]
    return graph.served(_interpolate, bundles, places, summary, job, ndim)


def _summarise(r: Client, block: NDArray[Any], source: int, size: int) -> Summary:
    p = r.plan()
    sampled = p.run(p.take(p.sort(block, None), _brackets.sampled_ranks(block.size, size)))
    return _brackets.summary_of(sampled.copy(), source, block.size, size)


def _count_nans(block: NDArray[Any]) -> int:
    return int(np.count_nonzero(block != block))


def _locate(summary: Summary, nans: Sequence[int], job: _Job) -> _Places | None:
    """None if the quantiles are NaN."""
    numbers = int(summary.counts[-1]) - sum(nans)
    if numbers == 0 or (any(nans) and not job.skip_nans) or not job.q:
        return None
    places = [divmod(q * (numbers - 1), 1) for q in job.q]
    if job.method == "inverted_cdf":
        places = [(max(math.ceil(q * numbers) - 1, 0), 0.0) for q in job.q]
    ranks = [int(rank) for rank, _ in places]
    beyond = [fraction for _, fraction in places]
    stops = [rank + 1 + (fraction > 0) for rank, fraction in zip(ranks, beyond, strict=True)]
    return _Places(ranks, beyond, stops, _brackets.splitters_around(summary, ranks, stops))


def _collect(r: Client, block: NDArray[Any], source: int, places: _Places | None) -> Bundle:
    """Sorts only what lies between the lowest bracket and the highest."""
    if places is None:
        return Bundle([])
    splitters = places.splitters
    lowest, highest = (0, np.argmin(places.ranks)), (1, np.argmax(places.stops))
    low = None if splitters.sources[lowest] < 0 else np.array(splitters.keys[lowest])
    high = np.array(splitters.keys[highest])
    top = high if high == high else None
    p = r.plan()
    x = p.reshape(block, -1)
    inside = p.sort(p.threshold(x, low, top).values)
    keys, found, (_, reach) = p.run(
        inside, _brackets.plan_search(p, inside, splitters, {}), p.threshold(x, None, top).offsets
    )
    bundle = _brackets.cut((keys,), source, splitters, found, int(reach) - len(keys))
    return _brackets.pick(bundle, range(len(places.ranks)))


def _interpolate(
    r: Client,
    bundles: Sequence[Bundle],
    places: _Places | None,
    summary: Summary,
    job: _Job,
    ndim: int,
) -> tuple[NDArray[Any]]:
    """Asks the server for the same place among just the neighbours, to have its very bits."""
    if places is None:
        results = [job.ask(r, summary.samples.keys[-1:], job.q)]  # NaNs come last.
    else:
        results = []
        for i, (rank, beyond) in enumerate(zip(places.ranks, places.beyond, strict=True)):
            pieces = [bundle.pieces[i] for bundle in bundles]
            (neighbours,) = _brackets.ranks_in(r, pieces, {}, rank, places.stops[i])
            if job.method == "nearest" and rank % 2 and beyond:  # A half goes to the even rank.
                neighbours, beyond = neighbours[[0, 0, 1]], (1 + beyond) / 2
            results.append(job.ask(r, neighbours, [beyond]))
    return (np.expand_dims(np.concatenate(results), tuple(range(1, ndim))),)
