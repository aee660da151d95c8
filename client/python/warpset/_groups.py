"""Sorting, keyed reductions, and the group-by that is one after the other."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from warpset import _rules
from warpset._array import Array, Operand, as_array, as_strings, derive_all, one_client
from warpset._columns import Columns, as_arrays, is_columns, listed
from warpset._dtypes import Number, scalar
from warpset._error import invalid
from warpset._functions import arange_like, where
from warpset._graph import Value
from warpset._reducers import GIVE_ROWS, Fold, Op, fold_runs, require_known
from warpset._scans import fold_by_key, number_runs
from warpset._tracing import Function, Trace

if TYPE_CHECKING:
    import pandas

__all__ = ["GroupBy", "Table", "argsort", "group_by", "reduce_by_key", "sort"]

_ColumnFold: TypeAlias = "tuple[Operand | None, Op | Function]"


def sort(
    keys: Columns,
    *columns: Operand,
    key: Function | None = None,
    descending: bool | Sequence[bool] = False,
) -> Any:
    """A stable sort by one key column, or by a list of them with the first most significant.

    Gives the keys alone, or a tuple of the keys and the columns, which follow them. With `key`, the
    order is that of what the function gives for each key: a value, or a tuple of them.
    `descending` is for all that are compared, or a list with a bool for each.
    """
    key_columns = listed(keys if key is None else as_arrays(keys))
    width = len(key_columns)
    computed = [] if key is None else Trace("key", key, keys, rows=1).apply(*key_columns)
    compared = len(computed) or width
    directions = _directions(descending, compared)

    def rule(*values: Value) -> list[Value]:
        return _rules.sort(values[:compared], values[compared:], directions)[len(computed) :]

    results = derive_all("sort", rule, [*computed, *key_columns, *columns], width + len(columns))
    sorted_keys = results[:width] if is_columns(keys) else results[0]
    return (sorted_keys, *results[width:]) if columns else sorted_keys


def argsort(
    keys: Columns,
    *,
    key: Function | None = None,
    descending: bool | Sequence[bool] = False,
    kind: str | None = None,
    stable: bool | None = None,
) -> Array:
    """The int64 rows in the order that `sort` gives them, whatever `kind` and `stable` say."""
    if kind not in (None, "stable", "quicksort", "mergesort", "heapsort"):
        raise invalid(f"kind must be one of NumPy's, such as 'stable', not {kind!r}")
    columns = [*map(as_array, listed(keys))]
    if key is not None:
        columns = Trace("key", key, keys, rows=1).apply(*columns)
    rows: Array = sort(columns, arange_like(columns[0]), descending=descending)[1]
    return rows


def reduce_by_key(
    keys: Columns,
    values: Columns | Sequence[Operand | None] | None,
    op: Op | Function | Sequence[Op | Function] = "sum",
    *,
    same: Function | None = None,
    bucket: Number | None = None,
    gap: Number | None = None,
    skipna: bool = False,
) -> tuple[Any, Any]:
    """Folds each run of consecutive equal keys, giving `(keys, values)`.

    Keys, values and `op` may be lists, and then lists come back. A count needs no values.
    With `bucket`, a run is the neighbours with the same floor(key / bucket), and with `gap`,
    those at most that far apart. Both apply to the last key column. `skipna` leaves out the NaNs
    among the values. A variance divides by the count less 1.

    An `op` may be an associative function of two rows, the earlier first, that gives a row of the
    same dtypes. With `same`, a run goes on while that function is true of a key and the next. A
    function gets the rows of a list of columns as tuples.
    """
    if bucket is not None and gap is not None:
        raise invalid("reduce_by_key takes a bucket or a gap, not both")
    if same is not None and (bucket is not None or gap is not None):
        raise invalid("same says which neighbours belong together, so give no bucket or gap")
    predicate = {
        name: scalar(distance, name)
        for name, distance in (("bucket", bucket), ("gap", gap))
        if distance is not None
    }
    keys = as_arrays(keys)
    key_columns = listed(keys)
    runs = key_columns if same is None else [number_runs(keys, same)]
    if callable(op):
        _require_no_skipna(skipna)
        results = fold_by_key(runs, values, op, predicate)
    else:
        results = _reduce_runs(runs, _folds(values, op), predicate, bool(skipna))
    run_keys, folded = results[: len(runs)], results[len(runs) :]
    if same is not None:
        run_keys = _reduce_runs(runs, [(key, "first") for key in key_columns], {}, False)[1:]
    # The keys may have been found from local arrays alone, and some folds too.
    client = one_client([*run_keys, *folded])
    for result in (*run_keys, *folded):
        result._client = client
    several = is_columns(values) or not (isinstance(op, str) or callable(op))
    return run_keys if is_columns(keys) else run_keys[0], folded if several else folded[0]


def group_by(keys: Columns | Mapping[str, Operand]) -> GroupBy:
    """Groups rows by unsorted keys: one column, a list of them, or a dict that names them."""
    if isinstance(keys, Mapping):
        return GroupBy(keys)
    if is_columns(keys):
        return GroupBy({f"key_{index}": key for index, key in enumerate(listed(keys))})
    return GroupBy({"key": listed(keys)[0]})


class GroupBy:
    def __init__(self, keys: Mapping[str, Operand]) -> None:
        if not keys:
            raise invalid("group_by needs at least one key column")
        self._keys = {name: as_array(key) for name, key in keys.items()}

    def agg(self, /, **aggregates: tuple[Operand | None, Op | Function] | bool) -> Table:
        """One row for each distinct key, ascending, with a column for each `name=(column, op)`.

        `skipna=True` leaves out the NaNs among the values. argmin and argmax give rows of the
        columns as they were passed.
        """
        skipna, named = split_skipna(aggregates)
        if clashes := self._keys.keys() & named.keys():
            raise invalid(f"{min(clashes)!r} already names a key column")
        # Each column goes through the sort once, however many aggregates read it.
        needed = {
            id(column): column
            for column, op in named.values()
            if column is not None and (op != "count" or skipna)
        }
        keys = list(self._keys.values())
        give_rows = [name for name, (_, op) in named.items() if op in GIVE_ROWS]
        carried = [*needed.values(), *([arange_like(keys[0])] if give_rows else [])]
        keys, *columns = sort(keys, *carried) if carried else (sort(keys),)
        in_order = dict(zip(needed, columns, strict=False))
        folds = [(in_order.get(id(column)), op) for column, op in named.values()]
        results = _reduce_runs(keys, folds, {}, skipna)
        table = dict(zip([*self._keys, *named], results, strict=True))
        for name in give_rows:
            rows = columns[-1][table[name]]
            table[name] = where(table[name] < 0, -1, rows) if skipna else rows
        return Table(table)


class Table(Mapping[str, Array]):
    """Lazy columns by name."""

    def __init__(self, columns: Mapping[str, Array]) -> None:
        self._columns = dict(columns)

    def to_pandas(self) -> pandas.DataFrame:
        """Fetches every column in one request. Identifiers come as text."""
        import pandas

        bound = [column for column in self.values() if column._client is not None]
        results = (bound or list(self.values()))[0]._blocking_client().run(*self.values())
        columns = [
            # pandas can't hold V16 or V32.
            as_strings(result, column.dtype) if result.dtype.kind == "V" else result
            for column, result in zip(self.values(), results, strict=True)
        ]
        return pandas.DataFrame(dict(zip(self, columns, strict=True)), copy=False)

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<warpset.Table of {', '.join(self)}, lazy>"


def split_skipna(aggregates: Mapping[str, Any]) -> tuple[bool, dict[str, Any]]:
    """Of agg's arguments: the option, and the pairs. `skipna=(column, op)` names a column."""
    named = dict(aggregates)
    is_option = isinstance(named.get("skipna"), bool | np.bool)
    skipna = is_option and bool(named.pop("skipna"))
    for name, pair in named.items():
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise invalid(f"give {name} as (column, op), or as (None, 'count')")
    return skipna, named


def _directions(descending: Any, width: int) -> bool | list[bool]:
    """A list only if they differ, since the server does more for a sort in one direction."""
    if not isinstance(descending, list | tuple) and not getattr(descending, "ndim", 0):
        descending = [descending or False] * width
    if len(descending) != width or not all(
        isinstance(d, int | np.bool | np.integer) for d in descending
    ):
        raise invalid(f"descending is a bool, or a list with one for each of the {width} keys")
    directions = [*map(bool, descending)]
    return directions if len(set(directions)) > 1 else directions[0]


def _folds(values: Any, op: Op | Sequence[Op | Function]) -> list[_ColumnFold]:
    """Pairs each op with its column."""
    if not isinstance(op, Sequence):
        raise invalid(f"op is a name such as 'sum', a function, or a list of them, not {op!r}")
    columns = listed(values)
    ops: Sequence[Op | Function] = [op] * len(columns) if isinstance(op, str) else op
    if not is_columns(values):
        columns = [None if values is None else as_array(columns[0])] * len(ops)
    if len(ops) != len(columns):
        raise invalid(f"{len(columns)} value columns need as many ops, not {len(ops)}")
    return list(zip(columns, ops, strict=True))


def _require_no_skipna(skipna: bool) -> None:
    if skipna:
        raise invalid("skipna is for named reducers; for a function, filter the NaNs out first")


def _reduce_runs(
    keys: Sequence[Operand],
    folds: Sequence[_ColumnFold],
    predicate: Mapping[str, object],
    skipna: bool,
) -> list[Array]:
    """The key columns of each run, then a column for each fold."""
    width = len(keys)
    named = [(column, op) for column, op in folds if not callable(op)]
    for column, op in named:
        require_known(op)
        if column is None and op != "count":
            raise invalid(f"{op} needs a value column; only count takes None")
    read = [(column is not None, op) for column, op in named]

    def rule(*values: Value) -> list[Value]:
        columns = iter(values[width:])
        typed = [Fold(next(columns) if given else None, op, skipna, ddof=1) for given, op in read]
        return fold_runs(values[:width], typed, predicate)

    operands = [*keys, *(column for column, _ in named if column is not None)]
    results = derive_all("reduce_by_key", rule, operands, width + len(named))
    for place, (column, function) in enumerate(folds, start=width):
        if callable(function):
            _require_no_skipna(skipna)
            if is_columns(column):
                raise invalid("each op of a list folds one column; give a function of rows alone")
            results.insert(place, fold_by_key(keys, column, function, predicate)[-1])
    return results
