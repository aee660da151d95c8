"""WriteRange and ReadRange calls on grpcio's channels, which can use TLS and HTTP proxies."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import grpc

from warpset._chunks import Chunks, Span
from warpset._connections import Connections
from warpset._stripes import Stripe
from warpset.v1.service_pb2 import Handle, ReadRangeRequest, ReadRangeResponse, WriteRangeRequest

# A write with one of these codes wrote nothing, or the plan's call has ended and has the error.
_REFUSALS = (grpc.StatusCode.FAILED_PRECONDITION, grpc.StatusCode.NOT_FOUND)


class ChannelRanges:
    """Each call gives the spans that it failed to move, and that may be moved another way."""

    def __init__(self, server: Connections, deadline: float, chunks: Chunks) -> None:
        self._server = server
        self._deadline = deadline
        self._chunks = chunks

    def write(self, handles: Sequence[Handle], stripe: Stripe, spans: list[Span]) -> list[Span]:
        return list(itertools.dropwhile(partial(self._write, handles, stripe), spans))

    def read(self, handles: Sequence[Handle], stripe: Stripe, spans: list[Span]) -> list[Span]:
        return list(itertools.dropwhile(partial(self._read, handles, stripe), spans))

    def _write(self, handles: Sequence[Handle], stripe: Stripe, span: Span) -> bool:
        """Bytes can't be written twice, so none leave until the server has accepted the call."""
        answered = threading.Event()
        sent = False

        def requests() -> Iterator[bytes]:
            nonlocal sent
            yield WriteRangeRequest(handle=handles[span.array]).SerializeToString()
            answered.wait()
            for chunk in self._chunks.messages(WriteRangeRequest.CHUNK_FIELD_NUMBER, span):
                yield chunk
                sent = True  # gRPC asks for another chunk only while the call is open.

        call = self._server.write_range(stripe.connection, requests(), self._deadline)
        _await_headers(stripe, call)
        answered.set()
        try:
            call.result()
        except (grpc.RpcError, grpc.FutureCancelledError):
            if sent and call.code() not in _REFUSALS:
                raise
            return False
        return True

    def _read(self, handles: Sequence[Handle], stripe: Stripe, span: Span) -> bool:
        length = span.stop - span.start
        request = ReadRangeRequest(handle=handles[span.array], offset=span.start, length=length)
        call = self._server.read_range(
            stripe.connection, request.SerializeToString(), self._deadline
        )
        _await_headers(stripe, call)
        try:
            self._chunks.receive(call, ReadRangeResponse.CHUNK_FIELD_NUMBER, length, span.array)
            next(call, None)
        except grpc.RpcError:
            return False
        return True


def _await_headers(stripe: Stripe, call: Any) -> None:
    """Returns once the server has accepted the call, or the call is over."""
    stripe.scope.add(call).initial_metadata()
    stripe.note_answer()
