"""Gathers what `put` and `update` take beyond arrays: Python sets, and iterators of batches."""

import contextlib
import itertools
import mmap
import sys
from collections.abc import Iterator, Set, ValuesView
from typing import Any

import numpy as np

from warpset._array import Array, as_array
from warpset._dtypes import DType, HostArray
from warpset._error import Error, invalid
from warpset._graph import Local, Value
from warpset._identifiers import SINGLE

# Only Linux can enlarge a mapping without copying it.
_IS_LINUX = sys.platform == "linux"
_HUGE_PAGE_BYTES = 2 << 20


def is_stream(values: object) -> bool:
    """Whether it can be read only once, as a generator or Arrow's batch reader can."""
    return isinstance(values, Iterator) or hasattr(values, "read_next_batch")


def gathered(values: Any, dtype: DType | None) -> Any:
    """A list or a local array in place of a set or an iterator, and anything else as it is."""
    if isinstance(values, Set | ValuesView):
        return list(values)
    if not is_stream(values):
        return values
    items = iter(values)
    first = list(itertools.islice(items, 1))
    if not first or isinstance(first[0], SINGLE) or not hasattr(first[0], "__len__"):
        return [*first, *items]
    joined = Joined(dtype)
    for number, batch in enumerate(itertools.chain(first, items), 1):
        try:
            joined.append_batch(batch)
        except Error as error:
            raise Error(error.code, f"batch {number}: {error.message}") from None
    return joined.array()


class Joined:
    """Batches end to end. Each is copied as it comes, since its source may reuse the memory."""

    def __init__(self, dtype: DType | None) -> None:
        self._given = self.dtype = dtype
        self._data = _private_memory(mmap.PAGESIZE)
        self._length = 0

    def append(self, elements: HostArray) -> None:
        """For elements that `dtype` holds."""
        start, self._length = self._length, self._length + len(elements)
        if (size := self._length * np.dtype(self.dtype).itemsize) > len(self._data):
            self._grow(size + size // 4)
        # NumPy releases the interpreter lock for this copy.
        self.elements()[start:] = elements

    def append_batch(self, batch: Any) -> None:
        if isinstance(batch, tuple) and len(batch) > 1:
            raise invalid("a tuple may be a row of several columns; give each batch as a list")
        if hasattr(type(batch), "columns") and len(batch.columns) == 1:
            (column,) = batch.columns  # Arrow's are the columns, and a frame's their names.
            batch = column if hasattr(batch, "num_columns") else batch[column]
        value = as_array(list(batch) if isinstance(batch, Set) else batch, self._given)._node
        if not isinstance(value, Value) or not isinstance(value.source, Local):
            raise invalid("a batch is local data; ws.concatenate joins lazy arrays")
        if value.source.untyped and not value.bound:
            return
        if self.dtype is None:
            self.dtype = value.dtype
        if self._given is None and value.dtype != self.dtype:
            raise invalid(f"it holds {value.dtype}, and those before it {self.dtype}; give dtype=")
        self.append(value.source.array)

    def elements(self) -> HostArray:
        return np.frombuffer(self._data, self.dtype, self._length)

    def array(self) -> Array:
        return as_array([] if self.dtype is None else self.elements(), self.dtype)

    def _grow(self, size: int) -> None:
        size += -size % (_HUGE_PAGE_BYTES if size > _HUGE_PAGE_BYTES else mmap.PAGESIZE)
        try:
            if _IS_LINUX:
                self._data.resize(size)
            else:
                smaller, self._data = self._data, _private_memory(size)
                self._data.write(smaller)
        except OSError as error:
            raise MemoryError(f"no room for {size} bytes of batches: {error.strerror}") from None


def _private_memory(size: int) -> mmap.mmap:
    """In huge pages where it can be. Filling small ones takes longer than sending them does."""
    if not _IS_LINUX:
        return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory
