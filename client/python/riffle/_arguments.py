"""Checks of arguments that only Python can get wrong. The server checks their values."""

import contextlib
import operator
from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._errors import InvalidArgument

Nans: TypeAlias = Literal["last", "first"]
ShapeLike: TypeAlias = SupportsIndex | Iterable[SupportsIndex]

INT64 = range(-(2**63), 2**63)


def integer(name: str, value: SupportsIndex) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise InvalidArgument(f"{name} is {value!r}; it must be an integer") from None
    if number not in INT64:
        raise InvalidArgument(f"{name} is {number}; it must fit in 64 bits")
    return int(number)


def optional_integer(name: str, value: SupportsIndex | None) -> int | None:
    return None if value is None else integer(name, value)


def dtype_name(dtype: DTypeLike) -> str:
    if isinstance(dtype, str) or dtype is None:
        return word("dtype", dtype)
    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        raise InvalidArgument(f"dtype is {dtype!r}, which is no dtype") from None


def flag(name: str, value: object) -> bool:
    # "false" and None must not pass for a choice.
    if isinstance(value, (bool, np.bool_, int)):
        return bool(value)
    raise InvalidArgument(f"{name} is {value!r}; it must be True or False")


def numbers(name: str, value: ArrayLike) -> NDArray[np.float64]:
    """One number, or a list of them."""
    with contextlib.suppress(TypeError, ValueError):
        array = np.asarray(value)
        if array.ndim <= 1 and array.dtype.kind in "iuf":
            return array.astype(np.float64)
    raise InvalidArgument(f"{name} is {value!r}; it must be a number, or a list of numbers")


def word(name: str, value: object) -> str:
    if isinstance(value, str) and value and value.isprintable():
        return value
    raise InvalidArgument(f"{name} is {value!r}; it must be printable text, and not empty")


def seed(value: Any) -> Any:
    """NumPy would make floats of a list that has integers both below and above 2^63."""
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise InvalidArgument(f"seed is {value}; it must fit in 64 bits")
    if isinstance(value, (list, tuple)) and all(isinstance(each, int) for each in value):
        return np.array([seed(each) and each % 2**64 for each in value], np.uint64)
    return value


def lengths(shape: ShapeLike) -> list[int]:
    parts = shape if isinstance(shape, Iterable) else (shape,)
    return [integer("a length of shape", length) for length in parts]


def nans_first(nans: Nans) -> bool:
    if nans not in ("last", "first"):
        raise InvalidArgument(f"nans is {nans!r}; it must be 'last' or 'first'")
    return nans == "first"


def int32_indices(index_dtype: DTypeLike) -> bool:
    choices: tuple[Any, ...] = ("int64", np.int64, int, "int32", np.int32)
    if index_dtype not in choices:
        raise InvalidArgument(f"index_dtype is {index_dtype!r}; it must be 'int64' or 'int32'")
    return index_dtype in choices[3:]


def timeout(seconds: float | None) -> float | None:
    if seconds is None:
        return None
    if isinstance(seconds, (int, float, np.floating, np.integer)) and seconds >= 0:
        return float(seconds)
    raise InvalidArgument(f"timeout is {seconds!r}; it must be a number of seconds, or None")
