"""Rows of results: which to measure, how to time them, and how they are printed and saved."""

import dataclasses
import json
import re
import statistics
import time


@dataclasses.dataclass
class Row:
    name: str
    riffle: float
    unit: str = "ms"
    peers: dict = dataclasses.field(default_factory=dict)
    limit: float | None = None
    target: float | None = None
    parts: dict = dataclasses.field(default_factory=dict)  # Of Riffle's time.

    @property
    def met(self):
        if self.target is None:
            return None
        return (
            self.riffle <= self.target if self.unit in ("ms", "MiB") else self.riffle >= self.target
        )


def _figure(value):
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def _named(figures):
    return ", ".join(f"{name} {_figure(value)}" for name, value in figures.items())


class Report:
    def __init__(self, pattern):
        self._pattern = re.compile(pattern)
        self.rows = []
        self.hardware = {}
        self._print("", "Riffle", "", "limit", "target", "", "peers")

    def wants(self, name):
        return self._pattern.search(name) is not None

    def add(self, row):
        self.rows.append(row)
        peers = _named(row.peers) + (f" (of ours: {_named(row.parts)})" if row.parts else "")
        verdict = {None: "", True: "met", False: "MISS"}[row.met]
        figures = (_figure(row.riffle), row.unit, _figure(row.limit), _figure(row.target))
        self._print(row.name, *figures, verdict, peers)

    def add_variant(self, row, normal):
        """Other data may take three times as long as the normal row, and no longer than a peer."""
        row.target = min([3 * normal.riffle, *row.peers.values()])
        self.add(row)

    def save(self, path):
        rows = [{**dataclasses.asdict(row), "met": row.met} for row in self.rows]
        path.write_text(json.dumps({"hardware": self.hardware, "rows": rows}, indent=1) + "\n")

    @staticmethod
    def _print(*cells):
        print("{:46}{:>8} {:7}{:>7}{:>8} {:5}{}".format(*cells).rstrip(), flush=True)


def wall_times_ms(call, repeats):
    """After one call to warm up."""
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append((time.perf_counter() - start) * 1e3)
    return times


def wall_ms(call, repeats=11):
    return statistics.median(wall_times_ms(call, repeats))
