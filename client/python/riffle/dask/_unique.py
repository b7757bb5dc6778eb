"""Distinct values by a tree of merges. Parts stay in their order, so first occurrences do too."""

import math
from collections.abc import Collection, Sequence
from typing import Any, SupportsIndex

import dask.array as da
import numpy as np
from dask.task_spec import TaskRef
from numpy.typing import NDArray

from .. import _arguments as check
from .._client import Client
from .._operations.group import Distinct, wanted_names
from . import _layout
from ._graph import Graph, Index
from ._servers import ServersLike

# Low, since a part can be as large as all the chunks below it.
_FAN_IN = 4


def unique(
    x: da.Array,
    sorted: bool = True,
    axis: SupportsIndex | None = None,
    want: Collection[str] = ("indices", "inverse_indices", "counts"),
    *,
    servers: ServersLike,
) -> Distinct:
    """The distinct elements or, with an axis, the distinct slices along it.

    They come in one chunk of unknown size, which must fit a worker and a server.
    """
    names = wanted_names(want)
    in_order = check.flag("sorted", sorted)
    whole = _layout.checked(x)
    x, place = _layout.along_last(whole, axis)
    if math.prod(x.numblocks[:-1]) > 1:
        slices = max(_layout.block_size(x) // math.prod(x.shape[:-1]), 1)
        x = x.rechunk((*x.shape[:-1], slices))

    graph = Graph(x, servers, "unique", in_order, names)
    ((row, parts),) = graph.rows()
    tallied = tuple(name for name in names if name != "inverse_indices")
    distinct = [
        graph.served(_distinct_in_block, part, in_order, tallied, start)
        for part, start in zip(parts, _layout.starts(x), strict=False)
    ]
    root = graph.merged(_merge_distinct, distinct, in_order, fan_in=_FAN_IN)
    inverses: dict[Index, TaskRef] = {
        (i,): graph.served(_invert, root, part) for i, part in enumerate(parts)
    }

    unknown = (math.nan,)
    values = graph.array({(*row, 0): root}, 0, [*x.chunks[:-1], unknown], x.dtype)
    results = {"values": _layout.moved(values, -1, place)}
    for name in tallied[1:]:
        results[name] = graph.array({(0,): root}, Distinct._fields.index(name), [unknown], np.int64)
    if "inverse_indices" in names:
        inverse = graph.array(inverses, 0, x.chunks[-1:], np.int64)
        results["inverse_indices"] = inverse.reshape(whole.shape) if axis is None else inverse
    return Distinct(**results)


def _distinct_in_block(
    r: Client, block: NDArray[Any], in_order: bool, want: Collection[str], start: int
) -> Distinct:
    values, indices, _, counts = r.unique(block, in_order, _axis_of(block), want)
    return Distinct(
        values.copy(),
        indices=None if indices is None else indices + start,
        counts=None if counts is None else counts.copy(),
    )


def _merge_distinct(r: Client, parts: Sequence[Distinct], in_order: bool) -> Distinct:
    values, indices, _, counts = (
        None if column[0] is None else np.concatenate(column, -1)
        for column in zip(*parts, strict=True)
    )
    want = ["indices"] * (indices is not None) + ["inverse_indices"] * (counts is not None)
    merged = r.unique(values, in_order, _axis_of(parts[0].values), want)
    totals = None
    if counts is not None:
        totals = np.zeros(merged.values.shape[-1], np.int64)
        np.add.at(totals, merged.inverse_indices, counts)
    firsts = None if indices is None else indices[merged.indices]
    return Distinct(merged.values.copy(), indices=firsts, counts=totals)


def _invert(r: Client, distinct: Distinct, block: NDArray[Any]) -> tuple[NDArray[np.int64]]:
    if block.ndim == 1:
        return (r.lookup(distinct.values, block).copy(),)
    # In order of first occurrence, the distinct slices keep their numbers.
    joined = np.concatenate([distinct.values, block], -1)
    inverse = r.unique(joined, False, -1, ["inverse_indices"]).inverse_indices
    return (inverse[distinct.values.shape[-1] :].copy(),)


def _axis_of(block: NDArray[Any]) -> int | None:
    return None if block.ndim == 1 else -1
