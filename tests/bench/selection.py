"""Top-k on a resident tensor, beside PyTorch: the main rows, then other data, dtypes and sizes."""

from . import gpu
from .report import Row

# Rows, length, k, the fastest published kernel's time, and the target.
TABLE = (
    (1, 1 << 28, 100, 0.742, 0.37),
    (1, 1 << 28, 65536, 0.976, 0.48),
    (1, 1 << 24, 100, 0.080, 0.040),
    (1, 1 << 20, 100, 0.027, 0.0135),
    (64, 1 << 20, 100, 0.311, 0.13),
    (64, 1 << 20, 2048, 0.356, 0.17),
    (256, 131072, 50, 0.126, 0.063),
    (4096, 16384, 128, 0.196, 0.11),
    (65536, 1024, 32, 0.321, 0.16),
    (1 << 20, 128, 8, 1.256, 0.40),
)


def _measure(client, timer, name, x, k):
    resident = timer.put(x)
    values, indices = client.topk(resident, k)
    want = gpu.stable_order(x, descending=True)[..., :k]
    assert timer.holds(indices, want), name
    assert timer.holds(values, x.gather(-1, want)), name
    return Row(
        name,
        timer.riffle_ms(lambda: client.topk(resident, k)),
        peers={"PyTorch": timer.torch_ms(lambda: x.topk(k), 5)},
        limit=(resident.nbytes + values.nbytes + indices.nbytes) / gpu.BYTES_PER_MS,
    )


def run(report, client, timer):
    for rows, length, k, best_kernel, target in TABLE:
        gpu.with_variants(
            report,
            "topk",
            f"{rows} x {length} k={k}",
            (rows, length),
            target,
            lambda name, x, k=k: _measure(client, timer, name, x, k),
            {"best published": best_kernel},
        )
