"""Timing on the GPU, and seeded inputs made there. Needs PyTorch."""

import functools
import statistics

import torch

REPEATS = 11
BYTES_PER_MS = 3.0e9
HARD_PATTERNS = (
    "ascending",
    "descending",
    "all equal",
    "few distinct",
    "narrow range",
    "zipf",
    "half nan",
    "periodic",
)
OTHER_DTYPES = ("bfloat16", "float64", "uint8", "int32", "int64")


def generate(shape, pattern="normal", dtype="float32"):
    def uniform():
        return torch.rand(shape, device="cuda")

    x = torch.randn(shape, device="cuda", dtype=torch.float64 if dtype == "float64" else None)
    if pattern == "one day":
        return 1_800_000_000 * 10**9 + torch.randint(86_400 * 10**9, shape, device="cuda")
    if dtype.startswith(("int", "uint")):
        bounds = torch.iinfo(getattr(torch, dtype))
        return torch.randint(
            bounds.min, bounds.max, shape, device="cuda", dtype=getattr(torch, dtype)
        )
    make = {
        "normal": lambda: x,
        "ascending": lambda: x.sort().values,
        "descending": lambda: x.sort(descending=True).values,
        "all equal": lambda: torch.ones_like(x),
        "few distinct": lambda: (uniform() * 5).floor(),
        "narrow range": lambda: 1 + uniform() * 1e-4,
        "zipf": lambda: (1 - uniform()).pow(-2).floor(),
        "half nan": lambda: x.masked_fill(uniform() < 0.5, torch.nan),
        "periodic": lambda: (torch.arange(x.numel(), device="cuda") % 1024).reshape(shape).float(),
    }
    return make[pattern]().to(getattr(torch, dtype))


def with_variants(report, family, title, shape, target, measure, published=None):
    """A row on normal data, and then on other data, dtypes and sizes."""
    rows, length = shape
    variants = {
        **{pattern: (shape, pattern) for pattern in HARD_PATTERNS},
        **{dtype: (shape, "normal", dtype) for dtype in OTHER_DTYPES},
        "odd length": ((rows, length - length // 7 | 1),),
    }
    names = {f"{family}-variants/{title} {label}": how for label, how in variants.items()}
    names = {name: how for name, how in names.items() if report.wants(name)}
    if not names and not report.wants(f"{family}/{title}"):
        return
    normal = measure(f"{family}/{title}", generate(shape))
    normal.peers |= published or {}
    normal.target = target
    report.add(normal)
    for name, how in names.items():
        report.add_variant(measure(name, generate(*how)), normal)


def _bytes_of(x):
    return x.contiguous().reshape(-1).view(torch.uint8)


class Timer:
    """Medians by CUDA events, with the L2 cache flushed before each run by writing 128 MiB."""

    def __init__(self, client):
        self._client = client
        self._flush = torch.empty(128 << 20, dtype=torch.uint8, device="cuda")

    @functools.cached_property
    def _staging(self):
        """Pinned for PyTorch too, so that inputs reach the server in a few milliseconds."""
        staging = self._client.empty(2 << 30, "uint8")
        torch.cuda.cudart().cudaHostRegister(staging.ctypes.data, staging.nbytes, 0)
        return staging

    def close(self):
        if "_staging" in vars(self):
            torch.cuda.cudart().cudaHostUnregister(self._staging.ctypes.data)
        torch.cuda.empty_cache()

    def put(self, x):
        staged = self._staging[: x.nbytes]
        torch.from_numpy(staged).copy_(_bytes_of(x))
        return self._client.put(staged.view(str(x.dtype).removeprefix("torch.")).reshape(x.shape))

    def holds(self, resident, want):
        """Whether a resident tensor has these bytes."""
        got = torch.from_numpy(resident.numpy().reshape(-1).view("uint8"))
        return torch.equal(got.cuda(), _bytes_of(want))

    def riffle_ms(self, call):
        call()
        with self._client.trace() as trace:
            for _ in range(REPEATS):
                self._flush.zero_()
                torch.cuda.synchronize()
                call()
        return statistics.median(record.compute_ms for record in trace.calls)

    def torch_ms(self, call, repeats=REPEATS):
        call()
        times = []
        for _ in range(repeats):
            start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            self._flush.zero_()
            start.record()
            call()
            stop.record()
            stop.synchronize()
            times.append(start.elapsed_time(stop))
        return statistics.median(times)


def stable_order(x, descending, axis=-1):
    """Riffle's order: PyTorch's stable sort, with NaNs last in both directions."""
    keys = x.nan_to_num(-torch.inf if descending else torch.inf) + 0 if x.is_floating_point() else x
    return keys.sort(dim=axis, descending=descending, stable=True).indices
