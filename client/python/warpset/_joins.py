"""Joins, and the other calls whose results are as long as their data says."""

from __future__ import annotations

from typing import Any

import numpy as np

from warpset import _rules
from warpset._array import Array, Operand, as_operand, derive, derive_all
from warpset._columns import Columns, is_columns, listed
from warpset._dtypes import BOOL, FLOAT64, INT64, LIMITS, holds, natural
from warpset._error import invalid
from warpset._graph import Local, Step, Value, Weak, WeakIdentifier
from warpset._promotion import cast, compared, key_dtype
from warpset._reducers import Fold, fold_runs
from warpset._rows import derive_keyed

__all__ = ["bincount", "join", "lookup", "repeat"]

# The most elements that an array can have.
_LONGEST = 2**48


def join(a: Columns, b: Columns) -> tuple[Array, Array]:
    """The rows of `a` and the rows of `b` whose keys are equal, by a's row and then b's.

    Neither need be sorted, and each may be a list of columns.
    """

    def rule(*sides: Value) -> list[Value]:
        left, right = compared("join", sides)
        step = Step("join", left=left, right=right)
        return step.results((INT64, INT64), min(left.bound * right.bound, _LONGEST))

    left, right = derive_keyed("join", rule, [a, b], results=2, gives_keys=False)
    return left, right


def lookup(keys: Columns, table_keys: Columns, values: Columns, default: Columns = 0) -> Any:
    """For each key, the value in the first row of the table that has it, or else `default`.

    `default` is one element, or an array with one for each key. A list of value columns gives a
    list, and may have a list of defaults.
    """
    columns = listed(values)
    width = len(columns)
    defaults: Any = default
    if not is_columns(values) or not isinstance(default, list | tuple):
        defaults = [default] * width
    if len(defaults) != width:
        raise invalid(f"{width} value columns need one default or as many, not {len(defaults)}")

    def rule(wanted: Value, table: Value, *rest: Value) -> list[Value]:
        wanted, table = compared("lookup", (wanted, table))
        found, missing = map(list, zip(*map(_alike, rest[:width], rest[width:]), strict=True))
        step = Step("lookup", keys=wanted, table_keys=table, values=found, defaults=missing)
        return step.results((column.dtype for column in found), wanted.bound)

    others = [*columns, *map(_default, defaults)]
    sides = [keys, table_keys]
    results = derive_keyed("lookup", rule, sides, others, results=width, gives_keys=False)
    return results if is_columns(values) else results[0]


def repeat(a: Columns, repeats: Operand) -> Any:
    """Each element, or row of a list of columns, so many times: one count, or one for each."""

    def rule(counts: Value, *columns: Value) -> list[Value]:
        counts, most = _naturals("repeat's counts", counts)
        step = Step("repeat", counts=counts, columns=list(columns))
        return step.results((c.dtype for c in columns), min(most * columns[0].bound, _LONGEST))

    columns = listed(a)
    results = derive_all("repeat", rule, [repeats, *columns], len(columns))
    return results if is_columns(a) else results[0]


def bincount(x: Operand, weights: Operand | None = None, minlength: int = 0) -> Array:
    """How often each number from 0 to the largest occurs, or the float64 sum of its weights."""
    if (shortest := natural(minlength, "minlength")) > _LONGEST:
        raise invalid(f"minlength is {shortest}, and no array has more than 2**48 elements")

    def rule(keys: Value, weights: Value | None = None) -> Value:
        keys, most = _naturals("bincount's elements", keys)
        if weights is None:
            step = Step("unique", values=keys, with_counts=True)
            used, totals = step.results((keys.dtype, INT64), keys.bound)
        else:
            keys, weights = _rules.sort([keys], [weights])
            used, totals = fold_runs([keys], [Fold(cast(weights, FLOAT64), "sum")], {})
        if used.dtype.itemsize == 8:  # Far too many bins mustn't wrap to a negative number.
            used = _rules.elementwise(np.minimum, used, _number(2**62))
        used = cast(used, INT64)
        bins = _bins(used, shortest, min(max(most + 1, shortest), _LONGEST))
        zero = cast(_number(0), totals.dtype)
        step = Step("lookup", keys=bins, table_keys=used, values=[totals], defaults=[zero])
        return Value(step, totals.dtype, bins.bound)

    return derive("bincount", rule, x, *([] if weights is None else [weights]))


def _default(given: Any) -> Array:
    """A NumPy number counts as a Python one, so that it doesn't change the result's dtype."""
    is_number = isinstance(given, np.generic) and given.dtype.kind in "iuf"
    return as_operand(given.item() if is_number else given)


def _alike(values: Value, default: Value) -> tuple[Value, Value]:
    """A number or text takes the values' dtype. An array is promoted with them."""
    dtype, source = values.dtype, default.source
    if isinstance(source, Weak) and dtype.kind != "f":
        number = source.number
        if dtype.kind == "V" and number == 0:
            return values, Value(Local(np.zeros(1, dtype)), dtype, 1)
        if dtype.kind == "V" or number % 1 != 0 or not holds(dtype, int(number), int(number)):
            raise invalid(
                f"lookup's values are {dtype}, which can't hold the default {number}; "
                "give another, and tell the missing keys with ws.isin"
            )
    if not isinstance(source, Weak | WeakIdentifier):
        dtype = key_dtype("lookup", (values, default))
    return cast(values, dtype), cast(default, dtype)


def _naturals(name: str, values: Value) -> tuple[Value, int]:
    """As integers, with a bound on the largest. The server checks those that aren't local."""
    local = values.source.array if isinstance(values.source, Local) else None
    if local is not None and not len(local):  # An empty list is float64.
        return cast(values, INT64), 0
    if values.dtype.kind not in "biu":
        raise invalid(f"{name} must be integers, not {values.dtype}")
    if local is not None and local.min() < 0:
        raise invalid(f"{name} can't be negative, and one is {local.min()}")
    most = LIMITS[values.dtype][1] if local is None else int(local.max())
    return cast(values, INT64) if values.dtype == BOOL else values, most


def _bins(used: Value, shortest: int, bound: int) -> Value:
    """0 to the largest of `used`. A negative one becomes the count, which the server refuses."""

    def extreme(reducer: _rules.Reducer, otherwise: int) -> Value:
        parts = Step("concatenate", parts=[used, cast(_number(otherwise), INT64)])
        return _rules.reduce(Value(parts, INT64, used.bound + 1), reducer)

    least = extreme("min", 0)
    length = _rules.elementwise(np.add, extreme("max", shortest - 1), _number(1))
    count = _rules.where(_rules.elementwise(np.less, least, _number(0)), least, length)
    step = Step("repeat", counts=count, columns=[cast(_number(0), BOOL)])
    return _rules.row_numbers(Value(step, BOOL, bound))


def _number(number: int) -> Value:
    return Value(Weak(number), INT64, 1)
