"""Plain sockets to one server, for the calls that grpcio would slow down."""

from __future__ import annotations

import math
import re
import threading
import time
from collections.abc import Sequence

from warpset import _hpack
from warpset._http2 import Endpoint, Http2Connection
from warpset._http_proxy import is_loopback, may_use_proxy

_TCP_TARGET = re.compile(
    r"(?:dns:(?:///)?|ipv[46]:)?(?:\[([\w:.%]+)\]|([\w.-]+)):(\d{1,5})", re.ASCII
)
_UNIX_TARGET = re.compile(r"unix:(?://(?=/))?([^%?#]+)")

# Nothing reads an idle connection, so it answers no ping, and would delay a server that stops.
IDLE_SECONDS = 1.0
_SUSPENDED_SECONDS = 60.0
# As many as the command uses by default.
_ENOUGH_LOCAL_SOCKETS = 8
# For a smaller share, opening another socket costs more than it saves.
_LEAST_EXTRA_SHARE_BYTES = 16 << 20


def plain_endpoint(target: str, name: str | None) -> Endpoint | None:
    """None for a form of address that only gRPC can follow, or where it may use a proxy."""
    if unix := _UNIX_TARGET.fullmatch(target):
        return unix[1]
    tcp = _TCP_TARGET.fullmatch(target)
    if not tcp or target.startswith("unix-abstract:") or may_use_proxy(target, name):
        return None
    return tcp[1] or tcp[2], int(tcp[3])


class SocketPool:
    """Keeps connections for calls that follow each other closely. Threads may share it."""

    def __init__(
        self, endpoint: Endpoint, authority: str | None, metadata: Sequence[tuple[str, str]]
    ) -> None:
        self._endpoint = endpoint
        self._authority = authority or _authority(endpoint)
        self._metadata = metadata
        self._lock = threading.Lock()
        self.is_local = isinstance(endpoint, str) or is_loopback(endpoint[0])
        # With the time at which each is to be closed, soonest first.
        self._idle: dict[Http2Connection, float] = {}
        self._timer: threading.Timer | None = None
        self._suspended_until = time.monotonic()
        self._closed = False

    def count_for(self, connections: int, size: int) -> int:
        """How many sockets a transfer of `size` bytes is spread over.

        With no link to fill, the rate is that of the threads that copy. A channel has two, and a
        socket one, so to a server on this machine each connection may become two sockets.
        """
        if not self.is_local:
            return connections
        useful = min(2 * connections, _ENOUGH_LOCAL_SOCKETS, size // _LEAST_EXTRA_SHARE_BYTES)
        return max(connections, useful)

    def is_usable(self) -> bool:
        return time.monotonic() >= self._suspended_until

    def suspend(self) -> None:
        """Leaves the next transfers to grpcio, which can tell why a call failed."""
        self._suspended_until = time.monotonic() + _SUSPENDED_SECONDS

    def headers(self, path: str) -> bytes:
        return _hpack.encode(
            [
                (":method", "POST"),
                (":scheme", "http"),
                (":path", path),
                (":authority", self._authority),
                ("content-type", "application/grpc"),
                ("te", "trailers"),
                *self._metadata,
            ]
        )

    def take(self) -> Http2Connection:
        with self._lock:
            if self._idle:
                return self._idle.popitem()[0]
        return Http2Connection(self._endpoint)

    def give_back(self, connection: Http2Connection) -> None:
        """For one whose calls have all ended well."""
        with self._lock:
            if self._closed:
                connection.close()
                return
            self._idle[connection] = time.monotonic() + IDLE_SECONDS
            if self._timer is None:
                self._start_timer()

    def close(self) -> None:
        """Closes the idle connections, and the others when they are given back."""
        with self._lock:
            self._closed = True
            if self._timer:
                self._timer.cancel()
        self._close_idle(until=math.inf)

    def _start_timer(self) -> None:
        """One serves them all, since starting a thread takes as long as a small call."""
        soonest = next(iter(self._idle.values()))
        timer = threading.Timer(soonest - time.monotonic(), self._close_idle, [soonest])
        timer.daemon = True
        timer.start()
        self._timer = timer

    def _close_idle(self, until: float) -> None:
        with self._lock:
            for connection in [each for each, due in self._idle.items() if due <= until]:
                del self._idle[connection]
                connection.close()
            self._timer = None
            if self._idle:
                self._start_timer()


def _authority(endpoint: Endpoint) -> str:
    if isinstance(endpoint, str):
        return "localhost"
    host, port = endpoint
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
