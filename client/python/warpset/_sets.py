"""Set algebra on sorted multisets."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal, Protocol, TypeAlias, overload

import numpy as np

from warpset import _rules
from warpset._array import Array, Operand, derive
from warpset._columns import Columns, Rows, as_arrays, is_columns, listed
from warpset._dtypes import INT64, UINT64
from warpset._error import invalid
from warpset._graph import Step, Value, Weak
from warpset._promotion import beside, cast, key_dtype, mixes_signs
from warpset._rows import derive_keyed
from warpset._tracing import Function, Trace
from warpset.v1 import operations_pb2 as ops

__all__ = [
    "merge", "searchsorted", "set_difference", "set_intersection", "set_symmetric_difference",
    "set_union",
]  # fmt: skip

# A's value column or columns, and B's.
ValuePair: TypeAlias = "tuple[Columns, Columns | None]"

# The kinds that emit only elements of A.
_SUBSETS = (ops.SET_KIND_DIFFERENCE, ops.SET_KIND_INTERSECTION)


class SetCall(Protocol):
    @overload
    def __call__(
        self,
        a: Rows,
        b: Rows,
        *,
        values: None = None,
        key: Function | None = None,
        descending: bool = False,
    ) -> list[Array]: ...
    @overload
    def __call__(
        self,
        a: Operand,
        b: Operand,
        *,
        values: None = None,
        key: Function | None = None,
        descending: bool = False,
    ) -> Array: ...
    @overload
    def __call__(
        self,
        a: Columns,
        b: Columns,
        *,
        values: ValuePair,
        key: Function | None = None,
        descending: bool = False,
    ) -> tuple[Any, Any]: ...


def _set_call(name: str, kind: int, emits: str) -> SetCall:
    def call(
        a: Columns,
        b: Columns,
        *,
        values: ValuePair | None = None,
        key: Function | None = None,
        descending: bool = False,
    ) -> Any:
        rule = partial(combine, name, kind, descending)
        if values is None and key is None:
            return derive_keyed(name, rule, [a, b])[0]
        if values is not None and (not isinstance(values, tuple | list) or len(values) != 2):
            raise invalid(f"{name} takes values=(va, vb): the values of a, then those of b")
        a_values, b_values = values or (None, None)
        a_columns, b_columns = _columns(a_values), _columns(b_values)
        if kind not in _SUBSETS and len(a_columns) != len(b_columns):
            raise invalid(f"{name} emits elements of both sides, so both need the same columns")
        sides: list[Any] = [a, b]
        if key is not None:
            # The elements follow their keys, as values do.
            a, b = as_arrays(a), as_arrays(b)
            sides = _keys_of(name, key, a, b)
            a_columns, b_columns = listed(a) + a_columns, listed(b) + b_columns
        carried = a_columns if kind in _SUBSETS else a_columns + b_columns
        keys, *columns = derive_keyed(name, rule, sides, carried, results=1 + len(a_columns))
        if key is not None:
            width = len(listed(a))
            keys, columns = columns[:width] if is_columns(a) else columns[0], columns[width:]
        return keys if values is None else (keys, columns if is_columns(a_values) else columns[0])

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"""Of two sorted multisets, with m equal keys in `a` and n in `b`: {emits}.

    With `values=(va, vb)`, gives `(keys, values)`. Lists of columns give lists. With `key`,
    elements are sorted and compared by what that function gives for them.
    """
    return call


set_difference = _set_call("set_difference", ops.SET_KIND_DIFFERENCE, "a's last m - n")
set_intersection = _set_call("set_intersection", ops.SET_KIND_INTERSECTION, "a's first min(m, n)")
set_union = _set_call("set_union", ops.SET_KIND_UNION, "all of a's, then b's last n - m")
set_symmetric_difference = _set_call(
    "set_symmetric_difference", ops.SET_KIND_SYMMETRIC_DIFFERENCE, "the longer side's last |m - n|"
)
merge = _set_call("merge", ops.SET_KIND_MERGE, "all of a's, then all of b's")


def searchsorted(a: Columns, v: Columns, side: Literal["left", "right"] = "left") -> Array:
    """The index at which each of `v` would go into the ascending array, or rows, `a`."""
    if side not in ("left", "right"):
        raise invalid(f"side must be 'left' or 'right', not {side!r}")

    def rule(keys: Value, values: Value) -> list[Value]:
        keys, values = alike("searchsorted", keys, values)
        step = Step("search_sorted", sorted=keys, values=values, right=side == "right")
        return [Value(step, INT64, values.bound)]

    places: Array = derive_keyed("searchsorted", rule, [a, v], gives_keys=False)[0]
    return places


def subset(call: SetCall, a: Array, b: Array) -> Array:
    """A difference or an intersection that is exact for uint64 with a signed dtype too: it lies
    within `a`, so only the elements of `b` that a's 64 bits can hold matter.
    """

    def comparable(a: Value, b: Value) -> Value:
        if not mixes_signs((a, b)):
            return b
        is_signed = b.dtype.kind == "i"
        ufunc, limit = (np.greater_equal, 0) if is_signed else (np.less_equal, 2**63 - 1)
        fits = _rules.elementwise(ufunc, b, Value(Weak(limit), INT64, 1))
        return cast(_rules.select(b, fits), UINT64 if is_signed else INT64)

    return call(a, derive("subset", comparable, a, b))


def _keys_of(name: str, key: Function, a: Columns, b: Columns) -> list[Any]:
    if len(listed(a)) != len(listed(b)):
        raise invalid(f"{name} needs as many columns on each side")
    trace = Trace("key", key, a, rows=1)
    sides = [
        trace.apply(*map(partial(derive, name, beside), listed(side), listed(other)))
        for side, other in ((a, b), (b, a))
    ]
    return [side if trace.width > 1 else side[0] for side in sides]


def _columns(side: Any) -> list[Operand]:
    return [] if side is None else listed(side)


def alike(name: str, a: Value, b: Value) -> tuple[Value, Value]:
    dtype = key_dtype(name, (a, b))
    return cast(a, dtype), cast(b, dtype)


def combine(
    name: str, kind: int, descending: bool, a: Value, b: Value, *columns: Value
) -> list[Value]:
    a, b = alike(name, a, b)
    a_values, b_values = list(columns), []
    if kind not in _SUBSETS:
        half = len(columns) // 2
        pairs = [alike(name, *pair) for pair in zip(columns[:half], columns[half:], strict=True)]
        a_values, b_values = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    step = Step(
        "set_operation",
        kind=kind,
        a=a,
        b=b,
        a_values=a_values,
        b_values=b_values,
        descending=descending,
    )
    bound = a.bound if kind in _SUBSETS else a.bound + b.bound
    return step.results([a.dtype, *(column.dtype for column in a_values)], bound)
