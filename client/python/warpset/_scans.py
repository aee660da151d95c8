"""Scans, and the parts of a keyed reduction that take a user's function."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from warpset import _rules
from warpset._array import Array, Operand, as_array, as_operand, derive, derive_all
from warpset._columns import Columns, as_arrays, is_columns, listed
from warpset._dtypes import BOOL, DType
from warpset._error import invalid
from warpset._functions import concatenate, full_like
from warpset._graph import Local, Step, Value, Weak
from warpset._promotion import cast, widen
from warpset._tracing import Function, Trace, adopt

__all__ = ["scan"]


def scan(
    values: "Columns | None",
    op: _rules.Reducer | Function = "sum",
    *,
    by: "Columns | None" = None,
    same: Function | None = None,
    exclusive: bool = False,
    default: Any = None,
) -> Any:
    """For each row, the fold of the rows up to it: within its run of equal keys, with `by`.

    `op` and `same` are as for `reduce_by_key`, and a list of columns gives a list. An `exclusive`
    scan leaves each row out of its own fold. The first row of a run then gets `default`, which is
    a row, or else the reducer's identity, NaN for a mean, or 0. A count by keys needs no values.
    """
    if not callable(op) and (not isinstance(op, str) or op not in get_args(_rules.Reducer)):
        raise invalid(f"scan takes a function or one of {', '.join(get_args(_rules.Reducer))}")
    if default is not None and not exclusive:
        raise invalid("only an exclusive scan takes a default")
    if same is not None and by is None:
        raise invalid("same compares neighbouring keys, so give those as by=")
    by = None if by is None else as_arrays(by)
    if values is None and op == "count" and by is not None:
        values = listed(by)[0]
    columns = listed(values)
    keys = [] if by is None else listed(by) if same is None else [number_runs(by, same)]
    defaults = [] if default is None else [default] * len(columns)
    if isinstance(default, tuple | list):
        defaults = list(default)
        if len(defaults) != len(columns):
            raise invalid(f"{len(columns)} columns need as many defaults, not {len(defaults)}")

    if callable(op):
        results = _scan(keys, columns, Trace("op", op, values, rows=2), bool(exclusive), defaults)
    else:
        results = [
            _scan(keys, [column], op, bool(exclusive), defaults[index : index + 1])[0]
            for index, column in enumerate(columns)
        ]
    return results if is_columns(values) else results[0]


def fold_by_key(
    keys: Sequence[Operand], values: Any, op: Function, predicate: Mapping[str, object]
) -> list[Array]:
    """The key columns of each run, then its fold of each column of `values`."""
    columns = listed(values)
    if any(column is None for column in columns):
        raise invalid("a function needs value columns; only count takes None")
    trace = Trace("op", op, values, rows=2)
    width, end = len(keys), len(keys) + len(columns)

    def rule(*given: Value) -> list[Value]:
        dtypes = [value.dtype for value in given[:end]]
        step = Step(
            "fold_by_key",
            keys=list(given[:width]),
            values=list(given[width:end]),
            function=trace.message(dtypes[width:], given[end:]),
            **predicate,
        )
        return step.results(dtypes, given[0].bound)

    return derive_all("reduce_by_key", rule, [*keys, *columns, *trace.captured], end)


def number_runs(keys: Columns, same: Function) -> Array:
    """A number for each row, which goes up wherever `same` is false of a key and the next."""
    columns = [*map(as_array, listed(keys))]
    trace = Trace("same", same, keys, rows=2)
    if trace.width != 1:
        raise invalid(f"same must return one bool, not {trace.width} values; join them with &")

    def require_bool(answer: Value) -> Value:
        if answer.dtype != BOOL:
            raise invalid(f"same must return a bool, such as a comparison's, not {answer.dtype}")
        return answer

    (continues,) = trace.apply(*(key[:-1] for key in columns), *(key[1:] for key in columns))
    breaks = ~derive("same", require_bool, continues)
    return concatenate([full_like(columns[0][:1], False, bool), breaks]).cumsum()


def _scan(
    keys: Sequence[Operand],
    columns: Sequence[Operand],
    op: _rules.Reducer | Trace,
    exclusive: bool,
    defaults: Sequence[Operand],
) -> list[Array]:
    captured = op.captured if isinstance(op, Trace) else []
    parts = [keys, columns, [*map(as_operand, defaults)], captured]

    def rule(*given: Value) -> list[Value]:
        remaining = iter(given)
        by, values, firsts, residents = ([next(remaining) for _ in part] for part in parts)
        dtypes: list[DType] = [value.dtype for value in values]
        if isinstance(op, Trace):
            combine: dict[str, Any] = {"function": op.message(dtypes, residents)}
        else:
            combine = {"reducer": _rules.reducer_code(op)}
            dtypes = [_rules.reduced_dtype(op, dtypes[0])]
        firsts = [*map(_default, firsts, dtypes)]
        step = Step("scan", keys=by, values=values, exclusive=exclusive, defaults=firsts, **combine)
        return step.results(dtypes, values[0].bound)

    return derive_all("scan", rule, [each for part in parts for each in part], len(columns))


def _default(value: Value, dtype: DType) -> Value:
    source = value.source
    if isinstance(source, Local) and value.dtype.kind in "iu" and source.array.size == 1:
        # A NumPy integer need only fit, as a Python one.
        source = Weak(source.array.item())
        value = Value(source, value.dtype, 1)
    if dtype == BOOL and isinstance(source, Weak) and source.number in (0, 1):
        return cast(value, BOOL)
    value = adopt(value, dtype)
    if (value.dtype.kind == "f" and dtype.kind != "f") or (dtype == BOOL and value.dtype != BOOL):
        raise invalid(f"the default is {value.dtype}, but the scan gives {dtype}")
    return widen(value, dtype)
