"""Takes the caller's data as a one-dimensional ndarray, without a copy where it has one."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from warpset._dtypes import FLOAT64, INT64, UINT64, DType, HostArray, holds, supported
from warpset._error import invalid

# Python data, whose dtype is only a guess from the values.
UNTYPED = (list, tuple, range, int, float)


def host_array(values: Any, dtype: DType | None = None) -> HostArray:
    """The result may be strided or big-endian. `dtype` replaces the guess for untyped data."""
    if nulls := _count_nulls(values):
        raise invalid(f"the array has nulls ({nulls:,}); drop or fill them first")
    try:
        array = np.asarray(values, dtype if isinstance(values, UNTYPED) else None)
    except (ValueError, OverflowError, TypeError) as error:
        raise invalid(f"not an array of {dtype or 'numbers'}: {error}") from None
    if array.ndim > 1:
        raise invalid(
            f"arrays have one dimension, and this has {array.ndim} (shape {array.shape}); "
            "pass one column at a time, or .ravel()"
        )
    if array.ndim == 0:
        if array.dtype.kind == "O" and not isinstance(values, int):
            raise invalid(f"expected an array or a list of numbers, not {type(values).__name__}")
        array = array.reshape(1)
    if dtype is None and isinstance(values, UNTYPED) and array.dtype.kind in "fO":
        array = _keep_integers(values if isinstance(values, Sequence) else [values], array)
    supported(array.dtype)
    return array


def _count_nulls(values: Any) -> int:
    """Counted first, as conversion to NumPy would turn a column of IDs with a null into floats."""
    if isinstance(values, np.ndarray):
        return int(np.ma.count_masked(values)) if hasattr(values, "mask") else 0
    if hasattr(values, "isna"):  # pandas. With a NumPy dtype, NaN is a value.
        nullable = not isinstance(getattr(values, "dtype", FLOAT64), np.dtype)
        return int(values.isna().sum()) if nullable else 0
    nulls = getattr(values, "null_count", 0)  # Arrow and its kin.
    return int(nulls() if callable(nulls) else nulls)


def _keep_integers(items: Sequence[Any], guess: HostArray) -> HostArray:
    """NumPy makes floats of a list such as [1, 2**63], which would change IDs."""
    if items and all(isinstance(item, numbers.Integral) for item in items):
        low, high = int(min(items)), int(max(items))
        for dtype in INT64, UINT64:
            if holds(dtype, low, high):
                return np.array(items, dtype)
        raise invalid(f"no integer dtype holds both {low} and {high}")
    if guess.dtype.kind == "f" and not (np.abs(guess) >= 2**53).any():
        return guess
    for index, item in enumerate(items):
        if item is None:
            raise invalid(f"the list has a null (None at index {index}); drop or fill it first")
        is_float_now = guess.dtype.kind == "f" and isinstance(item, numbers.Integral)
        if is_float_now and float(guess[index]) != int(item):
            raise invalid(f"the list has floats, and as a float {item} would change")
    return guess
