"""What a benchmarked job consists of, and the pieces that its peers share."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import warpset as ws

# NumPy or CuPy, and an array of either.
Module: TypeAlias = Any
Column: TypeAlias = Any
Columns: TypeAlias = Mapping[str, Column]
# Gives a job's small answer, as numbers and arrays of them. It is the part that is timed.
Query: TypeAlias = Callable[[], Sequence[Any]]


@dataclass(frozen=True)
class Peer:
    name: str
    # "one core, slow" gets a process to itself, as it takes as long as all the others.
    runs_on: Literal["one core", "one core, slow", "all cores", "gpu"]
    load: Callable[[Columns], Query]


@dataclass(frozen=True)
class Job:
    name: str
    description: str
    # Makes about so many elements with the module, from a function that gives n uniform floats.
    generate: Callable[[Module, Callable[[int], Column], int], Columns]
    query: Callable[[Mapping[str, ws.Array]], Sequence[ws.Array]]
    # The first one's answer is the reference.
    peers: Sequence[Peer]
    sorted_sets: bool = False


def on_numpy(function: Callable[[Module, Columns], Sequence[Any]], name: str = "numpy") -> Peer:
    return Peer(name, "one core", lambda data: lambda: function(np, data))


def on_cupy(function: Callable[[Module, Columns], Sequence[Any]], name: str = "cupy") -> Peer:
    def load(data: Columns) -> Query:
        import cupy

        resident = {name: cupy.asarray(column) for name, column in data.items()}
        return lambda: [cupy.asnumpy(part) for part in function(cupy, resident)]

    return Peer(name, "gpu", load)


def on_duckdb(sql: str, tables: Mapping[str, Mapping[str, str]]) -> Peer:
    """`tables` gives, for each table, the array that each of its columns is loaded from."""

    def load(data: Columns) -> Query:
        import duckdb
        import pyarrow

        threads = len(os.sched_getaffinity(0))
        database = duckdb.connect(config={"threads": threads, "preserve_insertion_order": False})
        for table, columns in tables.items():
            source = pyarrow.table({column: data[array] for column, array in columns.items()})
            database.register("source", source)
            database.execute(f"CREATE TABLE {table} AS FROM source")
        return lambda: database.execute(sql).fetchall()[0]

    return Peer("duckdb", "all cores", load)


def occurs(xp: Module, values: Column, ascending: Column) -> Column:
    """Quicker than `isin`, which can't be told that its set is sorted."""
    places = xp.searchsorted(ascending, values)
    return ascending[xp.minimum(places, len(ascending) - 1)] == values


def top_ten(xp: Module, scores: Column) -> Column:
    """The rows of the highest scores, ties by row, without sorting them all."""
    rows = xp.flatnonzero(scores >= xp.partition(scores, len(scores) - 10)[-10])
    return rows[xp.lexsort(xp.stack([rows.astype(scores.dtype), -scores[rows]]))[:10]]
