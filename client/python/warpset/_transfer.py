"""Runs a plan over RunStream, spreading large inputs and results over several connections."""

from __future__ import annotations

import itertools
import queue
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import grpc
import numpy as np

from warpset import _frames
from warpset._connection import Connection, Scope, task_scope
from warpset._dtypes import FROM_PROTO, TO_PROTO, HostArray, supported
from warpset._error import Error
from warpset._lanes import Lane, Lanes, Span
from warpset._plan import Request, little_endian
from warpset._progress import Progress
from warpset.v1 import plan_pb2
from warpset.v1.service_pb2 import (
    Handle,
    ReadRangeRequest,
    ReadRangeResponse,
    RunStreamRequest,
    RunStreamResponse,
    WriteRangeRequest,
)

CHUNK_BYTES = 2 << 20
# A smaller array is through before other connections would be up to speed.
STRIPE_BYTES = 16 << 20
# A smaller chunk is copied sooner than another thread would wake.
_HAND_OFF_BYTES = 256 << 10

# A write that ends so has written nothing, or the plan's call has ended, and its status says why.
_REFUSALS = (grpc.StatusCode.FAILED_PRECONDITION, grpc.StatusCode.NOT_FOUND)


class Reply(NamedTuple):
    results: Sequence[plan_pb2.Result]
    # The elements of each returned output, by its index.
    arrays: dict[int, HostArray]
    timings: plan_pb2.Timings


def share_out(spans: Sequence[Span], lanes: int) -> list[list[Span]]:
    """Cuts whole arrays into one list for each lane, of about equal size, between chunks."""
    shares: list[list[Span]] = [[] for _ in range(lanes)]
    chunks = sum(-(-span.stop // CHUNK_BYTES) for span in spans)
    quota = -(-chunks // lanes)
    dealt = 0
    for index, start, stop in spans:
        while start < stop:
            lane, used = divmod(dealt, quota)
            end = min(stop, start + (quota - used) * CHUNK_BYTES)
            shares[lane].append(Span(index, start, end))
            dealt += -(-(end - start) // CHUNK_BYTES)
            start = end
    return shares


class Transfer:
    """One RunStream call, with the WriteRange and ReadRange calls that help it."""

    def __init__(
        self, connection: Connection, deadline: float, request: Request, progress: Progress
    ) -> None:
        self._connection = connection
        self._deadline = deadline
        self._request = request
        self._progress = progress
        self._scope = Scope()
        # Started as needed: for each lane, one to drive it and one to copy what it receives.
        self._threads = ThreadPoolExecutor(2 * connection.lanes, "warpset-lane")
        # Batches of serialized requests, which a thread of gRPC's draws from. None half-closes.
        self._outbox: queue.SimpleQueue[Iterable[bytes] | None] = queue.SimpleQueue()
        self._arrays: dict[int, HostArray] = {}
        self._call: Any = None
        # Until gRPC has drawn the upload's end, the plan can't have run.
        self._uploaded = threading.Event()

    def run(self) -> Reply:
        if outer := task_scope.get():
            outer.add(self._scope)
        with self._threads:
            try:
                return self._converse()
            except grpc.RpcError as failure:
                # A lane's failure may only be the echo of the plan's.
                ended = self._call.done() and self._call.exception()
                raise self._connection.failed(
                    ended or failure, whole=self._uploaded.is_set()
                ) from None
            finally:
                # Whatever ends the transfer, Ctrl-C included, ends its calls and threads.
                self._scope.cancel()
                self._outbox.put(None)
                self._progress.close()

    def _converse(self) -> Reply:
        request = self._request
        largest = max([request.result_bytes, *(array.nbytes for array in request.inputs)])
        striped = self._connection.lanes > 1 and largest >= STRIPE_BYTES
        start = RunStreamRequest.Start(plan=request.plan)
        for array in request.inputs:
            start.inputs.add(dtype=TO_PROTO[supported(array.dtype)], length=len(array))
        if striped:
            start.stripe.min_result_bytes = STRIPE_BYTES
        self._send(start=start)
        requests = itertools.chain.from_iterable(iter(self._outbox.get, None))
        self._call = self._scope.add(self._connection.run_stream(requests, self._deadline))

        self._upload(striped)
        self._outbox.put(_marker(self._uploaded))
        if striped:
            self._send(inputs_sent=RunStreamRequest.InputsSent())
        else:
            self._outbox.put(None)
        results = self._expect("results").results
        self._download(results)
        self._outbox.put(None)
        timings = self._expect("timings").timings
        next(self._call, None)  # Waits for the status.
        self._connection.succeeded(self._call)
        return Reply(results.results, self._arrays, timings)

    def _upload(self, striped: bool) -> None:
        spans = [Span(index, 0, array.nbytes) for index, array in enumerate(self._request.inputs)]
        self._progress.start("upload", sum(span.stop for span in spans))
        large = [span for span in spans if striped and span.stop >= STRIPE_BYTES]
        own, *others = share_out(large, self._connection.lanes)
        self._send_chunks([span for span in spans if span not in large] + own)
        if striped:
            handles = self._expect("admitted").admitted.handles
            lanes = Lanes(self._threads, self._scope, partial(self._write_range, handles), others)
            self._drain_outbox()
            for left in lanes.left_over():
                self._send_chunks(left)

    def _download(self, reply: RunStreamResponse.Results) -> None:
        for index in self._request.fetched:
            result = reply.results[index]
            self._arrays[index] = np.empty(result.length, FROM_PROTO[result.dtype])
        total = sum(array.nbytes for array in self._arrays.values())
        self._progress.start("download", total)
        large = [
            Span(index, 0, self._arrays[index].nbytes)
            for index, handle in enumerate(reply.handles)
            if handle.token
        ]
        own, *others = share_out(large, self._connection.lanes)
        lanes = Lanes(self._threads, self._scope, partial(self._read_range, reply.handles), others)
        self._fetch(own, unasked=total - sum(span.stop for span in large))
        for left in lanes.left_over():
            self._fetch(left)

    def _send(self, **message: Any) -> None:
        self._outbox.put([RunStreamRequest(**message).SerializeToString()])

    def _drain_outbox(self) -> None:
        """Waits until gRPC has drawn all that is queued, or the call is over."""
        drained = threading.Event()
        self._outbox.put(_marker(drained))
        self._call.add_done_callback(lambda _: drained.set())
        drained.wait()

    def _expect(self, kind: str) -> RunStreamResponse:
        response = RunStreamResponse.FromString(next(self._call, b""))
        if response.WhichOneof("message") != kind:
            raise _off_protocol(f"no {kind} message")
        return response

    def _send_chunks(self, spans: Iterable[Span]) -> None:
        for span in spans:
            self._outbox.put(self._chunks(RunStreamRequest.CHUNK_FIELD_NUMBER, span))

    def _chunks(self, field: int, span: Span) -> Iterator[bytes]:
        """Converts a strided or big-endian array piece by piece, so it is never held twice."""
        array = self._request.inputs[span.array]
        for offset in range(span.start, span.stop, CHUNK_BYTES):
            end = min(offset + CHUNK_BYTES, span.stop)
            elements = little_endian(array[offset // array.itemsize : end // array.itemsize])
            yield _frames.frame(field, _frames.Piece(span.array, offset, elements.data.cast("B")))
            self._progress.advance(span.array, offset, end - offset)

    def _write_range(self, handles: Sequence[Handle], lane: Lane, span: Span) -> bool:
        """Bytes can't be written twice, so none leave until the server has accepted the call."""
        answered = threading.Event()
        sent = False

        def requests() -> Iterator[bytes]:
            nonlocal sent
            yield WriteRangeRequest(handle=handles[span.array]).SerializeToString()
            answered.wait()
            for chunk in self._chunks(WriteRangeRequest.CHUNK_FIELD_NUMBER, span):
                yield chunk
                sent = True  # gRPC comes back for more only while the call lives.

        call = self._connection.write_range(lane.number, requests(), self._deadline)
        lane.await_headers(call)
        answered.set()
        try:
            call.result()
        except (grpc.RpcError, grpc.FutureCancelledError):
            if sent and call.code() not in _REFUSALS:
                raise
            return False
        return True

    def _fetch(self, spans: Sequence[Span], unasked: int = 0) -> None:
        for index, start, stop in spans:
            self._send(fetch=RunStreamRequest.Fetch(index=index, offset=start, length=stop - start))
        due = unasked + sum(span.stop - span.start for span in spans)
        self._receive(self._call, RunStreamResponse.CHUNK_FIELD_NUMBER, due)

    def _read_range(self, handles: Sequence[Handle], lane: Lane, span: Span) -> bool:
        length = span.stop - span.start
        request = ReadRangeRequest(handle=handles[span.array], offset=span.start, length=length)
        call = self._connection.read_range(lane.number, request.SerializeToString(), self._deadline)
        lane.await_headers(call)
        try:
            self._receive(call, ReadRangeResponse.CHUNK_FIELD_NUMBER, length, span.array)
            next(call, None)
        except grpc.RpcError:
            return False
        return True

    def _receive(self, call: Any, field: int, due: int, array: int | None = None) -> None:
        """Each chunk is copied, into pages touched for the first time, while the next arrives."""
        copying: Future[None] | None = None
        while due > 0:
            piece = _frames.parse(field, next(call, b""))
            if piece is None:
                raise _off_protocol("too few bytes of a result")
            if array is not None:
                piece = piece._replace(array=array)
            if copying:
                copying.result()
            due -= len(piece.data)
            if due > 0 and len(piece.data) >= _HAND_OFF_BYTES:
                copying = self._threads.submit(self._place, piece)
            else:
                self._place(piece)

    def _place(self, piece: _frames.Piece) -> None:
        index, offset, data = piece
        # NumPy releases the interpreter lock for this copy.
        self._arrays[index].view(np.uint8)[offset : offset + len(data)] = data
        self._progress.advance(index, offset, len(data))


def _marker(drawn: threading.Event) -> Iterator[bytes]:
    """An empty batch of requests, which tells when gRPC has come to it."""
    drawn.set()
    yield from ()


def _off_protocol(what: str) -> Error:
    return Error(grpc.StatusCode.INTERNAL, f"the server sent {what}")
