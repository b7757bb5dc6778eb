"""Medians and quantiles of a resident tensor, beside PyTorch."""

import numpy as np
import torch

from . import gpu
from .report import Row

FIVE = [0.05, 0.25, 0.5, 0.75, 0.99]
# Rows, length, q, and the target.
TABLE = (
    (1, 1 << 28, [0.5], 0.45),
    (1, 1 << 28, FIVE, 0.75),
    (64, 1 << 20, [0.5], 0.18),
    (4096, 16384, [0.5], 0.20),
    (65536, 1024, [0.5], 0.25),
)


def _expected(x, q):
    ordered = x.sort().values
    numbers = (ordered == ordered).sum(-1, keepdim=True)
    places = torch.tensor(q, dtype=torch.float64, device="cuda") * (numbers - 1)
    lower, upper = (
        ordered.gather(-1, end.long()).double() for end in (places.floor(), places.ceil())
    )
    return torch.lerp(lower, upper, places.frac()).T.cpu().numpy()


def _measure(client, timer, name, x, q):
    resident = timer.put(x)

    def call():
        return client.quantile(resident, q, -1, skip_nans=True)

    assert np.allclose(call().numpy(), _expected(x, q), rtol=1e-9, atol=0), name
    # PyTorch's quantile refuses this size, and its median along one long row is slower than flat.
    peer = x.sort if len(q) > 1 else x.median if len(x) == 1 else lambda: x.median(-1)
    peers = {"PyTorch": timer.torch_ms(peer, 3)}
    return Row(name, timer.riffle_ms(call), peers=peers, limit=resident.nbytes / gpu.BYTES_PER_MS)


def run(report, client, timer):
    for rows, length, q, target in TABLE:
        gpu.with_variants(
            report,
            "quantile",
            f"{rows} x {length}, {len(q)} q",
            (rows, length),
            target,
            lambda name, x, q=q: _measure(client, timer, name, x, q),
        )
