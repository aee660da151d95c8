"""Cuts a transfer's inputs into chunks, and puts its results' chunks in place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

import grpc
import numpy as np

from warpset import _frames
from warpset._dtypes import HostArray
from warpset._error import Error
from warpset._plan import little_endian
from warpset._progress import Progress

CHUNK_BYTES = 2 << 20
# A smaller chunk is copied sooner than another thread would wake.
_HAND_OFF_BYTES = 256 << 10


class Span(NamedTuple):
    """Bytes of an input or a result: whole elements."""

    array: int
    start: int
    stop: int


class Chunks:
    """Threads may share it, for spans that don't overlap."""

    def __init__(self, inputs: Sequence[HostArray], progress: Progress, threads: Executor) -> None:
        self._inputs = inputs
        self._threads = threads
        self.progress = progress
        # The elements of each returned output, by its index.
        self.results: dict[int, HostArray] = {}

    def cut(self, span: Span) -> Iterator[_frames.Piece]:
        """Converts a strided or big-endian array piece by piece, so it is never held twice."""
        array = self._inputs[span.array]
        for offset in range(span.start, span.stop, CHUNK_BYTES):
            end = min(offset + CHUNK_BYTES, span.stop)
            elements = little_endian(array[offset // array.itemsize : end // array.itemsize])
            yield _frames.Piece(span.array, offset, elements.view(np.uint8).data)
            self.progress.advance(span.array, offset, end - offset)

    def messages(self, field: int, span: Span) -> Iterator[bytes]:
        return (_frames.frame(field, piece) for piece in self.cut(span))

    def receive(self, call: Any, field: int, due: int, array: int | None = None) -> None:
        """Each chunk is copied, into pages touched for the first time, while the next arrives."""
        copying: Future[None] | None = None
        while due > 0:
            piece = _frames.parse(field, next(call, b""))
            if piece is None:
                raise protocol_error("too few bytes of a result")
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
        self.results[index].view(np.uint8)[offset : offset + len(data)] = data
        self.progress.advance(index, offset, len(data))


def protocol_error(what: str) -> Error:
    return Error(grpc.StatusCode.INTERNAL, f"the server sent {what}")
