"""HTTP/2's headers (RFC 7541) as gRPC's own servers write them: as literals, with no table."""

from collections.abc import Iterable

_NEVER_INDEXED = b"\x10"
_INDEXED = _HUFFMAN = _MORE = 0x80
_INCREMENTAL, _TABLE_SIZE = 0x40, 0x20


def encode(headers: Iterable[tuple[str, str]]) -> bytes:
    """No compressor on the way may keep them in its table."""
    return b"".join([_NEVER_INDEXED + _string(name) + _string(value) for name, value in headers])


def decode(block: bytes) -> dict[str, str]:
    """Leaves out each header that needs a table or the Huffman code, and any that is cut short."""
    headers, at = {}, 0
    try:
        while at < len(block):
            kind = block[at]
            if kind & _INDEXED or kind & (_INCREMENTAL | _TABLE_SIZE) == _TABLE_SIZE:
                _, at = _read_integer(block, at, 7 if kind & _INDEXED else 5)
                continue
            index, at = _read_integer(block, at, 6 if kind & _INCREMENTAL else 4)
            name, at = (None, at) if index else _read_string(block, at)
            value, at = _read_string(block, at)
            if name is not None and value is not None:
                headers[name] = value
    except IndexError:
        pass
    return headers


def _string(text: str) -> bytes:
    """Its length, which has a prefix of 7 bits, and then its bytes."""
    data = text.encode()
    length, rest = [min(len(data), 0x7F)], len(data) - 0x7F
    while rest >= 0:
        length.append(rest if rest < _MORE else rest & 0x7F | _MORE)
        rest = rest >> 7 or -1
    return bytes(length) + data


def _read_integer(block: bytes, at: int, prefix_bits: int) -> tuple[int, int]:
    """Gives it, and where it ends."""
    most = (1 << prefix_bits) - 1
    number, shift = block[at] & most, 0
    continues = number == most
    while continues:
        at += 1
        number += (block[at] & 0x7F) << shift
        shift, continues = shift + 7, bool(block[at] & _MORE)
    return number, at + 1


def _read_string(block: bytes, at: int) -> tuple[str | None, int]:
    length, start = _read_integer(block, at, 7)
    end = start + length
    is_readable = not block[at] & _HUFFMAN and end <= len(block)
    return block[start:end].decode(errors="replace") if is_readable else None, end
