"""Every operation as a job on any input, with the way to do it in NumPy and in PyTorch."""

import dataclasses
import itertools
from collections.abc import Callable

import numpy as np


@dataclasses.dataclass
class Job:
    """Each way takes the inputs, after its library. Results are compared unless `is_random`."""

    inputs: tuple
    riffle: Callable
    numpy: Callable
    torch: Callable | None = None
    command: str | None = None  # With the first input as x.npy.
    note: str = ""
    is_random: bool = False


def log_uniform(random, least, most):
    return int(np.exp(random.uniform(np.log(least), np.log(most + 1))))


def _sort(x, axis, random):
    return Job(
        (x,),
        lambda r, x: r.sort(x, axis),
        # NumPy's quick sort of bytes is many times slower than its stable one.
        lambda x: np.sort(x, axis, kind="stable" if x.itemsize == 1 else None),
        lambda torch, x: x.sort(axis),
        f"sort x.npy --axis {axis}",
    )


def _argsort(x, axis, random):
    return Job(
        (x,),
        lambda r, x: r.argsort(x, axis),
        lambda x: np.argsort(x, axis, kind="stable"),
        lambda torch, x: x.argsort(dim=axis, stable=True),
        f"argsort x.npy --axis {axis}",
    )


def _sort_segments(x, axis, random):
    count = log_uniform(random, 1, max(x.size // 16, 1))
    offsets = np.sort(np.r_[0, random.integers(x.size, size=count - 1), x.size])

    def by_numpy(x, offsets):
        if count < x.size // 100:
            return np.concatenate([np.sort(x[i:j]) for i, j in itertools.pairwise(offsets)])
        return x[np.lexsort([x, np.repeat(np.arange(count), np.diff(offsets))])]

    def by_torch(torch, x, offsets):
        values, order = x.sort(stable=True)
        return values[torch.repeat_interleave(offsets.diff())[order].argsort(stable=True)]

    def by_riffle(r, x, offsets):
        return r.sort(x, offsets=offsets)

    return Job((x.ravel(), offsets), by_riffle, by_numpy, by_torch, note=f"{count} segments")


def _topk(x, axis, random):
    k = log_uniform(random, 1, x.shape[axis])

    def by_numpy(x):
        best = np.take(np.argpartition(x, k - 1, axis), np.arange(k), axis)
        values = np.take_along_axis(x, best, axis)
        return np.take_along_axis(values, np.argsort(values, axis), axis)

    return Job(
        (x,),
        lambda r, x: r.topk(x, k, axis, largest=False).values,
        by_numpy,
        lambda torch, x: x.topk(k, axis, largest=False),
        f"topk x.npy -k {k} --smallest --axis {axis}",
        f"k {k}",
    )


def _kth(x, axis, random):
    k = int(random.integers(x.shape[axis])) + 1
    return Job(
        (x,),
        lambda r, x: r.kth(x, k, axis).values,
        lambda x: np.take_along_axis(
            x, np.take(np.argpartition(x, k - 1, axis), [k - 1], axis), axis
        ).squeeze(axis),
        lambda torch, x: x.kthvalue(k, axis),
        note=f"k {k}",
    )


def _quantile(x, axis, random):
    q = random.random(log_uniform(random, 1, 20)).tolist()
    return Job(
        (x,),
        lambda r, x: r.quantile(x, q, axis, "lower"),
        lambda x: np.quantile(x, q, axis, method="lower"),
        lambda torch, x: x.sort(axis) if len(q) > 1 else x.median(axis),
        f"quantile x.npy -q {','.join(map(str, q))} --method lower --axis {axis}",
        f"{len(q)} q",
    )


def _weighted_quantile(x, axis, random):
    def by_torch(torch, x, weights):
        values, order = x.movedim(axis, -1).contiguous().sort()
        sums = weights.movedim(axis, -1).gather(-1, order).cumsum(-1)
        return values.gather(-1, torch.searchsorted(sums, 0.9 * sums[..., -1:]))

    return Job(
        (x, random.integers(1, 100, x.shape).astype(np.float32)),
        lambda r, x, weights: r.quantile(x, 0.9, axis, "inverted_cdf", weights=weights),
        lambda x, weights: np.quantile(x, 0.9, axis, method="inverted_cdf", weights=weights),
        by_torch,
    )


def _threshold(x, axis, random):
    low = np.nan_to_num(random.choice(x.ravel()))
    return Job(
        (x,),
        lambda r, x: r.threshold(x, np.array(low), axis=None).values,
        lambda x: x.ravel()[np.flatnonzero(x >= low)],
        lambda torch, x: x.ravel()[(x.ravel() >= low.item()).nonzero()],
    )


def _unique(x, axis, random):
    return Job(
        (x,),
        lambda r, x: r.unique(x, want=["inverse_indices", "counts"]).counts,
        lambda x: np.unique(x, return_inverse=True, return_counts=True)[2],
        lambda torch, x: x.unique(return_inverse=True, return_counts=True),
    )


def _group_by(x, axis, random):
    def by_numpy(x):
        order = np.argsort(x, kind="stable")
        keys = x[order]
        np.flatnonzero(keys[1:] != keys[:-1])
        return order

    return Job(
        (x.ravel(),),
        lambda r, x: r.group_by(x).order,
        by_numpy,
        lambda torch, x: x.sort(stable=True).values.unique_consecutive(return_counts=True),
    )


def _searchsorted(x, axis, random):
    edges = np.sort(random.choice(x.ravel(), log_uniform(random, 1, x.size)))
    return Job(
        (edges, x),
        lambda r, edges, x: r.searchsorted(edges, x),
        np.searchsorted,
        lambda torch, edges, x: torch.searchsorted(edges, x),
        note=f"in {len(edges)}",
    )


def _take(x, axis, random):
    return Job(
        (x, random.integers(x.shape[axis], size=x.shape[axis])),
        lambda r, x, indices: r.take(x, indices, axis),
        lambda x, indices: np.take(x, indices, axis),
        lambda torch, x, indices: x.index_select(axis, indices),
    )


def _multinomial(x, axis, random):
    weights = random.random((x.size // x.shape[axis], x.shape[axis]), np.float32) + 0.01

    def by_numpy(weights):
        sums = weights.cumsum(1)
        return (sums < sums[:, -1:] * random.random((len(sums), 1), np.float32)).sum(1)

    return Job(
        (weights,),
        lambda r, weights: r.multinomial(weights, 1),
        by_numpy,
        (lambda torch, weights: weights.multinomial(1)) if x.shape[axis] <= 1 << 24 else None,
        is_random=True,
    )


def _quantize(x, axis, random):
    x = np.nan_to_num(x.astype(np.float32))
    scale = np.float32(np.abs(x).max() / 100 + 1)
    return Job(
        (x,),
        lambda r, x: r.quantize(x, "int8", float(scale)).codes(),
        lambda x: np.rint(x / scale).clip(-128, 127).astype(np.int8),
        lambda torch, x: (x / float(scale)).round().clamp(-128, 127).to(torch.int8),
    )


JOBS = {
    make.__name__[1:]: make
    for make in (
        *(_sort, _argsort, _sort_segments, _topk, _kth, _quantile, _weighted_quantile),
        *(_threshold, _unique, _group_by, _searchsorted, _take, _multinomial, _quantize),
    )
}
