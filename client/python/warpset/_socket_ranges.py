"""WriteRange and ReadRange calls on plain sockets, with no copy of an array's bytes."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from google.protobuf.message import Message

from warpset import _frames
from warpset._chunks import Chunks, Span
from warpset._connections import SERVICE
from warpset._http2 import MESSAGE_PREFIX, Http2Connection
from warpset._socket_pool import SocketPool
from warpset._stripes import Stripe
from warpset.v1.service_pb2 import Handle, ReadRangeRequest, ReadRangeResponse, WriteRangeRequest

_MOST_REPLY_BYTES = 1024


class WriteBrokeError(Exception):
    """A write failed after some of its bytes may have arrived, so they can't be sent again."""


class SocketRanges:
    """Each call gives the spans that it failed to move, and that may be moved another way.

    It has no deadline, so its stripe must be cancelled when the plan's call ends.
    """

    def __init__(self, pool: SocketPool, chunks: Chunks) -> None:
        self._pool = pool
        self._chunks = chunks

    def write(self, handles: Sequence[Handle], stripe: Stripe, spans: list[Span]) -> list[Span]:
        return self._move(stripe, spans, partial(self._write, handles, stripe))

    def read(self, handles: Sequence[Handle], stripe: Stripe, spans: list[Span]) -> list[Span]:
        return self._move(stripe, spans, partial(self._read, handles, stripe))

    def _move(
        self, stripe: Stripe, spans: list[Span], move: Callable[[Http2Connection, Span], None]
    ) -> list[Span]:
        moved = 0
        with contextlib.suppress(OSError), contextlib.ExitStack() as unless_kept:
            connection = stripe.scope.add(self._pool.take())
            unless_kept.callback(connection.close)
            for span in spans:
                move(connection, span)
                moved += 1
            if stripe.scope.remove(connection):
                self._pool.give_back(connection)
                unless_kept.pop_all()
        return spans[moved:]

    def _write(
        self, handles: Sequence[Handle], stripe: Stripe, connection: Http2Connection, span: Span
    ) -> None:
        self._start(connection, "WriteRange", WriteRangeRequest(handle=handles[span.array]))
        connection.await_response()
        if not stripe.note_answer():
            raise ConnectionError("the answer came too late")
        try:
            for piece in self._chunks.cut(span):
                head = _frames.head(WriteRangeRequest.CHUNK_FIELD_NUMBER, piece)
                connection.send(MESSAGE_PREFIX.pack(False, len(head) + len(piece.data)) + head)
                connection.send(piece.data)
            connection.end_request()
            # The server sends a reply only with the status OK.
            connection.receive(min(connection.receive_message_length(), _MOST_REPLY_BYTES))
            connection.finish()
        except OSError as failure:
            raise WriteBrokeError(str(failure)) from None

    def _read(
        self, handles: Sequence[Handle], stripe: Stripe, connection: Http2Connection, span: Span
    ) -> None:
        index, offset, stop = span
        request = ReadRangeRequest(handle=handles[index], offset=offset, length=stop - offset)
        self._start(connection, "ReadRange", request)
        connection.end_request()
        connection.await_response()
        stripe.note_answer()
        result = self._chunks.results[index].view(np.uint8).data
        while offset < stop:
            length = connection.receive_message_length()
            start = connection.receive(min(length, _frames.MOST_HEAD_BYTES))
            piece = _frames.parse_start(ReadRangeResponse.CHUNK_FIELD_NUMBER, start, length)
            # The rest of the message is the rest of the data.
            size = length - len(start) + len(piece.data) if piece else 0
            if piece is None or piece.offset != offset or not 0 < size <= stop - offset:
                raise ConnectionError("the server sent something other than the next chunk")
            result[offset : offset + len(piece.data)] = piece.data
            connection.receive_into(result[offset + len(piece.data) : offset + size])
            self._chunks.progress.advance(index, offset, size)
            offset += size
        connection.finish()

    def _start(self, connection: Http2Connection, method: str, request: Message) -> None:
        connection.start(self._pool.headers(SERVICE + method))
        connection.send_message(request.SerializeToString())
