"""Draws the chart in docs/performance.md from kernel_bench's JSON."""

import argparse
import json
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

# The sweeps over shapes, sizes and ratios are too many to draw.
GROUPS = ["sets", "sets with duplicates", "sets with values", "sets counted", "sets tiny"]
GROUPS += ["sums", "sums of three columns", "filter"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("chart", type=Path, help="its extension picks the format")
    args = parser.parse_args()

    report = json.loads(args.json.read_text())
    cases = [case for case in report["cases"] if case["group"] in GROUPS]
    rows = range(len(cases))
    figure = Figure(figsize=(9, 1.2 + 0.2 * len(cases)), facecolor="white", layout="constrained")
    axes = figure.subplots()
    colours = ["#2a7ab0" if case["ratio"] >= case["target"] else "#d9822b" for case in cases]
    bars = axes.barh(rows, [case["ratio"] for case in cases], color=colours)
    axes.bar_label(bars, fmt="%.2f", label_type="center", color="white", fontsize=8)
    axes.scatter(
        [case["target"] for case in cases], rows, marker="|", color="black", label="target"
    )
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_yticks(rows, [f"{case['group']}: {case['case']}" for case in cases], fontsize=8)
    axes.set_ylim(len(cases), -1)
    axes.set_xlabel("Speed-up over Thrust (sets) or CUB (sums, filter)")
    axes.set_title(f"{report['device']}, {report['peers']}", fontsize=10)
    axes.legend(loc="upper right")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "warpset"}):
        figure.savefig(args.chart, metadata={"Date": None})


if __name__ == "__main__":
    main()
