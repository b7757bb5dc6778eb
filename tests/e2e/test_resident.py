"""Resident tensors: names, leases, pickling and the memory limit."""

import concurrent.futures
import multiprocessing
import operator
import pickle
import time

import numpy as np
import pytest

import riffle
from support import Server, eventually, model
from support.model import assert_same, normal


def test_a_resident_operand_makes_results_resident(r):
    x = normal((4, 100))
    t = r.put(x)
    assert (t.shape, t.dtype, t.name, t.nbytes) == (x.shape, x.dtype, None, x.nbytes)
    best = r.topk(r.concat([t, x]), 3)
    assert isinstance(best.values, riffle.Resident)
    assert_same(tuple(map(np.asarray, best)), model.topk(np.concatenate([x, x]), 3))
    p = r.plan()
    assert_same(p.run(p.topk(t, 3), keep=False), model.topk(x, 3))


def test_an_unnamed_tensor_goes_with_its_last_reference(r):
    before = r.info().memory_used
    t = r.put(normal(1 << 18))
    view = r.reshape(t, (2, -1))
    del t
    assert r.info().memory_used == before + (1 << 20)
    assert_same(view.numpy(), normal(1 << 18).reshape(2, -1))
    del view
    assert r.info().memory_used == before


def test_a_named_tensor_stays_until_it_is_replaced_or_released(r, server):
    with riffle.connect(server.tcp) as other:
        other.put([1, 2], name="né")
    first = r.tensor("né")
    assert [t.name for t in r.list()] == ["né"]
    assert_same(first.numpy(), [1, 2])
    r.put([3], name="né")
    with pytest.raises(riffle.NotFound, match="removed or replaced"):
        first.numpy()
    assert_same(r.get(r.tensor("né")), [3])
    assert r.release("né")
    assert not first.release()
    with pytest.raises(riffle.NotFound, match='no tensor is named "né"'):
        r.tensor("né")


def test_a_pickled_tensor_works_in_a_spawned_worker_and_outlives_the_original(r):
    x = normal(1000)
    pickled = pickle.dumps(r.put(x))
    t = pickle.loads(pickled)
    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, spawn) as pool:
        best = pool.submit(operator.methodcaller("topk", t, 5), r).result()
    assert_same(best.indices.numpy(), model.topk(x, 5)[1])
    assert all(tensor.release() for tensor in (t, *best))


def test_a_lease_lasts_while_anybody_holds_the_tensor():
    with Server(lease=2) as server, riffle.connect(server.tcp) as r:
        pickled = pickle.dumps(r.put([1, 2, 3]))
        holder = pickle.loads(pickled)
        time.sleep(3)
        assert_same(holder.numpy(), [1, 2, 3])
        del holder
        assert eventually(lambda: r.info().resident_tensors == 0)
        with pytest.raises(riffle.NotFound, match="nobody renewed its lease"):
            pickle.loads(pickled).numpy()


def test_nothing_is_evicted_to_make_room():
    x = normal(3 << 20)
    with Server(memory_limit="20MiB") as server, riffle.connect(server.tcp) as r:
        t = r.put(x)
        cause = "needs 12 MiB.*limit is 20 MiB and resident tensors hold 12 MiB"
        with pytest.raises(riffle.ResourceExhausted, match=cause) as raised:
            r.put(x)
        assert not raised.value.retryable
        assert_same(t.numpy(), x)
        del t
        assert r.put(x).shape == x.shape


def test_calls_beyond_the_memory_limit_take_turns():
    inputs = [normal(2 << 20, seed) for seed in range(12)]
    with (
        Server(memory_limit="20MiB") as server,
        riffle.connect(server.tcp) as r,
        concurrent.futures.ThreadPoolExecutor(12) as pool,
    ):
        found = pool.map(lambda x: r.topk(x, 1).indices[0], inputs)
        assert list(found) == [x.argmax() for x in inputs]
        assert r.info().memory_used == 0
