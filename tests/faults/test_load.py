"""Overload, restarts and balancers. $RIFFLE_SOAK_SECONDS makes them longer."""

import concurrent.futures
import contextlib
import re
import shutil
import subprocess
import time
from pathlib import Path

import grpc
import numpy as np
import pytest

import riffle
from support import DEVICE, Server, eventually
from support.cli import run
from support.load import SECONDS, jobs, running
from support.plain_client import Stream, connect, echo_plan, pb

pytestmark = pytest.mark.timeout(120 + 2 * SECONDS)


def advances(counts):
    before = list(counts)
    return eventually(lambda: all(map(int.__lt__, before, counts)), 60)


def test_64_clients_at_four_times_the_memory_limit():
    """Each call needs from 1 to over 4 MiB."""
    with Server(memory_limit="16MiB") as server, contextlib.ExitStack() as stack:
        addresses = [server.tcp, server.unix] * 32
        clients = [stack.enter_context(riffle.connect(address)) for address in addresses]
        r = riffle.connect(server.tcp, timeout=10)
        held = r.put([1, 3, 2])
        with running(clients, jobs(1 << 18)) as counts:
            end = time.monotonic() + SECONDS
            while time.monotonic() < end:
                assert r.topk([1, 3, 2], 1).indices == r.topk(held, 1).indices.numpy() == [1]
            assert advances(counts)
        held.release()
        assert eventually(lambda: r.info().memory_used == 0)


def test_a_full_queue_refuses_at_once_and_recovers():
    with Server(memory_limit="16MiB", metrics_listen="127.0.0.1:0") as server:
        stub = connect(server.tcp)
        blocker = Stream(stub.RunStream, pb.RunStreamRequest)
        blocker.ask(plan=echo_plan(14 << 20))
        plan = echo_plan(2 << 20)
        plan["inputs"][0]["data"] = bytes(2 << 20)
        stubs = [connect(server.tcp) for _ in range(2)]
        calls = [stubs[i % 2].Run.future(pb.RunRequest(plan=plan)) for i in range(140)]
        assert eventually(lambda: sum(call.done() for call in calls) == 140 - 127)
        for refused in (call for call in calls if call.done()):
            assert refused.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
            assert "riffle-permanent" not in dict(refused.trailing_metadata())
        blocker.responses.cancel()
        assert sum(call.code() == grpc.StatusCode.OK for call in calls) == 127


@pytest.mark.parametrize("phase", ["queue", "upload", "compute", "download"])
@pytest.mark.parametrize("fate", ["cancelled", "silent"])
def test_a_call_given_up_at_any_phase_leaves_nothing(phase, fate):
    with Server(memory_limit="256MiB", stall_timeout=0.5) as server:
        stub = connect(server.tcp)
        calls = [Stream(stub.RunStream, pb.RunStreamRequest) for _ in range(2)]
        if phase in ("queue", "upload"):
            calls[0].ask(plan=echo_plan(200 << 20))
            calls[0].send(chunk={"data": bytes(1 << 20)})
        if phase == "queue":
            calls[1].send(plan=echo_plan(200 << 20))
        if phase in ("compute", "download"):
            step = {"choice": {"n": 1 << 24, "k": 1 << 24, "draws": {"seed": {"integer": 1}}}}
            calls[0].ask(plan={"steps": [step], "outputs": [{"value": {"step": 0}}]})
            (calls[0].send if phase == "compute" else calls[0].ask)(compute={})
        if fate == "cancelled":
            for call in calls[::-1]:
                call.responses.cancel()
        r = riffle.connect(server.tcp)
        assert r.topk(np.arange(1 << 24), 1).indices == [(1 << 24) - 1]
        assert eventually(lambda: r.info().memory_used == 0)


def test_a_released_tensor_that_a_call_still_holds_is_waited_for():
    x = np.arange(5 << 18)
    with (
        Server(memory_limit="16MiB", metrics_listen="127.0.0.1:0") as server,
        riffle.connect(server.tcp) as r,
        concurrent.futures.ThreadPoolExecutor(1) as pool,
    ):
        r.put(x, name="old")
        holder = Stream(connect(server.tcp).RunStream, pb.RunStreamRequest)
        holder.ask(plan={**echo_plan(0), "inputs": [{"resident": {"name": "old"}}]})
        r.release("old")
        putting = pool.submit(r.put, x, "new")
        assert eventually(lambda: putting.done() or server.metrics()["riffle_queued_calls"] == 1)
        holder.responses.cancel()
        assert putting.result().name == "new"


def test_a_call_does_not_wait_for_its_own_released_input():
    with Server(memory_limit="16MiB", metrics_listen="127.0.0.1:0") as server:
        r = riffle.connect(server.tcp)
        r.put(np.zeros(6 << 20, np.uint8), name="old")
        blocker, waiter = (Stream(connect(server.tcp).RunStream, pb.RunStreamRequest) for _ in "ab")
        blocker.ask(plan=echo_plan(8 << 20))
        plan = echo_plan(8 << 20)
        plan["inputs"].append({"resident": {"name": "old"}})
        waiter.send(plan=plan)
        assert eventually(lambda: server.metrics()["riffle_queued_calls"] == 1)
        r.release("old")
        assert r.info().memory_resident == 6 << 20
        blocker.responses.cancel()
        assert next(waiter.responses).HasField("admitted")
        assert r.info().memory_resident == 0


@pytest.mark.parametrize("signal", ["kill", "terminate"])
def test_restarts_under_load_cost_only_time(signal):
    with Server() as server:
        clients = [riffle.connect(address) for address in [server.tcp, server.unix] * 4]
        with running(clients, jobs(1 << 19)) as counts:
            for _ in range(int(SECONDS)):
                assert advances(counts)
                getattr(server.process, signal)()
                server.process.communicate()
                server.start()
            assert advances(counts)


def test_sigterm_finishes_accepted_calls_and_refuses_new_ones():
    size = 12 << 20
    with Server(memory_limit="16MiB", metrics_listen="127.0.0.1:0") as server:
        stub = connect(server.tcp)
        admitted, queued = (Stream(stub.RunStream, pb.RunStreamRequest) for _ in range(2))
        admitted.ask(plan=echo_plan(size))
        queued.send(plan=echo_plan(size))
        assert eventually(lambda: server.metrics()["riffle_queued_calls"] == 1)
        server.process.terminate()
        assert eventually(lambda: server.metrics()["riffle_serving"] == 0)
        run(f"health --server {server.tcp}", status=1)
        with pytest.raises(riffle.Unavailable, match="stopping"):
            riffle.connect(server.tcp, timeout=1.5).sort([1])
        for call in (admitted, queued):
            for offset in range(0, size, 1 << 20):
                call.send(chunk={"offset": offset, "data": b"\7" * (1 << 20)})
            call.send(compute={})
            assert b"".join(reply.chunk.data for reply in call.finish()) == b"\7" * size
        assert server.process.wait(20) == 0


@pytest.mark.skipif(shutil.which("haproxy") is None, reason="HAProxy is not installed")
@pytest.mark.parametrize("mode", ["tcp", "http"])
def test_two_servers_behind_haproxy(mode, tmp_path):
    flags = {"metrics_listen": "127.0.0.1:0"}
    with Server(**flags) as one, Server(**flags) as other:
        protocol = "proto h2" if mode == "http" else ""
        (tmp_path / "config").write_text(f"""
            listen riffle
              mode {mode}
              bind {tmp_path}/front {protocol}
              balance roundrobin
              option redispatch
              timeout connect 5s
              timeout client 60s
              timeout server 60s
              server one {one.tcp} check inter 200 {protocol}
              server other {other.tcp} check inter 200 {protocol}\n""")
        with subprocess.Popen(["haproxy", "-q", "-db", "-f", tmp_path / "config"]) as proxy:
            try:
                assert eventually((tmp_path / "front").exists)
                clients = [riffle.connect(f"unix:{tmp_path}/front") for _ in range(3)]
                reached = {riffle.connect(clients[0].address).info().instance_id for _ in range(8)}
                assert len(reached) == 2
                with running(clients, jobs(1 << 22)) as counts:
                    time.sleep(SECONDS)
                    assert advances(counts)
                    # By connection, every call's own stream may have gone to the same server.
                    moved = 'riffle_tensor_bytes_total{direction="in"}'
                    max(one, other, key=lambda server: server.metrics()[moved]).kill()
                    assert advances(counts)
            finally:
                proxy.kill()


def host_mib(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) // 1024


def gpu_mib(server):
    if DEVICE == "cpu":
        return 0
    query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,nounits"]
    processes = subprocess.check_output(query, text=True)
    return int(re.search(rf"^{server.process.pid}, (\d+)", processes, re.MULTILINE)[1])


def test_the_buffers_of_many_connections_go_back_to_the_system(monkeypatch):
    monkeypatch.setenv("MALLOC_ARENA_MAX", "128")  # As on 16 cores.
    x = np.arange(3 * 10**6)
    with Server(device="cpu") as server:
        clients = [riffle.connect(server.tcp, max_connections=8) for _ in range(8)]
        with running(clients, [(lambda r: r.take(x, [5]), [5])]) as counts:
            assert eventually(lambda: sum(counts) > 500, 120)
        assert eventually(lambda: host_mib(server) < 500, 30)


@pytest.mark.skipif(SECONDS < 60, reason="memory takes a while to settle")
def test_memory_stays_flat():
    with Server(memory_limit="1GiB") as server:
        clients = [riffle.connect(address) for address in [server.tcp, server.unix] * 4]
        mixed = [job for length in (100, 10**5, 3 * 10**6) for job in jobs(length)]
        if DEVICE != "cpu":
            # Its pool keeps the most that was ever in use at once, which depends on timing.
            clients[1].put(np.zeros(900 << 20, np.uint8)).release()
        held = []
        with running(clients, mixed) as counts:
            for end in time.monotonic() + np.linspace(0, SECONDS, 300):
                time.sleep(max(end - time.monotonic(), 0))
                held.append((host_mib(server), gpu_mib(server)))
        thirds = np.median(np.reshape(held, (3, -1, 2)), axis=1)
        print(f"{sum(counts)} answers; MiB on the host and the GPU, by thirds: {thirds.tolist()}")
        assert all(thirds[2] <= 1.05 * thirds[1] + 16)
        assert eventually(lambda: clients[0].info().memory_used == 0)
