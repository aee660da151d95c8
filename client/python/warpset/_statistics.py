"""Statistics of a whole array, each a lazy array of one element. `skipna` leaves out the NaNs.

They aren't methods, which NumPy would call: `np.var(x)` gives a NumPy value.
"""

from warpset._array import Array, Operand, derive
from warpset._columns import Columns
from warpset._dtypes import natural
from warpset._error import invalid
from warpset._reducers import Fold, Statistic, fold_whole
from warpset._rows import derive_keyed, has_rows

# Without `any` and `all`, so that `from warpset import *` leaves Python's own in place.
__all__ = ["argmax", "argmin", "median", "nunique", "std", "var"]


def var(x: Operand, *, ddof: int = 0, skipna: bool = False) -> Array:
    """The sum of the squared deviations from the mean, over the count less `ddof`."""
    return _statistic("var", x, skipna, ddof)


def std(x: Operand, *, ddof: int = 0, skipna: bool = False) -> Array:
    """The square root of `var`."""
    return _statistic("std", x, skipna, ddof)


def median(x: Operand, *, skipna: bool = False) -> Array:
    return _statistic("median", x, skipna)


def nunique(x: Columns, *, skipna: bool = False) -> Array:
    """How many distinct elements there are, or rows of a list of columns. NaN counts once."""
    if skipna and has_rows(x):
        raise invalid("nunique takes skipna for one column; of several, filter the rows first")
    distinct: Array = derive_keyed(
        "nunique", lambda keys: [fold_whole(Fold(keys, "nunique", skipna))], [x], gives_keys=False
    )[0]
    return distinct


def argmin(x: Operand, *, skipna: bool = False) -> Array:
    """The index of the first NaN, or else of the first of the least."""
    return _statistic("argmin", x, skipna)


def argmax(x: Operand, *, skipna: bool = False) -> Array:
    """The index of the first NaN, or else of the first of the greatest."""
    return _statistic("argmax", x, skipna)


def any(x: Operand, *, skipna: bool = False) -> Array:
    """Whether an element isn't zero."""
    return _statistic("any", x, skipna)


def all(x: Operand, *, skipna: bool = False) -> Array:
    """Whether no element is zero."""
    return _statistic("all", x, skipna)


def _statistic(op: Statistic, x: Operand, skipna: bool, ddof: int = 0) -> Array:
    if natural(ddof, "ddof") >= 2**32:
        raise invalid(f"ddof must be below 2**32, not {ddof}")
    return derive(op, lambda values: fold_whole(Fold(values, op, bool(skipna), int(ddof))), x)
