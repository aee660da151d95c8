"""The server's metrics: a line for each one's type, and for each value of each label."""

import operator
import re
from collections.abc import Iterator

import numpy as np
import warpset as ws
from support import Server

# Their values describe the build, the machine and the token file.
OPEN_LABELS = {"version", "backend", "device", "team"}


def describe(server: Server) -> Iterator[str]:
    with ws.connect(server.address) as client:
        client.run(*_every_operation(client))
    page = server.metrics()
    for name, kind in re.findall(r"^# TYPE (\S+) (\S+)$", page, re.MULTILINE):
        yield f"{name} is a {kind}"
    for name, labels in re.findall(r"^(\w+)\{(.*)\} \S+$", page, re.MULTILINE):
        for label, value in re.findall(r'(\w+)="((?:\\.|[^"])*)"', labels):
            yield f"{name} {label}" + ("" if label in OPEN_LABELS else f"={value}")


def _every_operation(client: ws.Client) -> list[ws.Array]:
    """An operation has no series until it has run."""
    x, floats = client.array([1, 2, 3]), client.array([0.5, 1.5, 2.5])
    mask = client.array([True, False, True])
    unary = [operator.neg, operator.invert, ws.abs, ws.cumsum, ws.sort, ws.unique, ws.Array.sum]
    names = "add sub mul truediv floordiv mod and_ or_ xor lshift rshift eq ne lt le gt ge"
    binary = [getattr(operator, name) for name in names.split()]
    binary += [ws.minimum, ws.maximum, ws.isin, ws.searchsorted, ws.merge, ws.set_difference]
    binary += [ws.set_intersection, ws.set_union, ws.set_symmetric_difference]
    unary += [ws.sqrt, ws.exp, ws.log, ws.hash, ws.median]
    binary += [ws.power, ws.repeat]
    return [
        *(call(x) for call in unary),
        *(call(x, x) for call in binary),
        *(call(floats) for call in (ws.floor, ws.ceil, ws.isnan, ws.isfinite)),
        *ws.reduce_by_key(x, floats),
        x.astype(np.int8),
        x[mask],
        x[1:],
        ws.take(x, [0]),
        ws.where(mask, x, x),
        ws.ballot(mask),
        ws.concatenate([x, x]),
        ws.fill(x, 0),
        client.full(3, 0),
        client.arange(3),
        ws.at_least(2, [x, x, x]),
        ws.overlaps([x, x]),
        *ws.unpack(ws.pack([x, x]), [np.int64, np.int64]),
        *ws.join(x, x),
        ws.lookup(x, x, floats),
        ws.argsort((x, floats), descending=[False, True]),
        *ws.reduce_by_key(x, floats, operator.add),
        ws.scan(x, "max"),
    ]
