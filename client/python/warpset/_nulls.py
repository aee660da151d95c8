"""Finds nulls before NumPy sees them, as it would make floats of a column of IDs that has one."""

import sys
from typing import Any

import numpy as np

from warpset._error import invalid

# By name, so that neither pandas nor numpy.ma need be imported.
NULL_TYPES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}


def without_nulls(column: Any) -> Any:
    """The column in a form that NumPy converts exactly. Refuses one that marks any nulls."""
    column = decoded(column)
    if nulls := _count_nulls(column):
        raise invalid(f"the array has nulls ({nulls:,}); drop or fill them first")
    return column


def has_null_type(column: Any) -> bool:
    """Which Polars gives an empty list, and NumPy takes for float32."""
    return str(getattr(column, "dtype", None)) == "Null"


def require_no_null_items(items: Any) -> None:
    """For Python objects."""
    for index, item in enumerate(items):
        is_time = isinstance(item, np.datetime64 | np.timedelta64)
        if type(item).__name__ in NULL_TYPES or (is_time and np.isnat(item)):
            raise invalid(
                f"the array has a null ({item!r} at index {index}); drop or fill it first"
            )


def require_no_nat(times: Any) -> None:
    """For an ndarray of datetime64 or timedelta64."""
    if len(places := np.flatnonzero(np.isnat(times))):
        raise invalid(f"the times have a null (NaT at index {places[0]}); drop or fill it first")


def _count_nulls(column: Any) -> int:
    if isinstance(column, np.ndarray):
        return int(np.ma.count_masked(column)) if hasattr(column, "mask") else 0
    if hasattr(column, "isna"):  # pandas. With a NumPy dtype, NaN is a value.
        return 0 if isinstance(column.dtype, np.dtype) else int(column.isna().sum())
    nulls = getattr(column, "null_count", 0)  # Arrow and Polars.
    return int(nulls() if callable(nulls) else nulls)


def decoded(column: Any) -> Any:
    """Arrow doesn't count the nulls in a dictionary or among runs, and makes floats even of a
    column whose dictionary has a null that no row uses.
    """
    if hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):  # pandas.
        column = getattr(column, "array", column).__arrow_array__()
    arrow = sys.modules.get("pyarrow") if hasattr(column, "null_count") else None
    if arrow is None or not isinstance(column, arrow.Array | arrow.ChunkedArray):
        return column
    chunks = [_decoded_chunk(arrow, chunk) for chunk in getattr(column, "chunks", [column])]
    if not chunks:
        return _decoded_chunk(arrow, column.combine_chunks())
    return chunks[0] if len(chunks) == 1 else arrow.chunked_array(chunks)


def _decoded_chunk(arrow: Any, chunk: Any) -> Any:
    if isinstance(chunk, arrow.DictionaryArray):
        return _decoded_chunk(arrow, chunk.dictionary).take(chunk.indices)
    if isinstance(chunk, arrow.RunEndEncodedArray):
        rows = np.arange(chunk.offset, chunk.offset + len(chunk))
        runs = np.searchsorted(np.asarray(chunk.run_ends), rows, "right")
        return _decoded_chunk(arrow, chunk.values).take(runs)
    if isinstance(chunk, arrow.ExtensionArray):
        storage = chunk.storage
        if (decoded := _decoded_chunk(arrow, storage)) is not storage:
            return decoded
    return chunk
