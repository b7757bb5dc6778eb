"""The CPU back end through a private server, beside NumPy on the same two cores."""

import functools
import os
import statistics
import time

import numpy as np

import riffle
from support import Server, peak_memory_mib

from .report import Row, wall_ms
from .wire import JOBS, K, normal, numpy_topk, timed_numpy


def _ratios(report):
    x = normal(1 << 24)
    with riffle.start("cpu") as r:
        for label, data in (("", x), (" ascending", np.sort(x))):
            assert np.array_equal(r.topk(data, K).values, numpy_topk(data)[0])
            peer = wall_ms(lambda data=data: numpy_topk(data), 5)
            taken = wall_ms(lambda data=data: r.topk(data, K), 21)
            target = peer if label else peer / 4
            report.add(Row(f"cpu/topk 2^24{label}", taken, peers={"NumPy": peer}, target=target))


def _other_ratios(report, ratios):
    for operation, ratio in ratios.items():
        name = f"cpu/{operation} 2^24, {len(os.sched_getaffinity(0))} cores"
        if not report.wants(name):
            continue
        make, options, *_ = JOBS[operation]
        x = make(1 << 24)
        peer, check = timed_numpy(operation, x)
        if peer < 500:
            peer = statistics.median(timed_numpy(operation, x)[0] for _ in range(5))
        with riffle.start("cpu") as r:
            call = functools.partial(getattr(r, operation), x, **options)
            check(call())
            report.add(Row(name, wall_ms(call, 7), peers={"NumPy": peer}, target=peer / ratio))


def _kept_results(report):
    """No memory can be reused, as in a program's first call."""
    x, kept = normal(1 << 24), []
    with riffle.start("cpu") as r:
        # In turns, since a virtual machine's fresh pages are now cheap and now dear.
        calls = (lambda: kept.append(np.sort(x)), lambda: kept.append(r.sort(x)))
        peer, taken = np.median(
            [[wall_ms(call, 1) for call in calls] for _ in range(5)], 0
        ).tolist()
        assert np.array_equal(kept[0], kept[-1])
    report.add(Row("cpu/kept sort 2^24", taken, peers={"NumPy": peer}, target=peer / 1.2))


def _sampling_ratios(report):
    generator = np.random.default_rng()
    chances = generator.random(10**6)
    chances /= chances.sum()
    jobs = {
        "10^7 draws of 10^6": (
            lambda r: r.multinomial(chances, 10**7),
            lambda: generator.choice(10**6, 10**7, p=chances),
        ),
        "10^5 of 10^6 without": (
            lambda r: r.multinomial(chances, 10**5, False),
            lambda: generator.choice(10**6, 10**5, False, chances),
        ),
        "100 draws of 10^6": (
            lambda r: r.multinomial(chances, 100),
            lambda: generator.choice(10**6, 100, p=chances),
        ),
        "permutation 2^24": (
            lambda r: r.permutation(1 << 24),
            lambda: generator.permutation(1 << 24),
        ),
    }
    with riffle.start("cpu") as r:
        for title, (call, numpy_call) in jobs.items():
            if not report.wants(name := f"cpu/sample {title}"):
                continue
            assert call(r).shape == numpy_call().shape
            peer = wall_ms(numpy_call, 3)
            report.add(
                Row(
                    name,
                    wall_ms(functools.partial(call, r), 7),
                    peers={"NumPy": peer},
                    target=peer / 2,
                )
            )


def _unpack(q):
    signed = q.packed.view(np.int8)
    numbers = np.empty(2 * len(signed), np.float32)
    numbers[0::2], numbers[1::2] = (signed << 4) >> 4, signed >> 4
    return numbers


def _encode(x, scale, greatest):
    return (
        np.rint(x / np.float32(scale)).clip(-greatest - 1, greatest).astype(np.int8).view(np.uint8)
    )


def _pack(codes):
    return codes[0::2] & 15 | codes[1::2] << 4


def _quantized_ratios(report):
    length = 1 << 24
    x = normal(length)
    with riffle.start("cpu") as r:
        a, b = (r.quantize(normal(length), "int4", 0.4) for _ in range(2))
        wide = r.quantize(x, "int8", 0.03)
        jobs = {
            "int4 add": (
                lambda: r.elementwise("add", a, b, dtype="int4", scale=0.6).packed,
                lambda: _pack(_encode(_unpack(a) * 0.4 + _unpack(b) * 0.4, 0.6, 7)),
            ),
            "int8 sigmoid": (
                lambda: r.elementwise("sigmoid", wide, dtype="int8", scale=0.01).packed,
                lambda: _encode(1 / (1 + np.exp(wide.codes() * np.float32(-0.03))), 0.01, 127),
            ),
            "quantize to int4": (
                lambda: r.quantize(x, "int4", 0.4).packed,
                lambda: _pack(_encode(x, 0.4, 7)),
            ),
            "dequantize int4": (lambda: r.dequantize(a), lambda: _unpack(a) * 0.4),
        }
        for title, (call, numpy_call) in jobs.items():
            if report.wants(name := f"cpu/quantized 2^24 {title}"):
                assert np.array_equal(call(), numpy_call()), name
                peer = wall_ms(numpy_call, 5)
                report.add(Row(name, wall_ms(call), peers={"NumPy": peer}, target=peer / 5))


def _idle_server(report):
    start = time.perf_counter()
    with Server(device="cpu") as server:
        report.add(Row("cpu/server ready", (time.perf_counter() - start) * 1e3, target=50))
        report.add(Row("cpu/idle server", peak_memory_mib(server.process.pid), "MiB", target=50))


def run(report):
    cores = os.sched_getaffinity(0)
    if len(cores) >= 16:
        _other_ratios(report, {"sort": 5})
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        if report.wants("cpu/topk"):
            _ratios(report)
        _other_ratios(report, {"sort": 1.2, "argsort": 8, "median": 8, "unique": 6})
        if report.wants("cpu/kept sort"):
            _kept_results(report)
        _sampling_ratios(report)
        _quantized_ratios(report)
        if report.wants("cpu/server ready, idle server"):
            _idle_server(report)
    finally:
        os.sched_setaffinity(0, cores)
