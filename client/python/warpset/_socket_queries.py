"""Small plans that only read, on a plain socket, which takes half the time that grpcio does."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable
from urllib.parse import unquote

import grpc

from warpset import _hpack, _socket_pool
from warpset._http2 import EndedEarlyError, Http2Connection, SilentPeerError
from warpset._socket_pool import SocketPool

# A socket's buffer holds so much, so sending doesn't wait.
_MOST_REQUEST_BYTES = 64 << 10
# As in grpcio.
_MOST_REPLY_BYTES = 4 << 20
_MOST_TIMEOUT_MILLISECONDS = 10**8 - 1
_SUSPENDED_SECONDS = 60.0
_CHECK_SECONDS = 0.1
_CODES = {str(code.value[0]): code for code in grpc.StatusCode}


class RefusedError(Exception):
    """Its arguments are the server's status, message and trailers."""


class SocketQueries:
    """Takes one query at a time, and only soon after another, when a socket is likely to be open or
    to be used again. It leaves to grpcio each that it can't finish, which is safe since a query
    changes nothing.
    """

    def __init__(self, pool: SocketPool, path: str) -> None:
        self._pool = pool
        self._headers = pool.headers(path)
        # A forked child would read its parent's answers.
        self._process = os.getpid()
        self._turn = threading.Lock()
        self._usable_from = self._usable_until = -math.inf

    def expect_another(self) -> None:
        self._usable_until = time.monotonic() + _socket_pool.IDLE_SECONDS

    def run(
        self, request: bytes, boot_id: str, deadline: float, is_connected: Callable[[], bool]
    ) -> bytes | None:
        """The answer of the server with that ID, or None. It waits only while `is_connected()`."""
        if (
            len(request) > _MOST_REQUEST_BYTES
            or not self._usable_from <= time.monotonic() < min(self._usable_until, deadline)
            or os.getpid() != self._process
            or not self._turn.acquire(blocking=False)
        ):
            return None

        def wait_seconds() -> float:
            left = deadline - time.monotonic()
            if left <= 0 or not is_connected():
                raise ConnectionError("no answer is awaited any more")
            return min(left, _CHECK_SECONDS)

        connection = None
        try:
            connection = self._pool.take()
            connection.start(self._headers + _timeout_header(deadline), wait_seconds)
            answer = _exchange(connection, request)
            if boot_id.encode() not in connection.trailers:
                # A balancer gave the socket to another server, or a proxy compresses headers.
                self._usable_from = time.monotonic() + _SUSPENDED_SECONDS
                return None
            if answer is None:
                _raise_if_refused(_hpack.decode(connection.trailers))
                return None
            kept, connection = connection, None
            self._pool.give_back(kept)
            return answer
        except OSError as error:
            if error.errno is None and not isinstance(error, ConnectionError):
                raise  # It is from a signal handler, such as the caller's watchdog.
            if isinstance(error, SilentPeerError):
                self._usable_from = time.monotonic() + _SUSPENDED_SECONDS
            return None
        finally:
            self._turn.release()
            if connection:
                connection.close()


def _exchange(connection: Http2Connection, request: bytes) -> bytes | None:
    """None if the call ended with no answer. The server sends one only with the status OK."""
    try:
        connection.send_message(request)
        connection.end_request()
        answer = connection.receive(min(connection.receive_message_length(), _MOST_REPLY_BYTES))
    except EndedEarlyError:
        return None
    connection.finish()
    return bytes(answer)


def _raise_if_refused(trailers: dict[str, str]) -> None:
    code = _CODES.get(trailers.get("grpc-status", ""))
    if code and "grpc-message" in trailers and "warpset-request-id" in trailers:
        raise RefusedError(code, unquote(trailers["grpc-message"]), trailers)


def _timeout_header(deadline: float) -> bytes:
    milliseconds = max((deadline - time.monotonic()) * 1000, 1)
    if milliseconds > _MOST_TIMEOUT_MILLISECONDS:
        return b""
    return _hpack.encode([("grpc-timeout", f"{math.ceil(milliseconds)}m")])
