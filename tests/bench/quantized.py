"""Elementwise modes on resident tensors, each beside its own memory limit and `torch.compile`."""

import functools

import numpy as np
import torch

import riffle
from support.modes import OPERANDS

from . import gpu
from .report import Row

SQUARE = (1 << 15, 1 << 14)
ODD = (32771, 16381)
NCHW = (512, 256, 63, 65)
# For each broadcast, the two operands' shapes.
BROADCASTS = {
    "scalar": (SQUARE, (1,)),
    "row": (SQUARE, SQUARE[1:]),
    "column": (SQUARE, (SQUARE[0], 1)),
    "channel of NCHW": (NCHW, (256, 1, 1)),
    "odd lengths": (ODD, ODD),
    "odd row": (ODD, ODD[1:]),
    "odd column": (ODD, (ODD[0], 1)),
    "short odd row": ((536_300, 1001), (1001,)),
    "row of 3": ((178_956_970, 3), (3,)),
}
GROUPINGS = {
    "a scale a row": {"axis": 0},
    "a scale a column": {"axis": 1},
    "blocks of 32": {"axis": 1, "block_size": 32},
    "blocks of 32 down": {"axis": 0, "block_size": 32},
}
CHECKED_ROWS = 32


def _unpack(packed):
    return torch.stack([(packed << 4) >> 4, packed >> 4], -1).float()


def _pack(numbers):
    codes = numbers.round().clamp(-8, 7).to(torch.int8)
    return codes[..., 0] & 15 | codes[..., 1] << 4


def _add_halves(a, b):
    low = ((((a << 4) >> 4) * 0.4 + ((b << 4) >> 4) * 0.4) / 0.6).round().clamp(-8, 7)
    high = (((a >> 4) * 0.4 + (b >> 4) * 0.4) / 0.6).round().clamp(-8, 7)
    return low.to(torch.int8) & 15 | high.to(torch.int8) << 4


class _Bench:
    def __init__(self, report, client, timer, on_cpu):
        self._report, self._client, self._timer, self._on_cpu = report, client, timer, on_cpu
        self._numbers = functools.cache(lambda shape, _: timer.put(gpu.generate(shape)))
        self._operand = functools.lru_cache(8)(self._quantize)

    def _quantize(self, shape, number, dtype, grouping):
        x = self._numbers(shape, number)
        return (
            x
            if dtype == "float32"
            else self._client.quantize(x, dtype, **GROUPINGS.get(grouping, {}))
        )

    def forget(self):
        self._numbers.cache_clear()
        self._operand.cache_clear()

    def _first_rows(self, x, shape):
        """Dequantized, for those of the result."""
        x = self._client.dequantize(x) if isinstance(x, riffle.Quantized) else x
        return (
            self._client.take(x, np.arange(CHECKED_ROWS)) if x.shape[0] == shape[0] else x
        ).numpy()

    def measure(
        self, title, mode, shapes, dtypes, grouping=None, fitted=False, target=None, peer=None
    ):
        """`dtypes` are the operands' and the result's."""
        if not self._report.wants(name := f"quantized{'' if peer else '-variants'}/{title}"):
            return
        given, dtype = dtypes
        operands = [self._operand(shape, i, given, grouping) for i, shape in enumerate(shapes)]
        options = {"dtype": dtype}
        if dtype != "float32":
            options |= GROUPINGS.get(grouping, {}) | {"scale": None if fitted else 0.6}
        call = functools.partial(self._client.elementwise, mode, *operands, **options)
        result = call()
        if not fitted or "block_size" in options or options.get("axis") == 0:
            want = self._on_cpu.elementwise(
                mode, *(self._first_rows(x, result.shape) for x in operands), **options
            )
            want = want if dtype == "float32" else self._on_cpu.dequantize(want)
            assert np.array_equal(self._first_rows(result, result.shape), want), name
        limit = (
            (2 if fitted else 1) * sum(x.nbytes for x in operands) + result.nbytes
        ) / gpu.BYTES_PER_MS
        del result
        peers = {"torch.compile": self._timer.torch_ms(peer(), 5)} if peer else {}
        self._report.add(
            Row(
                name,
                self._timer.riffle_ms(call),
                peers=peers,
                limit=limit,
                target=target or 1.5 * limit,
            )
        )


def _compiled(function, *operands):
    return functools.partial(torch.compile(function), *operands)


def _packed(length):
    return torch.randint(-128, 128, (length // 2,), dtype=torch.int8, device="cuda")


def run(report, client, timer):
    with riffle.start("cpu") as on_cpu:
        bench = _Bench(report, client, timer, on_cpu)
        half = (1 << 14, 1 << 14)
        bench.measure(
            "int4 add, 2^29",
            "add",
            [SQUARE] * 2,
            ("int4", "int4"),
            target=0.28,
            peer=lambda: _compiled(_add_halves, _packed(1 << 29), _packed(1 << 29)),
        )
        for dtype in ("int4", "int8"):
            for mode, count in OPERANDS.items():
                bench.measure(f"{dtype} {mode}", mode, [SQUARE] * count, (dtype, dtype))
            for grouping in GROUPINGS:
                bench.measure(
                    f"{dtype} add, {grouping}", "add", [SQUARE] * 2, (dtype, dtype), grouping
                )
        bench.measure("int4 add to int8", "add", [SQUARE] * 2, ("int4", "int8"))
        for title, shapes in BROADCASTS.items():
            bench.forget()
            for dtype in ("int4", "int8"):
                bench.measure(f"{dtype} add, {title}", "add", shapes, (dtype, dtype))
        bench.forget()
        bench.measure(
            "quantize 2^28 to int4",
            "identity",
            [half],
            ("float32", "int4"),
            target=0.44,
            peer=lambda: _compiled(lambda x: _pack(x / 0.6), gpu.generate((1 << 27, 2))),
        )
        bench.measure(
            "dequantize 2^28 int4",
            "identity",
            [half],
            ("int4", "float32"),
            target=0.44,
            peer=lambda: _compiled(lambda q: _unpack(q) * 0.4, _packed(1 << 28)),
        )
        for grouping in (None, *GROUPINGS):
            label = grouping or "one scale"
            bench.measure(
                f"fit int4, {label}", "identity", [half], ("float32", "int4"), grouping, fitted=True
            )
            bench.measure(
                f"dequantize int8, {label}", "identity", [half], ("int8", "float32"), grouping
            )
        odd = (16387, 16381)
        bench.measure(
            "quantize odd rows, a scale each",
            "identity",
            [odd],
            ("float32", "int4"),
            "a scale a row",
        )
        bench.measure(
            "dequantize odd rows, a scale each",
            "identity",
            [odd],
            ("int4", "float32"),
            "a scale a row",
        )
        bench.measure("float32 add", "add", [half] * 2, ("float32", "float32"))
        bench.forget()
