"""What tokens, quotas, metrics and TLS cost, beside a server with none of them."""

import contextlib
import statistics
import tempfile
from pathlib import Path

import numpy as np

import riffle
from support import Server
from support.certificates import Authority
from support.model import normal

from .report import Row, wall_ms

TOKEN = "b" * 32
ROUNDS = 9


def _clients(stack, folder):
    (folder / "tokens").write_text(f"{TOKEN} bench 4GiB")
    authority = Authority(folder)
    guards = {"tokens_file": folder / "tokens", "metrics_listen": "127.0.0.1:0"}
    for flags, credentials in (
        ({}, {}),
        (guards, {"token": TOKEN}),
        ({**guards, **authority.server_flags()}, {"token": TOKEN, "ca_file": authority.file}),
    ):
        server = stack.enter_context(Server(device="auto", memory_limit="4GiB", **flags))
        yield stack.enter_context(riffle.connect(server.tcp, **credentials))


def run(report):
    if not report.wants("protections/"):
        return
    large, small = normal(1 << 26), normal(1024)
    jobs = {
        "top-k 2^26": (lambda r: r.topk(large, 100).values, np.sort(large)[:-101:-1], 3),
        "sort 2^26": (lambda r: r.sort(large), np.sort(large), 1),
        "small call": (lambda r: r.topk(small, 100).values, np.sort(small)[:-101:-1], 500),
    }
    with contextlib.ExitStack() as stack:
        clients = list(_clients(stack, Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        for title, (call, want, repeats) in jobs.items():
            assert all(np.array_equal(call(r), want) for r in clients)
            # In turns, so that a host's drift falls on all three alike.
            rounds = [
                [wall_ms(lambda r=r, call=call: call(r), repeats) for r in clients]
                for _ in range(ROUNDS)
            ]
            plain, guarded, encrypted = map(statistics.median, zip(*rounds, strict=True))
            peers = {"plain": plain}
            name = f"protections/{title}"
            report.add(Row(f"{name}, token and metrics", guarded, peers=peers, target=1.05 * plain))
            report.add(Row(f"{name}, and TLS", encrypted, peers=peers))
