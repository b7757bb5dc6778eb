"""The README's chart, from results: python -m bench.chart CHART.svg BENCH.json..."""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

HEADLINES = {
    "topk/1 x 268435456 k=100": "Top 100 of 2²⁸",
    "topk/65536 x 1024 k=32": "Top 32 of each of 65,536 rows",
    "sort/2^28 float32 pairs": "Sort of 2²⁸ float32, with indices",
    "sort/2^28 64-bit pairs": "Sort of 2²⁸ int64, with indices",
    "sort/rows of 256": "Sort of rows of 256, with indices",
    "wire/sort 2^26 unix": "Sort of 2²⁶, NumPy in and out, over unix:",
    "wire/sort 2^26 tcp": "The same over TCP",
    "wire/topk 2^26 tcp": "Top 100 of 2²⁶, NumPy in and out, over TCP",
}


def draw(chart, runs):
    rows = {row["name"]: row for run in runs for row in run["rows"]}
    ratios = []
    for name in HEADLINES:
        peers = rows[name]["peers"]
        ratios.append(
            peers["own GPU" if name.startswith("wire/") else "PyTorch"] / rows[name]["riffle"]
        )
    figure = Figure((7.5, 3), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(HEADLINES.values()), ratios, color="#3572a5")
    axes.bar_label(bars, fmt="%.1f\N{MULTIPLICATION SIGN}", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.set_xticks([])
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.suptitle(f"Times as fast as PyTorch, on an {runs[0]['hardware']['device']}", size=11)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "riffle"}):
        figure.savefig(chart, metadata=dict.fromkeys(["Creator", "Date"]))


if __name__ == "__main__":
    draw(sys.argv[1], [json.loads(Path(path).read_text()) for path in sys.argv[2:]])
