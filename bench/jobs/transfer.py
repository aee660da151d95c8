"""One array up and down: the Python client beside a bare grpcio stream to the same server."""

from collections.abc import Callable, Iterator
from typing import Any

import grpc
import numpy as np
import warpset as ws
from numpy.typing import NDArray
from warpset import _frames
from warpset._chunks import CHUNK_BYTES
from warpset.v1.service_pb2 import RunStreamRequest, RunStreamResponse

NAME = "transfer"
RUN_STREAM = "/warpset.v1.ArrayService/RunStream"


class Bare:
    """The least that grpcio must do, on one connection."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._run_stream: Any = channel.stream_stream(RUN_STREAM)

    def upload(self, data: NDArray[np.uint8]) -> int:
        """Gives the bytes stored."""

        def requests() -> Iterator[bytes]:
            output = {"value": {"input": 0}, "store": {"name": NAME}}
            yield _start(output, inputs=[{"dtype": "DTYPE_UINT8", "length": len(data)}])
            for offset in range(0, len(data), CHUNK_BYTES):
                piece = _frames.Piece(0, offset, data.data[offset : offset + CHUNK_BYTES])
                yield _frames.frame(RunStreamRequest.CHUNK_FIELD_NUMBER, piece)

        results, _ = map(RunStreamResponse.FromString, self._run_stream(requests()))
        return results.results.results[0].length

    def download_and_drop(self) -> int:
        """Gives the bytes received."""
        return sum(len(piece.data) for piece in self._pieces())

    def download(self, size: int) -> NDArray[np.uint8]:
        received = np.empty(size, np.uint8)
        for _, offset, data in self._pieces():
            received[offset : offset + len(data)] = data
        return received

    def _pieces(self) -> Iterator[_frames.Piece]:
        replies = self._run_stream(iter([_start({"value": {"resident": {"name": NAME}}})]))
        pieces = (_frames.parse(RunStreamResponse.CHUNK_FIELD_NUMBER, reply) for reply in replies)
        return filter(None, pieces)


def _start(output: dict[str, Any], **fields: Any) -> bytes:
    return RunStreamRequest(start={"plan": {"outputs": [output]}, **fields}).SerializeToString()


def cases(
    address: str, size: int
) -> Iterator[tuple[str, Callable[[], Any], Callable[[Any], bool]]]:
    """Each case's name, what to time, and a check of what that gives."""
    data = np.resize(np.random.default_rng(0).integers(0, 256, 1_000_003, np.uint8), size)

    def is_data(received: NDArray[np.uint8]) -> bool:
        return np.array_equal(received.view(np.uint64), data.view(np.uint64))

    with grpc.insecure_channel(address) as channel:
        bare = Bare(channel)
        for _ in range(2):  # Grows the server's pool for an array and its replacement.
            bare.upload(data)
        yield "bare grpcio, upload", lambda: bare.upload(data), size.__eq__
        yield "bare grpcio, download and drop", bare.download_and_drop, size.__eq__
        yield "bare grpcio, download", lambda: bare.download(size), is_data
    for connections in 1, None, 8:
        with (
            ws.connect(address, connections=connections)
            if connections
            else ws.connect(address) as c
        ):
            name = f"warpset, connections={connections or 'default'}"
            yield f"{name}, upload", lambda: c.put(NAME, data), lambda kept: kept.count() == size
            yield f"{name}, download", c[NAME].numpy, is_data
    with ws.connect(address) as c:
        del c[NAME]
