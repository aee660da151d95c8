"""One array up and down: the Python client beside a bare grpcio stream to the same server."""

from collections.abc import Callable, Iterator
from typing import Any

import grpc
import numpy as np
import warpset as ws
from numpy.typing import NDArray
from warpset import _frames
from warpset._transfer import CHUNK_BYTES
from warpset.v1.service_pb2 import RunStreamRequest, RunStreamResponse

NAME = "transfer"
RUN_STREAM = "/warpset.v1.ArrayService/RunStream"


class Bare:
    """The least that grpcio must do, on one connection: downloaded bytes are dropped."""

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

    def download(self) -> int:
        """Gives the bytes received."""
        replies = self._run_stream(iter([_start({"value": {"resident": {"name": NAME}}})]))
        pieces = (_frames.parse(RunStreamResponse.CHUNK_FIELD_NUMBER, reply) for reply in replies)
        return sum(len(piece.data) for piece in pieces if piece)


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
        bare.upload(data)  # Grows the server's pool, so that no case pays for that.
        bare.upload(data)
        yield "bare grpcio, upload", lambda: bare.upload(data), size.__eq__
        yield "bare grpcio, download", bare.download, size.__eq__
    for connections in 1, 4:
        with ws.connect(address, connections=connections) as c:
            name = f"warpset, connections={connections}"
            yield f"{name}, upload", lambda: c.put(NAME, data), lambda kept: kept.count() == size
            yield f"{name}, download", c[NAME].numpy, is_data
    with ws.connect(address) as c:
        del c[NAME]
