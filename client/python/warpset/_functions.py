"""Element-wise calls, fills and rearrangements."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from warpset import _rules
from warpset._array import Array, Operand, as_array, as_operand, derive, elementwise
from warpset._dtypes import TO_PROTO, UINT32, Number, natural, scalar, supported
from warpset._error import invalid
from warpset._graph import Step, Value
from warpset._identifiers import SINGLE, Identifier
from warpset._ingest import element
from warpset._promotion import cast, key_dtype

__all__ = [
    "abs", "arange_like", "ballot", "ceil", "concatenate", "count", "cumsum", "exp", "fill",
    "fill_n", "floor", "full_like", "isfinite", "isnan", "log", "maximum", "minimum", "power",
    "sqrt", "take", "where",
]  # fmt: skip


def abs(x: Operand) -> Array:
    return elementwise(np.absolute, x)


def floor(x: Operand) -> Array:
    return elementwise(np.floor, x)


def ceil(x: Operand) -> Array:
    return elementwise(np.ceil, x)


def sqrt(x: Operand) -> Array:
    return elementwise(np.sqrt, x)


def exp(x: Operand) -> Array:
    return elementwise(np.exp, x)


def log(x: Operand) -> Array:
    """The natural logarithm."""
    return elementwise(np.log, x)


def power(base: Operand, exponent: Operand) -> Array:
    return elementwise(np.power, base, exponent)


def isnan(x: Operand) -> Array:
    return elementwise(np.isnan, x)


def isfinite(x: Operand) -> Array:
    return elementwise(np.isfinite, x)


def minimum(a: Operand, b: Operand) -> Array:
    return elementwise(np.minimum, a, b)


def maximum(a: Operand, b: Operand) -> Array:
    return elementwise(np.maximum, a, b)


def where(condition: Operand, x: Operand, y: Operand) -> Array:
    """`x` where the condition holds, and `y` elsewhere."""
    return derive("where", _rules.where, condition, as_operand(x), as_operand(y))


def cumsum(x: Operand) -> Array:
    return as_array(x).cumsum()


def count(x: Operand) -> Array:
    """The length of `x`, as a lazy int64 array of one element."""
    return as_array(x)._reduce("count")


def take(x: Operand, indices: Operand) -> Array:
    return derive("take", _rules.take, x, indices)


def concatenate(arrays: Iterable[Operand]) -> Array:
    def rule(*parts: Value) -> Value:
        if not parts:
            raise invalid("concatenate needs at least one array")
        dtype = key_dtype("concatenate", parts)
        step = Step("concatenate", parts=[cast(part, dtype) for part in parts])
        return Value(step, dtype, sum(part.bound for part in parts))

    return derive("concatenate", rule, *arrays)


def arange_like(
    x: Operand, dtype: DTypeLike = np.int64, *, start: Number = 0, step: Number = 1
) -> Array:
    """The numbers start + i * step, as many as `x` has elements."""
    wanted = supported(dtype)
    numbers = {"start": scalar(start, "start"), "step": scalar(step, "step")}

    def rule(like: Value) -> Value:
        made = Step("arange", dtype=TO_PROTO[wanted], like=like, **numbers)
        return Value(made, wanted, like.bound)

    return derive("arange_like", rule, x)


def full_like(x: Operand, fill_value: Number | Identifier, dtype: DTypeLike | None = None) -> Array:
    """As many copies of `fill_value` as `x` has elements, by default in x's dtype."""
    given = None if dtype is None else supported(dtype)
    number = None if isinstance(fill_value, SINGLE) else scalar(fill_value, "fill_value")

    def rule(like: Value) -> Value:
        wanted = like.dtype if given is None else given
        filler = element(fill_value, wanted) if number is None else number
        step = Step("full", dtype=TO_PROTO[wanted], value=filler, like=like)
        return Value(step, wanted, like.bound)

    return derive("full_like", rule, x)


def fill(x: Operand, value: Number | Identifier, start: int = 0, stop: int | None = None) -> Array:
    """A copy of `x` with the elements from `start` up to `stop`, or the end, set to `value`."""
    end = {} if stop is None else {"stop": natural(stop, "stop")}
    return _fill(x, value, start=natural(start, "start"), **end)


def fill_n(x: Operand, n: int, value: Number | Identifier, start: int = 0) -> Array:
    """A copy of `x` with `n` elements from `start` set to `value`."""
    return _fill(x, value, start=natural(start, "start"), count=natural(n, "n"))


def ballot(mask: Operand) -> Array:
    """Packs a bool array into uint32 words, element i in bit i % 32 of word i // 32."""

    def rule(bits: Value) -> Value:
        return Value(Step("ballot", mask=bits), UINT32, (bits.bound + 31) // 32)

    return derive("ballot", rule, mask)


def _fill(x: Operand, value: Any, **span: int) -> Array:
    # A number is checked at once. How an identifier is read depends on the array's dtype.
    number = None if isinstance(value, SINGLE) else scalar(value, "value")

    def rule(values: Value) -> Value:
        filler = element(value, values.dtype) if number is None else number
        return Value(Step("fill", values=values, value=filler, **span), values.dtype, values.bound)

    return derive("fill", rule, x)
