"""Identifiers as text. Whole columns are converted at a time, by calls that release the GIL."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from warpset._dtypes import UUID, HostArray, IdentifierDType

# Digits decoded at a time, so that the temporaries stay in the cache.
_BLOCK_DIGITS = 1 << 20
_DASHES = slice(8, 24, 5)
# A UUID's digits as machine words: side by side, and at their places in its text.
_WORDS: Any = {"names": list("abcdef"), "formats": ["u8", "u4", "u4", "u4", "u4", "u8"]}
_DIGITS = np.dtype(_WORDS)
_DASHED = np.dtype(_WORDS | {"offsets": [0, 9, 14, 19, 24, 28]})


def text_form(dtype: IdentifierDType) -> str:
    """For messages."""
    return "a UUID" if dtype is UUID else f"{2 * dtype.itemsize} hex digits, as {dtype} needs"


def parse(
    offsets: HostArray, data: HostArray, dtype: IdentifierDType, *, binary: bool
) -> tuple[HostArray, HostArray]:
    """The identifiers in the cells data[offsets[i]:offsets[i + 1]], and which cells hold none.

    With `binary`, a cell of the dtype's own width is the identifier's bytes.
    """
    width, count = dtype.itemsize, len(offsets) - 1
    forms = [36, 32, 38, 34] if dtype is UUID else [2 * width]
    ids, invalid = np.empty((count, width), np.uint8), np.ones(count, bool)
    step = _BLOCK_DIGITS // (2 * width)
    for first in range(0, count, step):
        bounds, block = offsets[first : first + step + 1], slice(first, first + step)
        lengths = np.diff(bounds)
        for length in [*forms, width] if binary else forms:
            has_length = lengths == length
            if has_length.all():
                cells = data[bounds[0] : bounds[-1]].reshape(-1, length)
                ids[block], invalid[block] = _decode(cells, width)
                break
            if len(rows := np.flatnonzero(has_length)):
                cells = sliding_window_view(data, length)[bounds[rows]]
                ids[first + rows], invalid[first + rows] = _decode(cells, width)
    return ids.reshape(-1).view(dtype), invalid


def format_cells(ids: HostArray, dtype: IdentifierDType) -> HostArray:
    """A row of ASCII for each identifier, in lower case."""
    digits = np.frombuffer(ids.tobytes().hex().encode(), np.uint8).reshape(-1, 2 * dtype.itemsize)
    if dtype is not UUID:
        return digits
    cells = np.full((len(ids), 36), ord("-"), np.uint8)
    cells.view(_DASHED)[:] = digits.view(_DIGITS)
    return cells


def to_strings(ids: HostArray, dtype: IdentifierDType) -> list[str]:
    cells = format_cells(ids, dtype)
    text, length = cells.tobytes().decode(), cells.shape[1]
    return [text[start : start + length] for start in range(0, len(text), length)]


def _decode(cells: HostArray, width: int) -> tuple[HostArray, HostArray]:
    """For cells of one length, as rows of bytes."""
    invalid = np.zeros(len(cells), bool)
    if cells.shape[1] == width:
        return cells, invalid
    if cells.shape[1] in (34, 38):
        invalid |= (cells[:, 0] != ord("{")) | (cells[:, -1] != ord("}"))
        cells = cells[:, 1:-1]
    if cells.shape[1] == 36:
        invalid |= np.not_equal(cells[:, _DASHES].T, ord("-"), order="C").any(axis=0)
        cells = cells.view(_DASHED).astype(_DIGITS).view(np.uint8)

    # Both wrap around for a character of the other kind, so the smaller is the digit's value.
    decimal = cells - ord("0")
    letter = cells | 0x20
    letter -= ord("a")
    is_digit = decimal < 10
    is_digit |= letter < 6
    if not is_digit.all():
        invalid |= ~is_digit.all(axis=1)
    letter += 10
    pairs = np.minimum(decimal, letter, out=decimal).view("<u2")
    pairs *= 0x1001  # Puts the first digit above the second, in the high byte.
    pairs >>= 8
    return pairs, invalid
