"""Keeps the rows of files whose key is, or isn't, in resident lists."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce
from operator import and_
from typing import Any, Literal, NamedTuple

import numpy as np

import warpset as ws
from warpset._digest import Digest
from warpset._dtypes import HostArray
from warpset._error import excerpt, invalid
from warpset.tables._dictionaries import with_used_values
from warpset.tables._files import Files, Path, expand, log
from warpset.tables._keys import KeyReader, Keys
from warpset.tables._lists import key_scan
from warpset.tables._output import Output, open_output
from warpset.tables._source import BadRow, Rows, as_bools, listed_names
from warpset.tables._threads import Batcher

# Pieces share a request, which holds the interpreter lock for about as long whatever its size.
_MOST_PIECES_A_REQUEST = 12


@dataclass
class Filtered:
    """Counts of rows. Those with a blank or invalid key are also among the kept or the dropped."""

    kept: int = 0
    dropped: int = 0
    blank: int = 0
    invalid: int = 0


def filter(
    c: ws.Client,
    files: Files,
    output: Path,
    *,
    column: str | None = None,
    not_in: str | Iterable[str] = (),
    in_: str | Iterable[str] = (),
    digest: Digest | None = None,
    blank: Literal["keep", "drop"] | None = None,
    drop_invalid: bool = False,
    separator: str | None = None,
    progress: bool = False,
) -> Filtered:
    """Writes the rows whose key is in every list of `in_` and in none of `not_in`, in their order.

    The lists are resident arrays' names, and their dtype says how the column is read. Each piece
    of the input meets the lists as they are then, so an update never aborts it. A blank key is
    refused unless `blank` is given, and so is an invalid one unless `drop_invalid`. `separator`
    replaces the one that the output's name implies. The output is replaced only once it is whole.
    """
    if blank not in (None, "keep", "drop"):
        raise invalid(f'blank is "keep" or "drop", not {blank!r}')
    paths = expand(files)
    lists = [_List.of(c, name, digest, False) for name in _names(not_in)]
    lists += [_List.of(c, name, digest, True) for name in _names(in_)]
    if not lists:
        raise invalid("filter needs a list: give --not-in or --in")
    with open_output(output, separator) as out:
        job = _Job(c, lists, blank, drop_invalid, out)
        scan = key_scan(paths, column, lists[0].reader, whole_rows=True, progress=progress)
        scan.run(job.work, job.take)
    return job.total


def _names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class _List(NamedTuple):
    name: str
    reader: KeyReader
    # Whether a row must be in it.
    is_required: bool

    @classmethod
    def of(cls, c: ws.Client, name: str, digest: Digest | None, is_required: bool) -> "_List":
        info = c.describe(name)
        if not info.length:
            log.warning("the list %s is empty", name)
        elif not info.ascending:
            log.warning("%s may be sorted again for each piece; put it with --set", name)
        return cls(name, KeyReader.of(info.dtype, digest), is_required)


class _Result(NamedTuple):
    schema: Any
    has_header: bool
    encoded: Any
    counts: Filtered


class _Job:
    def __init__(
        self, c: ws.Client, lists: list[_List], blank: str | None, drop_invalid: bool, out: Output
    ) -> None:
        self._blank = blank
        self._drop_invalid = drop_invalid
        self._out = out
        # A column is read, and sent, once for each dtype.
        self._lists: dict[KeyReader, list[_List]] = {}
        for each in lists:
            self._lists.setdefault(each.reader, []).append(each)
        self._requests = {
            reader: Batcher(partial(_passing, c, lists), _MOST_PIECES_A_REQUEST)
            for reader, lists in self._lists.items()
        }
        self.total = Filtered()

    def work(self, rows: Rows) -> _Result:
        batch, (at,) = rows.batch, rows.wanted
        cells, heading = batch.column(at), batch.schema.names[at]
        keep, unreadable = np.ones(len(batch), bool), np.zeros(len(batch), bool)
        for reader, lists in self._lists.items():
            keys = reader.read(cells, heading)
            refused = keys.invalid & (not self._drop_invalid) | keys.blank & (self._blank is None)
            if refused.any():
                row = int(refused.argmax())
                if keys.blank[row]:
                    advice = "say what to do with such rows, with --blank keep or --blank drop"
                    raise BadRow(row, f"its {excerpt(heading)} is blank; {advice}")
                raise BadRow(row, reader.why_not(cells[row].as_py(), keys.dtype))
            passes = self._requests[reader].run(keys) if len(batch) else np.empty(0, bool)
            # A number that the lists' dtype can't hold is in none of them.
            passes[keys.outside] = not any(each.is_required for each in lists)
            keep &= passes
            unreadable |= keys.invalid
        keep[unreadable] = False
        keep[keys.blank] = self._blank == "keep"
        kept = with_used_values(batch.filter(as_bools(keep)), at)
        counts = Filtered(
            len(kept), len(batch) - len(kept), int(keys.blank.sum()), int(unreadable.sum())
        )
        return _Result(batch.schema, rows.has_header, self._out.encode(kept), counts)

    def take(self, name: str, result: _Result) -> None:
        if (first := self._out.schema) is not None and not first.equals(result.schema):
            theirs, ours = (
                listed_names([f"{field.name} {field.type}" for field in schema])
                for schema in (result.schema, first)
            )
            raise invalid(f"{name}: its columns are {theirs}, and the first file's {ours}")
        self._out.write(result.schema, result.encoded, result.has_header)
        self.total.kept += result.counts.kept
        self.total.dropped += result.counts.dropped
        self.total.blank += result.counts.blank
        self.total.invalid += result.counts.invalid


def _passing(c: ws.Client, lists: list[_List], pieces: list[Keys]) -> list[HostArray]:
    """For each piece, which of its keys all the lists let pass."""
    keys = c.array(np.concatenate([piece.values for piece in pieces]), pieces[0].dtype)
    tests = (ws.isin(keys, c[each.name], invert=not each.is_required) for each in lists)
    ends = np.cumsum([len(piece.values) for piece in pieces])
    return np.split(reduce(and_, tests).numpy(), ends[:-1])
