"""Rules for the operators and methods of an array: element-wise calls, indexing, reductions."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np

from warpset._dtypes import BOOL, FLOAT64, INT64, TO_PROTO, UINT64, DType, holds, scalar
from warpset._error import invalid
from warpset._graph import Local, Step, Value, Weak
from warpset._promotion import cast, common_dtype, mixes_signs, numpy_dtype
from warpset.v1 import operations_pb2 as ops

Reducer: TypeAlias = Literal[
    "sum", "prod", "min", "max", "mean", "count", "first", "last", "and", "or", "xor"
]

_REDUCERS = {
    name.removeprefix("REDUCER_").lower(): code for name, code in ops.Reducer.items() if code
}
_UNARY: dict[np.ufunc, int] = {
    np.negative: ops.UNARY_FUNCTION_NEGATIVE,
    np.absolute: ops.UNARY_FUNCTION_ABS,
    np.invert: ops.UNARY_FUNCTION_INVERT,
    np.floor: ops.UNARY_FUNCTION_FLOOR,
    np.ceil: ops.UNARY_FUNCTION_CEIL,
    np.isnan: ops.UNARY_FUNCTION_IS_NAN,
    np.isfinite: ops.UNARY_FUNCTION_IS_FINITE,
    np.sqrt: ops.UNARY_FUNCTION_SQRT,
    np.exp: ops.UNARY_FUNCTION_EXP,
    np.log: ops.UNARY_FUNCTION_LOG,
}
_COMPARISONS: dict[np.ufunc, int] = {
    np.equal: ops.BINARY_FUNCTION_EQUAL,
    np.not_equal: ops.BINARY_FUNCTION_NOT_EQUAL,
    np.less: ops.BINARY_FUNCTION_LESS,
    np.less_equal: ops.BINARY_FUNCTION_LESS_EQUAL,
    np.greater: ops.BINARY_FUNCTION_GREATER,
    np.greater_equal: ops.BINARY_FUNCTION_GREATER_EQUAL,
}
_BINARY: dict[np.ufunc, int] = {
    np.add: ops.BINARY_FUNCTION_ADD,
    np.subtract: ops.BINARY_FUNCTION_SUBTRACT,
    np.multiply: ops.BINARY_FUNCTION_MULTIPLY,
    np.divide: ops.BINARY_FUNCTION_DIVIDE,
    np.floor_divide: ops.BINARY_FUNCTION_FLOOR_DIVIDE,
    np.remainder: ops.BINARY_FUNCTION_REMAINDER,
    np.power: ops.BINARY_FUNCTION_POWER,
    np.minimum: ops.BINARY_FUNCTION_MINIMUM,
    np.maximum: ops.BINARY_FUNCTION_MAXIMUM,
    np.bitwise_and: ops.BINARY_FUNCTION_AND,
    np.bitwise_or: ops.BINARY_FUNCTION_OR,
    np.bitwise_xor: ops.BINARY_FUNCTION_XOR,
    np.left_shift: ops.BINARY_FUNCTION_SHIFT_LEFT,
    np.right_shift: ops.BINARY_FUNCTION_SHIFT_RIGHT,
    **_COMPARISONS,
}


def elementwise(ufunc: np.ufunc, *operands: Value) -> Value:
    return UFUNCS[ufunc](*operands)


def where(mask: Value, if_true: Value, if_false: Value) -> Value:
    dtype = common_dtype("where", (if_true, if_false))
    step = Step(
        "where", mask=cast(mask, BOOL), if_true=cast(if_true, dtype), if_false=cast(if_false, dtype)
    )
    return Value(step, dtype, max(mask.bound, if_true.bound, if_false.bound))


def select(values: Value, selector: Value) -> Value:
    """values[selector], for a mask or for indices."""
    if selector.dtype != BOOL:
        return take(values, selector)
    return Value(Step("filter", mask=selector, columns=[values]), values.dtype, values.bound)


def take(values: Value, indices: Value) -> Value:
    if isinstance(indices.source, Local) and indices.bound == 0:  # An empty list is float64.
        indices = cast(indices, INT64)
    if indices.dtype.kind not in "iu":
        raise invalid(f"indices must be integers, not {indices.dtype}")
    return Value(Step("take", values=values, indices=indices), values.dtype, indices.bound)


def cut(values: Value, part: slice) -> Value:
    """values[part]."""
    if part.step == 0:
        raise invalid("a slice's step can't be zero")
    start, stop, given_step = map(_slice_limit, (part.start, part.stop, part.step))
    step = 1 if given_step is None else given_step
    bound = values.bound
    if step > 0 and stop is not None and stop >= 0:
        bound = min(bound, max(stop - max(start or 0, 0), 0))
    elif step > 0 and start is not None and start < 0:
        bound = min(bound, -start)
    sliced = Step("slice", values=values, start=start, stop=stop, step=given_step)
    return Value(sliced, values.dtype, -(-bound // abs(step)))


def row_numbers(like: Value) -> Value:
    return Value(Step("arange", dtype=TO_PROTO[INT64], like=like), INT64, like.bound)


def sort(
    keys: Sequence[Value], columns: Sequence[Value], descending: bool | list[bool] = False
) -> list[Value]:
    """The keys and then the columns. `descending` is for all the keys, or has a bool for each."""
    operation = "sort_mixed" if isinstance(descending, list) else "sort"
    step = Step(operation, keys=list(keys), columns=list(columns), descending=descending)
    return step.results((value.dtype for value in (*keys, *columns)), keys[0].bound)


def reduce(values: Value, reducer: Reducer) -> Value:
    step = Step("reduce", values=values, reducer=reducer_code(reducer))
    return Value(step, reduced_dtype(reducer, values.dtype), 1)


def cumsum(values: Value) -> Value:
    return Value(Step("cumsum", values=values), reduced_dtype("sum", values.dtype), values.bound)


def reducer_code(reducer: Reducer) -> int:
    return _REDUCERS[reducer]


def reduced_dtype(reducer: Reducer, dtype: DType) -> DType:
    if reducer == "count":
        return INT64
    if dtype.kind != "f" and reducer in ("sum", "prod"):
        return UINT64 if dtype.kind == "u" else INT64
    return FLOAT64 if dtype.kind != "f" and reducer == "mean" else dtype


def _slice_limit(limit: SupportsIndex | None) -> int | None:
    return None if limit is None else max(-(2**63) + 1, min(operator.index(limit), 2**63 - 1))


@functools.cache
def _loop(ufunc: np.ufunc, dtype: DType) -> tuple[DType, DType]:
    """The dtype that NumPy computes in for operands of `dtype`, and that of its result."""
    if dtype.kind == "V":
        if ufunc not in (*_COMPARISONS, np.minimum, np.maximum):
            advice = "; for sets use ws.setdiff1d and its kin" if ufunc.nin == 2 else ""
            raise invalid(f"{ufunc.__name__} doesn't take {dtype}, which has no arithmetic{advice}")
        return dtype, BOOL if ufunc in _COMPARISONS else dtype
    try:
        loop: Any = ufunc.resolve_dtypes((*[np.dtype(dtype)] * ufunc.nin, None))
    except TypeError:
        raise invalid(f"{ufunc.__name__} doesn't take {dtype}; convert with .astype()") from None
    # The server has no float16.
    return loop[0], np.dtype(np.float32) if loop[-1] == np.float16 else loop[-1]


def _unary(ufunc: np.ufunc, values: Value) -> Value:
    values = cast(values, values.dtype)
    if values.dtype.kind in "biu" and ufunc in (np.floor, np.ceil):
        return values
    _, result = _loop(ufunc, values.dtype)
    return Value(Step("unary", function=_UNARY[ufunc], values=values), result, values.bound)


def _binary(ufunc: np.ufunc, common: DType, left: Value, right: Value) -> Value:
    dtype, result = _loop(ufunc, common)
    step = Step("binary", function=_BINARY[ufunc], left=cast(left, dtype), right=cast(right, dtype))
    return Value(step, result, max(left.bound, right.bound))


def _arithmetic(ufunc: np.ufunc, left: Value, right: Value) -> Value:
    operands = left, right
    # A quotient is a float anyway.
    dtype = numpy_dtype(operands) if ufunc is np.divide else common_dtype(ufunc.__name__, operands)
    if ufunc is np.power and dtype.kind in "iu" and _is_known_negative(right):
        raise invalid("integers have no negative powers; convert with .astype(float) first")
    return _binary(ufunc, dtype, left, right)


def _is_known_negative(value: Value) -> bool:
    if isinstance(value.source, Local):
        return bool(value.source.array.min(initial=0) < 0)
    return isinstance(value.source, Weak) and value.source.number < 0


def _compare(ufunc: np.ufunc, left: Value, right: Value) -> Value:
    """Exact for any two integers."""
    dtype = numpy_dtype((left, right))
    for side, other in (left, right), (right, left):
        if type(side.source) is not Weak or dtype.kind not in "iu":
            continue
        number = int(side.source.number)
        if not holds(dtype, number, number):
            # Every element lies on the same side of the number as 0 does.
            sign = 1 if number > 0 else -1
            answer = ufunc(sign, 0) if side is left else ufunc(0, sign)
            like = cast(other, other.dtype)
            step = Step("full", dtype=TO_PROTO[BOOL], value=scalar(answer, "value"), like=like)
            return Value(step, BOOL, other.bound)
    if dtype.kind != "f" or not mixes_signs((left, right)):
        return _binary(ufunc, dtype, left, right)

    signed = left if left.dtype.kind == "i" else right
    zero = Value(Weak(0), INT64, 1)
    as_unsigned = _binary(ufunc, UINT64, left, right)
    if ufunc(-1, 0) if signed is left else ufunc(0, -1):
        return _binary(np.bitwise_or, BOOL, as_unsigned, _compare(np.less, signed, zero))
    return _binary(np.bitwise_and, BOOL, as_unsigned, _compare(np.greater_equal, signed, zero))


# The rule of each ufunc that the server has.
UFUNCS: dict[np.ufunc, Callable[..., Value]] = {
    ufunc: functools.partial(rule, ufunc)
    for ufuncs, rule in ((_UNARY, _unary), (_BINARY, _arithmetic), (_COMPARISONS, _compare))
    for ufunc in ufuncs
}
