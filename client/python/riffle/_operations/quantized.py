"""Between numbers and low-bit codes, and functions of either."""

from typing import Any, Literal, SupportsIndex

from numpy.typing import DTypeLike

from .. import _arguments as check
from .base import Family

Rounding = Literal["even", "away"]


class Quantize(Family):
    def quantize(
        self,
        x: object,
        dtype: DTypeLike,
        scale: object = None,
        zero_point: object = None,
        axis: SupportsIndex | None = None,
        block_size: SupportsIndex | None = None,
        rounding: Rounding = "even",
    ) -> Any:
        """A `Quantized` of `saturate(round(x / scale) + zero_point)`, in float32.

        `dtype` is int4, uint4, int8, uint8 or int32. There is one scale for the tensor, for each
        slice along `axis`, or for each run of `block_size` along it. Without `scale`, each is
        fitted to its numbers' range. A NaN gives the zero point.
        """
        fields = self._encoding(dtype, scale, zero_point, axis, block_size, rounding)
        return self._step("quantize", {"x": self._operand("x", x), **fields}, ("values",))[0]

    def dequantize(self, q: object) -> Any:
        """The float32 `(code - zero_point) * scale`."""
        return self._step("dequantize", {"x": self._operand("q", q)}, ("values",))[0]

    def elementwise(
        self,
        mode: str,
        *operands: object,
        dtype: DTypeLike,
        scale: object = None,
        zero_point: object = None,
        rounding: Rounding = "even",
        axis: SupportsIndex | None = None,
        block_size: SupportsIndex | None = None,
    ) -> Any:
        """`quantize(mode(dequantize(operands)))` in one pass, with NumPy's broadcasting.

        Each operand is quantized, or plain numbers. With `dtype="float32"`, so is the result.
        """
        fields = {
            "mode": check.word("mode", mode),
            "operands": [self._operand(f"operand {i}", x) for i, x in enumerate(operands)],
            **self._encoding(dtype, scale, zero_point, axis, block_size, rounding),
        }
        return self._step("elementwise", fields, ("values",))[0]

    def _encoding(
        self,
        dtype: DTypeLike,
        scale: object,
        zero_point: object,
        axis: SupportsIndex | None,
        block_size: SupportsIndex | None,
        rounding: Rounding,
    ) -> dict[str, object]:
        return {
            "encoding.dtype": check.dtype_name(dtype),
            "encoding.axis": check.optional_integer("axis", axis),
            "encoding.block_size": check.optional_integer("block_size", block_size),
            "encoding.rounding": check.word("rounding", rounding),
            **self._parameter("encoding.scale", scale),
            **self._parameter("encoding.zero_point", zero_point),
        }
