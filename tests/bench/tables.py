"""The command line beside GNU's tools and DuckDB, and `r.tables` beside data frame libraries."""

import filecmp
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from support import BIN

from .report import Row, wall_ms

DUCKDB = "import duckdb, sys; duckdb.sql(f\"copy ({sys.argv[1]}) to '/dev/stdout'\")"
# Riffle's arguments, GNU's pipeline from the rows without their header, and DuckDB's query.
COMMANDS = {
    "sort": (
        "sort t.csv --by region,revenue:desc",
        "sort -s -t, -k2,2 -k4,4nr",
        "from 't.csv' order by region, revenue desc",
    ),
    "sort by distinct text": (
        "sort t.csv --by sale",
        "sort -s -t, -k1,1",
        "from 't.csv' order by sale",
    ),
    "top 3 per group": (
        "topk t.csv -k 3 --by revenue --per product",
        "sort -s -t, -k3,3 -k4,4nr | awk -F, 'seen[$3]++ < 3'",
        "from 't.csv' qualify row_number() over (partition by product order by revenue desc) <= 3",
    ),
    "median per group": (
        "median t.csv --of revenue --per product",
        "datamash -s -t, -g 3 median 4",
        "select product, median(revenue) from 't.csv' group by 1 order by 1",
    ),
    "unique": (
        "unique t.csv --by product",
        "datamash -s -t, -g 3 count 3",
        "select product, count(*) from 't.csv' group by 1 order by 1",
    ),
}


def _write_sales(path, rows):
    random = np.random.default_rng()

    def names(prefix, numbers):
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "-")

    table = {
        "sale": names("s", random.permutation(rows)),
        "region": names("region", random.integers(0, 12, rows)),
        "product": names("product", random.zipf(1.3, rows) % 10_000),
        "revenue": random.lognormal(4, 1, rows).round(2),
    }
    with path.open("wb") as file:
        file.write(",".join(table).encode() + b"\n")
        pyarrow.csv.write_csv(
            pa.table(table),
            file,
            pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"),
        )


def _shell(folder, command, output):
    """Milliseconds, and the most MiB that any one process held."""
    environment = {**os.environ, "LC_ALL": "C", "RIFFLE_SERVER": "", "RIFFLE_DEVICE": "cpu"}
    timed = ["time", "-f%M", "bash", "-c", f"{command} | cat >{output}"]
    start = time.perf_counter()
    done = subprocess.run(timed, cwd=folder, env=environment, check=True, capture_output=True)
    return (time.perf_counter() - start) * 1e3, int(done.stderr.split()[-1]) / 1024


def _same_rows(folder):
    ours, theirs = folder / "ours", folder / "theirs"
    if ours.stat().st_size > 1 << 24:
        subprocess.run("tail -n +2 ours >rows", shell=True, cwd=folder, check=True)
        return filecmp.cmp(folder / "rows", theirs, shallow=False)
    options = pyarrow.csv.ReadOptions(autogenerate_column_names=True)
    tables = pyarrow.csv.read_csv(ours), pyarrow.csv.read_csv(theirs, options)
    *pairs, last = zip(*(table.columns for table in tables), strict=True)
    return all(a == b for a, b in pairs) and np.allclose(*last, rtol=1e-12)


def run_commands(report):
    wanted = [title for title in COMMANDS if report.wants(f"commands/{title}")]
    if not wanted or not (shutil.which("datamash") and shutil.which("time")):
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        smaller = {}
        for rows in (100, 10**6):
            _write_sales(folder / "t.csv", rows)
            for title in wanted:
                smaller[title, rows] = min(
                    _shell(folder, f"{BIN}/riffle {COMMANDS[title][0]}", "ours")[0]
                    for _ in range(3)
                )
        _write_sales(folder / "t.csv", 10**7)
        size = (folder / "t.csv").stat().st_size / 2**20
        for title in wanted:
            ours, gnu, query = COMMANDS[title]
            taken, memory = sorted(
                _shell(folder, f"{BIN}/riffle {ours}", "ours") for _ in range(3)
            )[1]
            peers = {"GNU": _shell(folder, f"tail -n +2 t.csv | {gnu}", "theirs")[0]}
            assert _same_rows(folder), title
            (folder / "query.py").write_text(DUCKDB)
            peers["DuckDB"] = _shell(folder, f'{sys.executable} query.py "{query}"', "theirs")[0]
            report.add(
                Row(f"commands/{title}, 10^7 rows", taken, peers=peers, target=peers["GNU"] / 5)
            )
            report.add(Row(f"commands/{title}, 10^6 rows", smaller[title, 10**6]))
            report.add(Row(f"commands/{title}, 100 rows", smaller[title, 100], target=100))
            report.add(
                Row(f"commands/{title}, memory", memory, "MiB", {"the file": size}, target=2 * size)
            )


def _peers(table):
    """For each library, its queries in the order of `run_frames`."""
    peers = {
        "pyarrow": (
            None,
            None,
            lambda: table.group_by("key").aggregate([([], "count_all")]).sort_by("key"),
            None,
        )
    }
    if importlib.util.find_spec("polars"):
        import polars as pl

        frame = pl.from_arrow(table)
        value = pl.col("value")
        quantiles = [value.quantile(q, "linear").alias(str(q)) for q in (0.5, 0.99)]
        peers["Polars"] = (
            lambda: frame.group_by("key").agg(value.top_k(3)).sort("key"),
            lambda: frame.group_by("key").agg(quantiles).sort("key"),
            lambda: frame.group_by("key").len().sort("key"),
            lambda: frame.sort("value", maintain_order=True),
        )
    if importlib.util.find_spec("duckdb"):
        import duckdb

        database = duckdb.connect()
        database.register("t", table)
        queries = (
            "select key, max(value, 3) from t group by 1 order by 1",
            "select key, quantile_cont(value, [0.5, 0.99]) from t group by 1 order by 1",
            "select key, count(*) from t group by 1 order by 1",
            "from t order by value",
        )
        peers["DuckDB"] = [
            lambda query=query: database.sql(query).to_arrow_table() for query in queries
        ]
    return peers


def run_frames(report, client, has_gpu):
    """pyarrow has no exact quantile or top-k per group, and sorts on one thread."""
    if not report.wants("frames/"):
        return
    rows = 10**8 if has_gpu else 10**7
    random = np.random.default_rng()
    keys, values = random.integers(0, 10_000, rows), random.standard_normal(rows)
    table = pa.table({"key": keys, "value": values})
    first = np.sort(values[keys == 0])
    queries = {
        "top 3 per group": (
            lambda: client.tables.topk(table, 3, "value", "key"),
            "value",
            first[-1],
        ),
        "p50 and p99 per group": (
            lambda: client.tables.quantile(table, [0.5, 0.99], "value", "key"),
            "value_p99",
            np.quantile(first, 0.99),
        ),
        "unique": (lambda: client.tables.unique(table, "key"), "count", len(first)),
        "sort": (lambda: client.tables.sort(table, "value"), "key", keys[values.argmin()]),
    }
    peers = _peers(table)
    for i, (title, (call, column, want)) in enumerate(queries.items()):
        assert call()[column][0].as_py() == want, title
        times = {name: wall_ms(calls[i], 1) for name, calls in peers.items() if calls[i]}
        target = min(times.values()) / 2 if has_gpu and times else None
        report.add(
            Row(f"frames/{title}, {rows:,} rows", wall_ms(call, 3), peers=times, target=target)
        )
