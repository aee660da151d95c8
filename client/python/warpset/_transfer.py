"""Runs a plan over RunStream, spreading large inputs and results over several connections."""

from __future__ import annotations

import contextlib
import itertools
import queue
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import grpc
import numpy as np

from warpset._channel_ranges import ChannelRanges
from warpset._chunks import CHUNK_BYTES, Chunks, Span, protocol_error
from warpset._connections import CancelScope, Connections, task_scope
from warpset._dtypes import FROM_PROTO, HostArray
from warpset._plan import Request
from warpset._progress import Progress
from warpset._socket_ranges import SocketRanges, WriteBrokeError
from warpset._stripes import Stripes
from warpset.v1 import plan_pb2
from warpset.v1.service_pb2 import RunStreamRequest, RunStreamResponse

# Fewer bytes are sent before other connections would reach full speed.
STRIPE_BYTES = 16 << 20
# A smaller array isn't worth the round trips of a call of its own.
_STRIPED_ARRAY_BYTES = 4 << 20
# How long the error that ended a plan's call may follow that of a write.
_CAUSE_SECONDS = 0.5


class Reply(NamedTuple):
    results: Sequence[plan_pb2.Result]
    # The elements of each returned output, by its index.
    arrays: dict[int, HostArray]
    timings: plan_pb2.Timings


def share_out(spans: Sequence[Span], count: int) -> list[list[Span]]:
    """Cuts whole arrays into one list for each connection, of about equal size, between chunks."""
    shares: list[list[Span]] = [[] for _ in range(count)]
    chunks = sum(-(-span.stop // CHUNK_BYTES) for span in spans)
    quota = -(-chunks // count)
    assigned = 0
    for index, start, stop in spans:
        while start < stop:
            share, used = divmod(assigned, quota)
            end = min(stop, start + (quota - used) * CHUNK_BYTES)
            shares[share].append(Span(index, start, end))
            assigned += -(-(end - start) // CHUNK_BYTES)
            start = end
    return shares


class Transfer:
    """One RunStream call, with the WriteRange and ReadRange calls that help it."""

    def __init__(
        self, server: Connections, deadline: float, request: Request, progress: Progress
    ) -> None:
        self._server = server
        self._deadline = deadline
        self._request = request
        self._progress = progress
        self._scope = CancelScope()
        # Started as needed. A channel has one to drive it and one to copy what it receives, and a
        # socket has one.
        self._threads = ThreadPoolExecutor(2 * server.count, "warpset-transfer")
        # Batches of serialized requests, which a thread of gRPC's consumes. None half-closes.
        self._send_queue: queue.SimpleQueue[Iterable[bytes] | None] = queue.SimpleQueue()
        self._chunks = Chunks(request.inputs, progress, self._threads)
        self._sockets = server.sockets if server.sockets and server.sockets.is_usable() else None
        self._ranges = (
            SocketRanges(self._sockets, self._chunks)
            if self._sockets
            else ChannelRanges(server, deadline, self._chunks)
        )
        self._call: Any = None
        # Until gRPC has consumed the upload's end, the plan can't have run.
        self._uploaded = threading.Event()

    def run(self) -> Reply:
        if outer := task_scope.get():
            outer.add(self._scope)
        with self._threads:
            try:
                return self._exchange()
            except grpc.RpcError as failure:
                # A stripe also fails when the plan's call does, and then that call has the cause.
                ended = self._call.done() and self._call.exception()
                raise self._server.failed(ended or failure, whole=self._uploaded.is_set()) from None
            except WriteBrokeError as failure:
                raise self._write_failed(failure) from None
            finally:
                # Whatever ends the transfer, Ctrl-C included, ends its calls and threads.
                self._scope.cancel()
                self._send_queue.put(None)
                self._progress.close()

    def _write_failed(self, failure: WriteBrokeError) -> Exception:
        with contextlib.suppress(grpc.FutureTimeoutError):
            if ended := self._call.exception(_CAUSE_SECONDS):
                return self._server.failed(ended, whole=False)
        if self._sockets:
            self._sockets.suspend()
        return self._server.lost(f"part of an upload failed: {failure}", whole=False)

    def _exchange(self) -> Reply:
        request = self._request
        large = [array.nbytes for array in request.inputs if array.nbytes >= _STRIPED_ARRAY_BYTES]
        striped = self._server.count > 1 and max(sum(large), request.result_bytes) >= STRIPE_BYTES
        start = RunStreamRequest.Start(plan=request.plan, inputs=request.declared_inputs())
        if striped:
            start.stripe.min_result_bytes = STRIPE_BYTES
        self._send(start=start)
        requests = itertools.chain.from_iterable(iter(self._send_queue.get, None))
        self._call = self._scope.add(self._server.run_stream(requests, self._deadline))
        if striped and self._sockets:  # They have no deadline of their own.
            scope = self._scope
            self._call.add_done_callback(lambda _: scope.cancel())

        self._upload(striped)
        self._send_queue.put(_marker(self._uploaded))
        if striped:
            self._send(inputs_sent=RunStreamRequest.InputsSent())
        else:
            self._send_queue.put(None)
        results = self._expect("results").results
        self._download(results)
        self._send_queue.put(None)
        timings = self._expect("timings").timings
        next(self._call, None)  # Waits for the status.
        self._server.succeeded(self._call)
        return Reply(results.results, self._chunks.results, timings)

    def _upload(self, striped: bool) -> None:
        spans = [Span(index, 0, array.nbytes) for index, array in enumerate(self._request.inputs)]
        self._progress.start("upload", sum(span.stop for span in spans))
        large = [span for span in spans if span.stop >= _STRIPED_ARRAY_BYTES]
        small = [span for span in spans if span.stop < _STRIPED_ARRAY_BYTES]
        is_shared = striped and sum(span.stop for span in large) >= STRIPE_BYTES
        own, *others = self._shares(large) if is_shared else [large]
        self._send_chunks(small + own)
        if striped:
            handles = self._expect("admitted").admitted.handles
            stripes = Stripes(
                self._threads, self._scope, partial(self._ranges.write, handles), others
            )
            self._drain_send_queue()
            for left in stripes.left_over():
                self._send_chunks(left)

    def _download(self, reply: RunStreamResponse.Results) -> None:
        for index in self._request.fetched:
            result = reply.results[index]
            self._chunks.results[index] = np.empty(result.length, FROM_PROTO[result.dtype])
        total = sum(array.nbytes for array in self._chunks.results.values())
        self._progress.start("download", total)
        large = [
            Span(index, 0, self._chunks.results[index].nbytes)
            for index, handle in enumerate(reply.handles)
            if handle.token
        ]
        own, *others = self._shares(large)
        stripes = Stripes(
            self._threads, self._scope, partial(self._ranges.read, reply.handles), others
        )
        self._fetch(own, unasked=total - sum(span.stop for span in large))
        for left in stripes.left_over():
            self._fetch(left)

    def _shares(self, spans: Sequence[Span]) -> list[list[Span]]:
        """The first is for the plan's own call, which would only hold up plain sockets."""
        if not self._sockets:
            return share_out(spans, self._server.count)
        count = self._sockets.count_for(self._server.count, sum(span.stop for span in spans))
        return [[], *share_out(spans, count)]

    def _send(self, **message: Any) -> None:
        self._send_queue.put([RunStreamRequest(**message).SerializeToString()])

    def _drain_send_queue(self) -> None:
        """Waits until gRPC has consumed all that is queued, or the call is over."""
        drained = threading.Event()
        self._send_queue.put(_marker(drained))
        self._call.add_done_callback(lambda _: drained.set())
        drained.wait()

    def _expect(self, kind: str) -> RunStreamResponse:
        response = RunStreamResponse.FromString(next(self._call, b""))
        if response.WhichOneof("message") != kind:
            raise protocol_error(f"no {kind} message")
        return response

    def _send_chunks(self, spans: Iterable[Span]) -> None:
        for span in spans:
            self._send_queue.put(self._chunks.messages(RunStreamRequest.CHUNK_FIELD_NUMBER, span))

    def _fetch(self, spans: Sequence[Span], unasked: int = 0) -> None:
        for index, start, stop in spans:
            self._send(fetch=RunStreamRequest.Fetch(index=index, offset=start, length=stop - start))
        due = unasked + sum(span.stop - span.start for span in spans)
        self._chunks.receive(self._call, RunStreamResponse.CHUNK_FIELD_NUMBER, due)


def _marker(reached: threading.Event) -> Iterator[bytes]:
    """An empty batch of requests, which tells when gRPC has reached it."""
    reached.set()
    yield from ()
