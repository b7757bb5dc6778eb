"""Riffle beside its peers, the hardware's limit and the target. Every timed result is checked."""

import argparse
import contextlib
import importlib.util
import os
import secrets
from pathlib import Path

import riffle
from support import Server

from . import cpu, protections, sweep, tables, wire
from .report import Report


def main():
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument(
        "filter", nargs="?", default="", help="a regular expression, such as ^topk/"
    )
    parser.add_argument("--json", type=Path, default=Path("bench.json"), help="where results go")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32), help="the sweep's")
    parser.add_argument("--cases", type=int, default=140, help="how many the sweep tries")
    parser.add_argument(
        "--elements", type=float, nargs=2, default=(10, 10**8), help="the sweep's least and most"
    )
    arguments = parser.parse_args()
    sweep_options = (arguments.seed, arguments.cases, arguments.elements)

    report = Report(arguments.filter)
    # The limit leaves a GPU room for the peers.
    with (
        Server(device="auto", memory_limit="20GiB") as server,
        riffle.connect(server.unix) as client,
    ):
        info = client.info()
        has_gpu = info.device != "cpu" and importlib.util.find_spec("torch") is not None
        report.hardware = {"device": info.device_name, "cores": len(os.sched_getaffinity(0))}
        if has_gpu:
            from . import gpu, groups, quantiles, quantized, sampling, selection, sorting

            with contextlib.closing(gpu.Timer(client)) as timer:
                for family in (selection, sorting, quantiles, groups, sampling, quantized):
                    family.run(report, client, timer)
                sweep.run(report, client, timer, *sweep_options)
        else:
            print("(the kernel rows and the GPU peers need a GPU and PyTorch)")
            sweep.run(report, client, None, *sweep_options)
        wire.run(report, server, has_gpu)
        tables.run_frames(report, client, has_gpu)
    protections.run(report)
    cpu.run(report)
    tables.run_commands(report)
    if importlib.util.find_spec("distributed"):
        from . import dask_cluster

        dask_cluster.run(report)
    report.save(arguments.json)
    missed = sum(row.met is False for row in report.rows)
    print(f"{len(report.rows)} rows on {info.device_name}, {missed} missed; see {arguments.json}")


if __name__ == "__main__":
    main()
