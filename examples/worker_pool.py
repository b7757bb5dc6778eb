"""A multiprocessing pool whose workers share one server, and one tensor on it."""

import functools
import multiprocessing

import numpy as np

import riffle


def count_known(r: riffle.Client, known: riffle.Resident, shard: int) -> int:
    ids = np.arange(shard * 100_000, (shard + 1) * 100_000)
    return int(np.count_nonzero(r.lookup(known, ids).numpy() >= 0))


if __name__ == "__main__":
    with riffle.connect() as r:
        known = r.put(np.arange(0, 800_000, 8))  # Sent once. Workers get only its handle.
        # gRPC does not survive fork.
        with multiprocessing.get_context("spawn").Pool(2) as pool:
            print(sum(pool.map(functools.partial(count_known, r, known), range(8))))
