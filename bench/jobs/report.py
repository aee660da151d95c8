"""Prints a line for each measurement as it is made, and a table of them all at the end."""

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from measure import Row, agree

MOST_ERROR_CHARACTERS = 240


class Report:
    """Compares each answer with its job's first, and keeps the JSON file up to date."""

    def __init__(self, path: Path | None, header: Row) -> None:
        self.header = header
        self._path = path
        self._rows: list[Row] = []
        self._first_answers: dict[str, tuple[str, Sequence[Any]]] = {}

    def attempt(self, job: str, tool: str, function: Callable[[], Row]) -> None:
        """Adds a row, even if its tool is absent or fails."""
        start = time.perf_counter()
        try:
            row = function()
        except ImportError as error:
            row = {"skipped": str(error)}
        except Exception as error:
            row = failure(error)
        self.add(job, tool, {**row, "seconds_with_setup": time.perf_counter() - start})

    def add(self, job: str, tool: str, row: Row) -> None:
        row = {"job": job, "tool": tool, **row}
        if (answer := row.pop("answer", None)) is not None:
            first_tool, first = self._first_answers.setdefault(job, (tool, answer))
            if not agree(answer, first):
                row["error"] = f"its answer differs from that of {first_tool}"
        self._rows.append(row)
        print(_line(row), flush=True)
        if self._path:
            self._path.write_text(json.dumps({**self.header, "rows": self._rows}, indent=1) + "\n")

    def passed(self) -> bool:
        return not any("error" in row for row in self._rows)

    def summary(self) -> str:
        lines = ["", "In ms: from Python / in the server's steps"]
        for job in dict.fromkeys(row["job"] for row in self._rows):
            rows = [row for row in self._rows if row["job"] == job and "skipped" not in row]
            if rows:
                lines.append(f"{job:<16}{_verdict(rows):<12}" + "; ".join(map(_cell, rows)))
                lines.extend(f"{'':<28}{line}" for line in _uploads_beside_duckdb(rows))
        return "\n".join(lines)


def failure(error: Exception) -> Row:
    return {"error": " ".join(f"{type(error).__name__}: {error}".split())}


def _verdict(rows: Sequence[Row]) -> str:
    if any("error" in row for row in rows):
        return "FAILED"
    return "checked" if any(row.get("checks") for row in rows) else "no peer"


def _uploads_beside_duckdb(rows: Sequence[Row]) -> list[str]:
    times = {row["tool"]: row["seconds"] for row in rows if "seconds" in row and "error" not in row}
    return [
        f"{tool}: {times['duckdb'] / seconds:.2f}x the speed of DuckDB with its data loaded"
        for tool, seconds in times.items()
        if tool.endswith(" with upload") and "duckdb" in times
    ]


def _cell(row: Row) -> str:
    if "error" in row:
        return f"{row['tool']} FAILED"
    times = (row[key] for key in ("seconds", "server_seconds") if key in row)
    return f"{row['tool']} " + " / ".join(f"{seconds * 1e3:.2f}" for seconds in times)


def _line(row: Row) -> str:
    parts = [f"{row['job']:<16}{row['tool']:<19}"]
    if "seconds" in row:
        parts.append(f"{row['seconds'] * 1e3:9.2f} ms")
    if "server_seconds" in row:
        parts.append(f"server {row['server_seconds'] * 1e3:8.3f}")
        parts.append(f"first {(row['first_seconds'] - row['seconds']) * 1e3:+5.0f}")
        parts.append(f"{len(row['timings']['steps'])} steps")
    if "bytes" in row:
        parts.append(f"{row['bytes'] / row['seconds'] / 1e9:.2f} GB/s")
    if "peak_bytes" in row:
        parts.append(f"client's peak {row['peak_bytes'] >> 20} MiB")
    if "skipped" in row:
        parts.append(f"skipped: {row['skipped']}")
    if "error" in row:
        parts.append(f"FAILED: {row['error'][:MOST_ERROR_CHARACTERS]}")
    return "  ".join(parts)
