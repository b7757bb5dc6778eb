"""pyarrow, pandas and Polars tables behind one interface, and their columns as tensors."""

import abc
import concurrent.futures
import difflib
import os
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from . import _arrays, _native
from ._errors import InvalidArgument

# Values, and which of them are null.
Column: TypeAlias = tuple[_native.Tensor, _native.Tensor | None]

_ROWS_A_THREAD = 1 << 20


class Frame(abc.ABC):
    def __init__(self, table: Any, names: Sequence[Any]) -> None:
        self.table = table
        self._names = list(names)

    def column(self, name: object) -> Any:
        """As an Arrow array, chunked or not."""
        if self._names.count(name) > 1:
            raise InvalidArgument(f"several columns are named {name!r}")
        if name in self._names:
            return self._column(name)
        by_lower = {str(each).lower(): each for each in self._names}
        near = difflib.get_close_matches(str(name).lower(), by_lower, 1)
        hint = f"did you mean {by_lower[near[0]]!r}?" if near else f"there are {self._names}"
        raise InvalidArgument(f"there is no column {name!r}; {hint}")

    @abc.abstractmethod
    def _column(self, name: Any) -> Any: ...

    @abc.abstractmethod
    def take(self, rows: NDArray[Any]) -> Any: ...

    @abc.abstractmethod
    def summary(self, keys: list[Any], rows: NDArray[Any], computed: dict[str, Any]) -> Any:
        """Some columns at some rows, followed by Arrow arrays."""


class _Arrow(Frame):
    def _column(self, name: Any) -> Any:
        return self.table.column(name)

    def take(self, rows: NDArray[Any]) -> Any:
        if len(rows) < 2 * _ROWS_A_THREAD or not isinstance(self.table, pa.Table):
            return self.table.take(rows)
        # Arrow gathers on one thread, and joins a column's chunks anew for each call.
        table = self.table.combine_chunks()
        parts = np.array_split(rows, len(rows) // _ROWS_A_THREAD)
        with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return pa.concat_tables(pool.map(table.take, parts))

    def summary(self, keys: list[Any], rows: NDArray[Any], computed: dict[str, Any]) -> Any:
        kept = {name: self.table.column(name).take(rows) for name in keys}
        return type(self.table).from_pydict(kept | computed)


class _Pandas(Frame):
    def _column(self, name: Any) -> Any:
        try:
            return pa.array(self.table[name], from_pandas=True)
        except (pa.ArrowException, OverflowError) as error:
            raise InvalidArgument(f"column {name!r} is not of one type: {error}") from error

    def take(self, rows: NDArray[Any]) -> Any:
        return self.table.take(rows)

    def summary(self, keys: list[Any], rows: NDArray[Any], computed: dict[str, Any]) -> Any:
        kept = self.table[keys].take(rows).reset_index(drop=True) if keys else type(self.table)()
        return kept.assign(**{name: array.to_pandas() for name, array in computed.items()})


class _Polars(Frame):
    def _column(self, name: Any) -> Any:
        return self.table.select(name).to_arrow().column(0)

    def take(self, rows: NDArray[Any]) -> Any:
        return self.table[rows]

    def summary(self, keys: list[Any], rows: NDArray[Any], computed: dict[str, Any]) -> Any:
        added = type(self.table)(pa.table(computed))
        return self.table.select(keys)[rows].hstack(added) if keys else added


def frame_of(table: Any) -> Frame:
    if isinstance(table, (pa.Table, pa.RecordBatch)):
        return _Arrow(table, table.schema.names)
    for library, kind in (("pandas", _Pandas), ("polars", _Polars)):
        if library in sys.modules and isinstance(table, sys.modules[library].DataFrame):
            return kind(table, table.columns)
    raise InvalidArgument(
        f"table is a {type(table).__name__}; it must be from pyarrow, pandas or Polars"
    )


def _is_text(kind: Any) -> bool:
    return any(word in str(kind).partition("<")[0] for word in ("string", "binary"))


def _whole(array: Any) -> Any:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _buffer(array: Any, dtype: Any, extra: int = 0) -> NDArray[Any]:
    if len(array) == 0:
        return np.zeros(extra, dtype)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array) + extra)[
        array.offset :
    ]


def _integers_of(kind: Any) -> Any:
    return pa.int32() if kind.bit_width == 32 else pa.int64()


def _values(name: object, array: Any, as_key: bool) -> NDArray[Any]:
    """Anything at all where the array is null."""
    kind = array.type
    if pa.types.is_null(kind):
        return np.zeros(len(array))
    if pa.types.is_dictionary(kind):
        array = _whole(array)
        ordered = as_key and kind.ordered
        each = (
            np.arange(len(array.dictionary)) if ordered else _values(name, array.dictionary, as_key)
        )
        return each[array.indices.fill_null(0).to_numpy()] if len(each) else np.zeros(len(array))
    if pa.types.is_boolean(kind):
        return np.asarray(array.fill_null(False))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return _buffer(_whole(array), pa.array([], kind).to_numpy().dtype)
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        ticks = _buffer(_whole(array), _integers_of(kind).to_pandas_dtype())
        # Any unit will do, since results go back the same way.
        return ticks if as_key else ticks.astype(np.int64, copy=False).view("m8[ns]")
    if pa.types.is_decimal(kind):
        return np.asarray(
            pc.rank(array, tiebreaker="dense") if as_key else array.cast(pa.float64())
        )
    if not (as_key and _is_text(kind)):
        allowed = "numbers, times or text" if as_key else "numbers or times"
        raise InvalidArgument(f"column {name!r} has type {kind}; it must hold {allowed}")
    array = _whole(array.cast(pa.large_binary()))
    parts = _buffer(array, np.int64, 1), np.frombuffer(array.buffers()[2] or b"", np.uint8)
    return _arrays.to_array(_native.rank_text(*(_arrays.to_tensor("text", part) for part in parts)))


def to_column(name: object, array: Any, as_key: bool) -> Column:
    """A key need only keep the column's order and ties."""
    values = _arrays.to_tensor(f"column {name!r}", _values(name, array, as_key))
    if array.null_count == 0 and not pa.types.is_dictionary(array.type):
        return values, None
    missing = np.asarray(array.is_null())
    return values, _arrays.to_tensor("nulls", missing) if missing.any() else None


def from_column(column: Column, like: Any = None) -> Any:
    """An Arrow array. Times get the type of the array that they came from."""
    values = _arrays.to_array(column[0])
    missing = None if column[1] is None else _arrays.to_array(column[1])
    if values.dtype.kind != "m":
        return pa.array(values, mask=missing)
    kind = like.type.value_type if pa.types.is_dictionary(like.type) else like.type
    return pa.array(values.view(np.int64), mask=missing).cast(_integers_of(kind)).view(kind)
