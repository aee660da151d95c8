"""Chunk messages, framed by hand.

The protobuf runtime would copy a chunk's bytes into a message and out again. Here they are
copied once on their way to gRPC, and not at all on their way from it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import grpc

from warpset._error import Error
from warpset.v1.service_pb2 import Chunk

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5


class Piece(NamedTuple):
    """A Chunk whose data is a view."""

    array: int
    offset: int
    data: memoryview


def frame(field: int, piece: Piece) -> bytes:
    """A serialized message whose only field, number `field`, is the chunk."""
    head = Chunk(index=piece.array, offset=piece.offset).SerializeToString()
    head += _delimiter(Chunk.DATA_FIELD_NUMBER, len(piece.data))
    return b"".join((_delimiter(field, len(head) + len(piece.data)), head, piece.data))


def parse(field: int, message: bytes) -> Piece | None:
    """The chunk in field number `field` of a serialized message, if it has one."""
    chunk = dict(_fields(memoryview(message))).get(field)
    if not isinstance(chunk, memoryview):
        return None
    fields = dict(_fields(chunk))
    index = fields.get(Chunk.INDEX_FIELD_NUMBER, 0)
    offset = fields.get(Chunk.OFFSET_FIELD_NUMBER, 0)
    data = fields.get(Chunk.DATA_FIELD_NUMBER, chunk[:0])
    if isinstance(index, int) and isinstance(offset, int) and isinstance(data, memoryview):
        return Piece(index, offset, data)
    raise _malformed()


def _delimiter(field: int, length: int) -> bytes:
    encoded = bytearray([field << 3 | _DELIMITED])
    while length > 0x7F:
        encoded.append(length & 0x7F | 0x80)
        length >>= 7
    encoded.append(length)
    return bytes(encoded)


def _fields(message: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        field, wire_type = tag >> 3, tag & 7
        if wire_type == _VARINT:
            number, at = _varint(message, at)
            yield field, number
            continue
        if wire_type == _DELIMITED:
            length, at = _varint(message, at)
        elif wire_type in (_FIXED32, _FIXED64):
            length = 4 if wire_type == _FIXED32 else 8
        else:
            raise _malformed()
        if at + length > len(message):
            raise _malformed()
        yield field, message[at : at + length]
        at += length


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    number = 0
    for place, byte in enumerate(message[at : at + 10]):
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return number, at + place + 1
    raise _malformed()


def _malformed() -> Error:
    return Error(grpc.StatusCode.INTERNAL, "the server sent a malformed message")
