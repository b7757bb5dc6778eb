"""Riffle's order in plain NumPy."""

import numpy as np


def stable_order(x, axis=-1, descending=False, nans="last"):
    missing = x != x
    numbers = x.astype(np.float64) if x.dtype.kind in "fV" else x
    ranks = np.unique(numbers, return_inverse=True)[1].reshape(x.shape)
    keys = np.where(
        missing, x.size * (1 if nans == "last" else -1), -ranks if descending else ranks
    )
    return np.argsort(keys, axis=axis, kind="stable")


def topk(x, k, axis=-1, largest=True, nans="last"):
    indices = np.take(stable_order(x, axis, largest, nans), np.arange(k), axis)
    return np.take_along_axis(x, indices, axis), indices


def assert_same(got, want):
    """The same dtype, shape and bits; or tuples of such."""
    if isinstance(want, tuple):
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
        return
    want = np.asarray(want)
    want = want.astype(want.dtype.newbyteorder("="))
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert got.tobytes() == want.tobytes(), f"{got} != {want}"


def normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)
