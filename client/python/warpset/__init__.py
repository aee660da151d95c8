"""The client for warpset, a GPU array server.

Arrays are lazy: calls and operators build an expression, and running it is one request.
"""

from warpset import aio
from warpset._array import Array
from warpset._client import Client, Results, Store, connect
from warpset._error import Error
from warpset._functions import (
    abs,
    ballot,
    ceil,
    concatenate,
    count,
    cumsum,
    fill,
    fill_n,
    floor,
    isfinite,
    isnan,
    maximum,
    minimum,
    take,
    where,
)
from warpset._groups import GroupBy, Table, group_by, reduce_by_key, sort
from warpset._records import ArrayInfo, ServerInfo, StepTiming, Timings
from warpset._sets import (
    intersect1d,
    isin,
    merge,
    searchsorted,
    set_difference,
    set_intersection,
    set_symmetric_difference,
    set_union,
    setdiff1d,
    setxor1d,
    union1d,
    unique,
)

__version__ = "0.1.0"

__all__ = [
    "Array", "ArrayInfo", "Client", "Error", "GroupBy", "Results", "ServerInfo", "StepTiming",
    "Store", "Table", "Timings", "abs", "aio", "ballot", "ceil", "concatenate", "connect", "count",
    "cumsum", "fill", "fill_n", "floor", "group_by", "intersect1d", "isfinite", "isin", "isnan",
    "maximum", "merge", "minimum", "reduce_by_key", "searchsorted", "set_difference",
    "set_intersection", "set_symmetric_difference", "set_union", "setdiff1d", "setxor1d", "sort",
    "take", "union1d", "unique", "where",
]  # fmt: skip
