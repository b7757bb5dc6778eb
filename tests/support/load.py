"""Many clients that check every answer."""

import concurrent.futures
import contextlib
import itertools
import os
import threading

import numpy as np

# The long forms of the fault tests set this.
SECONDS = float(os.environ.get("RIFFLE_SOAK_SECONDS", "2"))


def jobs(length):
    """Pairs of a call and its answer, on inputs of about this length."""
    x = np.random.default_rng(length).standard_normal(length, np.float32)
    keys = (x * 100).astype(np.int64)
    order = np.argsort(x, kind="stable")
    codes = np.clip(np.rint(x * 2), -8, 7)
    return [
        (lambda r: r.argsort(x), order),
        (lambda r: r.topk(x, 50, largest=False).indices, order[:50]),
        (lambda r: r.quantile(x, 0.9, method="lower"), np.quantile(x, 0.9, method="lower")),
        (lambda r: r.unique(keys, want=["counts"]).counts, np.unique(keys, return_counts=True)[1]),
        (lambda r: r.dequantize(r.quantize(x, "int4", 0.5)), codes / 2),
        (lambda r: r.sort(r.permutation(length, seed=1)), np.arange(length)),
    ]


@contextlib.contextmanager
def running(clients, some_jobs):
    """Keeps every client calling. Gives how many right answers each has had so far."""
    counts = [0] * len(clients)
    stop = threading.Event()

    def work(i):
        for call, want in itertools.islice(itertools.cycle(some_jobs), i, None):
            assert np.array_equal(call(clients[i]), want)
            counts[i] += 1
            if stop.is_set():
                return

    with concurrent.futures.ThreadPoolExecutor(len(clients)) as pool:
        workers = [pool.submit(work, i) for i in range(len(clients))]
        try:
            yield counts
        finally:
            stop.set()
            for worker in workers:
                worker.result()
