"""Some of the elements, or a quantile."""

from typing import Any, Literal, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _arguments as check
from .._arguments import Nans
from .base import Family, RaggedSelected, Selected

Method = Literal["linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf"]


def _in_unit_of(x: object, bound: object) -> object:
    """A time in the unit of x, if that loses nothing."""
    dtype = getattr(x, "dtype", None)
    if not (isinstance(bound, (np.ndarray, np.generic)) and isinstance(dtype, np.dtype)):
        return bound
    if not (dtype.kind in "mM" and dtype.kind == bound.dtype.kind):
        return bound
    converted = bound.astype(dtype)
    return converted if converted.astype(bound.dtype).tobytes() == bound.tobytes() else bound


class Select(Family):
    @overload
    def topk(
        self,
        x: object,
        k: SupportsIndex,
        axis: SupportsIndex | None = ...,
        largest: bool = ...,
        sorted: bool = ...,
        nans: Nans = ...,
        offsets: None = ...,
        index_dtype: DTypeLike = ...,
    ) -> Selected: ...
    @overload
    def topk(
        self,
        x: object,
        k: SupportsIndex,
        axis: SupportsIndex | None = ...,
        largest: bool = ...,
        sorted: bool = ...,
        nans: Nans = ...,
        offsets: object = ...,
        index_dtype: DTypeLike = ...,
    ) -> RaggedSelected: ...
    def topk(
        self,
        x: object,
        k: SupportsIndex,
        axis: SupportsIndex | None = -1,
        largest: bool = True,
        sorted: bool = True,
        nans: Nans = "last",
        offsets: object = None,
        index_dtype: DTypeLike = "int64",
    ) -> Selected | RaggedSelected:
        """The first k of the sort along an axis, so ties go to the lowest index.

        `sorted=False` gives them in index order. `offsets` (n + 1 non-decreasing positions, from 0
        to the length) splits a 1-D input into segments; a short segment gives all it has, and
        indices are positions in the whole input.
        """
        fields = {
            "x": self._operand("x", x),
            "k": check.integer("k", k),
            "smallest": not check.flag("largest", largest),
            "unsorted": not check.flag("sorted", sorted),
            "nans_first": check.nans_first(nans),
            "int32_indices": check.int32_indices(index_dtype),
            **self._along(axis, offsets),
        }
        result = Selected if offsets is None else RaggedSelected
        return result(*self._step("topk", fields, result._fields))

    def kth(
        self,
        x: object,
        k: SupportsIndex,
        axis: SupportsIndex | None = -1,
        nans: Nans = "last",
        index_dtype: DTypeLike = "int64",
    ) -> Selected:
        """The last of the k smallest, k from 1; for a negative k, the last of the -k largest."""
        fields = {
            "x": self._operand("x", x),
            "k": check.integer("k", k),
            "nans_first": check.nans_first(nans),
            "int32_indices": check.int32_indices(index_dtype),
            **self._along(axis, None),
        }
        return Selected(*self._step("kth", fields, Selected._fields))

    def median(
        self,
        x: object,
        axis: SupportsIndex | None = None,
        skip_nans: bool = False,
        offsets: object = None,
    ) -> Any:
        """The middle, or the mean of the two middles: float64, or for times their own dtype.

        A NaN makes it NaN unless `skip_nans`, and so does an empty segment.
        """
        fields = {
            "x": self._operand("x", x),
            "skip_nans": check.flag("skip_nans", skip_nans),
            **self._along(axis, offsets),
        }
        return self._step("median", fields, ("values",))[0]

    def quantile(
        self,
        x: object,
        q: ArrayLike,
        axis: SupportsIndex | None = None,
        method: Method = "linear",
        skip_nans: bool = False,
        offsets: object = None,
        weights: object = None,
    ) -> Any:
        """Exact quantiles, as `numpy.quantile`, for a q or a list of them from 0 to 1.

        "lower", "higher", "nearest" and "inverted_cdf" pick an element, and keep the input's dtype.
        The last takes `weights`, in the input's shape or 1-D along the axis. Otherwise it is as
        `median`.
        """
        fractions = check.numbers("q", q)
        fields = {
            "x": self._operand("x", x),
            "q": fractions.ravel().tolist(),
            "scalar_q": fractions.ndim == 0,
            "method": check.word("method", method),
            "weights": None if weights is None else self._operand("weights", weights),
            "skip_nans": check.flag("skip_nans", skip_nans),
            **self._along(axis, offsets),
        }
        return self._step("quantile", fields, ("values",))[0]

    def threshold(
        self,
        x: object,
        low: object = None,
        high: object = None,
        offsets: object = None,
        axis: SupportsIndex | None = -1,
        index_dtype: DTypeLike = "int64",
    ) -> RaggedSelected:
        """The elements of each row or segment with `low <= x <= high`, in index order.

        A bound is a number, or one for each row. It is compared exactly, except that a Python float
        is first rounded to a float input's dtype, as in NumPy. A NaN is never within bounds.
        """
        fields = {
            "x": self._operand("x", x),
            "int32_indices": check.int32_indices(index_dtype),
            **self._along(axis, offsets),
        }
        fields |= self._parameter("low", _in_unit_of(x, low))
        fields |= self._parameter("high", _in_unit_of(x, high))
        return RaggedSelected(*self._step("threshold", fields, RaggedSelected._fields))
