"""Bulk data: every size, striping, shared memory, and what the client holds meanwhile."""

import numpy as np
import pytest

import riffle
from support import DEVICE, Server, run_python
from support.model import assert_same, normal

MIB = 1 << 20
EDGES = [edge + more for edge in (0, MIB // 8, MIB, 3 * MIB, 8 * MIB) for more in (0, 1)]


@pytest.mark.parametrize("size", [*EDGES, 37 * MIB + 5])
def test_every_byte_comes_back(r, size):
    x = np.random.default_rng(size).integers(0, 256, size, np.uint8)
    assert_same(r.put(x).numpy(), x)


def test_more_than_2_to_31_elements_travel_both_ways(r):
    block = np.random.default_rng(0).integers(0, 255, MIB + 7, np.uint8)
    x = np.tile(block, 2049)
    x[-3] = 255
    t = r.put(x)
    assert r.topk(t, 1).indices.numpy() == [len(x) - 3]
    assert np.array_equal(t.numpy(), x)


def test_large_transfers_use_several_connections_and_small_ones_one(server):
    with riffle.connect(server.tcp, max_connections=4) as r, r.trace() as trace:
        r.topk(normal(100_000), 1)
        for _ in range(3):
            r.topk(normal(1 << 24), 1)
    assert trace.calls[0].connections == 1
    assert max(call.connections for call in trace.calls) > 1
    assert all(call.device.startswith(DEVICE) for call in trace.calls)


def test_an_empty_array_is_an_ordinary_array(r):
    x = r.empty((1000, 700), "float32")
    for seed in range(2):
        x[:] = normal(x.shape, seed)
        for view in (x, x[300:], x[:, ::2]):
            assert_same(r.topk(view, 1).indices[:, 0], view.argmax(1))


def test_one_call_takes_shared_and_ordinary_arrays(r):
    keys, values = r.empty(500_001, "float32"), normal(500_001, 1)
    keys[:] = normal(len(keys))
    assert_same(r.sort_by_key(keys, values)[1], values[keys.argsort(kind="stable")])


def test_many_results_can_be_held_at_once(r):
    x = normal(1_000_000)
    t = r.put(x)
    held = [t.numpy() for _ in range(100)]
    for i, each in enumerate(held):
        each[0] = i
    assert [each[0] for each in held] == list(range(100))
    assert all(np.array_equal(each[1:], x[1:]) for each in held)


@pytest.mark.parametrize("length", [1 << 19, 1 << 22])
def test_progress_reaches_the_total_and_can_cancel(r, length):
    seen = []
    t = r.with_progress(seen.append).put(normal(length))
    assert seen[-1] == (False, t.nbytes, t.nbytes)
    with pytest.raises(ZeroDivisionError):
        r.with_progress(lambda progress: 1 / 0).topk(normal(length), 1)


def test_a_tiny_call_runs_on_the_cpu():
    with Server() as server, riffle.connect(server.tcp) as r, r.trace() as trace:
        r.topk(normal(1024), 100)
        r.topk(normal(100_000), 100)
    assert [call.device.split(":")[0] for call in trace.calls] == ["cpu", DEVICE]


def test_a_client_holds_no_second_copy_of_its_input(server):
    growth = run_python(f"""
        from support import peak_memory_mib
        x = np.ones(1 << 27, np.float32)
        before = peak_memory_mib()
        for address in ({server.tcp!r}, {server.unix!r}):
            riffle.connect(address).topk(x, 1)
        print(peak_memory_mib() - before)
    """)
    assert float(growth) < 128
