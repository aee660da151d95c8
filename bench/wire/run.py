"""Measures the wire over loopback, each case beside its peer.

warpset, warpset-server and wire_bench must be on PATH. A missed target is reported; only a row
that fails to run makes the exit code 1.
"""

import argparse
import dataclasses
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from programs import report_of, warpset_server
from rows import MIB, ROWS, Comparison, Setup


def describe(line: Comparison) -> str:
    verdict = {None: "", True: "met", False: "MISSED"}[line.met]
    if line.at_least is not None:
        verdict += f" (at least {line.at_least:.5g})"
    if line.at_most is not None:
        verdict += f" (at most {line.at_most:.5g})"
    return (
        f"  {line.case:31} {line.ours:9.2f} {line.unit:7} {line.ours / line.theirs:5.2f}x "
        f"{line.peer:21} {line.theirs:9.2f}  {verdict}"
    ).rstrip()


def run_row(name: str, setup: Setup) -> dict[str, Any]:
    print(name, flush=True)
    row: dict[str, Any] = {"comparisons": []}
    start = time.monotonic()
    try:
        for line in ROWS[name](setup):
            print(describe(line), flush=True)
            row["comparisons"].append({**dataclasses.asdict(line), "met": line.met})
    except Exception as error:  # The other rows are still worth having.
        print(f"  FAILED: {error}", flush=True)
        row["error"] = str(error)
    return {**row, "seconds": round(time.monotonic() - start, 1)}


def shrunk(setup: Setup) -> Setup:
    return dataclasses.replace(
        setup,
        transfer_bytes=32 * MIB,
        python_bytes=32 * MIB,
        one_shot_length=1 << 20,
        churn_length=1 << 20,
        crowd_bytes=8 * MIB,
        seconds=0.1,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["auto", "cuda", "cpu"], default="auto")
    parser.add_argument("--json", type=Path, metavar="FILE", help="rewritten after each row")
    parser.add_argument("--only", choices=ROWS, action="append", help="may be repeated")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    parser.add_argument("--repeats", type=int, default=3, help="best of this many transfers")
    args = parser.parse_args()

    rows: dict[str, dict[str, Any]] = {}
    with warpset_server(args.backend) as (address, _):
        info = report_of("warpset", "info", "--json", "--server", address)
        setup = Setup(address, info["backend"], args.repeats)
        setup = shrunk(setup) if args.quick else setup
        header = {"device": info["device"], "cores": len(os.sched_getaffinity(0))}
        print("{device}, {cores} cores".format(**header))
        for name in args.only or ROWS:
            rows[name] = run_row(name, setup)
            if args.json:
                report = {**header, "setup": dataclasses.asdict(setup), "rows": rows}
                args.json.write_text(json.dumps(report, indent=2) + "\n")
    return 1 if any("error" in row for row in rows.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
