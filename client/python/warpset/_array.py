"""The lazy array."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from warpset import _graph, _identifier_text, _identifiers, _rules
from warpset._arguments import Condition, Duration
from warpset._dtypes import (
    BYTES16,
    FLOAT64,
    INT64,
    UINT64,
    UUID,
    DType,
    HostArray,
    IdentifierDType,
    supported,
)
from warpset._error import invalid
from warpset._graph import Local, Node, Rule, Value, Weak, WeakIdentifier
from warpset._ingest import UNTYPED, typed_array
from warpset._nulls import has_null_type
from warpset._promotion import cast

__all__ = ["Array"]

# Anything that stands for an array: a lazy one, an ndarray, a Series, a list, a number.
Operand: TypeAlias = "Array | ArrayLike | uuid.UUID | Sequence[uuid.UUID]"

TRACED = (
    "a function is traced once, so its arguments have no elements or dtype to ask for: compute "
    "with operators and calls such as ws.minimum, and choose with ws.where"
)

_ELEMENTWISE = {ufunc: (rule, f"{ufunc.__name__}(...)") for ufunc, rule in _rules.UFUNCS.items()}


class Evaluator(Protocol):
    """What an array needs of its client. `Client` implements it."""

    _asynchronous: bool

    def run(self, *arrays: Array) -> tuple[Any, ...]: ...

    def explain(self, *arrays: Array, physical: bool) -> str: ...

    def put(
        self,
        name: str,
        values: Array,
        *,
        ttl: Duration | None,
        persist: bool,
        if_version: Condition | None,
        max_shrink: float | None,
    ) -> Array: ...

    def _dtype(self, array: Array) -> DType: ...

    def _fetch(self, array: Array) -> tuple[HostArray, DType]: ...


def _operator(ufunc: np.ufunc, *, reflected: bool = False) -> Callable[[Array, Operand], Array]:
    def method(self: Array, other: Operand) -> Array:
        return elementwise(ufunc, other, self) if reflected else elementwise(ufunc, self, other)

    return method


def _require_defaults(options: dict[str, object]) -> None:
    """NumPy reductions such as np.sum(x) call the array's method, passing their own defaults."""
    for name, value in options.items():
        if name == "axis":
            if value not in (None, 0, -1):
                raise invalid(f"arrays have one dimension, so there is no axis {value}")
        elif name not in ("dtype", "out") or value is not None:
            advice = "; use .astype first" if name == "dtype" else ""
            raise invalid(f"a lazy array's reductions take no {name}={advice}")


class Array:
    """A one-dimensional array that is computed on the server when it is asked for.

    Arrays come from a client and from calls on other arrays. They are immutable, and keep no
    result: each run is a new request.
    """

    __slots__ = ("_client", "_label", "_node")
    # Makes `series + array` lazy too.
    __pandas_priority__ = 5000

    def __init__(self, node: Node, client: Evaluator | None, label: str) -> None:
        self._node = node
        self._client = client
        self._label = label

    def numpy(self) -> HostArray:
        """Runs the expression and returns its elements. Identifiers come as V16 or V32."""
        result: HostArray = self._blocking_client().run(self)[0]
        return result

    def to_strings(self) -> list[str]:
        """Runs the expression and returns its elements as text, with identifiers in lower case."""
        return as_strings(*self._blocking_client()._fetch(self))

    def to_arrow(self) -> Any:
        """Runs the expression and returns a `pyarrow.Array`."""
        return _identifiers.to_arrow(*self._blocking_client()._fetch(self))

    def count(self) -> int:
        """Runs the expression and returns only its length."""
        return int(self._reduce("count"))

    def item(self) -> Any:
        """Runs an expression of one element, and returns that as a number, a UUID or bytes."""
        elements, dtype = self._blocking_client()._fetch(self)
        return uuid.UUID(bytes=elements.item()) if dtype is UUID else elements.item()

    def store(
        self,
        name: str,
        *,
        ttl: Duration | None = None,
        persist: bool = False,
        if_version: Condition | None = None,
        max_shrink: float | None = None,
    ) -> Array:
        """Runs the expression and keeps the result on the server, as `Client.put` does."""
        return self._blocking_client().put(
            name, self, ttl=ttl, persist=persist, if_version=if_version, max_shrink=max_shrink
        )

    def explain(self, *, physical: bool = False) -> str:
        """The plan that `numpy()` would send, a step a line, under the names that errors use.

        With `physical`, what the server would make of it, a kernel a line.
        """
        return self._owner().explain(self, physical=physical)

    @property
    def dtype(self) -> DType:
        """Asks the server, if it depends on a resident array."""
        if isinstance(self._node, Value):
            return self._node.dtype
        return self._owner()._dtype(self)

    def astype(self, dtype: DTypeLike) -> Array:
        wanted = supported(dtype)
        return derive("astype", lambda values: cast(values, wanted), self)

    def sum(self, **numpy_defaults: object) -> Array:
        _require_defaults(numpy_defaults)
        return self._reduce("sum")

    def prod(self, **numpy_defaults: object) -> Array:
        _require_defaults(numpy_defaults)
        return self._reduce("prod")

    def min(self, **numpy_defaults: object) -> Array:
        _require_defaults(numpy_defaults)
        return self._reduce("min")

    def max(self, **numpy_defaults: object) -> Array:
        _require_defaults(numpy_defaults)
        return self._reduce("max")

    def mean(self, **numpy_defaults: object) -> Array:
        _require_defaults(numpy_defaults)
        return self._reduce("mean")

    def any(self, **numpy_defaults: object) -> Array:
        _require_defaults(numpy_defaults)
        return self.astype(bool)._reduce("sum") > 0

    def all(self, **numpy_defaults: object) -> Array:
        _require_defaults(numpy_defaults)
        return ~(~self.astype(bool)).any()

    def cumsum(self, **numpy_defaults: object) -> Array:
        _require_defaults(numpy_defaults)
        return derive("cumsum", _rules.cumsum, self)

    def __getitem__(self, selector: Operand | slice) -> Array:
        if isinstance(selector, slice):
            return derive("slice", lambda values: _rules.cut(values, selector), self)
        if isinstance(selector, tuple):
            raise invalid("arrays have one dimension; pass several indices as a list")
        return derive("index", _rules.select, self, selector)

    __add__ = _operator(np.add)
    __sub__ = _operator(np.subtract)
    __mul__ = _operator(np.multiply)
    __truediv__ = _operator(np.divide)
    __floordiv__ = _operator(np.floor_divide)
    __mod__ = _operator(np.remainder)
    __pow__ = _operator(np.power)
    __and__ = _operator(np.bitwise_and)
    __or__ = _operator(np.bitwise_or)
    __xor__ = _operator(np.bitwise_xor)
    __lshift__ = _operator(np.left_shift)
    __rshift__ = _operator(np.right_shift)

    __radd__ = _operator(np.add, reflected=True)
    __rsub__ = _operator(np.subtract, reflected=True)
    __rmul__ = _operator(np.multiply, reflected=True)
    __rtruediv__ = _operator(np.divide, reflected=True)
    __rfloordiv__ = _operator(np.floor_divide, reflected=True)
    __rmod__ = _operator(np.remainder, reflected=True)
    __rpow__ = _operator(np.power, reflected=True)
    __rand__ = _operator(np.bitwise_and, reflected=True)
    __ror__ = _operator(np.bitwise_or, reflected=True)
    __rxor__ = _operator(np.bitwise_xor, reflected=True)
    __rlshift__ = _operator(np.left_shift, reflected=True)
    __rrshift__ = _operator(np.right_shift, reflected=True)

    __eq__ = _operator(np.equal)  # type: ignore[assignment]
    __ne__ = _operator(np.not_equal)  # type: ignore[assignment]
    __lt__ = _operator(np.less)
    __le__ = _operator(np.less_equal)
    __gt__ = _operator(np.greater)
    __ge__ = _operator(np.greater_equal)

    def __neg__(self) -> Array:
        return elementwise(np.negative, self)

    def __abs__(self) -> Array:
        return elementwise(np.absolute, self)

    def __invert__(self) -> Array:
        return elementwise(np.invert, self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc not in _rules.UFUNCS:
            return NotImplemented
        return elementwise(ufunc, *inputs)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("a lazy array has no memory here to share")
        return np.asarray(self.numpy(), dtype)

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a lazy array has no truth value: combine masks with &, | and ~, choose with "
            "ws.where, ws.minimum or ws.maximum, and ask the server with .any().item(), "
            ".all().item() or .count()"
        )

    def __iter__(self) -> NoReturn:
        raise TypeError("a lazy array can't be iterated: fetch it with .numpy(), or use ws.isin")

    def __repr__(self) -> str:
        node = self._node
        if not isinstance(node, Value):
            return f"<warpset.Array {self._label}, lazy>"
        if isinstance(node.source, Local):
            text: Any = {"void": lambda item: as_strings(np.array([item]), node.dtype)[0]}
            shown = np.array2string(node.source.array, threshold=6, separator=", ", formatter=text)
            return f"<warpset.Array {shown}, {node.dtype}, length {node.bound:,}>"
        return f"<warpset.Array {self._label}, lazy, {node.dtype}, length <= {node.bound:,}>"

    def _reduce(self, reducer: _rules.Reducer) -> Array:
        return derive(reducer, lambda values: _rules.reduce(values, reducer), self)

    def _owner(self) -> Evaluator:
        if self._client is None:
            # With no resident array to wait for, a call waits for a function's arguments.
            if isinstance(self._node, _graph.Call):
                raise TypeError(TRACED)
            raise invalid("this array has no client: use c.run(x), or start from c.array(values)")
        return self._client

    def _blocking_client(self) -> Evaluator:
        client = self._owner()
        if client._asynchronous:
            raise TypeError(
                "this would block the event loop: use await c.run(x), await c.count(x) or "
                "await c.put(name, x)"
            )
        return client


def as_array(values: Operand, dtype: DType | None = None) -> Array:
    if isinstance(values, Array):
        return values
    array, found = typed_array(values, dtype)
    is_python_data = isinstance(values, UNTYPED) and not isinstance(values, np.generic)
    untyped = dtype is None and (is_python_data or (not len(array) and has_null_type(values)))
    return Array(Value(Local(array, untyped), found, len(array)), None, "array")


def as_operand(value: Operand) -> Array:
    """As `as_array`, but a Python number stays weak, as does one identifier's text or bytes."""
    if type(value) is int or type(value) is float:
        dtype = FLOAT64 if type(value) is float else INT64 if value < 2**63 else UINT64
        return Array(Value(Weak(value), dtype, 1), None, "")
    if isinstance(value, str | bytes | np.void):
        return Array(Value(WeakIdentifier(value), BYTES16, 1), None, "")
    return as_array(value)


def as_strings(elements: HostArray, dtype: DType) -> list[str]:
    if isinstance(dtype, IdentifierDType):
        return _identifier_text.to_strings(elements, dtype)
    return list(map(str, elements if dtype.kind == "f" else elements.tolist()))


def one_client(arrays: Iterable[Array], client: Evaluator | None = None) -> Evaluator | None:
    for array in arrays:
        if client is None:
            client = array._client
        elif array._client not in (None, client):
            raise invalid("these arrays belong to different clients; fetch one with .numpy()")
    return client


def derive(name: str, rule: Rule, *operands: Operand) -> Array:
    """The lazy result of a rule, which is called with a Value for each operand."""
    nodes, client = _unpack(operands)
    return Array(_graph.apply(rule, nodes), client, f"{name}(...)")


def derive_all(name: str, rule: Rule, operands: Sequence[Operand], results: int) -> list[Array]:
    """As `derive`, for a rule that gives a list."""
    nodes, client = _unpack(operands)
    label = f"{name}(...)"
    return [Array(node, client, label) for node in _graph.apply_all(rule, nodes, results)]


def elementwise(ufunc: np.ufunc, *operands: Operand) -> Array:
    rule, label = _ELEMENTWISE[ufunc]
    nodes, client = _unpack(operands, as_operand)
    return Array(_graph.apply(rule, nodes), client, label)


def _unpack(
    operands: Sequence[Operand], convert: Callable[[Operand], Array] = as_array
) -> tuple[list[Node], Evaluator | None]:
    """The operands' nodes, and the one client that they belong to."""
    nodes = []
    client = None
    for operand in operands:
        array = operand if type(operand) is Array else convert(operand)
        nodes.append(array._node)
        if client is None:
            client = array._client
        elif array._client is not client and array._client is not None:
            one_client([*map(convert, operands)])  # Raises.
    return nodes, client
