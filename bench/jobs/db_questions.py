"""db-benchmark's ten group-by questions and five joins, for warpset and in SQL."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import warpset as ws

Table: TypeAlias = Mapping[str, ws.Array]


class Question(NamedTuple):
    name: str
    # What `ask` is called with.
    tables: tuple[str, ...]
    ask: Callable[..., Table]
    # Its columns have the same names.
    sql: str


def by(g: Table, *keys: str) -> ws.GroupBy:
    return ws.group_by({key: g[key] for key in keys})


def sum_by_few(g: Table) -> Table:
    return by(g, "id1").agg(v1=(g["v1"], "sum"))


def sum_by_pairs(g: Table) -> Table:
    return by(g, "id1", "id2").agg(v1=(g["v1"], "sum"))


def sum_and_mean_by_many(g: Table) -> Table:
    return by(g, "id3").agg(v1=(g["v1"], "sum"), v3=(g["v3"], "mean"))


def means_by_few(g: Table) -> Table:
    return by(g, "id4").agg(v1=(g["v1"], "mean"), v2=(g["v2"], "mean"), v3=(g["v3"], "mean"))


def sums_by_many(g: Table) -> Table:
    return by(g, "id6").agg(v1=(g["v1"], "sum"), v2=(g["v2"], "sum"), v3=(g["v3"], "sum"))


def median_and_deviation(g: Table) -> Table:
    return by(g, "id4", "id5").agg(middle=(g["v3"], "median"), spread=(g["v3"], "std"))


def range_by_many(g: Table) -> Table:
    ends = by(g, "id3").agg(most=(g["v1"], "max"), least=(g["v2"], "min"))
    return {"id3": ends["id3"], "width": ends["most"] - ends["least"]}


def largest_two(g: Table) -> Table:
    id6, v3 = ws.sort([g["id6"], g["v3"]])
    kept = ws.searchsorted(id6, id6, "right") - ws.arange_like(id6) <= 2
    return {"id6": id6[kept], "v3": v3[kept]}


def squared_correlation(g: Table) -> Table:
    keys, *terms = ws.sort([g["id2"], g["id4"]], x := g["v1"], y := g["v2"], x * x, y * y, x * y)
    (id2, id4), (x, y, xx, yy, xy) = ws.reduce_by_key(keys, terms, "mean")
    return {"id2": id2, "id4": id4, "r2": (xy - x * y) ** 2 / ((xx - x * x) * (yy - y * y))}


def sum_by_every_key(g: Table) -> Table:
    groups = by(g, "id1", "id2", "id3", "id4", "id5", "id6")
    return groups.agg(v3=(g["v3"], "sum"), n=(None, "count"))


def inner_join(x: Table, y: Table, key: str) -> Table:
    left, right = ws.join(x[key], y[key])
    found = {f"y_{name}": y[name][right] for name in y if name != key}
    return {name: x[name][left] for name in x} | found


def left_join(x: Table, y: Table, key: str) -> Table:
    """y's keys are distinct. A missing code is 0, which no string has."""
    missing = {name: np.nan if name == "v2" else 0 for name in y if name != key}
    found = ws.lookup(x[key], y[key], [y[name] for name in missing], [*missing.values()])
    return {**x, **{f"y_{name}": column for name, column in zip(missing, found, strict=True)}}


def _grouping(number: int, ask: Callable[[Table], Table], keys: str, results: str) -> Question:
    return Question(f"group{number}", ("g",), ask, f"SELECT {keys}, {results} FROM g GROUP BY ALL")


def _join(number: int, table: str, key: str, others: str, outer: bool = False) -> Question:
    join, words = (left_join, "LEFT JOIN") if outer else (inner_join, "JOIN")
    found = ", ".join(f"y.{name} AS y_{name}" for name in others.split())
    sql = f"SELECT x.*, {found} FROM x {words} {table} AS y USING ({key})"
    return Question(f"join{number}", ("x", table), lambda x, y: join(x, y, key), sql)


QUESTIONS = [
    _grouping(1, sum_by_few, "id1", "sum(v1) AS v1"),
    _grouping(2, sum_by_pairs, "id1, id2", "sum(v1) AS v1"),
    _grouping(3, sum_and_mean_by_many, "id3", "sum(v1) AS v1, avg(v3) AS v3"),
    _grouping(4, means_by_few, "id4", "avg(v1) AS v1, avg(v2) AS v2, avg(v3) AS v3"),
    _grouping(5, sums_by_many, "id6", "sum(v1) AS v1, sum(v2) AS v2, sum(v3) AS v3"),
    _grouping(6, median_and_deviation, "id4, id5", "median(v3) AS middle, stddev(v3) AS spread"),
    _grouping(7, range_by_many, "id3", "max(v1) - min(v2) AS width"),
    Question(
        "group8",
        ("g",),
        largest_two,
        "SELECT id6, unnest(two) AS v3 FROM (SELECT id6, max(v3, 2) AS two FROM g GROUP BY id6)",
    ),
    _grouping(9, squared_correlation, "id2, id4", "pow(corr(v1, v2), 2) AS r2"),
    _grouping(10, sum_by_every_key, "id1, id2, id3, id4, id5, id6", "sum(v3) AS v3, count(*) AS n"),
    _join(1, "small", "id1", "id4 v2"),
    _join(2, "medium", "id2", "id1 id4 id5 v2"),
    _join(3, "medium", "id2", "id1 id4 id5 v2", outer=True),
    _join(4, "medium", "id5", "id1 id2 id4 v2"),
    _join(5, "big", "id3", "id1 id2 id4 id5 id6 v2"),
]
