"""However an array is chunked, riffle.dask gives the bytes that one server gives."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riffle
from support.model import assert_same, normal
from support.strategies import arrays_and_axes

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

NANS = st.sampled_from(["last", "first"])
METHODS = ["linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf"]
# Once is enough: the transports are the same to it.
pytestmark = pytest.mark.parametrize("r", ["unix"], indirect=True)


@st.composite
def chunked(draw):
    """An array, the same in chunks of which some may be empty, an axis, and its length."""
    x, axis, length = draw(arrays_and_axes())
    cuts = [sorted(draw(st.lists(st.integers(0, n), max_size=3))) for n in x.shape]
    chunks = [np.diff([0, *at, n]).tolist() for at, n in zip(cuts, x.shape, strict=True)]
    return x, da.from_array(x, tuple(map(tuple, chunks))), axis, length


def assert_computes_to(lazy, want):
    lazy, want = (each if isinstance(each, tuple) else (each,) for each in (lazy, want))
    for promised, got, wanted in zip(
        lazy, dask.compute(*lazy, scheduler="sync"), want, strict=True
    ):
        assert (got is None) == (wanted is None)
        if wanted is not None:
            assert_same(np.asarray(got), wanted)
            assert promised.dtype == wanted.dtype
            assert promised.shape == wanted.shape or math.isnan(promised.size)


@given(chunked(), st.booleans(), NANS, st.booleans())
def test_sort(r, case, descending, nans, pair):
    x, chunks, axis, _ = case
    lazy = riffle.dask.sort(chunks, axis, descending, nans, pair, servers=r)
    assert_computes_to(lazy, r.sort(x, axis, descending, nans, return_indices=pair))


@given(chunked(), st.data(), st.booleans(), st.booleans(), NANS)
def test_topk(r, case, data, largest, in_order, nans):
    x, chunks, axis, length = case
    arguments = (data.draw(st.integers(0, length)), axis, largest, in_order, nans)
    assert_computes_to(riffle.dask.topk(chunks, *arguments, servers=r), r.topk(x, *arguments))


@given(
    chunked(),
    st.floats(0, 1) | st.lists(st.sampled_from([0, 0.25, 0.5, 0.7, 1]), max_size=3),
    st.sampled_from(METHODS),
    st.booleans(),
)
def test_quantile_and_median(r, case, q, method, skip_nans):
    x, chunks, axis, length = case
    lazy = riffle.dask.median(chunks, axis, skip_nans, servers=r)
    assert_computes_to(lazy, r.median(x, axis, skip_nans))
    if length:
        arguments = (q, axis, method, skip_nans)
        lazy = riffle.dask.quantile(chunks, *arguments, servers=r)
        assert_computes_to(lazy, r.quantile(x, *arguments))


@given(chunked(), st.booleans(), st.sets(st.sampled_from(riffle.Distinct._fields)))
def test_unique(r, case, in_order, want):
    x, chunks, axis, _ = case
    lazy = riffle.dask.unique(chunks, in_order, axis, want, servers=r)
    assert_computes_to(lazy, r.unique(x, in_order, axis, want))


def hard_data(length):
    x = normal(length)
    return {
        "ascending": np.sort(x),
        "all equal": np.ones(length, np.int8),
        "signed zeros and NaNs": np.where(x > 1, np.nan, np.round(x / 3)),
        "zipf": np.random.default_rng(1).zipf(1.3, length),
        "periodic": np.arange(length) % (length // 5),
        "bfloat16": x.astype(ml_dtypes.bfloat16),
        "times": np.where(x > 2, np.datetime64("NaT"), (x * 1e6).astype("M8[s]")),
    }


@pytest.mark.parametrize("kind", hard_data(10))
def test_hard_data_in_many_chunks_stays_balanced(r, kind):
    """There are enough chunks for two stages, and each is longer than its summary."""
    chunk = 20_000
    x = hard_data(40 * chunk - 1)[kind]
    chunks = da.from_array(x, chunk)
    sizes = []

    def measure(key, result, *_):
        if getattr(result, "shape", None) != x.shape:
            sizes.append(dask.sizeof.sizeof(result))

    with dask.callbacks.Callback(posttask=measure):
        ordered = riffle.dask.sort(chunks, descending=True, return_indices=True, servers=r)
        assert ordered.values.chunks == chunks.chunks
        assert_computes_to(ordered, r.sort(x, descending=True, return_indices=True))
        q = [0, 0.001, 0.3, 0.5, 0.500001, 0.99, 1]
        for method in ("linear", "nearest"):
            lazy = riffle.dask.quantile(chunks, q, None, method, True, servers=r)
            assert_computes_to(lazy, r.quantile(x, q, None, method, True))
        assert_computes_to(riffle.dask.median(chunks, servers=r), r.median(x))
    assert max(sizes) < 4 * chunk * (x.itemsize + 8)


@pytest.mark.parametrize("kind", [*hard_data(10), "a few NaNs"])
def test_topk_of_chunks_that_are_sent_in_part(r, kind):
    x = normal(10**6)
    x[[5, 70_000, 299_999]] = np.nan, np.nan, 9
    x = hard_data(len(x)).get(kind, x)
    for largest, nans in itertools.product((True, False), ("last", "first")):
        lazy = riffle.dask.topk(da.from_array(x, 300_000), 9, 0, largest, nans=nans, servers=r)
        assert_computes_to(lazy, r.topk(x, 9, 0, largest, nans=nans))


def test_bad_arguments_are_named_before_anything_runs(r):
    x = da.ones(9, chunks=3)
    for call, cause in (
        (lambda: riffle.dask.sort(x[x > 0], servers=r), "compute_chunk_sizes"),
        (lambda: riffle.dask.sort(np.ones(3), servers=r), "must be a Dask array"),
        (lambda: riffle.dask.sort(x * 1j, servers=r), "no order"),
        (lambda: riffle.dask.sort(da.ma.masked_less(x, 0), servers=r), "masked"),
        (lambda: riffle.dask.sort(x, servers=[]), "list of addresses"),
        (lambda: riffle.dask.sort(x, servers=["7433"]), "HOST:PORT"),
        (lambda: riffle.dask.argsort(x, 1, servers=r), "axis is 1"),
        (lambda: riffle.dask.topk(x, 10, servers=r), "k is 10"),
        (lambda: riffle.dask.quantile(x, [math.nan], servers=r), "from 0 to 1"),
        (lambda: riffle.dask.quantile(x, 0.5, method="mean", servers=r), "method is 'mean'"),
    ):
        with pytest.raises(riffle.InvalidArgument, match=cause):
            call()
