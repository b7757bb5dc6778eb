"""Queries on data frames."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike

from . import _arguments as check
from . import _arrays, _frames, _native
from ._errors import InvalidArgument
from ._session import Session

# A column's name, or a list of them.
_Names = object


def _listed(names: _Names) -> list[Any]:
    return [] if names is None else list(names) if isinstance(names, (list, tuple)) else [names]


def _keys(frame: _frames.Frame, names: _Names) -> list[_frames.Column]:
    return [_frames.to_column(name, frame.column(name), as_key=True) for name in _listed(names)]


def _directions(name: str, given: bool | Sequence[bool], count: int) -> list[bool]:
    each = list(given) if isinstance(given, Iterable) else [given] * count
    if len(each) != count:
        raise InvalidArgument(f"{name} has {len(each)} entries, but `by` names {count} columns")
    return [check.flag(name, one) for one in each]


def _summary(
    frame: _frames.Frame, keys: _Names, rows: _native.Tensor, computed: dict[str, Any]
) -> Any:
    if clashes := [name for name in _listed(keys) if name in computed]:
        raise InvalidArgument(f"the result would have two columns named {clashes[0]!r}; rename it")
    return frame.summary(list(dict.fromkeys(_listed(keys))), _arrays.to_array(rows), computed)


class Tables:
    """Queries on a pyarrow, pandas or Polars table, whose result is of the same kind.

    Only the named columns travel. Keys may be numbers, times or text, in UTF-8 byte order. Nulls go
    last, form one group, and are skipped by quantiles. Groups come in the order of their keys.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    def _call(self, query: Any, *arguments: object) -> Any:
        return query(self._session.native, self._session.options(), *arguments)

    def sort(self, table: Any, by: _Names, descending: bool | Sequence[bool] = False) -> Any:
        """The rows in a stable order, the first column of `by` foremost."""
        frame = _frames.frame_of(table)
        keys = _keys(frame, by)
        rows = self._call(
            _native.table_sort, keys, _directions("descending", descending, len(keys))
        )
        return frame.take(_arrays.to_array(rows))

    def topk(
        self,
        table: Any,
        k: SupportsIndex,
        by: _Names,
        per: _Names = None,
        largest: bool | Sequence[bool] = True,
    ) -> Any:
        """The best k rows, best first; of each group, if `per` names columns."""
        frame = _frames.frame_of(table)
        keys = _keys(frame, by)
        directions = _directions("largest", largest, len(keys))
        rows = self._call(
            _native.table_topk, check.integer("k", k), keys, directions, _keys(frame, per)
        )
        return frame.take(_arrays.to_array(rows))

    def quantile(self, table: Any, q: ArrayLike, of: _Names, per: _Names = None) -> Any:
        """A row for each group, with a column such as `ms_p99` for each of `of` and each q."""
        frame = _frames.frame_of(table)
        fractions = check.numbers("q", q).ravel().tolist()
        arrays = {name: frame.column(name) for name in _listed(of)}
        values = [_frames.to_column(name, array, as_key=False) for name, array in arrays.items()]
        rows, columns = self._call(_native.table_quantile, fractions, values, _keys(frame, per))
        results = iter(columns)
        computed = {
            _native.quantile_name(str(name), fraction): _frames.from_column(next(results), array)
            for name, array in arrays.items()
            for fraction in fractions
        }
        return _summary(frame, per, rows, computed)

    def unique(self, table: Any, by: _Names) -> Any:
        """Each distinct key, with its `count`."""
        frame = _frames.frame_of(table)
        rows, (counts,) = self._call(_native.table_unique, _keys(frame, by))
        return _summary(frame, by, rows, {"count": _frames.from_column(counts)})

    def sample(
        self,
        table: Any,
        n: SupportsIndex,
        weights: object = None,
        per: _Names = None,
        seed: int | None = None,
    ) -> Any:
        """n different rows, in the order drawn; of each group, if `per` names columns.

        `weights` names a column. A row whose weight is zero or null is never drawn, and a short
        group gives all that it has.
        """
        frame = _frames.frame_of(table)
        chances = (
            []
            if weights is None
            else [_frames.to_column(weights, frame.column(weights), as_key=False)]
        )
        seeds = [] if seed is None else [(operator.index(check.seed(seed)) + 2**63) % 2**64 - 2**63]
        rows = self._call(
            _native.table_sample,
            len(frame.table),
            check.integer("n", n),
            chances,
            _keys(frame, per),
            seeds,
        )
        return frame.take(_arrays.to_array(rows))
