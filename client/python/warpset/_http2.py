"""As much of HTTP/2 (RFC 9113) as a gRPC call needs, without TLS, and one call at a time.

grpcio copies each message twice while it holds the interpreter lock, which limits a process to
about 3 GB/s however many connections it has. Here bytes go between an array and a socket in one
system call, with the lock released, and a small call wakes no other thread.
"""

from __future__ import annotations

import contextlib
import math
import selectors
import socket
import struct
import threading
import time
from collections.abc import Callable
from typing import TypeAlias

# A host and a port, or the path of a Unix socket.
Endpoint: TypeAlias = tuple[str, int] | str

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RST_STREAM, _SETTINGS, _PING, _GOAWAY, _WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
_END_STREAM = _ACK = 0x1
_END_HEADERS, _PADDED = 0x4, 0x8
_HEADER_TABLE_SIZE, _ENABLE_PUSH, _INITIAL_WINDOW_SIZE, _MAX_FRAME_SIZE = 1, 2, 4, 5
_DEFAULT_WINDOW, _DEFAULT_FRAME_BYTES, _LARGEST_FRAME_BYTES = 65_535, 16_384, (1 << 24) - 1
_LAST_STREAM = (1 << 31) - 1
# The length with the type, the flags, and the stream.
_FRAME_HEADER = struct.Struct(">IBI")
_SETTING = struct.Struct(">HI")
# Before each of gRPC's messages: whether it is compressed, and its length.
MESSAGE_PREFIX = struct.Struct(">?I")

# Whatever arrives has its place already, so TCP's own window is enough to pace the server.
_RECEIVE_WINDOW = 1 << 30
# A cancel can't interrupt an attempt to connect.
_CONNECT_SECONDS = 2.0
# A program may have given SIGPIPE its default action back.
_NO_SIGNAL = getattr(socket, "MSG_NOSIGNAL", 0)
# Each system call waits its turn for the interpreter lock, so small parts share one.
_HAS_SENDMSG = hasattr(socket.socket, "sendmsg")
_READ_AHEAD_BYTES = 4096
# It takes any descriptor, and needs none of its own.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class EndedEarlyError(ConnectionError):
    """The server ended the call, and the connection's `trailers` say why."""


class SilentPeerError(ConnectionError):
    """It didn't accept the connection in time, or did and never spoke."""


class Http2Connection:
    """Any failure is an OSError, after which it can only be closed."""

    def __init__(self, endpoint: Endpoint) -> None:
        try:
            self._socket = _connect(endpoint)
        except TimeoutError as error:
            raise SilentPeerError("the server didn't accept a connection") from error
        self._closing = threading.Lock()
        self._frame_bytes = _DEFAULT_FRAME_BYTES
        self._initial_window = self._connection_window = self._stream_window = _DEFAULT_WINDOW
        self._stream, self._last_stream = -1, _LAST_STREAM
        self._has_headers = self._has_ended = False
        # What is left of the response's present DATA frame.
        self._unread_bytes = 0
        self._uncredited_bytes = 0
        self._received = memoryview(b"")
        self._wait_seconds: Callable[[], float] | None = None
        self._selector = _Selector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._settings_due = time.monotonic() + _CONNECT_SECONDS
        # The last block of headers that the call received, still encoded.
        self.trailers = b""
        settings = {
            _HEADER_TABLE_SIZE: 0,
            _ENABLE_PUSH: 0,
            _INITIAL_WINDOW_SIZE: _RECEIVE_WINDOW,
            _MAX_FRAME_SIZE: _LARGEST_FRAME_BYTES,
        }
        # Small frames wait here until something large is sent, or an answer is needed.
        self._unsent = bytearray(_PREFACE)
        self._queue(_SETTINGS, 0, 0, b"".join(_SETTING.pack(*each) for each in settings.items()))
        self._queue(_WINDOW_UPDATE, 0, 0, _RECEIVE_WINDOW.to_bytes(4, "big"))

    def start(self, headers: bytes, wait_seconds: Callable[[], float] | None = None) -> None:
        """Begins a request with these encoded headers, once the one before has finished.

        `wait_seconds` gives how long to wait for bytes before it is asked again, or raises. With
        it, a request that the system has no room for fails, as does one to a silent peer.
        """
        if (wait_seconds is None) != (self._wait_seconds is None):
            self._socket.setblocking(wait_seconds is None)
        self._wait_seconds = wait_seconds
        self._stream += 2
        self._stream_window = self._initial_window
        self._has_headers = self._has_ended = False
        self.trailers = b""
        self._queue(_HEADERS, _END_HEADERS, self._stream, headers)

    def send_message(self, message: bytes) -> None:
        self.send(MESSAGE_PREFIX.pack(False, len(message)) + message)

    def send(self, data: bytes | memoryview) -> None:
        """Part of the request's body. No response's body may come before the request's end."""
        rest = memoryview(data)
        while rest:
            size = min(len(rest), self._frame_bytes, self._stream_window, self._connection_window)
            if size <= 0:
                self._require_more()
                continue
            self._stream_window -= size
            self._connection_window -= size
            part, rest = rest[:size], rest[size:]
            self._unsent += _FRAME_HEADER.pack(size << 8 | _DATA, 0, self._stream)
            if size < _DEFAULT_FRAME_BYTES:
                self._unsent += part
            else:
                self._flush(part)

    def end_request(self) -> None:
        self._queue(_DATA, _END_STREAM, self._stream, b"")

    def await_response(self) -> None:
        """Returns once its headers have come, and raises if those end it."""
        while not self._has_headers:
            self._read_frame()
        if self._has_ended:
            raise EndedEarlyError("the server refused the call")

    def receive_message_length(self) -> int:
        is_compressed, length = MESSAGE_PREFIX.unpack(self.receive(MESSAGE_PREFIX.size))
        if is_compressed:
            raise ConnectionError("the server sent a compressed message")
        return int(length)

    def receive(self, size: int) -> bytes | bytearray:
        if size <= self._unread_bytes:
            self._unread_bytes -= size
            return self._read(size)
        data = bytearray(size)
        self.receive_into(memoryview(data))
        return data

    def receive_into(self, target: memoryview) -> None:
        """Fills `target` from the response's body."""
        while target:
            while not self._unread_bytes:
                self._require_more()
            size = min(len(target), self._unread_bytes)
            self._fill(target[:size])
            target = target[size:]
            self._unread_bytes -= size

    def finish(self) -> None:
        """Waits for the end of a response whose whole body has been received."""
        while self._unread_bytes or not self._has_ended:
            self._read_frame()

    def cancel(self) -> None:
        """For any thread. Ends the present call and all later ones."""
        with self._closing, contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._closing:
            self._socket.close()

    def _require_more(self) -> None:
        if self._has_ended:
            raise EndedEarlyError("the server ended the call early")
        self._read_frame()

    def _read_frame(self) -> None:
        """Leaves a DATA frame's payload unread."""
        if self._unread_bytes:
            raise ConnectionError("the server sent more than was expected")
        if self._stream > self._last_stream:
            raise ConnectionError("the server takes no more calls on this connection")
        self._flush()
        first, flags, stream = _FRAME_HEADER.unpack(self._read(_FRAME_HEADER.size))
        size, kind = divmod(first, 256)
        if kind == _DATA:
            if flags & _PADDED or stream != self._stream:
                raise ConnectionError("the server sent padded or stray data")
            self._unread_bytes = size
            self._credit(size)
        else:
            self._obey(kind, flags, stream, self._read(size))
        if stream == self._stream and kind in (_DATA, _HEADERS):
            self._has_headers = True
            self._has_ended = bool(flags & _END_STREAM)

    def _obey(self, kind: int, flags: int, stream: int, payload: bytes) -> None:
        number = int.from_bytes(payload[:4], "big") & _LAST_STREAM
        if kind == _HEADERS and stream == self._stream:
            self.trailers = payload
        elif kind == _WINDOW_UPDATE and stream == 0:
            self._connection_window += number
        elif kind == _WINDOW_UPDATE and stream == self._stream:
            self._stream_window += number
        elif kind == _RST_STREAM and stream == self._stream:
            raise ConnectionError("the server reset the call")
        elif kind == _GOAWAY:
            self._last_stream = number
        elif kind == _PING and not flags & _ACK:
            self._queue(_PING, _ACK, 0, payload)
        elif kind == _SETTINGS and not flags & _ACK:
            if len(payload) % _SETTING.size:
                raise ConnectionError("the server sent malformed settings")
            settings, self._settings_due = dict(_SETTING.iter_unpack(payload)), math.inf
            window = settings.get(_INITIAL_WINDOW_SIZE, self._initial_window)
            self._stream_window += window - self._initial_window
            self._initial_window = window
            self._frame_bytes = settings.get(_MAX_FRAME_SIZE, self._frame_bytes)
            self._queue(_SETTINGS, _ACK, 0, b"")

    def _credit(self, size: int) -> None:
        self._uncredited_bytes += size
        if self._uncredited_bytes >= _RECEIVE_WINDOW // 4:
            for stream in 0, self._stream:
                self._queue(_WINDOW_UPDATE, 0, stream, self._uncredited_bytes.to_bytes(4, "big"))
            self._uncredited_bytes = 0

    def _queue(self, kind: int, flags: int, stream: int, payload: bytes) -> None:
        self._unsent += _FRAME_HEADER.pack(len(payload) << 8 | kind, flags, stream) + payload

    def _flush(self, payload: bytes | memoryview = b"") -> None:
        """Sends what waits, and then `payload`."""
        parts = [self._unsent, payload]
        sent = self._socket.sendmsg(parts, [], _NO_SIGNAL) if payload and _HAS_SENDMSG else 0
        for part in parts:
            if sent < len(part):
                self._socket.sendall(part[sent:], _NO_SIGNAL)
            sent = max(sent - len(part), 0)
        self._unsent.clear()

    def _read(self, size: int) -> bytes:
        if size <= len(self._received):
            data, self._received = self._received[:size], self._received[size:]
        else:
            self._fill(data := memoryview(bytearray(size)))
        return bytes(data)

    def _fill(self, target: memoryview) -> None:
        flags = 0 if self._wait_seconds else socket.MSG_WAITALL
        while target:
            if not self._received:
                self._await_bytes()
                if len(target) < _READ_AHEAD_BYTES:
                    self._received = memoryview(self._socket.recv(_READ_AHEAD_BYTES))
            if size := min(len(target), len(self._received)):
                target[:size], self._received = self._received[:size], self._received[size:]
            elif not (size := self._socket.recv_into(target, len(target), flags)):
                raise ConnectionError("the connection was closed")
            target = target[size:]

    def _await_bytes(self) -> None:
        """The socket's own timeout couldn't be told from one that a signal handler raises."""
        while self._wait_seconds and not self._selector.select(self._wait_seconds()):
            if time.monotonic() > self._settings_due:
                raise SilentPeerError("the server sent no settings")


def _connect(endpoint: Endpoint) -> socket.socket:
    """It blocks, since a socket with a timeout takes the interpreter lock every few packets."""
    with contextlib.ExitStack() as on_failure:
        if isinstance(endpoint, str):
            connected = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            connected.settimeout(_CONNECT_SECONDS)
            connected.connect(endpoint)
        else:
            connected = on_failure.enter_context(
                socket.create_connection(endpoint, _CONNECT_SECONDS)
            )
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connected.settimeout(None)
        on_failure.pop_all()
        return connected
