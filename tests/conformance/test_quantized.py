"""Quantized tensors and elementwise modes, against NumPy models."""

import pickle

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import riffle
from riffle import Quantized
from support.model import assert_same, normal
from support.modes import MODES, OPERANDS, round_away

RANGES = {
    "int4": (-8, 7),
    "uint4": (0, 15),
    "int8": (-128, 127),
    "uint8": (0, 255),
    "int32": (-(2**31), 2**31 - 1),
}
DTYPES = st.sampled_from(list(RANGES))
SHAPES = npst.array_shapes(min_dims=1, max_dims=4, min_side=0, max_side=9) | st.tuples(
    st.integers(1, 3), st.integers(1, 2500)
)


def spread(values, q):
    """A tensor's scales or zero points, one for each element."""
    if q.block_size:
        return np.take(values, np.arange(q.shape[q.axis]) // q.block_size, q.axis)
    return values.reshape([-1 if d == q.axis else 1 for d in range(len(q.shape))])


def decoded(q):
    return (q.codes().astype(np.int64) - spread(q.zero_point, q)).astype(np.float32) * spread(
        q.scale, q
    )


def encoded(x, like, rounding=np.rint):
    with np.errstate(all="ignore"):
        quotient = np.nan_to_num(x / spread(like.scale, like), nan=0).astype(np.float64)
    return np.clip(rounding(quotient) + spread(like.zero_point, like), *RANGES[like.dtype])


@st.composite
def groupings(draw, shape):
    axis = draw(st.none() | st.integers(-len(shape), len(shape) - 1)) if shape else None
    block_size = None if axis is None else draw(st.none() | st.integers(1, 40))
    return {"axis": axis, "block_size": block_size}


@given(SHAPES, DTYPES, st.sampled_from(["even", "away"]), st.data())
def test_quantize_and_dequantize(r, shape, dtype, rounding, data):
    grouping = data.draw(groupings(shape))
    x = (normal(shape) * 40).round() / 4
    random = np.random.default_rng(0)
    groups = r.quantize(x, dtype, **grouping).scale.shape
    scale = random.choice(np.float32([0.5, 1, 0.3, 1e-8]), groups)
    zero_point = random.integers(*RANGES[dtype], groups, endpoint=True)
    q = r.quantize(x, dtype, scale, zero_point, rounding=rounding, **grouping)
    assert np.array_equal(q.scale, scale)
    assert np.array_equal(q.zero_point, zero_point)
    assert np.array_equal(q.codes(), encoded(x, q, np.rint if rounding == "even" else round_away))
    assert_same(r.dequantize(q), decoded(q))
    assert pickle.dumps(
        Quantized.from_codes(q.codes(), dtype, scale, zero_point, **grouping)
    ) == pickle.dumps(q)


@given(SHAPES, st.sampled_from(list(RANGES)[:4]), st.sampled_from([-3, 0, 3]), st.data())
def test_a_fitted_scale_is_the_least_that_holds_its_numbers(r, shape, dtype, mean, data):
    x = normal(shape) + mean
    q = r.quantize(x, dtype, **data.draw(groupings(shape)))
    groups = np.broadcast_to(spread(np.arange(q.scale.size).reshape(q.scale.shape), q), shape)
    below, above = np.zeros((2, q.scale.size), np.float32)
    np.maximum.at(below, groups, -x)
    np.maximum.at(above, groups, x)
    reach = below + above if dtype[0] == "u" else np.maximum(below, above)
    assert_same(q.scale.ravel(), np.where(reach > 0, reach / RANGES[dtype][1], 1))
    assert (np.abs(r.dequantize(q) - x) <= spread(q.scale, q) * 0.5001).all()


def test_a_fit_passes_over_what_is_not_finite(r):
    q = r.quantize([np.nan, np.inf, -np.inf, 3.5, -1], "int4")
    assert (q.scale, q.codes().tolist()) == (0.5, [0, 7, -8, 7, -2])
    huge = r.quantize([-3e38, 3e38], "uint8")
    assert huge.codes().tolist() == [0, 255]
    assert r.quantize([1e-45], "int8").scale > 0


@pytest.mark.parametrize("dtype", ["int4", "uint4"])
@pytest.mark.parametrize("mode", MODES)
def test_every_code_of_every_mode(r, mode, dtype):
    """Equal to float64, except within float32's error of a rounding boundary."""
    least, greatest = RANGES[dtype]
    codes = np.indices((16,) * OPERANDS[mode]) + least
    for scales, result_scale in (((0.5, 0.25, 1), 0.5), ((0.37, 0.41, 0.113), 0.173)):
        operands = [
            Quantized.from_codes(each, dtype, scale, least + 7 + i)
            for i, (each, scale) in enumerate(zip(codes, scales, strict=False))
        ]
        got = r.elementwise(mode, *operands, dtype=dtype, scale=result_scale, zero_point=least + 6)
        exact = MODES[mode](*(decoded(q).astype(np.float64) for q in operands)) / got.scale
        slack = 1e-5 if result_scale != 0.5 or "tanh" in mode or "sigmoid" in mode else 0
        lowest, highest = (
            np.clip(np.rint(exact + error) + got.zero_point, least, greatest)
            for error in (-slack, slack)
        )
        assert ((lowest <= got.codes()) & (got.codes() <= highest)).all()


@given(
    st.sampled_from(
        [mode for mode in MODES if "sigmoid" not in mode and not mode.endswith("tanh")]
    ),
    st.data(),
)
def test_mixed_operands_broadcast(r, mode, data):
    shapes = data.draw(
        npst.mutually_broadcastable_shapes(num_shapes=OPERANDS[mode], max_dims=5, max_side=6)
    )
    operands = [
        normal(shape, seed) * np.float32(3) for seed, shape in enumerate(shapes.input_shapes)
    ]
    numbers = list(map(np.asarray, operands))
    for i, x in enumerate(operands):
        if dtype := data.draw(st.none() | DTYPES):
            operands[i] = r.quantize(x, dtype, **data.draw(groupings(x.shape)))
            numbers[i] = np.asarray(decoded(operands[i]))
    want = MODES[mode](*numbers)
    np.testing.assert_array_equal(
        r.elementwise(mode, *operands, dtype="float32"), want, strict=True
    )
    q = r.elementwise(
        mode, *operands, dtype=data.draw(DTYPES), scale=data.draw(st.sampled_from([None, 0.3]))
    )
    assert np.array_equal(q.codes(), encoded(want, q))


@pytest.mark.parametrize("mode", ["sigmoid", "tanh", "fast_tanh"])
def test_curves_are_within_a_few_units_in_the_last_place(r, mode):
    x = np.geomspace(1e-30, 80, 100_000).astype(np.float32)
    x = np.concatenate([x, -x, np.float32([0, 1e30, np.nan])])
    want = MODES[mode](x.astype(np.float64))
    np.testing.assert_allclose(r.elementwise(mode, x, dtype="float32"), want, rtol=3.6e-7)


def test_halves_infinities_and_nans(r):
    x = np.float32([0.5, 1.5, 2.5, -0.5, -2.5, 0.49999997, np.inf, -np.inf, np.nan, -np.nan])
    assert (r.quantize(x, "int4", 1, 1).codes() - 1).tolist() == [0, 2, 2, 0, -2, 0, 6, -9, 0, 0]
    away = r.quantize(x, "int4", 1, 1, rounding="away")
    assert (away.codes() - 1).tolist() == [1, 2, 3, -1, -3, 0, 6, -9, 0, 0]
    assert_same(r.elementwise("negate", x, dtype="float32")[-2:], np.float32([np.nan, np.nan]))


def test_the_division_is_a_true_one(r):
    """Numbers at and beside every rounding boundary, for scales of every kind of mantissa."""
    scale = np.random.default_rng(0).uniform(1, 2, (3000, 1)).astype(np.float32)
    scale[0] = np.nextafter(np.float32(2), 0)
    halves = (np.arange(-128, 128, dtype=np.float32) + 0.5) * scale
    x = np.hstack([np.nextafter(halves, -np.inf), halves, np.nextafter(halves, np.inf)])
    q = r.quantize(x, "int8", scale[:, 0], axis=0)
    assert np.array_equal(q.codes(), encoded(x, q))
    assert not np.array_equal(q.codes(), np.rint(x * (1 / scale)).clip(-128, 127))


def test_packing_is_flat_with_the_low_nibble_first(r):
    q = r.quantize([[1, -2, 3], [-8, 7, -1], [0, 2, -1]], "int4", 1.0)
    assert q.packed.tolist() == [0xE1, 0x83, 0xF7, 0x20, 0x0F]
    assert (q.dtype, q.shape, q.axis, q.block_size) == ("int4", (3, 3), None, None)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64, np.int16])
def test_other_numbers_become_float32_first(r, dtype):
    x = (normal(100) * 50).astype(dtype)
    assert_same(
        r.quantize(x, np.int8, 0.7).codes(), r.quantize(x.astype(np.float32), "int8", 0.7).codes()
    )


def test_resident_and_in_plans(r):
    q = r.quantize(normal(1 << 16), "int4", block_size=64)
    want = r.topk(r.dequantize(q), 5)
    p = r.plan()
    with r.trace() as trace:
        assert_same(p.run(p.topk(p.dequantize(q), 5)), want)
    assert trace.calls[0].bytes_up == 2**15 + 5 * 2**10

    r.put(q, name="codes")
    for resident in (r.tensor("codes"), pickle.loads(pickle.dumps(r.put(q)))):
        assert isinstance(resident, riffle.Resident)
        assert (resident.dtype, resident.block_size) == ("int4", 64)
        assert_same(resident.codes(), q.codes())
        assert_same(r.topk(r.dequantize(resident), 5).indices.numpy(), want.indices)
    r.release("codes")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.quantize([1], "int4", 0), "scale is 0; it must be positive and finite"),
        (lambda r: r.quantize([1], "int4", 1e-60), "scale is 1e-60"),
        (lambda r: r.quantize([1, 1], "int4", [1, np.inf], axis=0), r"scale\[1\] is inf"),
        (lambda r: r.quantize([1, 1], "int4", [1, 1]), r"scale has shape \(2,\)"),
        (
            lambda r: r.quantize([1], "int4", 1, 8),
            "zero_point is 8; it must be an integer from -8 to 7",
        ),
        (lambda r: r.quantize([1], "int16"), "codes must be int4, uint4"),
        (lambda r: r.quantize([1], "float32"), "codes must be int4, uint4"),
        (lambda r: r.quantize([1], "int4", axis=1), r"axis is 1, but the shape is \(1,\)"),
        (lambda r: r.quantize([1], "int4", block_size=0), "block_size is 0"),
        (lambda r: r.quantize([1], "int4", rounding="up"), "it must be one of even, away"),
        (lambda r: r.dequantize([1]), "not a quantized one"),
        (lambda r: r.sort(r.quantize([1], "int4")), "dequantize it first"),
        (lambda r: r.elementwise("add", [1], dtype="int4"), "add takes 2 operands, but got 1"),
        (lambda r: r.elementwise("div", 1, 1, dtype="int4"), "it must be one of identity, relu"),
        (
            lambda r: r.elementwise("add", [1, 2], [1, 2, 3], dtype="int4"),
            r"\(2,\) and \(3,\) do not",
        ),
        (
            lambda r: r.elementwise("abs", 1, dtype="float32", scale=2),
            "float32 result has no scale",
        ),
        (lambda r: Quantized.from_codes([[0, 16]], "uint4", 1), r"codes\[0, 1\] is 16"),
        (lambda r: Quantized.from_codes([0.5], "uint4", 1), "codes has dtype float64"),
        (lambda r: Quantized.from_codes([0], "uint4", -1.0), "scale is -1"),
        (lambda r: Quantized.from_codes([0], "uint4", 1, -1), "zero_point is -1"),
    ],
)
def test_bad_arguments(r, call, message):
    with pytest.raises(riffle.InvalidArgument, match=message):
        call(r)
