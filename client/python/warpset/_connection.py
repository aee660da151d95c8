"""The channels to one server. Every RPC starts here."""

from __future__ import annotations

import threading
import time
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

import grpc
from google.protobuf.message import Message

from warpset._credentials import Credentials
from warpset._error import Error

_SERVICE = "/warpset.v1.ArrayService/"
_UNARY_METHODS = ("Run", "DescribeArray", "ListArrays", "DeleteArray", "GetServerInfo")
_CLOSE_SECONDS = 1.0

Reply = TypeVar("Reply", bound=Message)


class Cancellable(Protocol):
    def cancel(self) -> object: ...


Member = TypeVar("Member", bound=Cancellable)


class Scope:
    """Calls that any thread can cancel together, including those that start afterwards."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._members: list[Cancellable] = []
        self._cancelled = False

    def add(self, member: Member) -> Member:
        with self._lock:
            self._members.append(member)
            if not self._cancelled:
                return member
        member.cancel()
        return member

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            members, self._members = self._members, []
        for member in members:
            member.cancel()


# Set while a thread works for an asyncio task, whose cancellation must reach its calls.
task_scope: ContextVar[Scope | None] = ContextVar("task_scope", default=None)


class Connection:
    """Lane 0 carries every call; the other lanes connect when a transfer first needs them.

    Streams take and give serialized messages.
    """

    def __init__(
        self, address: str, credentials: Credentials, timeout: float | None, lanes: int
    ) -> None:
        self.address = address
        self.lanes = lanes
        self._credentials = credentials
        self._closed = False
        self._options: dict[str, Any] = {"timeout": timeout, "metadata": credentials.metadata}
        # Channels to one address share a TCP connection unless each has its own pool.
        options: list[tuple[str, int | str]] = [("grpc.use_local_subchannel_pool", 1)]
        if credentials.server_name:
            options.append(("grpc.default_authority", credentials.server_name))
        self._channels = [credentials.channel(address, options) for _ in range(lanes)]
        self._unary: dict[str, Any] = {
            method: self._channels[0].unary_unary(_SERVICE + method) for method in _UNARY_METHODS
        }

    def call(self, method: str, request: Message, reply: type[Reply]) -> Reply:
        self.require_open()
        stub, serialized = self._unary[method], request.SerializeToString()
        try:
            if scope := task_scope.get():
                return reply.FromString(
                    scope.add(stub.future(serialized, **self._options)).result()
                )
            # The blocking form is the quickest, and gRPC cancels it on Ctrl-C.
            return reply.FromString(stub(serialized, **self._options))
        except grpc.RpcError as failure:
            raise self.error(failure) from None

    def run_stream(self, requests: Any) -> Any:
        return self._channel(0).stream_stream(_SERVICE + "RunStream")(requests, **self._options)

    def write_range(self, lane: int, requests: Any) -> Any:
        stub: Any = self._channel(lane).stream_unary(_SERVICE + "WriteRange")
        return stub.future(requests, **self._options)

    def read_range(self, lane: int, request: bytes) -> Any:
        stub: Any = self._channel(lane).unary_stream(_SERVICE + "ReadRange")
        return stub(request, **self._options)

    def error(self, failure: Any) -> Error:
        """Translates a grpc.RpcError."""
        request_id = dict(failure.trailing_metadata() or ()).get("warpset-request-id")
        message = failure.details()
        if failure.code() == grpc.StatusCode.UNAVAILABLE and request_id is None:
            if advice := self._credentials.advise(message):
                message = f"{advice} ({message})"
            message = f"can't reach a warpset server at {self.address}: {message}"
        return Error(failure.code(), message, request_id)

    def require_open(self) -> None:
        if self._closed:
            message = "this client is closed; make another with connect()"
            raise Error(grpc.StatusCode.FAILED_PRECONDITION, message)

    def close(self) -> None:
        """gRPC's close waits for a write that a stalled peer may never take, and this doesn't."""
        self._closed = True
        closers = [threading.Thread(target=each.close, daemon=True) for each in self._channels]
        for closer in closers:
            closer.start()
        deadline = time.monotonic() + _CLOSE_SECONDS
        for closer in closers:
            closer.join(max(0, deadline - time.monotonic()))

    def _channel(self, lane: int) -> grpc.Channel:
        self.require_open()
        return self._channels[lane]
