"""What every family of operations builds on."""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np

from .. import _arguments as check
from .. import _native
from .._errors import InvalidArgument


class Selected(NamedTuple):
    """Chosen elements and their positions: NumPy arrays, resident tensors or a plan's values."""

    values: Any
    indices: Any


class RaggedSelected(NamedTuple):
    """The same for segments; `offsets` says where each segment's results start."""

    values: Any
    indices: Any
    offsets: Any


def axis_fields(axis: SupportsIndex | None, prefix: str = "") -> dict[str, object]:
    if axis is None:
        return {prefix + "flat": True}
    return {prefix + "axis": check.integer("axis", axis)}


class Family(abc.ABC):
    @abc.abstractmethod
    def _operand(self, name: str, x: object) -> _native.Tensor | _native.Value: ...

    @abc.abstractmethod
    def _step(self, operation: str, fields: dict[str, object], results: Sequence[str]) -> list[Any]:
        """Runs or records one message of operations.proto."""

    def _positions(self, name: str, x: object) -> _native.Tensor | _native.Value:
        # NumPy takes an empty list for floats.
        is_empty_list = isinstance(x, (list, tuple)) and not x
        return self._operand(name, np.empty(0, np.int64) if is_empty_list else x)

    def _parameter(self, field: str, value: object) -> dict[str, object]:
        """A number, or one for each row. A NumPy float keeps its dtype, as it does in NumPy."""
        if value is None:
            return {}
        if (
            isinstance(value, (int, np.integer))
            and not isinstance(value, np.timedelta64)
            and int(value) in check.INT64
        ):
            return {field: int(value)}
        name = field.rpartition(".")[2]
        return {field: value if type(value) is float else self._positions(name, value)}

    def _along(self, axis: SupportsIndex | None, offsets: object) -> dict[str, object]:
        if offsets is None:
            return axis_fields(axis, "along.")
        if axis not in (-1, 0, None):
            raise InvalidArgument(f"axis is {axis!r}, but offsets split a 1-D input")
        return {"along.offsets": self._positions("offsets", offsets)}
