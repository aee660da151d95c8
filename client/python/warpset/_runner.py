"""Runs expressions, remembering the dtypes of the resident arrays that they name.

Casts depend on those dtypes, and asking before each run would double its latency. So a plan is
built on the dtypes last seen, with steps that make the server verify them before it runs
anything. If one has changed, the plan is built again.
"""

import itertools
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import grpc
import numpy as np

from warpset import _graph
from warpset._connections import Connections
from warpset._dtypes import FROM_PROTO, DType
from warpset._error import Error
from warpset._graph import Node, Resident, Value
from warpset._plan import Request
from warpset._progress import Progress
from warpset._replicas import Replicas, Route
from warpset._transfer import Reply, Transfer
from warpset.v1 import array_pb2, plan_pb2, service_pb2

_MOST_REBUILDS = 3
# As many arrays as a server keeps.
_MOST_REMEMBERED = 100_000
# Fetching a page of a listing takes about as long as describing so many arrays.
_DESCRIBES_PER_PAGE = 16
# A server remembers an update's id for ten minutes. The rest is for the last attempt to arrive.
_UPDATE_REPEATABLE_SECONDS = 8 * 60


class Shape(NamedTuple):
    dtype: DType
    length: int


class Outputs(NamedTuple):
    returned: list[Node]
    stored: list[Node]
    # One for each of `stored`.
    stores: list[plan_pb2.Store]
    # With this and no stores, `stored` is the keys to add and those to remove.
    update: plan_pb2.Update | None = None

    @property
    def writes(self) -> bool:
        return bool(self.stored)

    def nodes(self) -> list[Node]:
        return self.returned + self.stored


class Runner:
    def __init__(self, replicas: Replicas, progress: bool) -> None:
        self._replicas = replicas
        self._progress = progress
        # Threads share it without a lock: a lost or stale entry only costs a round trip.
        self._shapes: dict[str, Shape] = {}

    def run(self, outputs: Outputs, optimize: bool) -> Reply:
        rebuilds = 0
        while True:
            assumed: dict[str, Shape] = {}
            try:
                values = self._resolve(outputs.nodes(), assumed, self._shapes)
                dtypes = {name: shape.dtype for name, shape in assumed.items()}
                if outputs.update is not None:
                    del dtypes[outputs.update.name]  # The server compares it with the keys'.
                request = Request(values, outputs.stores, dtypes, optimize, outputs.update)
                reply = self._replicas.run(
                    _route(outputs, assumed),
                    partial(self._send, request),
                    writes=outputs.writes,
                    repeatable_for=0 if outputs.update is None else _UPDATE_REPEATABLE_SECONDS,
                )
            except Error as error:
                rebuilds += 1
                if rebuilds > _MOST_REBUILDS or not self._outdated(assumed, error):
                    raise
            else:
                for result in reply.results[len(outputs.returned) :][: len(outputs.stores)]:
                    self._remember(result.stored)
                return reply

    def earlier_answer(self, update: plan_pb2.Update, error: Error) -> plan_pb2.Updated | None:
        """That of the first update with this one's id, if it may have failed only because its keys
        couldn't be converted for a set that has since been deleted or replaced.
        """
        if error.code not in (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.INVALID_ARGUMENT):
            return None
        # No set has version 0, so this can succeed only as a repeat, and never uses up the id.
        repeat = plan_pb2.Update(name=update.name, id=update.id, if_version=0)
        plan = plan_pb2.Plan(outputs=[plan_pb2.Output(update=repeat)], identifiers=True)
        try:
            reply = self._replicas.call(
                Route.PRIMARY, "Run", service_pb2.RunRequest(plan=plan), service_pb2.RunResponse
            )
        except Error:
            return None
        return reply.results[0].updated

    def explain(self, outputs: Outputs, optimize: bool, physical: bool) -> str:
        shapes: dict[str, Shape] = {}
        values = self._resolve(outputs.nodes(), shapes, remembered={})
        request = Request(values, outputs.stores, {}, optimize)
        if not physical:
            return request.explain()
        message = service_pb2.ExplainRequest(plan=request.plan, inputs=request.declared_inputs())
        reply = self._replicas.call(
            _route(outputs, shapes), "Explain", message, service_pb2.ExplainResponse
        )
        return reply.text.removesuffix("\n")

    def dtype(self, node: Node) -> DType:
        return self._resolve([node], {}, remembered={})[0].dtype

    def describe(self, name: str) -> array_pb2.ArrayInfo:
        request = service_pb2.DescribeArrayRequest(name=name, identifiers=True)
        reply = self._replicas.call(
            Route.PRIMARY, "DescribeArray", request, service_pb2.DescribeArrayResponse
        )
        self._remember(reply.array)
        return reply.array

    def pages(self, prefix: str) -> Iterator[Sequence[array_pb2.ArrayInfo]]:
        """The arrays whose names start with `prefix`, in order of name."""
        request = service_pb2.ListArraysRequest(prefix=prefix, identifiers=True)
        while True:
            page = self._replicas.call(
                Route.PRIMARY, "ListArrays", request, service_pb2.ListArraysResponse
            )
            for array in page.arrays:
                self._remember(array)
            yield page.arrays
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def forget(self, name: str) -> None:
        self._shapes.pop(name, None)

    def _remember(self, array: array_pb2.ArrayInfo) -> None:
        if len(self._shapes) > _MOST_REMEMBERED:
            self._shapes.clear()
        self._shapes[array.name] = _shape(array)

    def _current_shapes(self, names: Collection[str]) -> dict[str, Shape]:
        """Finds many names in a listing, as far as that is quicker than describing each."""
        shapes: dict[str, Shape] = {}
        pages = self.pages(os.path.commonprefix(list(names)))  # noqa: RUF071
        for page in itertools.islice(pages, len(names) // _DESCRIBES_PER_PAGE):
            shapes.update((array.name, _shape(array)) for array in page if array.name in names)
            if len(shapes) == len(names):
                break
        return {name: shapes.get(name) or _shape(self.describe(name)) for name in names}

    def _resolve(
        self, nodes: Sequence[Node], assumed: dict[str, Shape], remembered: Mapping[str, Shape]
    ) -> list[Value]:
        """Notes the shapes that it uses in `assumed`. Only a run has them verified, so only a run
        may rely on any that are `remembered`.
        """

        def look_up(resident: Resident) -> Value:
            name = resident.name
            if name not in assumed:
                if shape := remembered.get(name):
                    assumed[name] = shape
                else:
                    names = _graph.resident_names(nodes)
                    unknown = (n for n in names if n not in remembered and n not in assumed)
                    assumed.update(self._current_shapes(dict.fromkeys([name, *unknown])))
            return Value(resident, *assumed[name])

        return _graph.resolve(nodes, look_up)

    def _outdated(self, assumed: dict[str, Shape], error: Error) -> bool:
        """Whether a run may have failed for a dtype that changed, or for a result that outgrew a
        unary reply. Neither stores anything.
        """
        if error.code == grpc.StatusCode.INVALID_ARGUMENT:
            now = self._current_shapes(assumed)
            return any(now[name].dtype != shape.dtype for name, shape in assumed.items())
        if error.code == grpc.StatusCode.RESOURCE_EXHAUSTED:
            now = self._current_shapes(assumed)
            return any(now[name].length > shape.length for name, shape in assumed.items())
        return False

    def _send(self, request: Request, server: Connections, deadline: float) -> Reply:
        if not request.is_small:
            return Transfer(server, deadline, request, Progress(self._progress)).run()
        call = server.query if request.only_reads else partial(server.call, "Run")
        reply = call(request.unary, service_pb2.RunResponse, deadline)
        arrays = {}
        for index in request.fetched:
            result = reply.results[index]
            arrays[index] = np.frombuffer(result.values.data, FROM_PROTO[result.dtype]).copy()
        return Reply(reply.results, arrays, reply.timings)


def _route(outputs: Outputs, read: Mapping[str, Shape]) -> Route:
    return Route.PRIMARY if read or outputs.writes else Route.ROUND_ROBIN


def _shape(array: array_pb2.ArrayInfo) -> Shape:
    return Shape(FROM_PROTO[array.dtype], array.length)
