"""Wall-clock times from Python, NumPy arrays in and out, over loopback."""

import concurrent.futures
import contextlib
import functools
import multiprocessing
import socket
import statistics
import subprocess
import time

import numpy as np

import riffle
from support import BIN, peak_memory_mib

from .report import Row, wall_ms, wall_times_ms

K = 100
LENGTH = 1 << 26
SMALL = 1024


def normal(length):
    """Tiled past 2^26, which is quicker to make."""
    return np.resize(
        np.random.default_rng().standard_normal(min(length, LENGTH), np.float32), length
    )


def numpy_topk(x):
    indices = np.argpartition(x, -K)[-K:]
    indices = indices[np.argsort(-x[indices], kind="stable")]
    return x[indices], indices


def own_gpu_topk(x):
    import torch

    return [result.cpu().numpy() for result in torch.from_numpy(x).cuda().topk(K)]


def _checked_topk(client, x):
    want = numpy_topk(x)[0]

    def call():
        assert np.array_equal(client.topk(x, K).values, want)

    return call


def _topk(report, server, peers):
    x = normal(LENGTH)
    times = {"NumPy": wall_ms(lambda: numpy_topk(x), 1)}
    if peers:
        times["own GPU"] = wall_ms(lambda: own_gpu_topk(x))
        times["Flight + PyTorch"] = wall_ms(lambda: peers.flight_topk(x), 3)
        times["grpcio + PyTorch"] = wall_ms(lambda: peers.grpcio_topk(x), 3)
    for transport, address, target in (("tcp", server.tcp, 17), ("unix", server.unix, 8)):
        with riffle.connect(address) as r:
            taken = wall_ms(_checked_topk(r, x), 21)
        report.add(Row(f"wire/topk 2^26 {transport}", taken, peers=times, target=peers and target))


def pooled_keys(length):
    return np.random.default_rng().integers(0, 1 << 20, length) * 0x1E3779B97F4A7C15


EVERYTHING = {"return_inverse": True, "return_counts": True}
# For each operation: its input, Riffle's options, and the same in NumPy and on a PyTorch tensor.
JOBS = {
    "sort": (normal, {}, np.sort, lambda t: [t.sort(stable=True).values]),
    "argsort": (normal, {}, lambda x: x.argsort(kind="stable"), lambda t: [t.argsort(stable=True)]),
    "median": (normal, {}, np.median, lambda t: [t.median()]),
    "unique": (
        pooled_keys,
        {"want": ("inverse_indices", "counts")},
        lambda x: np.unique(x, **EVERYTHING),
        lambda t: t.unique(**EVERYTHING),
    ),
}
# Over TCP and over a Unix socket.
TARGETS = {"sort": (60, 25), "argsort": (90, 35), "median": (17, 8), "unique": (110, 45)}


def timed_numpy(operation, x):
    """NumPy's time, once, and a check of a result against NumPy's."""
    start = time.perf_counter()
    want = JOBS[operation][2](x)
    taken = (time.perf_counter() - start) * 1e3

    def check(got):
        if operation == "median":
            assert np.float32(got) == want
        elif operation == "unique":
            assert all(map(np.array_equal, (got.values, *got[2:]), want))
        else:
            assert np.array_equal(got, want)

    return taken, check


def _operation(operation, report, server, peers):
    make, options, _, on_gpu = JOBS[operation]
    x = make(LENGTH)
    times = {}
    times["NumPy"], check = timed_numpy(operation, x)
    if peers:
        import torch

        times["own GPU"] = wall_ms(lambda: [t.cpu() for t in on_gpu(torch.from_numpy(x).cuda())], 3)
    for transport, target in zip(("tcp", "unix"), TARGETS[operation], strict=True):
        with riffle.connect(getattr(server, transport)) as r:
            call = functools.partial(getattr(r, operation), x, **options)
            check(call())
            name = f"wire/{operation} 2^26 {transport}"
            report.add(Row(name, wall_ms(call, 7), peers=times, target=peers and target))


def _raw_tcp(x, connections):
    """GB/s over plain loopback sockets, into a buffer that stays in the cache."""

    def receive(end, size):
        buffer = bytearray(1 << 20)
        while size > 0:
            size -= end.recv_into(buffer, min(size, len(buffer)), socket.MSG_WAITALL)

    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        pool = stack.enter_context(concurrent.futures.ThreadPoolExecutor(2 * connections))
        jobs = []
        for part in np.array_split(x, connections):
            sender = stack.enter_context(socket.create_connection(listener.getsockname()))
            receiver = stack.enter_context(listener.accept()[0])
            jobs += [(sender.sendall, part), (receive, receiver, part.nbytes)]
        taken = wall_ms(lambda: concurrent.futures.wait([pool.submit(*job) for job in jobs]), 3)
    return x.nbytes / taken / 1e6


def _put_and_get(report, server, peers):
    x = normal(4 * LENGTH)

    def rate(call, repeats=7):
        return x.nbytes / wall_ms(call, repeats) / 1e6

    for label, client, streams, target in (
        ("tcp", riffle.connect(server.tcp), 8, 19),
        ("one connection", riffle.connect(server.tcp, max_connections=1), 1, 3.5),
        ("unix", riffle.connect(server.unix), None, None),
    ):
        with client as r:
            resident = r.put(x)
            assert np.array_equal(resident.numpy(), x)
            rates = {}
            if peers and streams:
                rates["Flight"] = rate(lambda streams=streams: peers.flight_put(x, streams), 3)
            limit = streams and _raw_tcp(x, streams)
            for verb, call in (("put", lambda r=r: r.put(x)), ("get", resident.numpy)):
                row = Row(f"wire/{verb} 1 GiB {label}", rate(call), "GB/s", rates, limit)
                row.target = peers and target
                report.add(row)
    with riffle.connect(server.unix) as r:
        in_place = r.empty(x.shape, x.dtype)
        in_place[:] = x
        row = Row("wire/put 1 GiB from r.empty", rate(lambda: r.put(in_place)), "GB/s")
        assert np.array_equal(r.put(in_place).numpy(), x)
        if peers:
            import torch

            row.peers = {"PyTorch, pageable": rate(lambda: torch.from_numpy(x).cuda(), 3)}
            row.limit, row.target = 55, 48
        report.add(row)


def _upload_until(address, started, stop):
    x = normal(LENGTH)
    with riffle.connect(address) as r:
        while not stop.is_set():
            r.put(x)
            started.set()


@contextlib.contextmanager
def _bulk_uploads(address):
    spawn = multiprocessing.get_context("spawn")
    started, stop = spawn.Event(), spawn.Event()
    uploader = spawn.Process(target=_upload_until, args=(address, started, stop))
    uploader.start()
    try:
        assert started.wait(60)
        yield
    finally:
        stop.set()
        uploader.join()


def _small_calls(report, server, peers):
    x = normal(SMALL)
    with riffle.connect(server.tcp) as r:
        _checked_topk(r, x)()
        row = Row(
            "wire/small call, median", wall_ms(lambda: r.topk(x, K), 5000), target=peers and 0.13
        )
        if peers:
            row.peers["grpcio + PyTorch"] = wall_ms(lambda: peers.grpcio_topk(x), 500)
        report.add(row)
        with _bulk_uploads(server.tcp):
            p99 = statistics.quantiles(wall_times_ms(lambda: r.topk(x, K), 5000), n=100)[-1]
        report.add(Row("wire/small call, p99 beside an upload", p99, target=peers and 1.0))
    for processes, threads in ((16, 1), (1, 32)):
        command = [BIN / "riffle-bench-calls", server.tcp, str(threads), "1"]
        callers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(processes)]
        rate = sum(float(caller.communicate()[0]) for caller in callers)
        assert not any(caller.returncode for caller in callers)
        name = f"wire/small calls, C++, {processes} x {threads} threads"
        report.add(Row(name, rate, "calls/s", target=peers and 80_000))


def _sizes(report, server, has_gpu):
    largest = normal(1 << 30 if has_gpu else 1 << 28)
    clients = {"tcp": riffle.connect(server.tcp), "unix": riffle.connect(server.unix)}
    for shift in range(8, len(largest).bit_length()):
        x = largest[: 1 << shift]
        repeats = max(3, min(101, (1 << 26) >> shift))
        times = {"NumPy": wall_ms(lambda x=x: numpy_topk(x), repeats // 3)} if shift <= 24 else {}
        if has_gpu:
            times["own GPU"] = wall_ms(lambda x=x: own_gpu_topk(x), repeats // 3)
        for transport, r in clients.items():
            assert r.topk(x, K).values[0] == x.max()
            taken = wall_ms(lambda r=r, x=x: r.topk(x, K), repeats)
            report.add(Row(f"sizes/topk {x.nbytes >> 10} KiB {transport}", taken, peers=times))


def _host_memory(report, server):
    with riffle.connect(server.tcp) as r:
        small = normal(LENGTH // 4)
        for _ in range(32):  # As many bytes, so that gRPC's windows have opened as far.
            r.put(small).numpy()
        before = peak_memory_mib(server.process.pid)
        r.put(normal(8 * LENGTH)).numpy()
    growth = peak_memory_mib(server.process.pid) - before
    report.add(Row("memory/server growth from 64 MiB to 2 GiB", growth, "MiB"))


def run(report, server, has_gpu):
    """The targets are an H100 host's, and so are shown only beside its peers."""
    if has_gpu and report.wants("memory/server growth"):
        _host_memory(report, server)
    parts = {
        ("wire/topk",): _topk,
        **{(f"wire/{name}",): functools.partial(_operation, name) for name in JOBS},
        ("wire/put", "wire/get"): _put_and_get,
        ("wire/small calls",): _small_calls,
    }
    wanted = [part for names, part in parts.items() if any(map(report.wants, names))]
    with contextlib.ExitStack() as stack:
        services = None
        if has_gpu and wanted:
            from . import peers

            services = stack.enter_context(peers.running())
        for part in wanted:
            part(report, server, services)
    if report.wants("sizes/topk"):
        _sizes(report, server, has_gpu)
