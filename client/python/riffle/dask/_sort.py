"""Sample sort. Each chunk of the result is a range of ranks, as long as the input's chunk."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, SupportsIndex

import dask.array as da
import numpy as np
from dask.task_spec import TaskRef
from numpy.typing import NDArray

from .. import _arguments as check
from .._client import Client
from .._operations.base import Selected
from . import _brackets, _layout
from ._brackets import Bundle, Columns, Order, Samples, Summary
from ._graph import FAN_IN, Graph, Index
from ._servers import ServersLike

# Brackets then overlap by a few hundredths of a chunk.
_SAMPLES_FOR_EACH_CHUNK = 64
# With more chunks than this, pieces travel in stages, so that tasks grow as n log n.
_FAN_OUT = 32


def sort(
    x: da.Array,
    axis: SupportsIndex | None = -1,
    descending: bool = False,
    nans: check.Nans = "last",
    return_indices: bool = False,
    *,
    servers: ServersLike,
) -> Any:
    """The values in a stable order along an axis; with `return_indices`, a pair."""
    check.nans_first(nans)
    order = {"descending": check.flag("descending", descending), "nans": nans}
    with_indices = check.flag("return_indices", return_indices)
    x, place = _layout.along_last(_layout.checked(x), axis)
    x, rows_fit = _layout.by_rows(x)

    graph = Graph(x, servers, "sort", order, with_indices)
    blocks: dict[Index, TaskRef] = {}
    for row, parts in graph.rows():
        if rows_fit:
            blocks[(*row, 0)] = graph.served(_sort_block, parts[0], order, with_indices, 0)
        else:
            ordered = _sort_row(graph, parts, _layout.starts(x), x.ndim, order, with_indices)
            blocks |= {(*row, i): block for i, block in enumerate(ordered)}
    results = [
        _layout.moved(graph.array(blocks, item, x.chunks, dtype), -1, place)
        for item, dtype in enumerate([x.dtype, np.int64][: 1 + with_indices])
    ]
    return Selected(*results) if with_indices else results[0]


def argsort(
    x: da.Array,
    axis: SupportsIndex | None = -1,
    descending: bool = False,
    nans: check.Nans = "last",
    *,
    servers: ServersLike,
) -> Any:
    """The indices that `sort` takes its values from."""
    return sort(x, axis, descending, nans, return_indices=True, servers=servers).indices


def _sort_row(
    graph: Graph,
    parts: list[TaskRef],
    starts: list[int],
    ndim: int,
    order: Order,
    with_indices: bool,
) -> Iterator[TaskRef]:
    size = _SAMPLES_FOR_EACH_CHUNK * len(parts)
    chunks = [
        graph.served(_sort_block, part, order, with_indices, start)
        for part, start in zip(parts, starts, strict=False)
    ]
    summaries = [graph.local(_summarise, chunk, i, size) for i, chunk in enumerate(chunks)]
    summary = graph.merged(_brackets.merge_summaries, summaries, order, size, fan_in=FAN_IN)
    splitters = graph.local(
        _brackets.splitters_around, summary, tuple(starts[:-1]), tuple(starts[1:])
    )
    bundles = [graph.served(_cut, chunk, i, splitters, order) for i, chunk in enumerate(chunks)]
    arrivals = _route(graph, bundles, range(len(parts)))
    for arrived, ranks in zip(arrivals, itertools.pairwise(starts), strict=True):
        yield graph.served(_sort_bracket, arrived, order, *ranks, ndim)


def _route(graph: Graph, bundles: list[TaskRef], brackets: range) -> Iterator[list[TaskRef]]:
    """For each bracket, the bundles that hold all its pieces."""
    stages = math.ceil(math.log(len(brackets), _FAN_OUT))
    fan_out = math.ceil(len(brackets) ** (1 / max(stages, 1)))
    for share in _split(brackets, fan_out):
        # Dask knows by this name a task that is too quick to move to another worker.
        picked = [
            graph.local(_brackets.pick, bundle, share, name="split-stage") for bundle in bundles
        ]
        if len(share) == 1:
            yield picked
        else:
            yield from _route(
                graph, [graph.local(_join, group) for group in _deal(picked, len(share))], share
            )


def _split(items: range, count: int) -> list[range]:
    return [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]


def _deal(bundles: list[TaskRef], count: int) -> list[list[TaskRef]]:
    """Neighbours go to different groups, in no pattern: their pieces may all be bound one way."""
    generator = np.random.default_rng(0)
    groups: list[list[TaskRef]] = [[] for _ in range(count)]
    for first in range(0, len(bundles), count):
        for bundle, i in zip(bundles[first:], generator.permutation(count), strict=False):
            groups[i].append(bundle)
    return groups


def _sort_block(
    r: Client, block: NDArray[Any], order: Order, with_indices: bool, start: int
) -> Columns:
    if not with_indices:
        return _brackets.owned([r.sort(block, **order)])
    values, indices = r.sort(block, **order, return_indices=True)
    return values.copy(), indices + start


def _summarise(chunk: Columns, source: int, size: int) -> Summary:
    keys = chunk[0].ravel()
    sampled = keys[_brackets.sampled_ranks(len(keys), size)]
    return _brackets.summary_of(sampled, source, len(keys), size)


def _cut(r: Client, chunk: Columns, source: int, splitters: Samples, order: Order) -> Bundle:
    columns = tuple(column.ravel() for column in chunk)
    p = r.plan()
    found = p.run(_brackets.plan_search(p, columns[0], splitters, order))
    return _brackets.cut(columns, source, splitters, found)


def _join(bundles: Sequence[Bundle]) -> Bundle:
    return Bundle([piece for bundle in bundles for piece in bundle.pieces])


def _sort_bracket(
    r: Client, bundles: Sequence[Bundle], order: Order, start: int, stop: int, ndim: int
) -> Columns:
    columns = _brackets.ranks_in(r, _join(bundles).pieces, order, start, stop)
    return tuple(np.expand_dims(column, tuple(range(ndim - 1))) for column in columns)
