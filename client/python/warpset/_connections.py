"""The channels to one server. Every call through grpcio starts here."""

from __future__ import annotations

import enum
import math
import threading
import time
import weakref
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

import grpc
from google.protobuf.message import Message

from warpset._credentials import Credentials
from warpset._error import Error
from warpset._http_proxy import bypasses_proxy
from warpset._socket_pool import SocketPool, plain_endpoint
from warpset._socket_queries import RefusedError, SocketQueries

SERVICE = "/warpset.v1.ArrayService/"
_UNARY_METHODS = (
    "Run", "Explain", "DescribeArray", "ListArrays", "DeleteArray", "RenameArray", "CopyArray",
    "GetServerInfo",
)  # fmt: skip
_HEALTH_CHECK = "/grpc.health.v1.Health/Check"
_CLOSE_SECONDS = 1.0
_READY = grpc.ChannelConnectivity.READY.value[0]

_CHANNEL_OPTIONS: dict[str, int | str] = {
    # Otherwise channels to one address share one connection.
    "grpc.use_local_subchannel_pool": 1,
    # The defaults would leave a client refusing calls for minutes after a restart.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1_000,
    "grpc.dns_min_time_between_resolutions_ms": 1_000,
    # Pings stop middleboxes from dropping a quiet connection, and find a server that has
    # vanished. Servers allow one in 5 seconds. The answer may wait behind megabytes of chunks.
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 60_000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.max_pings_without_data": 0,
}

Reply = TypeVar("Reply", bound=Message)


class Cancellable(Protocol):
    def cancel(self) -> object: ...


Member = TypeVar("Member", bound=Cancellable)


class CancelScope:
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

    def remove(self, member: Cancellable) -> bool:
        """False if it is too late to keep the member from being cancelled."""
        with self._lock:
            if not self._cancelled:
                self._members.remove(member)
            return not self._cancelled

    def require_live(self) -> None:
        if self._cancelled:
            raise Error(grpc.StatusCode.CANCELLED, "the call was cancelled")

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            members, self._members = self._members, []
        for member in members:
            member.cancel()


# Set while a thread works for an asyncio task, whose cancellation must reach its calls.
task_scope: ContextVar[CancelScope | None] = ContextVar("task_scope", default=None)


class Fault(enum.Enum):
    # There was no connection, so the call was never made.
    UNREACHABLE = enum.auto()
    # The call ended before the server could act on it.
    HARMLESS = enum.auto()
    # The connection broke, and the server may have acted.
    LOST = enum.auto()


class Interrupted(Exception):
    """A failure that another attempt might not have. It never leaves the package."""

    def __init__(self, fault: Fault, error: Error) -> None:
        super().__init__(fault, error)


class Connections:
    """Connection 0 carries every call; the others open when a transfer first needs them.

    Streams take and give serialized messages. Deadlines are on the monotonic clock.
    """

    def __init__(self, target: str, name: str | None, credentials: Credentials, count: int) -> None:
        """`name` is the address that was looked up, if `target` is one of its replicas."""
        self.target = target
        self.count = count
        # Whether the last call to end got as far as a server.
        self.reachable = False
        self._closed = False
        self._label = f"{target} ({name})" if name else target
        self._credentials = credentials
        # Of the first server that a call reached, and of the last.
        self._first_boot_id: str | None = None
        self._boot_id: str | None = None
        options = dict(_CHANNEL_OPTIONS)
        if authority := credentials.server_name or name:
            options["grpc.default_authority"] = authority
        if bypasses_proxy(target, name):
            options["grpc.enable_http_proxy"] = 0
        # Set if the channels are no more than plain sockets.
        self.sockets: SocketPool | None = None
        self._queries: SocketQueries | None = None
        if not credentials.uses_tls and (endpoint := plain_endpoint(target, name)):
            self.sockets = SocketPool(endpoint, authority, credentials.metadata or ())
            # Elsewhere the network takes most of a call's time.
            if self.sockets.is_local:
                self._queries = SocketQueries(self.sockets, SERVICE + "Run")
        self._channels = [credentials.channel(target, [*options.items()]) for _ in range(count)]
        self._unary: dict[str, Any] = {
            method: self._channels[0].unary_unary(SERVICE + method) for method in _UNARY_METHODS
        }

    def is_connected(self) -> bool:
        """Whether connection 0 is open. A call's status doesn't say whether its request was sent,
        so this is asked before each.
        """
        # The public form, `subscribe`, reports late, and keeps a polling thread for each channel.
        channel: Any = self._channels[0]
        return not self._closed and channel._channel.check_connectivity_state(False) == _READY

    def connect(self, deadline: float) -> None:
        """Opens connection 0 with a call that has no effect, or raises Fault.UNREACHABLE.

        Any other failure is left for the call that follows to report.
        """
        self._boot_id = None
        try:
            self._invoke(self._channels[0].unary_unary(_HEALTH_CHECK), b"", deadline)
            return
        except grpc.FutureCancelledError:
            return
        except grpc.RpcError as failure:
            code, cause = failure.code(), str(failure.details())
        if code != grpc.StatusCode.UNAVAILABLE or self.is_connected():
            return
        self.reachable = False
        if advice := self._credentials.advise(cause):
            cause = f"{advice} ({cause})"
        error = Error(code, f"can't reach a warpset server at {self._label}: {cause}")
        raise Interrupted(Fault.UNREACHABLE, error)

    def call(self, method: str, request: Message, reply: type[Reply], deadline: float) -> Reply:
        try:
            answer, call = self._invoke(self._unary[method], request.SerializeToString(), deadline)
        except grpc.RpcError as failure:
            raise self.failed(failure) from None
        self.succeeded(call)
        return reply.FromString(answer)

    def query(self, request: Message, reply: type[Reply], deadline: float) -> Reply:
        """As `call`, for a Run that changes nothing."""
        if not self._queries or task_scope.get():
            return self.call("Run", request, reply, deadline)
        answer = None
        if self._boot_id:
            try:
                answer = self._queries.run(
                    request.SerializeToString(), self._boot_id, deadline, self.is_connected
                )
            except RefusedError as refusal:
                raise self._refusal(*refusal.args) from None
        if answer is None and self._closed:
            raise self.lost("the client was closed", whole=True)
        result = (
            self.call("Run", request, reply, deadline)
            if answer is None
            else reply.FromString(answer)
        )
        self._queries.expect_another()
        return result

    def run_stream(self, requests: Any, deadline: float) -> Any:
        stub: Any = self._channels[0].stream_stream(SERVICE + "RunStream")
        return stub(requests, **self._options(deadline))

    def write_range(self, connection: int, requests: Any, deadline: float) -> Any:
        stub: Any = self._channels[connection].stream_unary(SERVICE + "WriteRange")
        return stub.future(requests, **self._options(deadline))

    def read_range(self, connection: int, request: bytes, deadline: float) -> Any:
        stub: Any = self._channels[connection].unary_stream(SERVICE + "ReadRange")
        return stub(request, **self._options(deadline))

    def succeeded(self, call: Any) -> None:
        self.reachable = True
        self._boot_id = _trailers(call).get("warpset-boot-id")
        self._first_boot_id = self._first_boot_id or self._boot_id

    def failed(self, failure: Any, *, whole: bool = True) -> Error | Interrupted:
        """Translates a grpc.RpcError. `whole` is False if the request's end was never sent."""
        code, message, trailers = failure.code(), failure.details(), _trailers(failure)
        if "warpset-request-id" in trailers:
            self.reachable = True
            return self._refusal(code, message, trailers)
        if code == grpc.StatusCode.DEADLINE_EXCEEDED:
            return Error(code, f"the deadline passed, with no answer from {self._label}")
        if code == grpc.StatusCode.UNIMPLEMENTED:
            return Error(
                code, f"the server at {self._label} is too old for this call, or isn't warpset"
            )
        if code == grpc.StatusCode.CANCELLED:
            # Had we cancelled it ourselves, nobody would be waiting for this error.
            code = grpc.StatusCode.UNAVAILABLE
            message = (
                "it dropped the call, as it does when it stops, or results go unread for minutes"
            )
        if code != grpc.StatusCode.UNAVAILABLE:
            return Error(code, message)
        return self.lost(message, whole=whole)

    def lost(self, cause: str, *, whole: bool) -> Interrupted:
        self.reachable = True
        error = Error(grpc.StatusCode.UNAVAILABLE, f"lost the server at {self._label}: {cause}")
        return Interrupted(Fault.LOST if whole else Fault.HARMLESS, error)

    def close_when_unused(self) -> None:
        """Left alone, gRPC would go on reconnecting to the server for ever."""
        weakref.finalize(self, _close, self._channels, 0).atexit = False

    def _invoke(self, stub: Any, request: bytes, deadline: float) -> tuple[bytes, Any]:
        """Makes a unary call, and gives its answer and the call."""
        options = self._options(deadline)
        if scope := task_scope.get():
            call = scope.add(stub.future(request, **options))
            return call.result(), call
        # The blocking form is the quickest, and gRPC cancels it on Ctrl-C.
        answer, call = stub.with_call(request, **options)
        return answer, call

    def _refusal(
        self, code: grpc.StatusCode, message: str, trailers: dict[str, str]
    ) -> Error | Interrupted:
        restarted = self._first_boot_id not in (None, trailers.get("warpset-boot-id"))
        if code == grpc.StatusCode.NOT_FOUND and restarted:
            message += (
                f"; the server at {self._label} has restarted since this client first reached it, "
                "which lost every array that wasn't persisted"
            )
        elif code == grpc.StatusCode.UNAVAILABLE:
            message = f"{self._label}: {message}"
        error = Error(code, message, trailers["warpset-request-id"])
        if code == grpc.StatusCode.UNAVAILABLE or trailers.get("warpset-refusal") == "queue":
            return Interrupted(Fault.HARMLESS, error)
        return error

    def _options(self, deadline: float) -> dict[str, Any]:
        timeout = None if deadline == math.inf else deadline - time.monotonic()
        return {"timeout": timeout, "metadata": self._credentials.metadata}


def _trailers(call: Any) -> dict[str, str]:
    return dict(call.trailing_metadata() or ())


def close_all(servers: Sequence[Connections]) -> None:
    for server in servers:
        server._closed = True
        if server.sockets:
            server.sockets.close()
    _close([channel for server in servers for channel in server._channels], _CLOSE_SECONDS)


def _close(channels: list[grpc.Channel], seconds: float) -> None:
    """gRPC's close waits for a write that a stalled peer may never take, and this doesn't."""
    closers = [threading.Thread(target=each.close, daemon=True) for each in channels]
    for closer in closers:
        closer.start()
    deadline = time.monotonic() + seconds
    for closer in closers:
        closer.join(deadline - time.monotonic())
