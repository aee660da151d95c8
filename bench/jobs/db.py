"""Times db-benchmark's group-by questions and joins, beside DuckDB on every core.

Each side has the tables loaded, and keeps its result as a table. A digest of that is compared.
Our time is the median from Python, and DuckDB's is its best run.
"""

import argparse
import contextlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import warpset as ws
from data import Random
from db_answers import DuckDB, digest, time_warpset
from db_questions import QUESTIONS, Question, Table
from db_tables import NamedColumns, group_table, join_tables
from measure import Row, agree
from report import MOST_ERROR_CHARACTERS, failure

from server import Server

# By the table that their questions all read.
GENERATORS: dict[str, Callable[[Random, int], NamedColumns]] = {"g": group_table, "x": join_tables}


def generate(c: ws.Client, questions: Sequence[Question], rows: int) -> Mapping[str, Table]:
    """Makes on the server the tables that the questions read. They share a generator."""
    tables: dict[str, dict[str, ws.Array]] = {name: {} for q in questions for name in q.tables}
    for name, column in GENERATORS[questions[0].tables[0]](Random(ws, c.arange), rows):
        table, _, field = name.partition(".")
        if table in tables:
            c.run(store={name: column}, optimize=False)
            tables[table][field] = c[name]
    return tables


def ask(c: ws.Client, peer: DuckDB | None, question: Question, tables: Mapping[str, Table]) -> Row:
    ours, answer = time_warpset(c, question, [tables[name] for name in question.tables])
    floats = [name for name, column in answer.items() if column.dtype.kind == "f"]
    found = digest(c, answer, floats)
    for name in answer:
        del c[f"answer.{name}"]
    row: Row = {"digest": found, "warpset": ours}
    if peer:
        theirs = peer.time(question)
        row |= {"duckdb": theirs, "speedup": theirs["seconds"] / ours["seconds"]}
        if sorted(answer) != sorted(theirs["columns"]):
            row["error"] = f"the columns are {[*answer]}, and DuckDB's {theirs['columns']}"
        elif not agree(found, expected := peer.digest([*answer], floats)):
            row["error"] = f"the digest is {found}, and DuckDB's {expected}"
    return row


def ask_all(
    server: Server, peer: DuckDB | None, questions: Sequence[Question], rows: int
) -> Iterator[Row]:
    errors = (ws.Error, peer.error) if peer else (ws.Error,)
    with server.client() as c:
        start = time.monotonic()
        tables = generate(c, questions, rows)
        if peer:
            for name, table in tables.items():
                peer.copy(c, name, table)
        print(f"Loaded {', '.join(tables)} in {time.monotonic() - start:.1f} s", flush=True)
        for question in questions:
            try:
                row = ask(c, peer, question, tables)
            except errors as error:
                row = failure(error)
            yield {"question": question.name, **row}
    if peer:
        for name in tables:
            peer.drop(name)


def line(row: Row) -> str:
    text = f"{row['question']:<10}"
    if ours := row.get("warpset"):
        times = ours["first_seconds"], ours["seconds"], ours["server_seconds"]
        text += f"{row['digest'][0]:>13,}" + "".join(f"{each * 1e3:>10.2f}" for each in times)
    if "duckdb" in row:
        text += f"{row['duckdb']['seconds'] * 1e3:>10.2f}{row['speedup']:>9.1f}x"
    if "error" in row:
        text += f"  FAILED: {row['error'][:MOST_ERROR_CHARACTERS]}"
    return text


def main() -> int:
    names = [question.name for question in QUESTIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--json", type=Path, metavar="FILE", help="rewritten after each question")
    add("--backend", choices=["auto", "cuda", "cpu"], default="auto")
    add("--only", nargs="+", choices=names, default=names, metavar="NAME", help=" ".join(names))
    add("--rows", type=lambda text: int(float(text)), default=10**8, help="by default, 1e8")
    add("--no-peer", action="store_true", help="skip DuckDB, and so the check of the answers")
    args = parser.parse_args()

    start = time.monotonic()
    peer = None if args.no_peer else DuckDB()
    rows: list[Row] = []
    header: Row = {"cores": len(os.sched_getaffinity(0)), "elements": args.rows}
    with contextlib.closing(Server(args.backend)) as server:
        with server.client() as c:
            header |= {"device": c.info().device, "duckdb": peer and peer.version}
        beside = f"DuckDB {peer.version} on {header['cores']} cores" if peer else "not checked"
        print(f"{header['device']}, {args.rows:,} rows, {beside}")
        titles = "First ms", "Then", "Server", "DuckDB", "Speed-up"
        print(f"{'':<10}{'Result rows':>13}{''.join(f'{title:>10}' for title in titles)}")
        for table in GENERATORS:
            questions = [q for q in QUESTIONS if q.tables[0] == table and q.name in args.only]
            for row in ask_all(server, peer, questions, args.rows) if questions else ():
                rows.append(row)
                print(line(row), flush=True)
                if args.json:
                    args.json.write_text(json.dumps({**header, "rows": rows}, indent=1) + "\n")

    passed = [row for row in rows if "error" not in row]
    if peer and passed:
        speedups = [row["speedup"] for row in passed]
        mean = statistics.geometric_mean(speedups)
        print(f"Speed-up: {mean:.1f}x in the geometric mean, and at least {min(speedups):.1f}x")
    failed = len(rows) - len(passed)
    print(f"Of {len(rows)} questions, {failed} failed. Took {time.monotonic() - start:.0f} s")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
