"""Equal keys, brought together."""

from collections.abc import Collection
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from .. import _arguments as check
from .._errors import InvalidArgument
from .base import Family


class Distinct(NamedTuple):
    """Distinct values, and what was wanted of them; the rest is None."""

    values: Any
    indices: Any = None
    inverse_indices: Any = None
    counts: Any = None


class Groups(NamedTuple):
    """Rows in key order, and where each group starts in that."""

    order: Any
    offsets: Any


def wanted_names(want: Collection[str]) -> list[str]:
    """The fields of `Distinct` to compute, "values" first."""
    wanted = [want] if isinstance(want, str) else list(want)
    if any(name not in Distinct._fields for name in wanted):
        raise InvalidArgument(f"want is {want!r}; it may name any of {Distinct._fields[1:]}")
    return list(dict.fromkeys(["values", *wanted]))


class Group(Family):
    def unique(
        self,
        x: object,
        sorted: bool = True,
        axis: SupportsIndex | None = None,
        want: Collection[str] = ("indices", "inverse_indices", "counts"),
        index_dtype: DTypeLike = "int64",
    ) -> Distinct:
        """The distinct elements or, with an axis, the distinct slices along it.

        `sorted=False` gives them in the order of first occurrence. `indices` are those occurrences,
        and `inverse_indices` say which value each element is. What is not in `want` costs nothing.
        """
        names = wanted_names(want)
        fields: dict[str, object] = {
            "x": self._operand("x", x),
            "unsorted": not check.flag("sorted", sorted),
            "int32_indices": check.int32_indices(index_dtype),
            "axis": check.optional_integer("axis", axis),
        }
        return Distinct(**dict(zip(names, self._step("unique", fields, names), strict=True)))

    def group_by(self, keys: object, index_dtype: DTypeLike = "int64") -> Groups:
        """Groups rows by a 1-D key, or a list of them. The results suit `take` and `offsets=`."""
        columns = [keys]
        if isinstance(keys, (list, tuple)) and keys and not np.isscalar(keys[0]):
            columns = list(keys)
        fields: dict[str, object] = {
            "keys": [self._operand(f"key {i}", key) for i, key in enumerate(columns)],
            "int32_indices": check.int32_indices(index_dtype),
        }
        return Groups(*self._step("group_by", fields, Groups._fields))

    def lookup(
        self,
        dictionary: object,
        x: object,
        missing: SupportsIndex = -1,
        index_dtype: DTypeLike = "int64",
    ) -> Any:
        """Each element's first position in a 1-D dictionary of the same dtype, sorted or not."""
        fields: dict[str, object] = {
            "dictionary": self._operand("dictionary", dictionary),
            "x": self._operand("x", x),
            "missing": check.integer("missing", missing),
            "int32_indices": check.int32_indices(index_dtype),
        }
        return self._step("lookup", fields, ("indices",))[0]
