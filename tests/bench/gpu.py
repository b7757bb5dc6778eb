"""Timing on the GPU, and seeded inputs made there. Needs PyTorch."""

import statistics

import torch

REPEATS = 11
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


def generate(shape, pattern="normal", dtype="float32"):
    def uniform():
        return torch.rand(shape, device="cuda")

    x = torch.randn(shape, device="cuda")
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


class Timer:
    """Medians by CUDA events, with the L2 cache flushed before each run by writing 128 MiB."""

    def __init__(self, client):
        self._client = client
        self._flush = torch.empty(128 << 20, dtype=torch.uint8, device="cuda")

    def put(self, x):
        staged = self._client.empty(x.shape, str(x.dtype).removeprefix("torch."))
        torch.from_numpy(staged.reshape(-1).view("uint8")).copy_(x.reshape(-1).view(torch.uint8))
        return self._client.put(staged)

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


def same_bytes(resident, want):
    got = torch.from_numpy(resident.numpy().reshape(-1).view("uint8")).cuda()
    return torch.equal(got, want.contiguous().reshape(-1).view(torch.uint8))


def stable_order(x, descending, axis=-1):
    """Riffle's order: PyTorch's stable sort, with NaNs last in both directions."""
    keys = x.nan_to_num(-torch.inf if descending else torch.inf) + 0 if x.is_floating_point() else x
    return keys.sort(dim=axis, descending=descending, stable=True).indices
