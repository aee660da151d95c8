"""Timing, and the report that the rows go into."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

Row: TypeAlias = dict[str, Any]

# Anything quicker is repeated until it has taken this long, and its first run is left out.
ENOUGH_SECONDS = 0.7
MOST_RUNS = 102


def measure(function: Callable[[], Any]) -> tuple[Row, Any]:
    """The median time, and what the last run gave."""
    times: list[float] = []
    while sum(times) < ENOUGH_SECONDS and len(times) < MOST_RUNS:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    times = times[1:] or times
    return {"seconds": statistics.median(times), "runs": len(times)}, result


def flatten(answer: Sequence[Any]) -> list[float]:
    return [number for part in answer for number in np.ravel(part).tolist()]


def attempt(job: str, tool: str, function: Callable[[], Row]) -> Row:
    """A row, even if its tool is absent or fails."""
    start = time.perf_counter()
    try:
        row = function()
    except ImportError as error:
        row = {"skipped": str(error)}
    except Exception as error:
        row = {"error": f"{type(error).__name__}: {error}"}
    return {"job": job, "tool": tool, **row, "seconds_with_setup": time.perf_counter() - start}


class Report:
    """Checks each row against its job's reference tool, and keeps the JSON file up to date."""

    def __init__(self, path: Path | None, references: dict[str, str], header: Row) -> None:
        self.header = header
        self._path = path
        self._references = references
        self._rows: list[Row] = []

    def add(self, row: Row) -> None:
        self._rows.append(row)
        print(_line(row), file=sys.stderr, flush=True)
        answers = {(r["job"], r["tool"]): r["answer"] for r in self._rows if "answer" in r}
        for each in self._rows:
            reference = answers.get((each["job"], self._references.get(each["job"])))
            if "answer" in each and reference is not None:
                each["correct"] = _agree(each["answer"], reference)
        if self._path:
            self._path.write_text(json.dumps({**self.header, "rows": self._rows}, indent=1) + "\n")

    def passed(self) -> bool:
        return all(row.get("correct") or "skipped" in row for row in self._rows)

    def table(self) -> str:
        return "\n".join(
            _line(row) + ("" if row.get("correct") or "seconds" not in row else "  NOT CONFIRMED")
            for row in sorted(self._rows, key=lambda row: (row["job"], row.get("seconds", np.inf)))
        )


def _agree(answer: list[float], reference: list[float]) -> bool:
    """Integers exactly. A float sum depends on the order of addition."""
    return len(answer) == len(reference) and all(
        abs(a - b) <= 1e-9 * abs(b) if isinstance(b, float) else a == b
        for a, b in zip(answer, reference, strict=True)
    )


def _line(row: Row) -> str:
    if "seconds" in row:
        rate = f"  {row['bytes'] / row['seconds'] / 1e9:.2f} GB/s" if "bytes" in row else ""
        outcome = f"{row['seconds'] * 1e3:12.2f} ms{rate}"
    else:
        outcome = f"skipped: {row['skipped']}" if "skipped" in row else f"FAILED: {row['error']}"
    return f"{row['job']:<13} {row['tool']:<34} {outcome}"
