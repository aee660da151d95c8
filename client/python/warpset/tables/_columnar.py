"""Reads Parquet, Arrow and .npy files piece by piece."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from warpset._dtypes import supported
from warpset._error import invalid
from warpset._identifiers import to_arrow
from warpset.tables._dictionaries import with_used_values
from warpset.tables._npy import map_npy
from warpset.tables._source import PIECE_BYTES, UNNAMED, Piece, Rows, Source, find_columns
from warpset.tables._threads import chained, cores

# Rows that are read first, to learn how large a row is: a file states only its encoded size.
_TRIAL_ROWS = 1024
_MOST_ROWS = 1 << 18
# How much of a Parquet file may be decoded and waiting.
_PIECES_AHEAD = 32
_JOINED = "it is several {} files joined into one, which can't be read; give them one by one"


def parquet_source(file: Any, names: Sequence[str] | None, whole_rows: bool) -> Source:
    # Spark writes microseconds as INT96, and its far dates overflow nanoseconds.
    options = {"pre_buffer": False, "buffer_size": 1 << 18, "coerce_int96_timestamp_unit": "us"}
    # Threads read this side by side. A Python file would have them take turns.
    shared = pa.OSFile(f"/dev/fd/{file.fileno()}")
    first = pq.ParquetFile(shared, **options)
    metadata, schema = first.metadata, first.schema_arrow
    # A file that precedes the last lies within what the last one's footer doesn't account for.
    if _contains(file, b"PAR1PAR1", _unaccounted_bytes(file, metadata)):
        raise invalid(_JOINED.format("Parquet"))
    wanted = find_columns(schema.names, names)
    columns = None if whole_rows else [schema.names[at] for at in wanted]

    def read(rows: int, groups: Sequence[int] | None = None) -> Iterator[Any]:
        reader = pq.ParquetFile(shared, metadata=metadata, **options)
        # Each of Arrow's threads keeps memory that it has freed, so they aren't used beside ours.
        batches = reader.iter_batches(rows, groups, columns, use_threads=groups is None)
        yield from map(with_used_values, batches)  # Each has a copy of its row group's dictionary.

    def pieces() -> Iterator[tuple[Piece, float]]:
        trial = next(read(_TRIAL_ROWS), None)
        if trial is None:
            yield partial(_rows, _empty(schema), wanted), 1
            return
        places, done = find_columns(trial.schema.names, names), 0
        for batch in _read_ahead(read, metadata, _rows_per_piece(trial, metadata)):
            done += len(batch)
            yield partial(_rows, batch, places), done / metadata.num_rows

    return Source(pieces())


def arrow_source(file: Any, names: Sequence[str] | None, is_stream: bool) -> Source:
    size = os.fstat(file.fileno()).st_size
    if is_stream:
        reader = batches = pa.ipc.open_stream(file)
    elif _contains(file, b"ARROW1ARROW1", size):
        raise invalid(_JOINED.format("Arrow"))
    else:
        reader = pa.ipc.open_file(file)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    wanted = find_columns(reader.schema.names, names)

    def pieces() -> Iterator[tuple[Piece, float]]:
        yield partial(_rows, _empty(reader.schema), wanted), 0
        for batch in batches:
            step = _rows_per_piece(batch)
            for start in range(0, len(batch), step):
                yield partial(_rows, batch.slice(start, step), wanted), file.tell() / size
        if is_stream and file.read(1):
            raise invalid(_JOINED.format("Arrow"))

    return Source(pieces())


def npy_source(file: Any) -> Source:
    """Its one column has no name, and so answers to any."""
    array = map_npy(file)
    if array.size not in (0, 1, *array.shape):
        raise invalid(f"its shape is {array.shape}, and not that of one column")
    column = array.reshape(-1)
    dtype = None if column.dtype.kind == "U" else supported(column.dtype)

    def rows(start: int) -> Rows:
        part = column[start : start + _MOST_ROWS]
        if dtype is None:
            cells = pa.array(part.tolist(), pa.string())
        else:
            cells = to_arrow(part.astype(dtype), dtype)
        return Rows(pa.record_batch([cells], [UNNAMED]), [0], len(part), has_header=False)

    length = max(len(column), 1)
    return Source((partial(rows, at), at / length) for at in range(0, length, _MOST_ROWS))


def _read_ahead(read: Callable[..., Iterator[Any]], metadata: Any, step: int) -> Iterator[Any]:
    """Batches of `step` rows. Row groups are decoded side by side, if one fits in memory."""
    runs: list[list[int]] = []
    lengths: list[int] = []
    for group in range(metadata.num_row_groups):
        if not runs or lengths[-1] >= step:
            runs.append([])
            lengths.append(0)
        runs[-1].append(group)
        lengths[-1] += metadata.row_group(group).num_rows
    threads = min(cores() // 2, len(runs))
    if threads < 2 or max(lengths) > _PIECES_AHEAD * step:
        return read(step)
    parts = ((read(step, run), -(-rows // step)) for run, rows in zip(runs, lengths, strict=True))
    return chained(parts, threads, _PIECES_AHEAD)


def _empty(schema: Any) -> Any:
    return pa.RecordBatch.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema=schema)


def _rows_per_piece(batch: Any, metadata: Any = None) -> int:
    """With a Parquet file's metadata, it allows for later rows that are larger than the batch's."""
    groups = map(metadata.row_group, range(metadata.num_row_groups)) if metadata else ()
    sizes = [(g.total_byte_size, g.num_rows) for g in groups if g.num_rows >= _TRIAL_ROWS]
    sizes.append((batch.get_total_buffer_size(), max(len(batch), 1)))
    row_bytes = max(size / rows for size, rows in sizes)
    # Twice a piece of text: these take so little work that calls to the server would be much of it.
    return int(min(max(2 * PIECE_BYTES // (row_bytes + 1), 1), _MOST_ROWS))


def _rows(batch: Any, wanted: Sequence[int]) -> Rows:
    """In types whose rows pyarrow can select, which runs and views aren't."""
    for at, field in enumerate(batch.schema):
        cells = batch.column(at)
        if pa.types.is_run_end_encoded(field.type):
            cells = pc.run_end_decode(cells)
        if (kind := _without_views(cells.type)) != field.type:
            batch = batch.set_column(at, field.with_type(kind), cells.cast(kind))
    return Rows(batch, wanted, len(batch))


def _without_views(kind: Any) -> Any:
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type), kind.ordered)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    if pa.types.is_large_list(kind) or pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        item = kind.value_field.with_type(_without_views(kind.value_type))
        size = getattr(kind, "list_size", -1)
        return pa.large_list(item) if pa.types.is_large_list(kind) else pa.list_(item, size)
    if pa.types.is_string_view(kind):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(kind) else kind


def _unaccounted_bytes(file: Any, metadata: Any) -> int:
    """The size of a Parquet file, less its footer and its columns' data."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    data = sum(g.column(at).total_compressed_size for g in groups for at in range(g.num_columns))
    return int(os.fstat(file.fileno()).st_size - metadata.serialized_size - data)


def _contains(file: Any, marker: bytes, within: int) -> bool:
    """Whether the marker starts in the file's first bytes."""
    return any(
        marker in os.pread(file.fileno(), min(PIECE_BYTES, within - at) + len(marker), at)
        for at in range(0, within, PIECE_BYTES)
    )
