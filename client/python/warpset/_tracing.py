"""A user's function, called once on arrays that stand for its arguments.

The element-wise rules then give the steps that it takes. Those either join the plan as they are, or
become a `Function` message, which the server compiles.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np

from warpset import _graph, _rules
from warpset._array import TRACED, Array, as_operand, derive_all, one_client
from warpset._columns import is_columns, listed
from warpset._dtypes import BOOL, TO_PROTO, DType, scalar
from warpset._error import invalid
from warpset._graph import Call, Local, Step, Value, Weak
from warpset._promotion import cast

# It takes rows, each an array or a tuple of them, and gives one.
Function: TypeAlias = Callable[..., Any]

# The field of a term that says which it is, and the step's operands.
_TERMS = {
    "unary": ("function", ["values"]),
    "binary": ("function", ["left", "right"]),
    "cast": ("dtype", ["values"]),
    "where": (None, ["mask", "if_true", "if_false"]),
}


class Trace:
    def __init__(self, name: str, function: Function, like: Any, rows: int) -> None:
        """Passes so many rows of the columns `like`, which are tuples if those are a list."""
        if not callable(function):
            raise invalid(f"{name} must be a function, not {function!r}")
        if getattr(function, "__module__", "") == "numpy" and not isinstance(function, np.ufunc):
            raise invalid(
                f"{name} must be element-wise, as np.add is and np.{function.__name__} isn't; "
                "a reducer goes by its name, such as 'sum'"
            )
        if not _takes(function, rows):
            given = "two rows, the earlier first, and never a whole group"
            raise invalid(f"{name} is called with {given if rows == 2 else 'one row'}")
        self._name = name
        width = len(listed(like))
        self._arguments = [Call(_escaped, [], []) for _ in range(rows * width)]
        arrays = [Array(argument, None, "argument") for argument in self._arguments]
        passed = [tuple(arrays[at : at + width]) for at in range(0, len(arrays), width)]
        returned = function(*(passed if is_columns(like) else arrays))

        row = list(returned) if isinstance(returned, tuple | list) else [returned]
        if not row or any(each is None for each in row):
            raise invalid(f"{name} must return a value, or a tuple of them, not {returned!r}")
        results = [*map(as_operand, row)]
        self.width = len(results)
        self._results = [result._node for result in results]
        self._residents = _graph.residents(self._results)
        client = one_client(results)
        # The function reads these too, so rules get them after its arguments.
        self.captured = [Array(resident, client, resident.name) for resident in self._residents]

    def apply(self, *arguments: Any) -> list[Array]:
        """The results for each row of these columns, as ordinary steps."""

        def rule(*values: Value) -> list[Value]:
            given, captured = values[: len(arguments)], values[len(arguments) :]
            body = self._body([each.dtype for each in given], captured, also=("hash",))
            results = self._resolve(given, captured)
            for index, traced in enumerate(body.results):
                if not body.computes(traced):
                    body.constant(traced)
                    results[index] = _for_each_row(results[index], given[0])
            return results

        return derive_all(self._name, rule, [*arguments, *self.captured], self.width)

    def message(self, dtypes: Sequence[DType], captured: Sequence[Value]) -> dict[str, Any]:
        """The fields of the `Function` that combines two rows of these dtypes into a third."""
        if self.width != len(dtypes):
            raise invalid(f"{self._name} returns {self.width} values for rows of {len(dtypes)}")
        body = self._body([*dtypes, *dtypes], captured)
        results = []
        for result, dtype in zip(body.results, dtypes, strict=True):
            typed = adopt(result, dtype)
            if typed.dtype != dtype:
                raise invalid(
                    f"{self._name} is given {dtype} and returns {typed.dtype}, but must return "
                    "what it is given; convert the column first, with .astype()"
                )
            results.append(typed)
        return body.message(results)

    def _resolve(self, arguments: Sequence[Value], captured: Sequence[Value]) -> list[Value]:
        residents = dict(zip(self._residents, captured, strict=True))
        known = zip(self._arguments, arguments, strict=True)
        return _graph.resolve(self._results, residents.__getitem__, known)

    def _body(
        self, dtypes: Sequence[DType], captured: Sequence[Value], also: Sequence[str] = ()
    ) -> "_Body":
        arguments = [Value(Step("argument"), dtype, 1) for dtype in dtypes]
        body = _Body(self._name, arguments, self._resolve(arguments, captured))
        for step in body.steps:
            if step.operation not in (*_TERMS, *also):
                raise invalid(
                    f"{self._name} sees one row at a time, so it can use operators and "
                    f"element-wise calls such as ws.where, but not {step.operation}"
                )
            for operand in step.fields.values():
                if isinstance(operand, Value) and not body.computes(operand):
                    body.constant(operand)
        return body


class _Body:
    """The steps from a function's arguments to its results. Their other operands are constants."""

    def __init__(self, name: str, arguments: Sequence[Value], results: list[Value]) -> None:
        self.results = results
        self.steps: list[Step] = []
        self._name = name
        self._arguments = [argument.source for argument in arguments]
        self._varies: dict[object, bool] = dict.fromkeys(self._arguments, True)
        self._constants: dict[object, Value] = {}
        last = [result.source for result in results if isinstance(result.source, Step)]
        for step in _graph.parents_first(last, known=self._varies):
            self._varies[step] = any(map(self._varies.get, step.parents))
            if self._varies[step] and not _is_full(step):
                self.steps.append(step)

    def computes(self, value: Value) -> bool:
        """Whether it is an argument, or a result of the steps. Otherwise it is a constant."""
        return self._varies.get(value.source, False) and not _is_full(value.source)

    def constant(self, value: Value) -> object:
        """Notes it, and gives a key that equal constants share."""
        source = value.source
        key: object = source, value.index
        if isinstance(source, Local):
            if source.array.size != 1:
                raise invalid(
                    f"{self._name} uses an array of {source.array.size} elements, but may use only "
                    "single ones beside its arguments; pass it as another column"
                )
            key = value.dtype, source.array.astype(value.dtype).tobytes()
        elif isinstance(source, Step) and self._varies.get(source):
            alone = Step(
                "full", dtype=source.fields["dtype"], value=source.fields["value"], length=1
            )
            value = Value(alone, value.dtype, 1)
        self._constants.setdefault(key, value)
        return key

    def message(self, results: Sequence[Value]) -> dict[str, Any]:
        def key(value: Value) -> object:
            return value.source if self.computes(value) else self.constant(value)

        # These may be constants too, which are numbered before any term.
        result_keys = [*map(key, results)]
        numbers = {each: n for n, each in enumerate([*self._arguments, *self._constants])}
        first_term = len(numbers)
        terms: dict[tuple[Any, ...], int] = {}
        for step in self.steps:
            choice, operands = _TERMS[step.operation]
            term = (
                step.operation,
                step.fields[choice] if choice else None,
                *(numbers[key(step.fields[operand])] for operand in operands),
            )
            numbers[step] = terms.setdefault(term, first_term + len(terms))
        return {
            "constants": list(self._constants.values()),
            "terms": [
                {operation: {} if choice is None else choice, "operands": operands}
                for operation, choice, *operands in terms
            ],
            "results": [numbers[each] for each in result_keys],
        }


def adopt(value: Value, dtype: DType) -> Value:
    """A Python number in that dtype, as it would be beside such an array. Others are unchanged."""
    if not isinstance(value.source, Weak):
        return value
    return cast(
        value, np.result_type(dtype, value.source.number) if dtype.kind != "V" else value.dtype
    )


def _takes(function: Function, arguments: int) -> bool:
    try:
        inspect.signature(function, follow_wrapped=False).bind(*range(arguments))
    except TypeError:
        return False
    except ValueError:
        pass  # Some built-in functions have no signature.
    return True


def _is_full(source: object) -> bool:
    """A comparison whose answer is certain is a `full`, which takes only its operand's length."""
    return isinstance(source, Step) and source.operation == "full"


def _for_each_row(constant: Value, like: Value) -> Value:
    step = Step("full", dtype=TO_PROTO[BOOL], value=scalar(True, "value"), like=like)
    return _rules.where(Value(step, BOOL, like.bound), constant, constant)


def _escaped() -> NoReturn:
    raise TypeError(TRACED)
