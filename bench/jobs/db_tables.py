"""db-benchmark's tables, in random order and with no nulls. A string column holds int32 codes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import warpset as ws
from data import Random

# Each column's name is "TABLE.COLUMN".
NamedColumns = Iterator[tuple[str, ws.Array]]

# The benchmark's K: how many values a key of few groups has.
FEW = 100


def group_table(random: Random, rows: int) -> NamedColumns:
    """The table `g`. Its first three columns stand for strings."""
    many = max(rows // FEW, 1)
    keys = {"id1": FEW, "id2": FEW, "id3": many, "id4": FEW, "id5": FEW, "id6": many}
    for name, largest in (keys | {"v1": 5, "v2": 15}).items():
        yield f"g.{name}", random.integers(rows, largest, np.int32) + 1
    yield "g.v3", _measurements(random, rows)


def join_tables(random: Random, rows: int) -> NamedColumns:
    """`x`, and the tables that it is joined to: `small`, `medium` and `big`.

    Those have a row for each value of id1, of id2 and of id3. Nine tenths of a side's values are on
    the other side too. id4, id5 and id6 stand for the first three as strings.
    """
    sizes = {"small": max(rows // 10**6, 10), "medium": max(rows // 10**3, 10), "big": rows}
    keys = [_split_keys(random, size) for size in sizes.values()]
    yield from _key_columns(random, "x", [key.left for key in keys], rows)
    yield "x.v1", _measurements(random, rows)
    for width, (table, size) in enumerate(sizes.items(), 1):
        yield from _key_columns(random, table, [key.right for key in keys[:width]], size)
        yield f"{table}.v2", _measurements(random, size)


class _Values(NamedTuple):
    values: ws.Array
    length: int


class _Key(NamedTuple):
    left: _Values
    right: _Values


def _split_keys(random: Random, length: int) -> _Key:
    unshared = length // 10
    values = _permutation(random, length + unshared).astype(np.int32) + 1
    return _Key(_Values(values[:length], length), _Values(values[unshared:], length))


def _key_columns(random: Random, table: str, keys: list[_Values], rows: int) -> NamedColumns:
    """Each value occurs at least once."""
    for number, (values, length) in enumerate(keys, 1):
        places = _permutation(random, rows)
        column = values[ws.where(places < length, places, random.integers(rows, length, np.int64))]
        yield f"{table}.id{number}", column
        yield f"{table}.id{number + 3}", column


def _permutation(random: Random, length: int) -> ws.Array:
    return ws.argsort(random.bits(length))


def _measurements(random: Random, rows: int) -> ws.Array:
    """From 0 to 100, with six decimals."""
    millionths: ws.Array = random.integers(rows, 10**8 + 1, np.int32)
    return millionths / 1e6
