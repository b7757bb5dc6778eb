"""The samplers on the GPU, beside PyTorch. Draws are checked against the CPU's."""

import functools

import numpy as np
import torch

import riffle

from . import gpu
from .report import Row

SHAPE = (256, 131072)


def _torch_logits(logits, top_k, top_p):
    values, indices = logits.topk(top_k) if top_k else logits.sort(descending=True)
    chances = values.softmax(-1)
    chances[chances.cumsum(-1) - chances >= top_p] = 0
    return indices.gather(-1, chances.multinomial(1))


def _jobs():
    """Each gives Riffle's call, its operands, PyTorch's call, and a target."""

    def weighted(shape, n, replace, target):
        weights = (gpu.generate(shape) * 3).softmax(-1)
        return (
            lambda r, w: r.multinomial(w, n, replace, seed=1),
            [weights],
            lambda: weights.multinomial(n, replace),
            target,
        )

    def from_logits(top_k, top_p, target):
        logits = gpu.generate(SHAPE) * 3
        return (
            lambda r, x: r.sample_logits(x, 1.0, top_k, top_p, seed=1),
            [logits],
            lambda: (
                _torch_logits(logits, top_k, top_p) if top_p else logits.softmax(-1).multinomial(1)
            ),
            target,
        )

    return {
        "multinomial 256 x 131072, one": lambda: weighted(SHAPE, 1, True, 0.10),
        "multinomial 256 x 131072, 64 without": lambda: weighted(SHAPE, 64, False, 0.22),
        "multinomial 10^6, 10^7 draws": lambda: weighted((10**6,), 10**7, True, None),
        "multinomial 2^20 x 8, one": lambda: weighted((1 << 20, 8), 1, True, None),
        "multinomial 10^7, 10^6 without": lambda: weighted((10**7,), 10**6, False, None),
        "logits top_k 50, top_p 0.9": lambda: from_logits(50, 0.9, 0.08),
        "logits top_p 0.9": lambda: from_logits(None, 0.9, None),
        "logits unfiltered": lambda: from_logits(None, None, None),
        "permutation 2^26": lambda: (
            lambda r: r.permutation(1 << 26, 1),
            [],
            lambda: torch.randperm(1 << 26, device="cuda"),
            1.0,
        ),
        "randint 2^26": lambda: (
            lambda r: r.randint(0, 1000, 1 << 26, 1),
            [],
            lambda: torch.randint(1000, (1 << 26,), device="cuda"),
            None,
        ),
        "choice 1000 of 2^40": lambda: (lambda r: r.choice(2**40, 1000, 1), [], None, 0.5),
        "10^6 tiles of extents to 2^16": lambda: (
            lambda r, x: r.perfect_tile(x, 4, 64, seed=1),
            [torch.randint(1, 1 << 16, (10**6,), device="cuda")],
            None,
            None,
        ),
        "10^6 tiles of extents to 2^31": lambda: (
            lambda r, x: r.perfect_tile(x, 4, 64, seed=1),
            [torch.randint(1, 1 << 31, (10**6,), device="cuda")],
            None,
            None,
        ),
    }


def run(report, client, timer):
    for title, make in _jobs().items():
        if not report.wants(name := f"sample/{title}"):
            continue
        call, operands, peer, target = make()
        plan = client.plan()
        drawn = call(plan, *map(timer.put, operands))
        with riffle.start("cpu") as on_cpu:
            want = call(on_cpu, *(operand.cpu().numpy() for operand in operands))
        assert np.array_equal(plan.run(drawn, keep=False), want), name
        taken = timer.riffle_ms(functools.partial(plan.run, drawn, keep=True))
        report.add(
            Row(
                name,
                taken,
                peers={"PyTorch": timer.torch_ms(peer, 5)} if peer else {},
                target=target,
            )
        )
