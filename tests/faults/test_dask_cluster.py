"""riffle.dask on worker processes, with data that no server can hold, and with deaths mid-job."""

import contextlib
import os
import signal

import numpy as np
import pytest

import riffle
from support import Server, eventually
from support.model import assert_same

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

LENGTH = 1 << 24
CHUNK = 1 << 19
Q = [0.01, 0.5, 0.999]


@pytest.fixture(scope="module")
def client():
    from support.cluster import cluster

    with cluster() as running:
        yield running


@pytest.fixture
def servers():
    """Each holds a quarter of the data."""
    with contextlib.ExitStack() as stack:
        flags = {"memory_limit": LENGTH * 8 // 4, "metrics_listen": "127.0.0.1:0"}
        yield [stack.enter_context(Server(**flags)) for _ in range(2)]


@pytest.fixture(scope="module")
def case():
    """An array with many ties, and NumPy's answers."""
    x = (da.random.default_rng(1).standard_normal(LENGTH, chunks=CHUNK) * 1000).astype(np.int64)
    whole = x.compute(scheduler="sync")
    order = np.argsort(whole.astype(np.int16), kind="stable")
    return x, (
        whole[order],
        order,
        order[:100],
        np.quantile(whole, Q),
        np.median(whole),
        np.unique(whole, return_counts=True)[1],
    )


def every_job(x, addresses):
    return (
        *riffle.dask.sort(x, return_indices=True, servers=addresses),
        riffle.dask.topk(x, 100, largest=False, servers=addresses).indices,
        riffle.dask.quantile(x, Q, servers=addresses),
        riffle.dask.median(x, servers=addresses),
        riffle.dask.unique(x, want=["counts"], servers=addresses).counts,
    )


def received(server):
    return server.metrics()['riffle_tensor_bytes_total{direction="in"}']


def test_both_servers_work_and_keep_nothing(client, servers, case):
    x, want = case
    assert_same(da.compute(*every_job(x, [servers[0].tcp, servers[1].unix])), want)
    for server in servers:
        assert received(server) > x.nbytes
        assert riffle.connect(server.tcp).info().resident_tensors == 0


def test_a_worker_and_a_server_are_killed(client, servers, case):
    x, want = case
    victim = min(client.run(os.getpid).values())
    futures = client.compute(every_job(x, [server.tcp for server in servers]))
    assert eventually(lambda: received(servers[0]) > x.nbytes / 2)
    servers[0].kill()
    assert eventually(lambda: received(servers[1]) > 2 * x.nbytes)
    os.kill(victim, signal.SIGKILL)
    assert not all(future.done() for future in futures)
    assert_same(client.gather(futures), want)


def test_no_reachable_server_names_each(client, tmp_path):
    addresses = [f"unix:{tmp_path}/{name}" for name in ("one", "other")]
    with pytest.raises(riffle.Unavailable, match="no server can be reached") as raised:
        riffle.dask.median(da.ones(9, chunks=3), servers=addresses).compute()
    assert all(address in str(raised.value) for address in addresses)


def test_a_chunk_too_large_for_any_server(client, servers):
    x = da.ones(LENGTH, chunks=LENGTH // 2)
    with pytest.raises(riffle.ResourceExhausted, match=r"smaller chunks.*32 MiB") as raised:
        riffle.dask.topk(x, 1, servers=[server.tcp for server in servers]).values.compute()
    assert not raised.value.retryable


def test_a_server_on_this_host_comes_first_unless_it_is_down(servers, monkeypatch):
    near, far = servers
    monkeypatch.setattr("riffle.dask._servers._is_on_this_host", lambda at: at == near.tcp)
    job = riffle.dask.median(da.arange(99, chunks=9), servers=[far.tcp, near.tcp])
    assert job.compute(scheduler="sync") == 49
    assert (received(near) > 0, received(far)) == (True, 0)
    near.kill()
    assert job.compute(scheduler="sync") == 49


@pytest.mark.parametrize(
    ("address", "is_here"),
    [("unix:/x", True), ("localhost:1", True), ("127.0.0.9:1", True), ("192.0.2.1:1", False)],
)
def test_which_addresses_are_this_host_s(address, is_here):
    assert riffle.dask._servers._is_on_this_host(address) == is_here
