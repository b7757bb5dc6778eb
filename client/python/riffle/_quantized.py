"""Tensors of low-bit codes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arguments as check
from . import _arrays, _native


class Quantized:
    """Codes, each of which stands for the float32 `(code - zero_point) * scale`.

    There is one scale and zero point for the whole tensor, for each slice along `axis`, or for each
    run of `block_size` along it. It is immutable. `quantize` and `from_codes` make one.
    """

    def __init__(self, tensor: _native.Tensor) -> None:
        self._tensor = tensor

    @staticmethod
    def from_codes(
        codes: ArrayLike,
        dtype: DTypeLike,
        scale: ArrayLike,
        zero_point: ArrayLike = 0,
        axis: int | None = None,
        block_size: int | None = None,
    ) -> "Quantized":
        """From integers, one an element. `dtype` is int4, uint4, int8, uint8 or int32."""
        arrays = {"codes": codes, "scale": scale, "zero_point": zero_point}
        return Quantized(
            _native.from_codes(
                [_arrays.to_tensor(name, array) for name, array in arrays.items()],
                check.dtype_name(dtype),
                check.optional_integer("axis", axis),
                check.optional_integer("block_size", block_size),
            )
        )

    @property
    def dtype(self) -> Any:
        """The name of the codes' dtype, such as "int4"."""
        return self._tensor.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._tensor.shape)

    @property
    def axis(self) -> int | None:
        return self._grouping[0]

    @property
    def block_size(self) -> int | None:
        return self._grouping[1] or None

    @property
    def packed(self) -> NDArray[np.uint8]:
        """The codes' bytes, flat. 4-bit ones go two to a byte, the low nibble first, as in ONNX."""
        return _read_only(self._here().parts()[0])

    @property
    def scale(self) -> NDArray[np.float32]:
        return _read_only(self._here().parts()[1])

    @property
    def zero_point(self) -> NDArray[Any]:
        return _read_only(self._here().parts()[2])

    def codes(self) -> NDArray[Any]:
        """A copy of the codes in the tensor's shape, as int8, uint8 or int32."""
        codes = _arrays.to_array(self._here().codes())
        return codes if self.dtype.endswith("4") else codes.copy()

    @property
    def _grouping(self) -> tuple[int | None, int]:
        return self._tensor.quantization or (None, 0)

    def _here(self) -> _native.Tensor:
        return self._tensor

    def __array__(self, *args: object, **kwargs: object) -> NDArray[Any]:
        raise TypeError("it is quantized; use its codes(), or dequantize it")

    def __repr__(self) -> str:
        facts = {
            "shape": self.shape,
            "dtype": self.dtype,
            "axis": self.axis,
            "block_size": self.block_size,
        }
        given = (f"{name}={fact}" for name, fact in facts.items() if fact is not None)
        return f"riffle.{type(self).__name__}({', '.join(given)})"

    def __reduce__(self) -> tuple[Any, ...]:
        contents: Any = self._tensor
        return _unpickle, (bytes(contents), self.dtype, self.shape, self._grouping)


def _read_only(tensor: _native.Tensor) -> NDArray[Any]:
    array = _arrays.to_array(tensor)
    array.flags.writeable = False
    return array


def _unpickle(
    contents: bytes, dtype: str, shape: tuple[int, ...], grouping: tuple[int | None, int]
) -> Quantized:
    return Quantized(_native.Tensor(contents, dtype, "", shape, grouping))
