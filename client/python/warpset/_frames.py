"""Chunk messages, framed by hand.

The protobuf runtime would copy a chunk's bytes into a message and out again. Here they are
copied at most once on their way to gRPC, and not at all on their way from it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import grpc

from warpset._error import Error
from warpset.v1.service_pb2 import Chunk

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
# Four tags, two lengths, an index and an offset.
MOST_HEAD_BYTES = 4 + 2 * 5 + 5 + 10


class Piece(NamedTuple):
    """A Chunk whose data is a view."""

    array: int
    offset: int
    data: memoryview


def head(field: int, piece: Piece) -> bytes:
    """What comes before the data, in a message whose only field, number `field`, is the chunk."""
    fields = Chunk(index=piece.array, offset=piece.offset).SerializeToString()
    fields += _delimiter(Chunk.DATA_FIELD_NUMBER, len(piece.data))
    return _delimiter(field, len(fields) + len(piece.data)) + fields


def frame(field: int, piece: Piece) -> bytes:
    """The whole of that message."""
    return b"".join((head(field, piece), piece.data))


def parse_start(field: int, start: bytes | bytearray, length: int) -> Piece | None:
    """For the first MOST_HEAD_BYTES of a message of `length` bytes, or all of a shorter one: its
    chunk, with the part of the data that is in them. None unless the data ends the message.
    """
    view, at = memoryview(start), 0
    numbers: dict[int, int] = {}
    # The chunk's field and then its data's, each with where it ends.
    delimited: list[tuple[int, int]] = []
    while len(delimited) < 2:
        try:
            tag, at = _varint(view, at)
            number, at = _varint(view, at)
        except Error:
            return None
        if tag & 7 == _DELIMITED:
            delimited.append((tag >> 3, at + number))
        elif tag & 7 == _VARINT and delimited:
            numbers[tag >> 3] = number
        else:
            return None
    if delimited != [(field, length), (Chunk.DATA_FIELD_NUMBER, length)]:
        return None
    index, offset = (
        numbers.get(n, 0) for n in (Chunk.INDEX_FIELD_NUMBER, Chunk.OFFSET_FIELD_NUMBER)
    )
    return Piece(index, offset, view[at:])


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
