"""Brings operands to one dtype, as the server never converts one.

The rules are NumPy 2's, except where they would take 64-bit IDs through floats.
"""

from collections.abc import Sequence

import numpy as np

from warpset._dtypes import (
    ADVICE,
    BOOL,
    INT64,
    TO_PROTO,
    UINT64,
    DType,
    IdentifierDType,
    exact_integers,
    holds,
)
from warpset._error import invalid
from warpset._graph import Local, Step, Value, Weak, WeakIdentifier
from warpset._identifiers import identifier_array

# Converting such floats back would give other IDs, so this goes before any advice to convert.
_ROUNDED_IDS = "if the floats are IDs they may have lost digits, so load them again as integers"


def cast(value: Value, dtype: DType) -> Value:
    if type(value.source) is Weak:
        number = value.source.number
        try:
            return Value(Local(np.array([number], dtype)), dtype, 1)
        except OverflowError:
            raise invalid(f"{number} doesn't fit in {dtype}; widen with .astype() first") from None
    if type(value.source) is WeakIdentifier:
        if not isinstance(dtype, IdentifierDType):
            raise invalid(ADVICE["U"])
        return Value(Local(identifier_array(value.source.item, dtype)), dtype, 1)
    if value.dtype == dtype:
        return value
    if dtype.kind == "V" and _is_empty_list(value):
        return Value(Local(np.empty(0, dtype)), dtype, 0)
    if "V" in (value.dtype.kind, dtype.kind) and value.dtype.itemsize != dtype.itemsize:
        raise invalid(
            f"{value.dtype} can't be converted to {dtype}: of identifiers, only uuid and bytes16 "
            "convert to each other. ws.pack makes keys of numbers, and ws.hash numbers of keys"
        )
    return Value(Step("cast", values=value, dtype=TO_PROTO[dtype]), dtype, value.bound)


def widen(values: Value, dtype: DType) -> Value:
    """A lazy array's elements can't be checked, so `dtype` must hold every value of its dtype."""
    if dtype.kind in "iu" and not np.can_cast(values.dtype, dtype):
        advice = f"{_ROUNDED_IDS}; otherwise " * (values.dtype.kind == "f") + "use .astype"
        raise invalid(f"{dtype} may not hold a lazy array of {values.dtype}; {advice}")
    return cast(values, dtype)


def numpy_dtype(values: Sequence[Value]) -> DType:
    """NumPy's, except that a number past int64 is uint64 beside only bools and numbers."""
    if len(values) == 2 and (kept := _kept_dtype(*values)) is not None:
        return kept
    if any(value.dtype.kind == "V" for value in values):
        return _identifier_dtype(values)
    numbers = [v.source.number for v in values if isinstance(v.source, Weak)]
    dtypes = [v.dtype for v in values if not isinstance(v.source, Weak)]
    dtype: DType = np.result_type(*dtypes, *numbers)
    if dtype == INT64 and all(each == BOOL for each in dtypes) and max(numbers) >= 2**63:
        return UINT64
    return dtype


def mixes_signs(values: Sequence[Value]) -> bool:
    """Whether these are integers that no integer dtype covers: uint64 with a signed one."""
    for value in values:
        if value.dtype.kind == "f":
            return False
    return numpy_dtype(values).kind == "f"


def common_dtype(name: str, values: Sequence[Value]) -> DType:
    """For arithmetic, where an operand that is a float makes the result one."""
    dtype = numpy_dtype(values)
    if dtype.kind == "f" and mixes_signs(values):
        return _without_floats(name, values)
    return dtype


def key_dtype(name: str, values: Sequence[Value]) -> DType:
    """For keys and other elements that are passed on, which must all survive exactly."""
    dtype = values[0].dtype
    if all(value.dtype == dtype for value in values):
        return dtype
    # NumPy calls an empty list float64, which says nothing about the others.
    values = [v for v in values if not _is_empty_list(v)] or values
    dtype = numpy_dtype(values)
    if dtype.kind == "f" and any(v.dtype.kind != "f" and v.dtype.itemsize == 8 for v in values):
        return _without_floats(name, values)
    return dtype


def compared(name: str, values: Sequence[Value]) -> list[Value]:
    """In one dtype, for keys that are compared and not passed on, so that any exact dtype will do.

    Lists take the arrays' dtype if they fit it, which spares converting the arrays.
    """
    arrays = [value for value in values if not _is_list(value)]
    dtype = key_dtype(name, arrays or values)
    narrowed = []
    for value in values:
        if isinstance(value.source, Local) and _is_list_within(value, dtype):
            value = Value(Local(value.source.array.astype(dtype), untyped=True), dtype, value.bound)
        narrowed.append(value)
    dtype = key_dtype(name, narrowed)
    return [cast(value, dtype) for value in narrowed]


def beside(value: Value, other: Value) -> Value:
    """A list in the other's dtype, where its own says nothing or is at odds: it is empty, or it
    holds integers and the other is uint64. Anything else is unchanged.
    """
    adopts = _is_empty_list(value) or (other.dtype == UINT64 and _is_list_within(value, UINT64))
    return cast(value, other.dtype) if adopts else value


def _kept_dtype(left: Value, right: Value) -> DType | None:
    """Spares asking NumPy in the usual cases: arrays of one dtype, or a number that takes one's."""
    if type(left.source) is Weak:
        left, right = right, left
    if type(left.source) is Weak or left.dtype.kind == "V":
        return None
    if type(right.source) is not Weak:
        return left.dtype if left.dtype is right.dtype else None
    return left.dtype if left.dtype.kind in ("f" if right.dtype.kind == "f" else "iuf") else None


def _identifier_dtype(values: Sequence[Value]) -> DType:
    """Identifiers are never promoted."""
    typed = (v for v in values if type(v.source) is not WeakIdentifier and not _is_empty_list(v))
    dtypes = list(dict.fromkeys(value.dtype for value in typed))
    if not any(dtype.kind == "V" for dtype in dtypes):
        raise invalid(ADVICE["U"])
    if len(dtypes) == 1:
        return dtypes[0]
    advice = "they hold different kinds of ID"
    if all(dtype.itemsize == 16 for dtype in dtypes):
        advice = 'a bare V16 is bytes16, so if both hold UUIDs, convert it with .astype("uuid")'
    raise invalid(f"{' and '.join(map(str, dtypes))} can't be mixed: {advice}")


def _without_floats(name: str, values: Sequence[Value]) -> DType:
    """One operand's dtype, if the others are narrower, or are lists of integers that fit it."""
    dtypes = dict.fromkeys(value.dtype for value in values)
    for dtype in dtypes:
        if all(_widens(value.dtype, dtype) or _is_list_within(value, dtype) for value in values):
            return dtype
    names = " and ".join(map(str, dtypes))
    advice = "convert one side with .astype()"
    if any(dtype.kind == "f" for dtype in dtypes):
        advice = f"{_ROUNDED_IDS}; otherwise {advice}"
    elif name in ("subtract", "bitwise_and", "bitwise_or", "bitwise_xor"):
        advice += "; operators go element by element, so for sets use ws.setdiff1d and its kin"
    raise invalid(
        f"{name} of {names} would go through float64, which can't hold every 64-bit integer; "
        + advice
    )


def _widens(narrow: DType, wide: DType) -> bool:
    """NumPy also calls it safe to make floats of 64-bit integers."""
    return (narrow.kind == "f") == (wide.kind == "f") and np.can_cast(narrow, wide)


def _is_list(value: Value) -> bool:
    return isinstance(value.source, Local) and value.source.untyped


def _is_empty_list(value: Value) -> bool:
    return not value.bound and _is_list(value)


def _is_list_within(value: Value, dtype: DType) -> bool:
    source = value.source
    if not (isinstance(source, Local) and source.untyped) or value.dtype.kind in "fV":
        return False
    low, high = int(source.array.min(initial=0)), int(source.array.max(initial=0))
    if dtype.kind == "f":
        return max(-low, high) <= exact_integers(dtype)
    return dtype.kind in "iu" and holds(dtype, low, high)
