"""riffle.dask beside Dask's own functions, on one cluster of two workers and two servers."""

import contextlib
import statistics
import time

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np

import riffle
from support import Server, peak_memory_mib
from support.cluster import cluster

from .report import Row

CHUNK = 1 << 23
CHUNK_COUNTS = (8, 80)
WORKER_MIB = 768


def _ends(ordered):
    """The least and the greatest, after a check of the order that gathers nothing else."""

    @dask.delayed
    def ends(chunk):
        chunk = np.asarray(chunk).ravel()
        assert np.all(chunk[1:] >= chunk[:-1])
        return chunk[[0, -1]]

    found = np.concatenate(dask.compute(*map(ends, ordered.to_delayed())))
    assert np.all(found[1:] >= found[:-1])
    return found[[0, -1]]


def _normal(chunks):
    return da.random.default_rng().standard_normal(chunks * CHUNK, CHUNK, dtype=np.float32)


def _keys(chunks):
    return da.random.default_rng().integers(10**5, size=chunks * CHUNK, dtype="i4", chunks=CHUNK)


# The input, Riffle's way, and Dask's.
JOBS = {
    "topk": (
        _normal,
        lambda x, servers: riffle.dask.topk(x, 100, servers=servers).values.compute(),
        lambda x: da.topk(x, 100).compute(),
    ),
    "topk's indices": (
        _normal,
        lambda x, servers: riffle.dask.topk(x, 100, servers=servers).indices.compute(),
        lambda x: da.argtopk(x, 100).compute(),
    ),
    "unique": (
        _keys,
        lambda x, servers: riffle.dask.unique(x, want=[], servers=servers).values.compute(),
        lambda x: da.unique(x).compute(),
    ),
    "sort": (
        _normal,
        lambda x, servers: _ends(riffle.dask.sort(x, servers=servers)),
        lambda x: _ends(dd.from_dask_array(x, columns=["x"]).sort_values("x")),
    ),
    "median": (_normal, lambda x, servers: riffle.dask.median(x, servers=servers).compute(), None),
}


@contextlib.contextmanager
def _cluster_and_servers(worker_memory):
    flags = {"device": "auto", "memory_limit": "1GiB", "metrics_listen": "127.0.0.1:0"}
    with (
        Server(**flags) as one,
        Server(**flags) as other,
        cluster(memory_limit=worker_memory) as client,
    ):
        yield client, (one, other)


def _timed(call):
    """The median of up to 7 runs, for as long as those take under ten seconds; and the answer."""
    times = []
    while len(times) < 7 and sum(times) < 10:
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3, answer


def _speed(report, name, make, ours, theirs, chunks):
    with _cluster_and_servers(None) as (_, servers):
        x = make(chunks).persist()
        distributed.wait(x)
        taken, answer = _timed(lambda: ours(x, [server.unix for server in servers]))
        row = Row(name, taken)
        if theirs:
            row.peers["Dask"], want = _timed(lambda: theirs(x))
            row.target = row.peers["Dask"] / 2
            if "indices" in name:  # Dask's are in no particular order among ties.
                answer, want = da.compute(x[answer], x[want])
            assert np.array_equal(answer, want)
        else:
            assert max(da.compute((x < answer).sum(), (x > answer).sum())) <= x.size // 2
        report.add(row)


def _memory(report, name, make, ours, chunks):
    """On an input that is made as it is needed. Bytes moved are in multiples of its size."""
    with _cluster_and_servers(f"{WORKER_MIB}MiB") as (client, servers):
        x = make(chunks)
        start = time.perf_counter()
        ours(x, [server.unix for server in servers])
        report.add(Row(f"{name}, time", (time.perf_counter() - start) * 1e3))
        peak = max(client.run(peak_memory_mib).values())
        report.add(Row(name, peak, "MiB", target=WORKER_MIB))
        between = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        served = sum(
            value
            for server in servers
            for metric, value in server.metrics().items()
            if metric.startswith("riffle_tensor_bytes_total")
        )
        report.add(Row(f"{name}, served", served / x.nbytes, "times"))
        report.add(Row(f"{name}, shuffled", sum(between.values()) / x.nbytes, "times"))


def run(report):
    for chunks in CHUNK_COUNTS:
        for job, (make, ours, theirs) in JOBS.items():
            if report.wants(name := f"dask/{job}, {chunks} chunks"):
                _speed(report, name, make, ours, theirs, chunks)
            if report.wants(name := f"dask-memory/{job}, {chunks} chunks") and "'" not in job:
                _memory(report, name, make, ours, chunks)
