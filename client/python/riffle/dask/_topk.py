"""Top-k by a tree of merges. Parts stay in their order, so ties go to the lowest index."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .. import _arguments as check
from .._client import Client
from .._errors import InvalidArgument
from .._operations.base import Selected
from . import _layout
from ._graph import FAN_IN, Graph
from ._servers import ServersLike

_GROUP = 4096


def topk(
    x: da.Array,
    k: SupportsIndex,
    axis: SupportsIndex | None = -1,
    largest: bool = True,
    sorted: bool = True,
    nans: check.Nans = "last",
    *,
    servers: ServersLike,
) -> Selected:
    """The first k of the sort along an axis, and their indices, in one chunk along it."""
    check.nans_first(nans)
    k = check.integer("k", k)
    options = {
        "largest": check.flag("largest", largest),
        "sorted": check.flag("sorted", sorted),
        "nans": nans,
    }
    x, place = _layout.along_last(_layout.checked(x), axis)
    if not 0 <= k <= x.shape[-1]:
        raise InvalidArgument(f"k is {k}; it must be from 0 to the length, {x.shape[-1]}")
    # A merge takes about a chunk, or else two parts.
    fan_in = min(max(x.chunksize[-1] // max(k, 1), 2), FAN_IN)

    graph = Graph(x, servers, "topk", k, options)
    blocks = {}
    for row, parts in graph.rows():
        best = [
            graph.served(_best_of_block, part, k, options, start)
            for part, start in zip(parts, _layout.starts(x), strict=False)
        ]
        blocks[(*row, 0)] = graph.merged(_merge_best, best, k, options, fan_in=fan_in)
    chunks = [*x.chunks[:-1], (k,)]
    return Selected(
        _layout.moved(graph.array(blocks, 0, chunks, x.dtype), -1, place),
        _layout.moved(graph.array(blocks, 1, chunks, np.int64), -1, place),
    )


def _best_of_block(
    r: Client, block: NDArray[Any], k: int, options: dict[str, Any], start: int
) -> Selected:
    contenders = _contenders(block, k, options["largest"])
    sent = block if contenders is None else block[contenders]
    values, indices = r.topk(sent, min(k, block.shape[-1]), **options)
    return Selected(values.copy(), start + (indices if contenders is None else contenders[indices]))


def _contenders(block: NDArray[Any], k: int, largest: bool) -> NDArray[np.intp] | None:
    """Positions that include the k best, if few do. One read costs less than sending the block.

    An element is out if k groups each have a better one. No comparison rules out a NaN.
    """
    count = len(block) // _GROUP
    is_quick = block.dtype.kind in "iu" or block.dtype in (np.float32, np.float64)
    if not (block.ndim == 1 and is_quick and 0 < k <= count // 4):
        return None
    groups = block[: count * _GROUP].reshape(count, _GROUP)
    best, is_worse = (groups.max(1), np.less) if largest else (groups.min(1), np.greater)
    numbers = np.sort(best[best == best])
    if len(numbers) < k:
        return None
    bound = numbers[-k if largest else k - 1]
    open_groups = np.flatnonzero(~is_worse(best, bound))
    if len(open_groups) > count // 4:
        return None
    group, place = np.divmod(np.flatnonzero(~is_worse(groups[open_groups], bound)), _GROUP)
    return np.append(open_groups[group] * _GROUP + place, np.arange(groups.size, len(block)))


def _merge_best(r: Client, parts: Sequence[Selected], k: int, options: dict[str, Any]) -> Selected:
    values, indices = (np.concatenate(column, -1) for column in zip(*parts, strict=True))
    best = _best_of_block(r, values, k, options, 0)
    return Selected(best.values, np.take_along_axis(indices, best.indices, -1))
