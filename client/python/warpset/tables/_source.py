"""What the readers of all formats give, and how they find a column."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from warpset._dtypes import HostArray
from warpset._error import excerpt, invalid

# About how much of a file is worked on at a time. A few pieces a thread are all that is held.
PIECE_BYTES = 4 << 20
# The name of a column that has none in its file.
UNNAMED = "value"

_MOST_NAMES_SHOWN = 12


class BadRow(Exception):
    """Its index counts from the start of a piece, which doesn't know its place in the file."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index = index
        self.cause = cause


class Rows(NamedTuple):
    """One piece of a file, parsed."""

    # A pyarrow.RecordBatch.
    batch: Any
    # The columns that were asked for, by their index in the batch.
    wanted: Sequence[int]
    # How many of the file's rows it covers, with blank rows and repeated headers.
    length: int
    # If it leaves some of those out, the index among them of each row of the batch.
    indices: HostArray | None = None
    blank_rows: int = 0
    has_header: bool = True


# Parses a piece, on any thread.
Piece: TypeAlias = Callable[[], Rows]


class Source(NamedTuple):
    # Each with the share of the file that has been read, from 0 to 1. A file with columns and no
    # rows has an empty piece.
    pieces: Iterator[tuple[Piece, float]]
    # The first piece's first row, as the user would count.
    first_row: int = 1
    unit: str = "row"


# pyarrow's own conversions import pandas, which takes as long as filtering millions of rows.
def as_mask(bools: Any) -> HostArray:
    """An Arrow array of bools without nulls, as an ndarray."""
    bits = np.frombuffer(bools.buffers()[1] or b"", np.uint8)
    end = bools.offset + len(bools)
    return np.unpackbits(bits, count=end, bitorder="little")[bools.offset :].view(bool)


def as_bools(mask: HostArray) -> Any:
    """The inverse of `as_mask`."""
    bits = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, bits])


def plain_name(name: str) -> str:
    """What is left of a heading without its case, spacing and quotes."""
    folded = unicodedata.normalize("NFC", name.casefold()).replace("_", " ")
    return " ".join(folded.split()).strip('\ufeff"')


def find_columns(headings: Sequence[str], names: Sequence[str] | None) -> list[int]:
    """The index of each name, or without names that of the only column."""
    if names is None:
        if len(headings) != 1:
            raise invalid(f"it has the columns {listed_names(headings)}; choose one with --column")
        return [0]
    return [_find_column(headings, name) for name in names]


def listed_names(names: Sequence[str]) -> str:
    shown = ", ".join(map(excerpt, names[:_MOST_NAMES_SHOWN]))
    return shown + ", ..." * (len(names) > _MOST_NAMES_SHOWN)


def _find_column(headings: Sequence[str], name: str) -> int:
    alike = [at for at, heading in enumerate(headings) if plain_name(heading) == plain_name(name)]
    if not alike:
        raise invalid(f"it has no column {excerpt(name)}, only {listed_names(headings)}")
    matches = [at for at in alike if headings[at] == name] or alike
    if len(matches) > 1:
        both = listed_names([headings[at] for at in matches])
        raise invalid(f"the column {excerpt(name)} is ambiguous: it has {both}")
    return matches[0]
