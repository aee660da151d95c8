"""How arrays are cut into chunks, and how chunks are framed."""

import pytest
from grpc import StatusCode
from support import refused
from warpset import _frames
from warpset._chunks import CHUNK_BYTES, Span
from warpset._transfer import share_out
from warpset.v1.service_pb2 import Chunk, RunStreamResponse

given = pytest.importorskip("hypothesis").given
st = pytest.importorskip("hypothesis.strategies")


@given(st.integers(0, 2**32 - 1), st.integers(0, 2**64 - 1), st.binary(max_size=300))
def test_frames_agree_with_protobuf(index, offset, data):
    field = RunStreamResponse.CHUNK_FIELD_NUMBER
    message = RunStreamResponse(chunk=Chunk(index=index, offset=offset, data=data))
    piece = _frames.Piece(index, offset, memoryview(data))
    assert RunStreamResponse.FromString(_frames.frame(field, piece)) == message
    assert _frames.parse(field, message.SerializeToString()) == piece
    whole = message.SerializeToString()
    start = _frames.parse_start(field, whole[: _frames.MOST_HEAD_BYTES], len(whole))
    if data:
        assert start == (index, offset, data[: len(data) - len(whole[_frames.MOST_HEAD_BYTES :])])
    else:
        assert start is None
    assert _frames.parse_start(field, whole[: _frames.MOST_HEAD_BYTES], len(whole) + 1) is None
    with refused("malformed", StatusCode.INTERNAL):
        _frames.parse(field, message.SerializeToString()[:-1])


@given(st.lists(st.integers(1, 20 * CHUNK_BYTES), max_size=5), st.integers(1, 9))
def test_shares_cover_each_byte_once(sizes, connections):
    covered = [0] * len(sizes)
    for share in share_out([Span(index, 0, size) for index, size in enumerate(sizes)], connections):
        for span in share:
            assert span.start == covered[span.array]
            assert span.start % CHUNK_BYTES == 0
            covered[span.array] = span.stop
    assert covered == sizes
