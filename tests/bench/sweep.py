"""Jobs on inputs that nobody tuned for, ranked by their ratio to the peer."""

import statistics
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np

from support import BIN

from .report import Row, wall_ms
from .sweep_jobs import JOBS, log_uniform

DTYPES = ["i1", "u1", "i2", "i4", "u4", "i8", "u8", "f2", "f4", "f4", "f8"]
# Below this a call's round trip outweighs NumPy's whole job.
LEAST_WITH_A_TARGET = 10**6


def _spread(random, dtype, size):
    if dtype.kind == "f":
        return random.standard_normal(size, np.float32 if dtype.itemsize < 8 else np.float64)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size, dtype)


PATTERNS = {
    "spread": _spread,
    "ascending": lambda *how: np.sort(_spread(*how)),
    "descending": lambda *how: np.sort(_spread(*how))[::-1],
    "all equal": lambda random, dtype, size: np.ones(size, dtype),
    "few distinct": lambda random, dtype, size: random.integers(5, size=size, dtype=np.int8),
    "zipf": lambda random, dtype, size: random.zipf(1.3, size) % 60_000,
    "periodic": lambda random, dtype, size: np.resize(_spread(random, dtype, 1000), size),
    "half nan": lambda random, dtype, size: np.where(
        random.random(size) < 0.5, np.nan if dtype.kind == "f" else 0, random.random(size) * 99
    ),
    # Machine code and tables.
    "real": lambda random, dtype, size: np.resize(np.fromfile(BIN / "riffle-server", "i2"), size),
}


def _any_input(random, elements):
    left = log_uniform(random, *elements)
    shape = []
    for _ in range(random.integers(3)):
        shape.append(log_uniform(random, 1, left))
        left //= shape[-1]
    shape = random.permutation([*shape, left]).tolist()
    dtype = np.dtype(random.choice(DTYPES))
    pattern = random.choice([*PATTERNS, "spread", "spread"])
    x = PATTERNS[pattern](random, dtype, np.prod(shape)).astype(dtype).reshape(shape)
    axis = int(random.choice(len(shape), p=np.log1p(shape) / np.log1p(shape).sum()))
    return x, axis, f"{'x'.join(map(str, shape))} axis {axis} {dtype} {pattern}"


def _check(name, job, got):
    # With AVX-512, NumPy can leave float16 out of order.
    widened = (x.astype("f4") if x.dtype == "f2" else x for x in job.inputs)
    if not job.is_random:
        np.testing.assert_array_equal(np.ravel(got), np.ravel(job.numpy(*widened)), name)


def _on_the_cpu(name, client, job, size):
    _check(name, job, job.riffle(client, *job.inputs))
    peer = wall_ms(lambda: job.numpy(*job.inputs), 1)
    with client.trace() as trace:
        row = Row(name, wall_ms(lambda: job.riffle(client, *job.inputs), 3), peers={"NumPy": peer})
    # Python calls through the C++ client, which times itself.
    row.parts = {
        "C++": statistics.median(call.total_ms for call in trace.calls[1:]),
        "compute": statistics.median(call.compute_ms for call in trace.calls[1:]),
    }
    row.target = peer if size >= LEAST_WITH_A_TARGET else None
    return row


def _on_the_gpu(name, client, job, timer):
    import torch

    from .gpu import BYTES_PER_MS

    _check(name, job, job.riffle(client, *job.inputs))
    residents = [client.put(each) for each in job.inputs]
    row = Row(name, timer.riffle_ms(lambda: job.riffle(client, *residents)))
    row.limit = sum(each.nbytes for each in job.inputs) / BYTES_PER_MS
    # PyTorch has few kernels for wide unsigned integers.
    if job.torch and all(each.dtype not in (np.uint32, np.uint64) for each in job.inputs):
        tensors = [torch.from_numpy(each).cuda() for each in job.inputs]
        row.peers["PyTorch"] = row.target = timer.torch_ms(lambda: job.torch(torch, *tensors), 3)
    return row


def _by_command(name, address, job):
    """From a file to a file, beside NumPy in a process that has started already."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "x.npy"), Path(folder, "y.npy")
        np.save(source, job.inputs[0])
        command = [BIN / "riffle", *job.command.split(), "-o", target, "--server", address]
        peer = wall_ms(lambda: np.save(target, job.numpy(np.load(source))), 1)
        taken = wall_ms(lambda: subprocess.check_output(command, cwd=folder), 3)
        _check(name, job, np.load(target))
    return Row(name, taken, peers={"NumPy": peer})


def run(report, client, timer, seed, cases, elements):
    """Kernels if there is a GPU's timer, and otherwise whole calls."""
    first = len(report.rows)
    for case, (operation, make) in zip(range(cases), [*JOBS.items()] * cases, strict=False):
        label = f"{operation} #{case}"
        if not (report.wants(f"sweep/{label}") or report.wants(f"sweep-command/{label}")):
            continue
        random = np.random.default_rng([seed, case])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            x, axis, title = _any_input(random, elements)
            job = make(x, axis, random)
            title = f"{label} {title} {job.note}".strip()
            if report.wants(name := f"sweep/{title}"):
                report.add(
                    _on_the_gpu(name, client, job, timer)
                    if timer
                    else _on_the_cpu(name, client, job, x.size)
                )
            if job.command and report.wants(name := f"sweep-command/{title}"):
                report.add(_by_command(name, client.address, job))
    rated = [row for row in report.rows[first:] if row.target]
    if rated:
        print(f"The sweep's worst, by time over the peer's, with --seed {seed}:")
    for row in sorted(rated, key=lambda row: -row.riffle / row.target)[:25]:
        print(f"{row.riffle / row.target:8.2f} {row.riffle:9.3g} ms  {row.name}")
