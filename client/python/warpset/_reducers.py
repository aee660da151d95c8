"""Rules for folds of runs and of whole arrays, which pick a released step wherever one serves.

The server fuses those steps, and older servers have them.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from warpset import _rules
from warpset._dtypes import BOOL, INT64, DType
from warpset._error import invalid
from warpset._graph import Step, Value
from warpset._promotion import cast
from warpset.v1 import operations_pb2 as ops

Statistic: TypeAlias = Literal["var", "std", "median", "nunique", "argmin", "argmax", "any", "all"]
Op: TypeAlias = "_rules.Reducer | Statistic"

# Their results are rows of the array that they fold.
GIVE_ROWS = ("argmin", "argmax")

_OPS = (*get_args(_rules.Reducer), *get_args(Statistic))
_ON_BOOLS: dict[str, _rules.Reducer] = {"any": "or", "all": "and"}


class Fold(NamedTuple):
    # None for a count of rows.
    values: Value | None
    op: Any
    skipna: bool = False
    ddof: int = 0


def require_known(op: Op) -> None:
    if not isinstance(op, str) or op not in _OPS:
        raise invalid(f"unknown reducer {op!r}; use one of {', '.join(_OPS)}")


def fold_whole(fold: Fold) -> Value:
    fold = _simplified(fold)
    if fold.values is not None and _is_plain(fold):
        return _rules.reduce(fold.values, fold.op)
    return Value(Step("statistics", measures=[_measure(fold)]), _folded_dtype(fold), 1)


def fold_runs(
    keys: Sequence[Value], folds: Sequence[Fold], predicate: Mapping[str, object]
) -> list[Value]:
    """The key columns of each run, then a column for each fold."""
    folds = [*map(_simplified, folds)]
    if all(map(_is_plain, folds)):
        aggregates = [{"values": f.values, "reducer": _rules.reducer_code(f.op)} for f in folds]
        step = Step("reduce_by_key", keys=list(keys), aggregates=aggregates, **predicate)
    else:
        # Unlike an aggregate, a measure that counts rows needs a column.
        folds = [fold._replace(values=fold.values or keys[0]) for fold in folds]
        step = Step("statistics", keys=list(keys), measures=[*map(_measure, folds)], **predicate)
    return step.results([*(key.dtype for key in keys), *map(_folded_dtype, folds)], keys[0].bound)


def _simplified(fold: Fold) -> Fold:
    values = fold.values
    if values is None or values.dtype.kind != "f":
        fold = fold._replace(skipna=False)
    if values is None or fold.op not in _ON_BOOLS or fold.skipna:
        return fold
    if values.dtype.kind == "V":
        raise invalid(f"{fold.op} takes numbers or bools, not {values.dtype}")
    return Fold(cast(values, BOOL), _ON_BOOLS[fold.op])


def _is_plain(fold: Fold) -> bool:
    return not fold.skipna and fold.op in get_args(_rules.Reducer)


def _measure(fold: Fold) -> dict[str, object]:
    measure: dict[str, object] = {"values": fold.values, "skip_nan": fold.skipna}
    if fold.op not in get_args(Statistic):
        return measure | {"reducer": _rules.reducer_code(fold.op)}
    code = ops.Statistic.Value(f"STATISTIC_{fold.op.upper()}")
    return measure | {"statistic": code, "ddof": fold.ddof if fold.op in ("var", "std") else 0}


def _folded_dtype(fold: Fold) -> DType:
    if fold.values is None or fold.op in ("nunique", *GIVE_ROWS):
        return INT64
    if fold.op in _ON_BOOLS:
        return BOOL
    reducer: _rules.Reducer = "mean" if fold.op in ("var", "std", "median") else fold.op
    return _rules.reduced_dtype(reducer, fold.values.dtype)
