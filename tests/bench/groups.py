"""Distinct keys and per-group quantiles of resident tensors, beside PyTorch and DuckDB."""

import importlib.util

import numpy as np
import torch

from . import gpu
from .report import Row, wall_ms

LENGTH = 1 << 26
SPREAD = 0x1E3779B97F4A7C15
UNIQUE_TARGETS = {1000: 1.0, 1 << 20: 2.5, 1 << 26: 7.5}
Q = [0.5, 0.99]


def _keys(pool):
    return torch.randint(pool, (LENGTH,), device="cuda") * SPREAD


def _unique(client, timer, name, x):
    resident = timer.put(x)

    def call():
        return client.unique(resident, want=("inverse_indices", "counts"))

    def peer():
        return x.unique(return_inverse=True, return_counts=True)

    got = [result for result in call() if result is not None]
    assert all(map(timer.holds, got, peer())), name
    moved = resident.nbytes + sum(result.nbytes for result in got)
    peers = {"PyTorch": timer.torch_ms(peer, 3)}
    return Row(name, timer.riffle_ms(call), peers=peers, limit=moved / gpu.BYTES_PER_MS)


def _hard_keys(pool):
    yield "ascending", lambda: _keys(pool).sort().values
    yield "int32", lambda: _keys(pool).int()
    yield "zipf", lambda: gpu.generate((LENGTH,), "zipf").pow(0.5 if pool == 1000 else 1).long()
    yield (
        "half equal",
        lambda: _keys(pool).index_fill_(0, torch.arange(LENGTH // 2, LENGTH).cuda(), 7),
    )
    if pool == 1000:
        yield "all equal", lambda: _keys(1)


def _torch_quantiles(keys, values):
    values, order = values.sort()
    keys, order = keys[order].sort(stable=True)
    counts = keys.unique_consecutive(return_counts=True)[1]
    places = torch.tensor(Q, dtype=torch.float64, device="cuda")[:, None] * (counts - 1)
    starts = counts.cumsum(0) - counts
    lower, upper = (
        values[order[starts + end.long()]].double() for end in (places.floor(), places.ceil())
    )
    return torch.lerp(lower, upper, places.frac())


def _duckdb_ms(keys, values):
    import duckdb
    import pyarrow

    with duckdb.connect() as database:
        table = pyarrow.table({"k": keys.cpu().numpy(), "v": values.cpu().numpy()})
        database.from_arrow(table).create("t")
        query = f"create or replace table r as select k, quantile_cont(v, {Q}) from t group by k"
        return wall_ms(lambda: database.execute(query), 1)


def _per_group(client, timer, name, groups):
    keys, values = _keys(groups), gpu.generate((LENGTH,))
    p = client.plan()
    g = p.group_by(timer.put(keys), index_dtype="int32")
    result = p.quantile(p.take(timer.put(values), g.order), Q, offsets=g.offsets)
    want = _torch_quantiles(keys, values).cpu().numpy()
    assert np.allclose(p.run(result).numpy(), want, rtol=1e-9, atol=1e-15), name
    peers = {"PyTorch": timer.torch_ms(lambda: _torch_quantiles(keys, values), 3)}
    if importlib.util.find_spec("duckdb"):
        peers["DuckDB"] = _duckdb_ms(keys, values)
    taken = timer.riffle_ms(lambda: p.run(result))
    return Row(name, taken, peers=peers, target=min(peers.values()) / 2)


def run(report, client, timer):
    for pool, target in UNIQUE_TARGETS.items():
        title = f"2^26 int64 from {pool}"
        hard = {f"unique-variants/{title} {label}": make for label, make in _hard_keys(pool)}
        hard = {name: make for name, make in hard.items() if report.wants(name)}
        if hard or report.wants(f"unique/{title}"):
            normal = _unique(client, timer, f"unique/{title}", _keys(pool))
            normal.target = target
            report.add(normal)
        for name, make in hard.items():
            report.add_variant(_unique(client, timer, name, make()), normal)
    for groups in (10, 10_000, 10_000_000):
        if report.wants(name := f"groups/p50 and p99 of 2^26 in {groups}"):
            report.add(_per_group(client, timer, name, groups))
