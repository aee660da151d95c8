"""Times `warpset-table filter`, from a Parquet file to another, beside DuckDB's anti-join.

Each row has a UUID as text and two numbers. The list has as many UUIDs as there are rows, and
those of half the rows. Each tool has the list loaded. warpset's time includes starting Python, and
only warpset promises the rows' order. A tenth of the rows shows whether its memory grows.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import warpset as ws
from measure import Row, measure
from numpy.typing import NDArray
from report import Report, failure
from warpset._dtypes import UUID
from warpset._identifiers import to_arrow
from warpset.tables._csv_text import as_text

from server import Server

ROW_GROUP = 1 << 20
# The command, and then its peak memory. The kernel's figure for a child includes its parent's.
COMMAND = """
import re, sys
from warpset.tables._command import main
code = main()
print(re.search(r"VmHWM:\\s*(\\d+) kB", open("/proc/self/status").read())[1])
sys.exit(code)
"""


def uuids(numbers: NDArray[np.uint64]) -> Any:
    """Distinct for distinct numbers, and evenly spread."""
    words = np.stack([2 * numbers, 2 * numbers + 1], axis=1)
    for multiplier in 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9:
        words *= multiplier
        words ^= words >> 31
    return to_arrow(words.view("V16").ravel(), UUID)


def ranges(rows: int) -> Iterator[NDArray[np.uint64]]:
    for start in range(0, rows, ROW_GROUP):
        yield np.arange(start, min(start + ROW_GROUP, rows), dtype=np.uint64)


def listed(rows: int) -> Iterator[Any]:
    """Those of the even numbers."""
    return (uuids(2 * numbers) for numbers in ranges(rows))


def write_rows(path: Path, rows: int) -> None:
    schema = pa.schema({"maid": pa.string(), "row": pa.int64(), "amount": pa.float64()})
    with pq.ParquetWriter(path, schema) as writer:
        for numbers in ranges(rows):
            columns = [as_text(uuids(numbers), "maid"), numbers, numbers % 1000 / 4]
            writer.write_table(pa.table(columns, schema.names).cast(schema))


def checked(row: Row, output: Path, rows: int) -> Row:
    """The odd rows must be left."""
    kept = pq.read_table(output, columns=["row"])["row"].to_numpy()
    if not np.array_equal(np.sort(kept), np.arange(1, rows, 2)):
        row["error"] = "other rows were kept"
    return {**row, "checks": True}


def time_warpset(address: str, source: Path, rows: int) -> Row:
    output = source.with_name("out.parquet")
    command = [sys.executable, "-c", COMMAND, "filter", str(source), "--column", "maid"]
    command += ["--not-in", "optout", "-o", str(output), "--server", address]
    row, done = measure(lambda: subprocess.run(command, capture_output=True, text=True))
    if done.returncode:
        return {"error": done.stderr.strip()}
    return checked({**row, "peak_bytes": int(done.stdout) << 10}, output, rows)


def time_duckdb(source: Path, rows: int) -> Row:
    import duckdb

    output = source.with_name("out.parquet")
    threads = len(os.sched_getaffinity(0))
    with duckdb.connect(config={"threads": threads, "preserve_insertion_order": False}) as database:
        database.register("source", pa.table({"id": pa.chunked_array(listed(rows))}))
        database.execute("CREATE TABLE optout AS SELECT id::UUID AS id FROM source")
        database.unregister("source")
        query = "FROM read_parquet($source) ANTI JOIN optout ON maid::UUID = id"
        paths = {"source": str(source), "output": str(output)}
        row, _ = measure(lambda: database.execute(f"COPY ({query}) TO $output", paths))
    return checked(row, output, rows)


def time_backend(report: Report, backend: str, sources: dict[str, tuple[Path, int]]) -> None:
    """The list is as long as the first source."""
    _, length = next(iter(sources.values()))
    with contextlib.closing(Server(backend)) as server:
        try:
            with ws.connect(server.address) as c:
                report.header["devices"][backend] = c.info().device
                c.put("optout", listed(length), as_set=True)
        except (ChildProcessError, ws.Error) as error:
            skips = backend == "cuda" and isinstance(error, ChildProcessError)  # There is no GPU.
            report.add("filter", backend, {"skipped": str(error)} if skips else failure(error))
            return
        for job, (source, rows) in sources.items():
            report.attempt(job, backend, partial(time_warpset, server.address, source, rows))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--json", type=Path, metavar="FILE", help="rewritten after each row")
    add("--rows", type=lambda text: int(float(text)), default=10**8, help="by default, 1e8")
    add("--backends", choices=["cuda", "cpu"], nargs="+", default=["cuda", "cpu"])
    add("--folder", type=Path, help="for the files, about 80 bytes a row; by default, $TMPDIR")
    args = parser.parse_args()

    header = {"cores": len(os.sched_getaffinity(0)), "elements": args.rows, "devices": {}}
    report = Report(args.json, header)
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        sizes = {"filter": args.rows, "filter-a-tenth": args.rows // 10}
        sources = {job: (Path(folder, f"{job}.parquet"), rows) for job, rows in sizes.items()}
        for source in sources.values():
            write_rows(*source)
        for backend in args.backends:
            time_backend(report, backend, sources)
        report.attempt("filter", "duckdb", partial(time_duckdb, *sources["filter"]))
    print(report.summary())
    return 0 if report.passed() else 1


if __name__ == "__main__":
    sys.exit(main())
