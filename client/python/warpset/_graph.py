"""The expression graph behind lazy arrays.

A Value is typed: it is a leaf, or a result of a Step that the server runs as it stands. A rule
is a function from Values to Values, which picks the steps and the casts that they need. A
Resident's dtype is known only at each run, so a rule that depends on one waits in a Call.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar

from warpset._dtypes import DType, HostArray

# Nodes compare by identity and have no repr: either would otherwise recurse down a deep chain.


@dataclass(slots=True, eq=False, repr=False)
class Local:
    """The caller's data, which travels with the request."""

    array: HostArray
    # It came as a list, so it may take another dtype where promotion would lose an ID.
    untyped: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Weak:
    """A Python number, which takes the dtype of the operand beside it."""

    number: int | float


@dataclass(slots=True, eq=False, repr=False)
class WeakIdentifier:
    """One identifier as text or bytes, which is read as the dtype of the operand beside it."""

    item: object


@dataclass(slots=True, eq=False, repr=False)
class Resident:
    name: str
    if_version: int | None = None


class Step:
    """One operation of the protocol. `fields` are its message's, with Values for operands."""

    __slots__ = ("fields", "operation", "parents")

    def __init__(self, operation: str, **fields: Any) -> None:
        self.operation = operation
        self.fields = fields
        self.parents = _steps_among(fields.values())

    def results(self, dtypes: Iterable[DType], bound: int) -> list[Value]:
        return [Value(self, dtype, bound, index) for index, dtype in enumerate(dtypes)]


@dataclass(slots=True, eq=False, repr=False)
class Value:
    source: Step | Local | Weak | WeakIdentifier | Resident
    dtype: DType
    # The most elements that it can have. This only chooses between a unary call and a stream.
    bound: int
    # Which of a step's results.
    index: int = 0


def _steps_among(fields: Iterable[Any]) -> list[Step]:
    steps = []
    for field in fields:
        kind = type(field)
        if kind is Value:
            if type(field.source) is Step:
                steps.append(field.source)
        elif kind is list:
            steps += _steps_among(field)
        elif kind is dict:
            steps += _steps_among(field.values())
    return steps


# Gives a Value, or a list of them.
Rule: TypeAlias = Callable[..., Any]


@dataclass(slots=True, eq=False, repr=False)
class Call:
    """If its rule gives several Values, further Calls pick one each."""

    rule: Rule
    inputs: Sequence[Node]
    # The Calls among the inputs.
    parents: Sequence[Call]


Node: TypeAlias = Value | Call | Resident
Vertex = TypeVar("Vertex", Step, Call)


def apply(rule: Rule, inputs: Sequence[Node]) -> Any:
    """Runs the rule now if it can, so that a mistake is reported where it is made.

    Gives what the rule does, or else a Call.
    """
    parents = []
    waits = False
    for node in inputs:
        if type(node) is Call:
            parents.append(node)
        elif type(node) is Resident:
            waits = True
    return Call(rule, inputs, parents) if parents or waits else rule(*inputs)


def apply_all(rule: Rule, inputs: Sequence[Node], results: int) -> Sequence[Node]:
    """For a rule that gives a list of so many Values."""
    made: list[Value] | Call = apply(rule, inputs)
    if not isinstance(made, Call):
        return made
    whole = [made]
    return [Call(itemgetter(index), whole, whole) for index in range(results)]


class _Resolved(dict[Node, Any]):
    """What each node stands for, once the rules that it was waiting for have run."""

    def __init__(self, look_up: Callable[[Resident], Value]) -> None:
        self._look_up = look_up

    def __missing__(self, leaf: Value | Resident) -> Value:
        value = self[leaf] = leaf if isinstance(leaf, Value) else self._look_up(leaf)
        return value


def resolve(
    nodes: Sequence[Node],
    look_up: Callable[[Resident], Value],
    known: Iterable[tuple[Node, Value]] = (),
) -> list[Value]:
    """Runs the rules that were waiting for resident arrays' dtypes, or for the `known` calls."""
    resolved = _Resolved(look_up)
    resolved.update(known)
    value_of = resolved.__getitem__
    for call in parents_first([node for node in nodes if type(node) is Call], known=resolved):
        resolved[call] = call.rule(*map(value_of, call.inputs))
    return [resolved[node] for node in nodes]


def residents(nodes: Sequence[Node]) -> list[Resident]:
    """Those that `resolve` would look up."""
    calls: set[Call] = set()
    inputs: list[Node] = []
    for call in parents_first([node for node in nodes if type(node) is Call], known=calls):
        calls.add(call)
        inputs += call.inputs
    return [node for node in (*inputs, *nodes) if type(node) is Resident]


def resident_names(nodes: Sequence[Node]) -> list[str]:
    return [resident.name for resident in residents(nodes)]


def parents_first(roots: Iterable[Vertex], known: Container[object]) -> Iterator[Vertex]:
    """The vertices not yet `known`, to which the caller adds each as it comes.

    Depth first, which keeps temporaries short-lived, and without recursion.
    """
    path: list[tuple[Vertex, Iterator[Vertex]]] = []
    unvisited = iter(roots)
    while True:
        for vertex in unvisited:
            if vertex in known:
                continue
            if vertex.parents:
                path.append((vertex, unvisited))
                unvisited = iter(vertex.parents)
                break
            yield vertex
        else:
            if not path:
                return
            vertex, unvisited = path.pop()
            yield vertex
