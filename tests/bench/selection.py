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
OTHER_DTYPES = ("bfloat16", "float64", "uint8", "int32", "int64")


def _measure(client, timer, name, x, k, repeats):
    resident = timer.put(x)
    values, indices = client.topk(resident, k)
    want = gpu.stable_order(x, descending=True)[..., :k]
    assert timer.holds(indices, want), name
    assert timer.holds(values, x.gather(-1, want)), name
    return Row(
        name,
        timer.riffle_ms(lambda: client.topk(resident, k)),
        peers={"PyTorch": timer.torch_ms(lambda: x.topk(k), repeats)},
        limit=(resident.nbytes + values.nbytes + indices.nbytes) / gpu.BYTES_PER_MS,
    )


def run(report, client, timer):
    for rows, length, k, best_kernel, target in TABLE:
        title = f"{rows} x {length} k={k}"
        shape = (rows, length)
        variants = {
            **{pattern: (shape, pattern) for pattern in gpu.HARD_PATTERNS},
            **{dtype: (shape, "normal", dtype) for dtype in OTHER_DTYPES},
            "odd length": ((rows, length - length // 7 | 1),),
        }
        names = {f"topk-variants/{title} {label}": how for label, how in variants.items()}
        names = {name: how for name, how in names.items() if report.wants(name)}
        if not names and not report.wants(f"topk/{title}"):
            continue
        normal = _measure(client, timer, f"topk/{title}", gpu.generate(shape), k, gpu.REPEATS)
        normal.peers["best published"] = best_kernel
        normal.target = target
        report.add(normal)
        for name, how in names.items():
            row = _measure(client, timer, name, gpu.generate(*how), k, repeats=3)
            row.target = min(3 * normal.riffle, row.peers["PyTorch"])
            report.add(row)
