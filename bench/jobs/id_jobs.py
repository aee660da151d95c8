"""Jobs on sorted sets of IDs: audience suppression, and one set difference."""

import array
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import warpset as ws
from job import Column, Columns, Job, Module, Peer, Query, occurs, on_cupy, on_duckdb, on_numpy

# The share of all IDs that each list has.
SHARES = {"a": 0.33, "b": 0.33, "c": 0.33, "required": 0.5, "optout": 0.15, "bounced": 0.04}
IDS_PER_ELEMENT = 0.6


def sparse_ids(xp: Module, uniform: Callable[[int], Column], count: int) -> Column:
    """Ascending, and spread over most of 64 bits as hashes are."""
    return xp.cumsum((uniform(count) * (1.9 * 2**64 / count)).astype(xp.uint64) + 1)


def draw_lists(ids: Column, uniform: Callable[[int], Column]) -> Columns:
    return {name: ids[uniform(len(ids)) < share] for name, share in SHARES.items()}


def sparse_lists(xp: Module, uniform: Callable[[int], Column], elements: int) -> Columns:
    return draw_lists(sparse_ids(xp, uniform, int(elements * IDS_PER_ELEMENT)), uniform)


def dense_lists(xp: Module, uniform: Callable[[int], Column], elements: int) -> Columns:
    return draw_lists(xp.arange(int(elements * IDS_PER_ELEMENT), dtype=xp.uint32), uniform)


def audience(lists: Mapping[str, ws.Array]) -> Sequence[ws.Array]:
    reached = ws.set_union(ws.set_union(lists["a"], lists["b"]), lists["c"])
    eligible = ws.set_intersection(reached, lists["required"])
    kept = ws.set_difference(ws.set_difference(eligible, lists["optout"]), lists["bounced"])
    return [ws.count(kept)]


def merged(*sets: Column) -> tuple[Column, Column]:
    """All elements in order, and whether each but the first repeats the one before.

    NumPy's stable sort merges sorted runs, which is quicker than its set calls or a search.
    """
    ids = np.concatenate(sets)
    ids.sort(kind="stable")
    return ids, ids[1:] == ids[:-1]


def audience_by_merging(_: Module, lists: Columns) -> Sequence[Any]:
    def union(*names: str) -> Column:
        ids, repeats = merged(*(lists[name] for name in names))
        return ids.compress(np.append(True, ~repeats))

    ids, repeats = merged(union("a", "b", "c"), lists["required"])
    eligible = ids[1:].compress(repeats)
    return difference_by_merging(np, {"a": eligible, "b": union("optout", "bounced")})


def audience_by_search(xp: Module, lists: Columns) -> Sequence[Any]:
    ids = lists["required"]
    a, b, c = (occurs(xp, ids, lists[name]) for name in "abc")
    ids = ids[a | b | c]
    suppressed = occurs(xp, ids, lists["optout"]) | occurs(xp, ids, lists["bounced"])
    return [xp.count_nonzero(~suppressed)]


def audience_by_table(xp: Module, lists: Columns) -> Sequence[Any]:
    wanted = xp.zeros(max(int(ids[-1]) for ids in lists.values()) + 1, bool)
    for name in "a", "b", "c", "optout", "bounced":
        wanted[lists[name]] = name in ("a", "b", "c")
    return [xp.count_nonzero(wanted[lists["required"]])]


def load_roaring(lists: Columns) -> Query:
    import pyroaring

    wide = lists["a"].dtype == np.uint64
    bitmap: Any = pyroaring.BitMap64 if wide else pyroaring.BitMap
    a, b, c, required, optout, bounced = (
        bitmap(array.array("Q" if wide else "I", lists[name].tobytes())) for name in SHARES
    )

    def query() -> Sequence[Any]:
        # A sparse ID is a container of its own, so intersecting first allocates the fewest.
        kept = required & a
        kept |= required & b
        kept |= required & c
        kept -= optout
        return [kept.difference_cardinality(bounced)]

    return query


AUDIENCE_IN_SQL = on_duckdb(
    """SELECT count(*) FROM required
       SEMI JOIN (FROM a UNION ALL FROM b UNION ALL FROM c) reached USING (id)
       ANTI JOIN (FROM optout UNION ALL FROM bounced) suppressed USING (id)""",
    {name: {"id": name} for name in SHARES},
)


def two_sets(xp: Module, uniform: Callable[[int], Column], elements: int) -> Columns:
    ids = sparse_ids(xp, uniform, elements)
    return {name: ids[uniform(elements) < 0.501] for name in "ab"}


def difference_by_merging(_: Module, sets: Columns) -> Sequence[Any]:
    return [len(sets["a"]) - np.count_nonzero(merged(sets["a"], sets["b"])[1])]


def difference_by_search(xp: Module, sets: Columns) -> Sequence[Any]:
    return [xp.count_nonzero(~occurs(xp, sets["a"], sets["b"]))]


def difference_by_setdiff1d(xp: Module, sets: Columns) -> Sequence[Any]:
    return [len(xp.setdiff1d(sets["a"], sets["b"], assume_unique=True))]


JOBS = [
    Job(
        "ids-sparse",
        "count ((a | b | c) & required) - optout - bounced, on sparse 64-bit IDs",
        sparse_lists,
        audience,
        [
            on_numpy(audience_by_merging),
            Peer("pyroaring", "one core, slow", load_roaring),
            AUDIENCE_IN_SQL,
            on_cupy(audience_by_search),
        ],
        sorted_sets=True,
    ),
    Job(
        "ids-dense",
        "the same on dense 32-bit IDs",
        dense_lists,
        audience,
        [
            on_numpy(audience_by_table),
            Peer("pyroaring", "one core", load_roaring),
            AUDIENCE_IN_SQL,
            on_cupy(audience_by_table),
        ],
        sorted_sets=True,
    ),
    Job(
        "difference",
        "count a - b, on sparse 64-bit IDs with half of a in b",
        two_sets,
        lambda sets: [ws.count(ws.set_difference(sets["a"], sets["b"]))],
        [
            on_numpy(difference_by_merging),
            on_cupy(difference_by_setdiff1d, "cupy setdiff1d"),
            on_cupy(difference_by_search, "cupy searchsorted"),
        ],
        sorted_sets=True,
    ),
]
