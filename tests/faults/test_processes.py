"""Servers and clients that are absent, frozen, killed or restarted."""

import concurrent.futures
import contextlib
import pickle
import select
import socket
import subprocess
import threading
import time
from pathlib import Path

import grpc
import numpy as np
import pytest

import riffle
from support import BIN, Server, eventually, python_command
from support.model import assert_same, normal
from support.plain_client import pb

TRANSPORTS = pytest.mark.parametrize("transport", ["tcp", "unix"])


def test_no_server(tmp_path):
    address = f"unix:{tmp_path}/socket"
    for timeout in (None, 0.3):
        with pytest.raises(riffle.Unavailable, match=f"{address} is unavailable") as raised:
            riffle.connect(address, timeout=timeout).topk([1], 1)
        assert raised.value.retryable


@pytest.mark.parametrize(
    ("refusing", "error"), [(2.4, riffle.Unavailable), (0.05, riffle.DeadlineExceeded)]
)
def test_a_timeout_is_blamed_on_what_took_most_of_it(refusing, error):
    """The peer hangs up on every connection for a while, and then answers none."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        concurrent.futures.ThreadPoolExecutor(1) as pool,
    ):
        r = riffle.connect(f"127.0.0.1:{listener.getsockname()[1]}", timeout=3)
        call = pool.submit(r.info)
        listener.accept()[0].close()
        until = time.monotonic() + refusing
        while select.select([listener], [], [], max(until - time.monotonic(), 0))[0]:
            listener.accept()[0].close()
        assert isinstance(call.exception(), error)


def test_without_retries_the_first_failure_is_the_last():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        concurrent.futures.ThreadPoolExecutor(1) as pool,
    ):
        r = riffle.connect(f"127.0.0.1:{listener.getsockname()[1]}", timeout=20)
        call = pool.submit(pickle.loads(pickle.dumps(r.without_retries())).sort, [1])
        listener.accept()[0].close()
        # A retry would be left unanswered until the timeout.
        assert isinstance(call.exception(), riffle.Unavailable)


def test_a_call_that_a_proxy_cuts_short_is_retried():
    cuts = [
        (grpc.StatusCode.UNKNOWN, "Stream removed"),
        (grpc.StatusCode.INTERNAL, "Received RST_STREAM with error code 0"),
    ]

    class Proxy(pb.RiffleServiceServicer):
        def List(self, request, context):
            return context.abort(*cuts.pop()) if cuts else pb.ListResponse()

    proxy = grpc.server(concurrent.futures.ThreadPoolExecutor(1))
    pb.add_RiffleServiceServicer_to_server(Proxy(), proxy)
    port = proxy.add_insecure_port("127.0.0.1:0")
    proxy.start()
    try:
        assert (riffle.connect(f"127.0.0.1:{port}").list(), cuts) == ([], [])
    finally:
        proxy.stop(0)


@TRANSPORTS
def test_a_call_rides_out_a_restart_but_a_handle_does_not(transport):
    x = normal(1 << 21)
    with Server() as server, riffle.connect(getattr(server, transport)) as r:
        in_place = r.empty(x.shape, x.dtype)
        in_place[:] = x
        stale = r.put(in_place)
        server.kill()
        with concurrent.futures.ThreadPoolExecutor(1) as pool, r.trace() as trace:
            call = pool.submit(r.topk, in_place, 1)
            time.sleep(0.2)
            server.start()
            assert call.result().indices == [x.argmax()]
        assert trace.calls[0].attempts > 1
        assert_same(r.put(x).numpy(), x)
        with pytest.raises(riffle.NotFound, match="the server restarted, or this is another one"):
            r.topk(stale, 1)


def on_first_progress(action):
    once = threading.Lock()
    return lambda progress: once.acquire(blocking=False) and action()


@TRANSPORTS
def test_a_server_killed_mid_upload_costs_only_time(transport):
    x = normal(1 << 26)
    with Server() as server, riffle.connect(getattr(server, transport)) as r:
        restart = on_first_progress(lambda: (server.kill(), server.start()))
        assert r.with_progress(restart).topk(x, 1).indices == [x.argmax()]


@TRANSPORTS
def test_a_timeout_holds_when_the_server_freezes_mid_upload(transport):
    x = normal(1 << 26)
    with Server() as server, riffle.connect(getattr(server, transport)) as r:
        freeze = on_first_progress(server.freeze)
        with pytest.raises(riffle.DeadlineExceeded):
            r.with_timeout(1).with_progress(freeze).put(x)
        server.thaw()
        assert r.topk(x, 1).indices == [x.argmax()]
        assert eventually(lambda: r.info().memory_used == 0)


def test_memory_that_a_late_server_may_read_is_never_refilled():
    def segments():
        maps = Path("/proc/self/maps").read_text().splitlines()
        return {line.split()[4] for line in maps if "memfd:riffle" in line}

    x = normal(100_000)
    others = segments()
    with Server() as server, riffle.connect(server.unix) as r:
        r.topk(x, 1)
        (staging,) = segments() - others
        server.freeze()
        with pytest.raises(riffle.DeadlineExceeded):
            r.with_timeout(1).put(x, name="x")
        assert staging not in segments()
        server.thaw()
        assert r.topk(-x, 1).indices == [x.argmin()]
        assert r.list() == [] or np.array_equal(r.tensor("x").numpy(), x)


def test_with_no_timeout_a_frozen_server_is_given_up_on():
    x = normal(1 << 26)
    with contextlib.ExitStack() as stack:

        def call(transport, mid_upload):
            server = stack.enter_context(Server())
            r = riffle.connect(getattr(server, transport))
            r.info()
            freeze = on_first_progress(server.freeze)
            if not mid_upload:
                freeze(None)
            with pytest.raises(riffle.Unavailable):
                r.with_progress(freeze).topk(x if mid_upload else x[:9], 1)

        pool = stack.enter_context(concurrent.futures.ThreadPoolExecutor(4))
        list(pool.map(call, ["tcp", "tcp", "unix", "unix"], [True, False] * 2))


@TRANSPORTS
@pytest.mark.parametrize("direction", ["up", "down"])
@pytest.mark.parametrize("fate", ["SIGKILL", "SIGSTOP"])
def test_a_client_lost_mid_transfer_leaves_no_memory_behind(transport, direction, fate):
    with Server(stall_timeout=1, lease=1) as server, riffle.connect(server.tcp) as r:
        source = f"""
            import os, signal
            def lose(progress):
                if progress.downloading == {direction == "down"}:
                    print(flush=True)
                    os.kill(os.getpid(), signal.{fate})
            r = riffle.connect({getattr(server, transport)!r}, share_memory={direction == "up"})
            r.with_progress(lose).reshape(np.zeros(1 << 29, np.uint8), -1)
        """
        with subprocess.Popen(python_command(source), stdout=subprocess.PIPE) as client:
            try:
                assert client.stdout.readline()
                assert r.topk([1, 3, 2], 1).indices == [1]
                assert eventually(lambda: r.info().memory_used == 0)
            finally:
                client.kill()


@contextlib.contextmanager
def balancer(addresses):
    """Sends its connections to the addresses in turn."""

    def pump(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                sink.sendall(data)

    def serve():
        with contextlib.suppress(OSError):
            for address in addresses * 50:
                host, port = address.split(":")
                ends = [listener.accept()[0], socket.create_connection((host, int(port)))]
                for end in ends:
                    stack.enter_context(end)
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=pump, args=pair, daemon=True).start()

    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"


def test_joins_that_reach_another_server_are_no_loss():
    x = normal(1 << 23)
    with (
        Server() as one,
        Server() as other,
        balancer([one.tcp, other.tcp]) as address,
        riffle.connect(address, max_connections=4) as r,
        r.trace() as trace,
    ):
        assert_same(r.reshape(x, -1), x)
    assert (trace.calls[0].attempts, trace.calls[0].connections < 4) == (1, True)


def test_a_server_that_cannot_start_says_why(server):
    for flags, status, cause in (
        (["--listen", server.tcp], 1, "cannot listen on"),
        (["--listen", server.unix], 1, "another server listens"),
        (["--listen", "0.0.0.0:0"], 2, "--insecure"),
        (["--listen", "7433"], 2, "neither HOST:PORT nor unix:PATH"),
        (["--device", "cuda:99"], 1, "CUDA"),
        (["--memory-limit", "lots"], 2, "--memory-limit"),
    ):
        environment = {"RIFFLE_DEVICE": "cpu", "RIFFLE_LISTEN": "127.0.0.1:0"}
        command = [BIN / "riffle-server", *flags]
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=60)
        assert (done.returncode, done.stdout, cause in done.stderr) == (status, "", True), done
    assert riffle.connect(server.unix).info().memory_limit == 8 << 30


def test_sigterm_stops_a_server_cleanly():
    with Server() as server, riffle.connect(server.unix) as r:
        r.put(normal(1 << 20), name="x")
        server.process.terminate()
        assert server.process.wait(30) == 0
