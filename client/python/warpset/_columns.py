"""Arguments that are one array or a list of arrays."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from warpset._array import Array, Operand, as_array
from warpset._dtypes import HostArray

# One array or a list of them. What comes back has the same form, which types can't express.
Columns: TypeAlias = "Operand | Sequence[Operand]"
# A list that types can tell to be one of columns.
Rows: TypeAlias = "list[Array] | tuple[Array, ...] | list[HostArray] | tuple[HostArray, ...]"


def is_columns(given: object) -> bool:
    """Tells a list of arrays from a list of numbers."""
    if not isinstance(given, (list, tuple)) or not given:
        return False
    first = given[0]
    if first is None or isinstance(first, Array | list | tuple) or hasattr(first, "null_count"):
        return True
    return not isinstance(first, int | float | bytearray) and np.ndim(first) > 0


def listed(columns: Any) -> list[Any]:
    return list(columns) if is_columns(columns) else [columns]


def as_arrays(columns: Any) -> "Array | list[Array]":
    """For columns that several steps read, so that local ones are converted and sent once."""
    return [*map(as_array, columns)] if is_columns(columns) else as_array(columns)
