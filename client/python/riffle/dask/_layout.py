"""Checks of a Dask array, and the chunks that the work along an axis needs."""

import itertools
import math
from typing import SupportsIndex

import dask.array as da
import numpy as np

from .. import _arguments as check
from .. import _arrays
from .._errors import InvalidArgument


def checked(x: object) -> da.Array:
    if not isinstance(x, da.Array):
        raise InvalidArgument(f"x is a {type(x).__name__}; it must be a Dask array")
    if math.isnan(x.size):
        raise InvalidArgument("x has chunks of unknown size; call x.compute_chunk_sizes() first")
    if isinstance(x._meta, np.ma.MaskedArray):
        raise InvalidArgument("x is a masked array; fill it first")
    _arrays.name_and_unit(x.dtype)
    if x.dtype.kind == "c":
        raise InvalidArgument(f"x is {x.dtype}, which has no order")
    dtype = x.dtype.newbyteorder("=")
    return x.astype(dtype) if x.size else da.empty(x.shape, dtype=dtype, chunks=-1)


def flattened(x: da.Array) -> da.Array:
    """In row-major order."""
    if x.ndim == 1:
        return x
    # Dask cannot reshape an array that has empty chunks.
    return x.rechunk([[n for n in lengths if n] or [0] for lengths in x.chunks]).ravel()


def along_last(x: da.Array, axis: SupportsIndex | None) -> tuple[da.Array, int]:
    """The array with that axis last, and where the axis was."""
    if axis is None:
        return flattened(x), 0
    place = check.integer("axis", axis)
    if not -x.ndim <= place < x.ndim:
        raise InvalidArgument(f"axis is {place}, but x has {x.ndim} axes")
    return moved(x, place, -1), place


def moved(x: da.Array, source: int, target: int) -> da.Array:
    """As `moveaxis`, which would add tasks even if nothing moves."""
    return x if source % x.ndim == target % x.ndim else da.moveaxis(x, source, target)


def block_size(x: da.Array) -> int:
    """The elements in its largest block."""
    return int(math.prod(x.chunksize))


def by_rows(x: da.Array, most_splits: int = 1) -> tuple[da.Array, bool]:
    """In blocks of whole rows if those fit one, and otherwise of parts of a row; and which."""
    size = block_size(x)
    if x.shape[-1] <= size or x.size == 0:
        return _in_whole_rows(x, size), True
    return _in_parts_of_rows(x, size // most_splits), False


def _in_whole_rows(x: da.Array, size: int) -> da.Array:
    """In blocks of about `size` elements, or of one row if that is more."""
    if x.numblocks[-1] == 1:
        return x
    lengths = [x.shape[-1]]
    for length in reversed(x.shape[:-1]):
        lengths.insert(0, min(max(size // math.prod(lengths), 1), length))
    return x.rechunk(tuple(lengths))


def _in_parts_of_rows(x: da.Array, least: int) -> da.Array:
    """In blocks within one row. They are only split, unless they would be under `least`."""
    if x.ndim == 1:
        return x
    parts = x.chunks[-1] if x.chunksize[-1] >= least else least
    return x.rechunk((*[1] * (x.ndim - 1), parts))


def starts(x: da.Array) -> list[int]:
    """Where each block starts along the last axis, and then the length."""
    return list(itertools.accumulate(x.chunks[-1], initial=0))
