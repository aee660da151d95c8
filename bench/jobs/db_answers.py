"""Times a question on either side, and digests the answer, whose rows may be in any order.

A digest gives each row a weight: the product of its integers, each offset by its place. It is the
count, the sum of the weights, and the weighted sum of each float column. A null or NaN counts as 0.
"""

import dataclasses
import os
import statistics
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import warpset as ws
from db_questions import Question, Table
from measure import Row, measure, step_seconds

WEIGHT_MODULUS = 2**31 - 1
# DuckDB runs twice, and then again until it has had so long.
PEER_SECONDS = 0.5


def time_warpset(c: ws.Client, question: Question, tables: Sequence[Table]) -> tuple[Row, Table]:
    """Building the expression is part of the time, and so is dropping the last run's result."""
    runs: list[ws.Results] = []

    def run() -> None:
        result = question.ask(*tables)
        runs.append(c.run(store={f"answer.{name}": column for name, column in result.items()}))

    row, _ = measure(run)
    row["server_seconds"] = statistics.median(step_seconds(r.timings) for r in runs[1:] or runs)
    row["timings"] = dataclasses.asdict(runs[-1].timings)
    return row, {name.removeprefix("answer."): c[name] for name in runs[-1].stored}


def digest(c: ws.Client, table: Table, floats: Sequence[str]) -> list[Any]:
    weight, *others = (table[name].astype(np.int64) for name in table if name not in floats)
    for place, column in enumerate(others, 1):
        weight = weight * (column + place) % WEIGHT_MODULUS
    finite = (ws.where(ws.isnan(table[name]), 0, table[name]) for name in floats)
    sums = [ws.count(weight), weight.sum(), *((column * weight).sum() for column in finite)]
    return [part.item() for part in c.run(*sums, optimize=False)]


class DuckDB:
    """In memory, on every core."""

    def __init__(self) -> None:
        import duckdb

        threads = len(os.sched_getaffinity(0))
        self.version: str = duckdb.__version__
        self.error: type[Exception] = duckdb.Error
        self._database = duckdb.connect(
            config={"threads": threads, "preserve_insertion_order": False}
        )

    def copy(self, c: ws.Client, name: str, table: Table) -> None:
        import pyarrow

        columns = dict(zip(table, c.run(*table.values()), strict=True))
        self._database.register("source", pyarrow.table(columns))
        self._database.execute(f"CREATE TABLE {name} AS FROM source")
        self._database.unregister("source")

    def drop(self, name: str) -> None:
        self._database.execute(f"DROP TABLE IF EXISTS {name}")

    def time(self, question: Question) -> Row:
        times: list[float] = []
        while len(times) < 2 or sum(times) < PEER_SECONDS:
            self.drop("answer")
            start = time.perf_counter()
            self._database.execute(f"CREATE TEMP TABLE answer AS {question.sql}")
            times.append(time.perf_counter() - start)
        columns = self._database.table("answer").columns
        return {"seconds": min(times), "runs": len(times), "columns": columns}

    def digest(self, names: Sequence[str], floats: Sequence[str]) -> list[Any]:
        """Of the last answer."""
        weight, *others = (f"coalesce({name}, 0)::BIGINT" for name in names if name not in floats)
        for place, column in enumerate(others, 1):
            weight = f"({weight} * ({column} + {place}) % {WEIGHT_MODULUS})"
        sums = "".join(f", fsum(if(NOT isnan({name}), {name}, 0) * weight)" for name in floats)
        sql = f"SELECT count(*), sum(weight){sums} FROM (SELECT *, {weight} AS weight FROM answer)"
        return list(self._database.execute(sql).fetchall()[0])
