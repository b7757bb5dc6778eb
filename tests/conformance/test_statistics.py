"""Quantiles, thresholds and groups agree with NumPy, and are right where it overflows."""

import warnings

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import riffle
from support.model import assert_same, normal
from support.strategies import arrays_and_axes

METHODS = ("linear", "midpoint", "lower", "higher", "nearest", "inverted_cdf")
FRACTIONS = st.floats(0, 1) | st.lists(st.floats(0, 1) | st.sampled_from([0.25, 0.5]), max_size=4)
SHAPES = npst.array_shapes(max_dims=3, max_side=7)
# Where NumPy's own arithmetic holds.
TAME = st.one_of(
    npst.arrays(npst.integer_dtypes(sizes=(8, 16, 32)), SHAPES),
    npst.arrays(
        npst.floating_dtypes(), SHAPES, elements=st.floats(-6e4, 6e4, width=16) | st.just(np.nan)
    ),
    npst.arrays(np.float64, SHAPES, elements=st.floats(-1e300, 1e300)),
    npst.arrays(np.int64, SHAPES, elements=st.integers(-(2**60), 2**60)).map(
        lambda x: x.view("m8[ns]")
    ),
)


def assert_equal(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


@given(TAME, FRACTIONS, st.sampled_from(METHODS), st.booleans(), st.data())
def test_quantiles_and_medians(r, x, q, method, skip_nans, data):
    axis = data.draw(st.none() | st.integers(-x.ndim, x.ndim - 1))
    wide = x if x.dtype.kind == "m" else x.astype(np.float64)
    skips = skip_nans and x.dtype.kind == "f" and q != []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        want = (np.nanquantile if skips else np.quantile)(wide, q, axis, method=method)
        middle = (np.nanmedian if skips else np.median)(wide, axis)
    if method in METHODS[2:]:
        want = np.asarray(want).astype(x.dtype.newbyteorder("="))
    assert_equal(r.quantile(x, q, axis, method, skips), want)
    assert_equal(r.median(x, axis, skips), middle)


@given(TAME, FRACTIONS, st.booleans(), st.data())
def test_weighted_quantiles(r, x, q, is_shared, data):
    axis = data.draw(st.none() | st.integers(-x.ndim, x.ndim - 1))
    shape = x.shape[axis] if is_shared and axis is not None else x.shape
    dtypes = st.sampled_from([np.uint8, np.int64, np.float16, np.float64])
    weights = data.draw(npst.arrays(dtypes, shape, elements=st.integers(0, 9)))
    np.moveaxis(weights, 0 if weights.ndim == 1 else axis or 0, 0)[-1] = 1
    wide = x.view(x.dtype.byteorder + "i8") if x.dtype.kind == "m" else x.astype(np.float64)
    want = np.quantile(wide, q, axis, method="inverted_cdf", weights=weights)
    got = r.quantile(x, q, axis, "inverted_cdf", weights=weights)
    assert_equal(got, np.asarray(want).astype(x.dtype.newbyteorder("=")))


@pytest.mark.parametrize("weight", [1, 0.1, 1 / 3, 5e-324, 1.7e308])
def test_the_scale_of_weights_does_not_matter(r, weight):
    q = np.arange(1001) / 1000
    got = r.quantile(np.arange(1000), q, method="inverted_cdf", weights=np.full(1000, weight))
    assert got.tolist() == [0, *range(1000)]


def test_small_weights_beside_a_huge_one_keep_their_share(r):
    weights = np.ones(1 << 20)
    weights[[0, -1]] = 1e-300, 2.0**50
    q = [0, 1000 / weights.sum(), 0.5]
    got = r.quantile(np.arange(1 << 20), q, method="inverted_cdf", weights=weights)
    assert got.tolist() == [0, 1000, (1 << 20) - 1]


def test_bad_weights_are_named(r):
    x = np.ones((2, 3))
    for weights, method, cause in (
        (x, "linear", "need the method 'inverted_cdf'"),
        ([1, 1], "inverted_cdf", r"weights has shape \(2,?\)"),
        ([1, -1, 1], "inverted_cdf", r"weights\[1\] is -1; it must be finite"),
        ([1, 1, np.inf], "inverted_cdf", r"weights\[2\] is inf"),
        ([[0, 1, 0], [0, 0, 0]], "inverted_cdf", "row 1 has no positive weight"),
        (x * 1j, "inverted_cdf", "complex128"),
    ):
        with pytest.raises(riffle.InvalidArgument, match=cause):
            r.quantile(x, 0.5, 1, method, weights=weights)


def test_a_bad_weight_is_named_along_any_axis_and_beside_a_nan(r):
    x = np.array([[1, 2], [np.nan, 3], [4, 5]])
    with pytest.raises(riffle.InvalidArgument, match=r"weights\[1, 0\] is -1"):
        r.quantile(x, 0.5, 0, "inverted_cdf", weights=np.array([[1, 1], [-1, 1], [1, 1]]))


@pytest.mark.parametrize("method", METHODS)
def test_long_rows_along_each_axis(r, method):
    x = normal((700, 300)).astype(np.float64)
    for axis in (0, 1, None):
        assert_same(
            r.quantile(x, [0.1, 0.77], axis, method),
            np.quantile(x, [0.1, 0.77], axis, method=method),
        )
    many = np.linspace(0, 1, 101)
    assert_same(r.quantile(x, many, method=method), np.quantile(x, many, method=method))


LARGEST = np.finfo(np.float64).max


@pytest.mark.parametrize(
    ("x", "median", "quarter"),
    [
        (np.int8([-128, 127]), -0.5, -64.25),
        (np.uint8([200, 250]), 225, 212.5),
        (np.int64([-(2**63), 2**63 - 1]), -0.5, -(2.0**62)),
        (np.uint64([2**63, 2**64 - 1]), 1.5 * 2.0**63, 1.25 * 2.0**63),
        (np.float16([60000, 65504]), 62752, 61376),
        (np.array([1, 3], ml_dtypes.bfloat16), 2, 1.5),
        ([LARGEST, LARGEST], LARGEST, LARGEST),
        ([-LARGEST, LARGEST], 0, -LARGEST / 2),
        ([5e-324, 5e-324], 5e-324, 5e-324),
        ([1, np.inf], np.inf, np.inf),
        ([-np.inf, 1], -np.inf, -np.inf),
        ([0, 1, 2, np.inf, np.inf], 2, 1),
        ([np.inf, np.inf], np.inf, np.inf),
        ([-np.inf, np.inf], np.nan, np.nan),
        ([-np.nan, 1, 2], np.nan, np.nan),
        ([False, True], 0.5, 0.25),
        (np.empty(0, int), np.nan, np.nan),
    ],
)
def test_nothing_overflows(r, x, median, quarter):
    assert_same(r.median(x), np.float64(median))
    assert_same(r.quantile(x, 0.25), np.float64(quarter))


def test_ranks_of_a_narrow_dtype_are_not_computed_in_it(r):
    x = np.zeros(100_001, np.float16)
    x[99_990:] = np.arange(1, 12)
    assert r.quantile(x, 0.99995, method="nearest") == 6


def test_times_keep_their_dtype(r):
    days = np.array(["2027-01-01", "NaT", "2027-01-05"], "M8[D]")
    assert_same(r.median(days, skip_nans=True), np.datetime64("2027-01-03"))
    assert_same(r.quantile(days, 0.5), np.datetime64("NaT", "D"))
    later = r.threshold(days.astype("M8[s]"), low=np.datetime64("2027-01-02"))
    assert later.indices.tolist() == [2]
    with pytest.raises(riffle.InvalidArgument, match=r"low has dtype datetime64\[h\]"):
        r.threshold(days, low=np.datetime64("2027-01-01T12"))


@given(
    npst.arrays(
        npst.floating_dtypes() | npst.integer_dtypes(),
        st.integers(0, 20),
        elements=st.integers(-100, 100),
    ),
    st.integers(-100, 100),
)
def test_a_python_bound_means_what_it_does_in_numpy(r, whole, tenths):
    x = whole / whole.dtype.type(10) if whole.dtype.kind == "f" else whole
    assert_same(r.threshold(x, low=tenths / 10).indices, np.flatnonzero(x >= tenths / 10))
    assert_same(r.threshold(x, high=tenths / 10).indices, np.flatnonzero(x <= tenths / 10))


def test_threshold_along_an_axis(r):
    x = normal((5, 40, 3))
    low = np.median(x, axis=1)
    values, indices, offsets = r.threshold(x, low, axis=1)
    rows = np.moveaxis(x, 1, -1)
    within = rows >= low[..., None]
    assert_same(
        (values, indices, offsets), (rows[within], np.nonzero(within)[-1], np.arange(16) * 20)
    )


@given(arrays_and_axes())
def test_unique(r, case):
    x, axis, _ = case
    if axis is not None and (x.size == 0 or (x != x).any()):
        return  # NumPy tells slices with NaNs apart.
    x = x.astype(x.dtype.newbyteorder("="))
    _, firsts, inverse, counts = np.unique(x, True, True, True, axis)
    inverse = inverse.reshape(x.shape if axis is None else -1)
    assert_same(r.unique(x, axis=axis), (np.take(x, firsts, axis), firsts, inverse, counts))


def test_slices_of_nothing_are_equal(r):
    assert_same(r.unique(np.empty((3, 0)), axis=0), (np.empty((1, 0)), [0], [0, 0, 0], [3]))


def test_what_is_not_wanted_is_none(r):
    p = r.plan()
    for got in (r.unique([5, 3, 5], want=["counts"]), p.run(p.unique([5, 3, 5], want="counts"))):
        assert (got.indices, got.inverse_indices, got.counts.tolist()) == (None, None, [1, 2])


def test_per_group_quantiles_are_one_call(r):
    keys = np.random.default_rng(1).integers(0, 50, 40_000)
    v = normal(keys.shape).astype(np.float64)
    p = r.plan()
    g = p.group_by(keys)
    with r.trace() as trace:
        got = p.run(p.quantile(p.take(v, g.order), 0.99, offsets=g.offsets))
    assert len(trace.calls) == 1
    assert_same(got, [np.quantile(v[keys == key], 0.99) for key in range(50)])


def test_one_key_or_a_list_of_them(r):
    assert r.group_by([2, 1, 2]).order.tolist() == [1, 0, 2]
    assert r.group_by([[2, 1, 2], [9, 9, 0]]).order.tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.quantile([1], 50), "q is 50; it must be from 0 to 1"),
        (lambda r: r.quantile([1], [0, np.nan]), r"q\[1\] is nan"),
        (lambda r: r.quantile([1], "0.5"), "q is '0.5'; it must be a number"),
        (
            lambda r: r.quantile([1], 0.5, method="mean"),
            "method is .mean.; it must be one of linear,",
        ),
        (lambda r: r.median([1j]), "complex128 has no order"),
        (lambda r: r.unique([1], want=["inverse"]), "it may name any of"),
        (lambda r: r.group_by([[1, 2], [1]]), "key 1 has length 1, but key 0 has 2"),
        (lambda r: r.threshold([1], low="a"), "dtype is <U1"),
    ],
)
def test_bad_arguments(r, call, message):
    with pytest.raises(riffle.InvalidArgument, match=message):
        call(r)
