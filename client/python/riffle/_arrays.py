"""Between Python's arrays and the C++ client's tensors."""

import functools
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InvalidArgument

_BFLOAT16 = np.dtype(ml_dtypes.bfloat16)


@functools.cache
def name_and_unit(dtype: np.dtype[Any]) -> tuple[str, str]:
    """A dtype as the C++ client knows it: ("datetime64", "ns")."""
    name, _, unit = dtype.name.removesuffix("]").partition("[")
    if not _native.has_dtype(name):
        raise InvalidArgument(
            f"dtype is {dtype}; it must be bool, an integer, a float of up to 64 bits, "
            "a complex number or a time"
        )
    return name, unit


@functools.cache
def dtype_named(name: str) -> np.dtype[Any]:
    return np.dtype(name)


def _from_other_library(x: Any) -> NDArray[Any]:
    if isinstance(x, bytes):
        return np.frombuffer(x, np.uint8)
    if hasattr(x, "__dlpack__"):
        if (bits := _native.bfloat16_bits(x)) is not None:
            return np.asarray(bits.view(_BFLOAT16))
        if not hasattr(x, "__array__"):
            return np.from_dlpack(x)
    return np.asarray(x)


def _as_array(name: str, x: object) -> NDArray[Any]:
    if isinstance(x, np.ndarray):
        if np.ma.is_masked(x):
            raise InvalidArgument(f"{name} has masked elements; fill or drop them first")
        return np.asarray(x)
    try:
        return _from_other_library(x)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise InvalidArgument(f"{name} is no array in host memory: {error}") from error


def to_tensor(name: str, x: object) -> _native.Tensor:
    """A view of an array. Only one that is not row-major and little-endian is copied."""
    array = x if type(x) is np.ndarray else _as_array(name, x)
    if not (array.flags.forc and array.dtype.isnative):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    dtype, unit = name_and_unit(array.dtype)
    if array.flags.c_contiguous:
        return _native.Tensor(array, dtype, unit, array.shape, None)
    return _native.from_column_major(_native.Tensor(array.T, dtype, unit, array.shape, None))


def to_array(tensor: _native.Tensor) -> NDArray[Any]:
    """An array that owns the tensor's memory."""
    buffer: Any = tensor  # Before Python 3.12, no type says "has the buffer protocol".
    return np.ndarray(tensor.shape, dtype_named(tensor.dtype), buffer)
