"""Sorts, and moving elements by index."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex

from numpy.typing import DTypeLike

from .. import _arguments as check
from .._arguments import Nans, ShapeLike
from .._errors import InvalidArgument
from .base import Family, Selected, axis_fields


class Keyed(NamedTuple):
    """Sorted keys, and the payload that moved with them."""

    keys: Any
    values: Any


def _direction(descending: bool, nans: Nans) -> dict[str, object]:
    return {
        "descending": check.flag("descending", descending),
        "nans_first": check.nans_first(nans),
    }


class Order(Family):
    def sort(
        self,
        x: object,
        axis: SupportsIndex | None = -1,
        descending: bool = False,
        nans: Nans = "last",
        offsets: object = None,
        return_indices: bool = False,
        index_dtype: DTypeLike = "int64",
    ) -> Any:
        """The values in order along an axis, or in each segment; with `return_indices`, a pair."""
        fields = self._sort_fields(x, axis, descending, nans, offsets, index_dtype)
        if check.flag("return_indices", return_indices):
            return Selected(*self._step("sort", fields, Selected._fields))
        return self._step("sort", fields, ("values",))[0]

    def argsort(
        self,
        x: object,
        axis: SupportsIndex | None = -1,
        descending: bool = False,
        nans: Nans = "last",
        offsets: object = None,
        index_dtype: DTypeLike = "int64",
    ) -> Any:
        """The indices that `sort` takes its values from."""
        fields = self._sort_fields(x, axis, descending, nans, offsets, index_dtype)
        return self._step("sort", fields, ("indices",))[0]

    def _sort_fields(
        self,
        x: object,
        axis: SupportsIndex | None,
        descending: bool,
        nans: Nans,
        offsets: object,
        index_dtype: DTypeLike,
    ) -> dict[str, object]:
        return {
            "x": self._operand("x", x),
            "int32_indices": check.int32_indices(index_dtype),
            **_direction(descending, nans),
            **self._along(axis, offsets),
        }

    def sort_by_key(
        self,
        keys: object,
        values: object,
        axis: SupportsIndex | None = -1,
        descending: bool = False,
        nans: Nans = "last",
        offsets: object = None,
    ) -> Keyed:
        """Sorts the keys, and moves values of the same shape and any dtype along with them."""
        fields = {
            "keys": self._operand("keys", keys),
            "values": self._operand("values", values),
            **_direction(descending, nans),
            **self._along(axis, offsets),
        }
        return Keyed(*self._step("sort_by_key", fields, Keyed._fields))

    def sorted_order(
        self,
        keys: Sequence[object],
        descending: bool | Sequence[bool] = False,
        nans: Nans = "last",
        index_dtype: DTypeLike = "int64",
    ) -> Any:
        """The indices that order rows by a list of 1-D keys, the first foremost.

        `descending` is for all the keys, or a list with an entry for each.
        """
        if not isinstance(keys, (list, tuple)):
            raise InvalidArgument(f"keys is a {type(keys).__name__}; it must be a list of keys")
        directions = descending if isinstance(descending, Iterable) else [descending] * len(keys)
        fields: dict[str, object] = {
            "keys": [self._operand(f"key {i}", key) for i, key in enumerate(keys)],
            "descending": [check.flag("descending", each) for each in directions],
            "nans_first": check.nans_first(nans),
            "int32_indices": check.int32_indices(index_dtype),
        }
        return self._step("sorted_order", fields, ("indices",))[0]

    def searchsorted(
        self,
        sorted: object,
        x: object,
        side: Literal["left", "right"] = "left",
        descending: bool = False,
        nans: Nans = "last",
        index_dtype: DTypeLike = "int64",
    ) -> Any:
        """Where each of x would go in a sorted 1-D tensor, as `numpy.searchsorted`.

        The dtypes must match. A first argument that is not in the given order is an error.
        """
        if side not in ("left", "right"):
            raise InvalidArgument(f"side is {side!r}; it must be 'left' or 'right'")
        fields = {
            "sorted": self._operand("sorted", sorted),
            "x": self._operand("x", x),
            "right": side == "right",
            "int32_indices": check.int32_indices(index_dtype),
            **_direction(descending, nans),
        }
        return self._step("searchsorted", fields, ("indices",))[0]

    def take(self, x: object, indices: object, axis: SupportsIndex | None = 0) -> Any:
        """The slices at some indices along an axis, as `numpy.take`."""
        return self._gather("take", x, indices, axis)

    def take_along_axis(self, x: object, indices: object, axis: SupportsIndex | None = -1) -> Any:
        """The elements at an index for each place in the result, as `numpy.take_along_axis`."""
        return self._gather("take_along_axis", x, indices, axis)

    def _gather(
        self, operation: str, x: object, indices: object, axis: SupportsIndex | None
    ) -> Any:
        fields = {
            "x": self._operand("x", x),
            "indices": self._positions("indices", indices),
            **axis_fields(axis),
        }
        return self._step(operation, fields, ("values",))[0]

    def concat(self, parts: Iterable[object], axis: SupportsIndex | None = 0) -> Any:
        """Tensors of one dtype joined along an axis, as `numpy.concatenate`."""
        operands = [self._operand(f"part {i}", part) for i, part in enumerate(parts)]
        return self._step("concat", {"parts": operands, **axis_fields(axis)}, ("values",))[0]

    def reshape(self, x: object, shape: ShapeLike) -> Any:
        """The same elements under another shape, in which one length may be -1."""
        fields: dict[str, object] = {"x": self._operand("x", x), "shape": check.lengths(shape)}
        return self._step("reshape", fields, ("values",))[0]
