"""From Python, any array that NumPy can describe gives NumPy's answer."""

import array

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import riffle
from support import model
from support.model import assert_same, normal
from support.strategies import KEY_DTYPES, arrays_and_axes


@given(arrays_and_axes(), st.data(), st.booleans(), st.sampled_from(["last", "first"]))
def test_topk_and_kth(r, case, data, largest, nans):
    x, axis, length = case
    k = data.draw(st.integers(0, length))
    want = model.topk(x, k, axis, largest, nans)
    assert_same(r.topk(x, k, axis, largest, nans=nans), want)
    if k > 0:
        last = tuple(np.take(result, [-1], axis).squeeze(axis) for result in want)
        assert_same(r.kth(x, -k if largest else k, axis, nans), last)


@given(arrays_and_axes(KEY_DTYPES | npst.complex_number_dtypes()), st.data())
def test_take(r, case, data):
    x, axis, length = case
    indices = data.draw(st.lists(st.integers(-length, length - 1))) if length else []
    assert_same(r.take(x, indices, axis), np.take(x, np.array(indices, int), axis))


@given(arrays_and_axes(), st.booleans(), st.sampled_from(["last", "first"]))
def test_sorts(r, case, descending, nans):
    x, axis, length = case
    values, indices = model.topk(x, length, axis, descending, nans)
    payload = (np.arange(x.size) * 1j).reshape(x.shape)
    assert_same(r.sort(x, axis, descending, nans), values)
    assert_same(r.argsort(x, axis, descending, nans), indices)
    assert_same(r.sort(x, axis, descending, nans, return_indices=True), (values, indices))
    moved = np.take_along_axis(payload, indices, axis)
    assert_same(r.sort_by_key(x, payload, axis, descending, nans), (values, moved))


@given(npst.mutually_broadcastable_shapes(num_shapes=2, min_dims=3, max_dims=3), st.data())
def test_take_along_axis_broadcasts(r, shapes, data):
    axis = data.draw(st.integers(0, 3))
    x_shape, index_shape = (list(shape) for shape in shapes.input_shapes)
    x_shape.insert(axis, 4)
    index_shape.insert(axis, data.draw(st.integers(0, 5)))
    x = normal(x_shape)
    indices = data.draw(npst.arrays(np.int8, index_shape, elements=st.integers(-4, 3)))
    assert_same(r.take_along_axis(x, indices, axis), np.take_along_axis(x, indices, axis))


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "M8[s]", "c16"])
@pytest.mark.parametrize("shape", [(1000, 700), (130, 3, 5, 200), (2, 70_000, 2)])
def test_large_column_major_arrays_even_unaligned(r, dtype, shape):
    size = np.prod(shape) * np.dtype(dtype).itemsize
    x = np.ndarray(shape, dtype, np.random.default_rng(1).bytes(size + 1), offset=1, order="F")
    assert r.reshape(x, [-1]).tobytes() == x.tobytes()


def test_eight_axes(r):
    x = normal((2, 3, 2, 3, 2, 3, 2, 3))
    for axis in range(8):
        assert_same(r.sort(x, axis), np.sort(x, axis))


def test_sorted_order_and_searchsorted(r):
    a, b = normal(500).round(), normal(500, seed=1).round(1)
    assert_same(r.sorted_order([a, b]), np.lexsort([b, a]))
    assert_same(r.sorted_order((a, b), descending=[False, True]), np.lexsort([-b, a]))
    assert_same(r.sorted_order([a, b], descending=True), np.lexsort([-b, -a]))
    for side in ("left", "right"):
        assert_same(r.searchsorted(np.sort(a), b, side), np.searchsorted(np.sort(a), b, side))


def test_bfloat16(r):
    x = normal(1000).astype(ml_dtypes.bfloat16)
    assert_same(r.topk(x, 300), model.topk(x, 300))


def test_ragged_results_are_a_triple(r):
    got = r.topk([5, 1, 7, 7, 2, 9], 2, offsets=[0, 1, 1, 6], sorted=False, index_dtype="int32")
    assert got._fields == ("values", "indices", "offsets")
    assert_same(got, ([5, 7, 9], np.int32([0, 2, 5]), [0, 1, 1, 3]))


def test_concat_and_reshape(r):
    a, b = normal((2, 3)), normal((2, 1))
    assert_same(r.concat([a, b], axis=1), np.concatenate([a, b], axis=1))
    assert_same(r.concat([a, b], axis=None), np.concatenate([a, b], axis=None))
    assert_same(r.reshape(a, -1), a.ravel())


class OnlyDlpack:
    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


@pytest.mark.parametrize(
    "x",
    [
        [3, 9, 4],
        b"\3\11\4",
        array.array("h", [3, 9, 4]),
        memoryview(np.float64([3, 9, 4])),
        OnlyDlpack(np.int8([3, 9, 4])),
        np.frombuffer(b"\0" + np.int32([3, 9, 4]).tobytes(), np.int32, offset=1),
        np.ma.array([3, 9, 4]),
    ],
    ids=["list", "bytes", "array", "memoryview", "dlpack", "unaligned", "unmasked"],
)
def test_inputs_of_every_protocol(r, x):
    assert [result.tolist() for result in r.topk(x, 2)] == [[9, 4], [1, 2]]


def test_pytorch_tensors(r):
    torch = pytest.importorskip("torch")
    for dtype in (torch.float32, torch.bfloat16):
        x = torch.tensor([[3, 0], [9, 0], [4, 0]], dtype=dtype)[:, 0]
        assert r.topk(x, 2).values.tolist() == [9, 4]


def test_results_are_writable_and_outlive_their_client(server):
    x = normal(1 << 20)
    with riffle.connect(server.unix) as r:
        values = r.topk(x, len(x)).values
    values[0] = 0
    assert_same(values[1:], np.sort(x)[-2::-1])


def test_a_plan_returns_the_form_that_it_is_asked_for(r):
    scores, payload = normal(500), normal((500, 3), seed=1)
    want = model.topk(scores, 7)
    p = r.plan()
    best = p.topk(scores, 7)
    rows = p.take(payload, best.indices)
    with r.trace() as trace:
        got = p.run({"best": best, "rows": [rows]})
    assert len(trace.calls) == 1
    assert_same(got["best"].indices, want[1])
    assert_same(got["rows"][0], payload[want[1]])
    assert_same(p.run(rows, best.values), (payload[want[1]], want[0]))


def test_topk_stream_takes_any_iterable(r):
    x = normal((3, 1000)).round(1)
    shards = (r.put(part) if i % 2 else part for i, part in enumerate(np.split(x, [2, 2, 600], 1)))
    assert_same(r.topk_stream(shards, 50), model.topk(x, 50))
    assert_same(r.topk_stream(x, 9, axis=None, largest=False), model.topk(x, 9, None, False))


X = np.arange(6.0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda r: r.topk(X, 7), "k is 7; it must be from 0 to the axis's length, 6"),
        (lambda r: r.topk(X, 2.5), "k is 2.5; it must be an integer"),
        (lambda r: r.topk(X, 2**64), "64 bits"),
        (lambda r: r.topk(X, 1, axis="rows"), "axis is 'rows'"),
        (lambda r: r.topk(X, 1, largest="no"), "largest is 'no'"),
        (lambda r: r.topk(X, 1, nans="drop"), "nans is 'drop'"),
        (lambda r: r.topk(X, 1, index_dtype="int16"), "index_dtype is 'int16'"),
        (lambda r: r.topk(X, 1, axis=1, offsets=[0, 6]), "offsets split a 1-D input"),
        (lambda r: r.topk(["a"], 1), "dtype is <U1"),
        (lambda r: r.topk(X.astype(np.longdouble), 1), "dtype is float128"),
        (lambda r: r.topk(None, 1), "dtype is object"),
        (lambda r: r.topk([[1], [1, 2]], 1), "x is no array"),
        (lambda r: r.topk(np.ma.masked_less(X, 1), 1), "masked"),
        (lambda r: r.topk(np.zeros((1,) * 9), 1), "9 dimensions"),
        (lambda r: r.topk(r.plan().reshape(X, 6), 1), "a plan's value"),
        (lambda r: r.plan().run(r.plan().reshape(X, 6)), "another plan"),
        (lambda r: r.take(X, [1.0]), "indices has dtype float64"),
        (lambda r: r.sorted_order(X), "it must be a list of keys"),
        (lambda r: r.sorted_order([X], descending=[True, True]), "descending has 2 entries"),
        (lambda r: r.searchsorted(X, X, "middle"), "side is 'middle'"),
        (lambda r: r.concat(np.zeros((2000, 1))), "more inputs than the limit of 1024"),
        (lambda r: r.topk_stream([], 1), "no shards"),
        (lambda r: r.topk_stream([X, X], 13), "total length, 12"),
        (lambda r: r.topk_stream([X, np.arange(3)], 1), "shard 1.*dtype int64"),
        (lambda r: r.put(X, name=""), "name is ''"),
        (lambda r: r.put(X, name="x" * 256), "at most 255 bytes"),
        (lambda r: r.empty((-1,), "float32"), "negative"),
        (lambda r: r.empty(1, "floaty"), "dtype is 'floaty'"),
        (lambda r: r.with_timeout(-1), "timeout is -1"),
        (lambda r: riffle.connect("gpu-node"), "neither HOST:PORT nor unix:PATH"),
        (lambda r: riffle.start("tpu"), 'device is "tpu"'),
    ],
)
def test_bad_arguments_are_named(r, call, cause):
    with pytest.raises(riffle.InvalidArgument, match=cause) as raised:
        call(r)
    assert isinstance(raised.value, ValueError)
    assert not raised.value.retryable
    assert r.topk(X, 1).values == 5
