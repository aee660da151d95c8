"""Reads CSV, TSV and plain lists piece by piece. Every cell stays the text that it was."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from warpset._dtypes import HostArray
from warpset._error import excerpt, invalid
from warpset.tables._files import Input, Path, log, open_input, reading
from warpset.tables._source import BadRow, Piece, Rows, Source, as_mask
from warpset.tables._text_blocks import BYTE_ORDER_MARK, blocks
from warpset.tables._text_header import (
    HEAD_LINES,
    Layout,
    fields,
    has_joined_line,
    list_layout,
    resembles_one_number,
    table_layout,
)

_HEAD_BYTES = 1 << 20
_NOT_UTF8 = "it isn't UTF-8; save the file as UTF-8"
# Joins a row's cells, to compare rows.
_JOINER = "\x1f"


def read_lines(path: Path) -> list[str]:
    """The lines of a text file that isn't a table, gzipped or not, without their line breaks."""
    with reading(path), open_input(path) as given:
        if given.format != "text":
            raise invalid(f"it is {given.format}, not text")
        lines = _decoded(given.stream.read(), first_row=1)
    # Each of several files that were joined may start with a byte-order mark.
    return [line.lstrip("\ufeff").rstrip("\r\n") for line in lines]


def text_source(given: Input, name: str, names: Sequence[str] | None, of_addresses: bool) -> Source:
    """Without `names`, the file is a list: one column, or one line."""
    stream = given.stream
    head = (stream.read(_HEAD_BYTES) + stream.readline(_HEAD_BYTES)).removeprefix(BYTE_ORDER_MARK)
    lines = head.splitlines(keepends=True)
    texts = _decoded(b"".join(lines[:HEAD_LINES]), first_row=1)
    layout = None
    if head.strip():
        layout = list_layout(texts, of_addresses) if names is None else table_layout(texts, names)
    elif stream.read(1):
        raise invalid(f"it starts with over {_HEAD_BYTES >> 20} MiB of blank lines")
    if layout is None:
        if any(map(bytes.strip, lines[HEAD_LINES:])) or stream.read(1):
            raise invalid(f"its first {HEAD_LINES} lines have no ID")
        log.warning("%s: it has no rows", name)
        return Source(iter(()))

    titles = [(number, row) for number, row in enumerate(layout.above, 1) if "".join(row).strip()]
    for number, row in titles if names is None else titles[:-1]:
        log.warning("%s: skipped row %d: %s", name, number, excerpt(" ".join(row).strip()))
    data, first_row, unit = b"".join(lines[layout.lines :]), len(layout.above) + 1, "row"
    is_last_line = not any(map(bytes.strip, lines[layout.lines + 1 :]))
    if names is None and is_last_line and _has_several_items(texts[layout.lines]):
        data, first_row, unit = _one_item_a_line(data + stream.read(), first_row), 1, "item"
    parser = _Parser(layout, is_list=names is None)

    def pieces() -> Iterator[tuple[Piece, float]]:
        yield partial(parser.parse, b""), 0
        for block in blocks(data, stream, layout.separator):
            if isinstance(block, str):
                yield partial(_refuse, block), 1
            else:
                yield partial(parser.parse, block), given.share_read()

    return Source(pieces(), first_row, unit)


def _refuse(cause: str) -> NoReturn:
    raise BadRow(0, cause)


def _decoded(data: bytes, first_row: int) -> list[str]:
    try:
        return list(io.StringIO(data.decode(), newline=""))
    except UnicodeDecodeError as error:
        raise invalid(f"row {first_row + _row_at(data, error.start)}: {_NOT_UTF8}") from None


def _row_at(data: bytes, offset: int) -> int:
    return len(data[: offset + 1].splitlines()) - 1


def _has_several_items(line: str) -> bool:
    return len(fields(line)) > 1 and not re.fullmatch(r'"[^"]*"', line.strip())


def _one_item_a_line(data: bytes, row: int) -> bytes:
    line, *others = filter(str.strip, _decoded(data, row))
    items = fields(line)
    if others or resembles_one_number(items):
        cause = "has several cells" if others else "may be one number in groups"
        raise invalid(f"row {row}: {excerpt(line.strip())} {cause}; give one ID a line")
    return "\n".join(items).encode()


class _Parser:
    """Leaves out blank rows, and the titles and headers that files joined with `cat` repeat."""

    def __init__(self, layout: Layout, is_list: bool) -> None:
        self._layout = layout
        self._is_list = is_list
        self._schema = pa.schema([(heading, pa.string()) for heading in layout.headings])
        self._key = layout.wanted[0]
        # Blank headings at the end need no cells below them.
        self._least_cells = 1 + max(at for at, name in enumerate(layout.headings) if name.strip())
        self._repeats = {_outline(row) for row in layout.above} | {""}
        # What the key column holds in any row that isn't data.
        self._signs = _folded(pa.array(["", *(cell for row in layout.above for cell in row)]))

    def parse(self, block: bytes) -> Rows:
        try:
            columns = self._parse_regular(block)
        except pa.ArrowInvalid:
            columns = self._parse_irregular(block)
        batch = pa.RecordBatch.from_arrays(columns, schema=self._schema)
        rows = Rows(batch, self._layout.wanted, len(batch), has_header=self._layout.has_header)
        keys = _folded(columns[self._key])
        self._require_no_joined_line(keys)
        suspects = np.flatnonzero(as_mask(pc.is_in(keys, self._signs)))
        if not len(suspects):
            return rows

        cells = [_folded(column.take(suspects)) for column in columns]
        outlines = pc.utf8_rtrim(pc.binary_join_element_wise(*cells, _JOINER), _JOINER)
        repeats = as_mask(pc.is_in(outlines, pa.array(self._repeats)))
        self._require_no_other_header(cells, suspects, repeats)
        indices = np.delete(np.arange(len(batch)), suspects[repeats])
        blank_rows = int(as_mask(pc.equal(outlines, "")).sum())
        return rows._replace(batch=batch.take(indices), indices=indices, blank_rows=blank_rows)

    def _parse_regular(self, block: bytes) -> list[Any]:
        names = list(map(str, range(len(self._schema))))
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._layout.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        return [
            each.chunk(0) if each.num_chunks == 1 else each.combine_chunks()
            for each in table.columns
        ]

    def _parse_irregular(self, block: bytes) -> list[Any]:
        """pyarrow takes only rows that all have as many cells, and doesn't say which hasn't."""
        try:
            text = io.StringIO(block.decode(), newline="")
        except UnicodeDecodeError as error:
            raise BadRow(_row_at(block, error.start), _NOT_UTF8) from None
        width, rows = len(self._schema), list[list[str]]()
        try:
            for row in csv.reader(text, delimiter=self._layout.separator):
                if len(row) < self._least_cells or "".join(row[width:]).strip():
                    if "".join(row).strip() and _outline(row) not in self._repeats:
                        raise BadRow(len(rows), self._misfit(row))
                    row = []
                rows.append(row[:width] + [""] * (width - len(row)))
        except csv.Error as error:
            raise BadRow(len(rows), str(error)) from None
        return [pa.array([row[at] for row in rows], pa.string()) for at in range(width)]

    def _misfit(self, row: Sequence[str]) -> str:
        found = f"{excerpt(self._layout.separator.join(row))} has {len(row)} cell"
        if self._is_list:
            return f"{found}s; give one ID a line, or a header and --column"
        return f"{found}{'s' * (len(row) > 1)}, under {len(self._schema)} headings"

    def _require_no_joined_line(self, keys: Any) -> None:
        """Any title or header may start the next file. One of several cells would make the row too
        long, and be refused for that.
        """
        if self._key != len(self._schema) - 1:
            return
        for line in sorted(self._repeats - {""}):
            rows = np.flatnonzero(as_mask(pc.ends_with(keys, line)))
            for row, key in zip(rows, keys.take(rows).to_pylist(), strict=True):
                if key not in self._repeats and has_joined_line(key, line):
                    raise BadRow(
                        int(row),
                        f"{excerpt(key)} ends with the line {excerpt(line)}, as if files were "
                        "joined with no line break between; give them one by one or, if not, "
                        "change that line",
                    )

    def _require_no_other_header(
        self, cells: Sequence[Any], indices: HostArray, repeats: HostArray
    ) -> None:
        """Below a header in another order, the key column would hold other data."""
        heading = _folded(pa.array([self._layout.headings[self._key]]))[0]
        has_heading = reduce(np.logical_or, (as_mask(pc.equal(each, heading)) for each in cells))
        others = indices[has_heading & as_mask(pc.not_equal(cells[self._key], "")) & ~repeats]
        if len(others):
            cause = "it is a header, and not the same as the first; give the files one by one"
            raise BadRow(int(others[0]), cause)


def _folded(cells: Any) -> Any:
    return pc.ascii_lower(pc.ascii_trim_whitespace(cells))


def _outline(row: Sequence[str]) -> str:
    """A row without what a repeat of it may change: case, spaces and blank cells at its end."""
    return _JOINER.join(cell.encode().strip().lower().decode() for cell in row).rstrip(_JOINER)
