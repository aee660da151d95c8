"""The Python package's public names, as lines: `NAME`, `NAME(PARAMETERS)`, `NAME extends BASE`."""

import asyncio
import builtins
import dataclasses
import importlib
import inspect
from collections.abc import Iterable, Iterator
from inspect import Parameter
from types import ModuleType

import grpc
import warpset as ws

MODULES = ["warpset", "warpset.aio", "warpset.dask", "warpset.tables"]
# Not operators that a program uses.
UNLISTED = {"__init__", "__setattr__", "__delattr__"}
POSITIONAL = {Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD}
VARIADIC = {Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD}


def describe(address: str, modules: Iterable[str]) -> Iterator[str]:
    """`address` is a server's."""
    client = ws.aio.connect(address)
    # These have attributes that their classes lack.
    instances = {
        ws.aio.Client: client,
        ws.Error: ws.Error(grpc.StatusCode.UNKNOWN, ""),
        ws.IdentifierDType: ws.IdentifierDType("uuid", 16),
    }
    yield from _value("warpset.__version__", ws.__version__)
    for module in map(importlib.import_module, modules):
        for name in _public_names(module):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(value):
                yield from _class(path, value, instances.get(value, value))
            else:
                yield from _value(path, value)
    asyncio.run(client.close())


def keeps(current: str, released: str) -> bool:
    """Whether every use that the released line allows means the same under the current one."""
    (name, _, new), (old_name, _, old) = current.partition("("), released.partition("(")
    if name != old_name or not old:
        return name == old_name
    return bool(new) and _accepts(_parameters(new), _parameters(old))


def _public_names(module: ModuleType) -> list[str]:
    # `__all__` leaves out those that would hide Python's own, such as `hash`.
    hiding = [name for name in vars(module) if name[0] != "_" and hasattr(builtins, name)]
    return [*module.__all__, *hiding]


def _value(path: str, value: object, *, skip: int = 0) -> Iterator[str]:
    if not callable(value):
        yield path
        return
    parameters = list(inspect.signature(value).parameters.values())[skip:]
    yield f"{path}{inspect.Signature(list(map(_plain, parameters)))}"


def _plain(parameter: Parameter) -> Parameter:
    """Without its annotation, and with a literal for a default that is a class."""
    default = parameter.default
    if inspect.isclass(default) and default is not parameter.empty:
        default = f"{default.__module__}.{default.__name__}"
    return parameter.replace(annotation=parameter.empty, default=default)


def _class(path: str, cls: type, example: object) -> Iterator[str]:
    # Programs construct errors and plain records. Other objects come from the package's calls.
    is_record = dataclasses.is_dataclass(cls) and dataclasses.fields(cls)[0].name[0] != "_"
    yield from _value(path, cls if is_record or issubclass(cls, Exception) else None)
    names = set() if example is cls else set(vars(example))
    for base in cls.__mro__[:-1]:
        if base.__module__.startswith("warpset"):
            names.update(vars(base), inspect.get_annotations(base))
        else:
            yield f"{path} extends {base.__name__}"
    for name in names - UNLISTED:
        member = getattr(example, name, None)
        if not name.startswith("_"):
            takes_self = example is cls and inspect.isfunction(inspect.getattr_static(cls, name, 0))
            yield from _value(f"{path}.{name}", member, skip=int(takes_self))
        elif name.startswith("__") and inspect.isfunction(getattr(cls, name, None)):
            yield f"{path}.{name}"


def _parameters(text: str) -> list[Parameter]:
    """`text` follows a line's opening parenthesis. Defaults are literals."""
    return list(inspect.signature(eval(f"lambda {text[:-1]}: None")).parameters.values())


def _accepts(new: list[Parameter], old: list[Parameter]) -> bool:
    matched = []
    for index, was in enumerate(old):
        if was.kind in VARIADIC:
            # A new positional parameter would take the first of the *arguments.
            candidates = new if was.kind is was.VAR_KEYWORD else new[index : index + 1]
            found = [now for now in candidates if now.kind is was.kind]
        elif was.kind is was.POSITIONAL_ONLY:
            found = [now for now in new[index : index + 1] if now.kind in POSITIONAL]
        else:
            candidates = new if was.kind is was.KEYWORD_ONLY else new[index : index + 1]
            kinds = {was.kind, was.POSITIONAL_OR_KEYWORD}
            found = [now for now in candidates if now.name == was.name and now.kind in kinds]
        if not found or (
            was.default is not was.empty and repr(found[0].default) != repr(was.default)
        ):
            return False
        matched.append(found[0])
    return all(
        now in matched or now.kind in VARIADIC or now.default is not now.empty for now in new
    )
