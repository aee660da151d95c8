"""Turns a column's cells into keys, a whole piece at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

from warpset._digest import Digest, digest, digest_dtype
from warpset._dtypes import (
    LIMITS,
    UUID,
    DType,
    HostArray,
    IdentifierDType,
    exact_integers,
    supported,
)
from warpset._error import excerpt, invalid
from warpset._identifier_text import text_form
from warpset._identifiers import arrow_dtype, parse_arrow
from warpset._nulls import decoded
from warpset.tables._files import log
from warpset.tables._source import as_mask

# One address and nothing else. The hash of "Bob <bob@example.com>" would match nobody's.
_ADDRESS = r"""^[^@<>,;:"'\pZ\pC][^@<>,;:"\pZ\pC]*@[^@<>,;:"'\pZ\pC]+$"""
_FLOAT = r"^[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|inf|nan)$"
_LARGEST = str(2**64 - 1)


class Keys(NamedTuple):
    dtype: DType
    # Arbitrary where one of the masks is set. No cell is in two of those.
    values: HostArray
    blank: HostArray
    invalid: HostArray
    # Whole numbers that the dtype can't hold.
    outside: HostArray


@dataclass(frozen=True)
class KeyReader:
    """With neither a dtype nor a digest, the column's own type says what its keys are."""

    dtype: DType | None
    digest: Digest | None
    # The columns whose cells have been reported to have spaces around them.
    _spaced: set[str] = field(default_factory=set, compare=False)

    @classmethod
    def of(cls, dtype: DTypeLike | None, kind: Digest | None) -> "KeyReader":
        wanted = None if dtype is None else supported(dtype)
        if kind is None:
            return cls(wanted, None)
        made = digest_dtype(kind)
        if wanted is not None and wanted is not made:
            raise invalid(f"the digest {kind} gives {made}, and the list is of {wanted}")
        return cls(made, kind)

    @property
    def reads_addresses(self) -> bool:
        return self.digest is not None and self.digest.startswith("email-")

    def read(self, cells: Any, heading: str) -> Keys:
        dtype = _own_dtype(cells.type, heading) if self.dtype is None else self.dtype
        cells = _plain(cells, dtype)
        outside = np.zeros(len(cells), bool)
        if self.digest is not None:
            values, bad = self._digests(self.digest, cells, heading)
        elif isinstance(dtype, IdentifierDType):
            values, bad = _retried(lambda part: parse_arrow(part, dtype), cells, _trimmed)
        elif dtype.kind == "f":
            values, bad = _floats(cells, dtype, heading)
        else:
            values, bad, outside = _integers(cells, dtype, heading)

        blank = as_mask(cells.is_null())
        if _has_text(cells) and len(rows := np.flatnonzero(bad & ~blank)):
            blank[rows] = as_mask(pc.equal(pc.binary_length(_trimmed(cells.take(rows))), 0))
        return Keys(dtype, values, blank, bad & ~blank, outside & ~bad & ~blank)

    def why_not(self, cell: Any, dtype: DType) -> str:
        """For a cell that is invalid or outside."""
        shown = excerpt(cell)
        if self.digest is not None:
            return f"{shown} isn't one e-mail address"
        if isinstance(dtype, IdentifierDType):
            hashes = dtype is not UUID and isinstance(cell, str) and "@" in cell
            advice = "; to hash addresses, give --digest" if hashes else ""
            return f"{shown} isn't {text_form(dtype)}{advice}"
        if dtype.kind == "f":
            return f"{shown} isn't a plain number that {dtype} holds without rounding an ID"
        if isinstance(cell, float) and cell.is_integer():
            return (
                f"{shown} is a float, which may have rounded an ID; export it again as an integer"
            )
        return f"{shown} isn't a whole number in plain digits that {dtype} holds"

    def _digests(self, kind: Digest, cells: Any, heading: str) -> tuple[HostArray, HostArray]:
        if not _has_text(cells):
            raise invalid(f"a digest takes text, and the column {excerpt(heading)} is {cells.type}")
        texts = cells.cast(pa.large_string()).fill_null("")
        trimmed = _trimmed(texts)
        if not self.reads_addresses:
            blank = as_mask(pc.equal(trimmed, ""))
            spaced = as_mask(pc.not_equal(trimmed, texts)) & ~blank
            if spaced.any() and heading not in self._spaced:
                self._spaced.add(heading)
                cell = excerpt(texts[int(spaced.argmax())].as_py())
                log.warning("%s hashes cells such as %s with the spaces around them", kind, cell)
            return digest(texts, kind), blank
        return digest(texts, kind), ~as_mask(pc.match_substring_regex(trimmed, _ADDRESS))


def _own_dtype(kind: Any, heading: str) -> DType:
    while pa.types.is_dictionary(kind):
        kind = kind.value_type
    if (identifier := arrow_dtype(kind)) is not None:
        return identifier
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return supported(pa.array([], kind).to_numpy(zero_copy_only=False).dtype)
    raise invalid(
        f"the column {excerpt(heading)} is {kind}; say what it holds, with --dtype (such as uuid, "
        "bytes32 or uint64) or --digest"
    )


def _plain(cells: Any, dtype: DType) -> Any:
    """Without its encoding. Where keys aren't floats, NaN is how pandas writes a blank."""
    cells = decoded(cells)
    while isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    if pa.types.is_floating(cells.type) and dtype.kind != "f":
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    if dtype.kind == "b" and _has_text(cells):
        for digit, word in enumerate(["false", "true"]):
            cells = pc.replace_substring_regex(cells, f"(?i)^{word}$", str(digit))
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), pa.string())
    return cells.cast(pa.string()) if pa.types.is_decimal(cells.type) else cells


def _integers(cells: Any, dtype: DType, heading: str) -> tuple[HostArray, HostArray, HostArray]:
    """The values, which cells hold no whole number, and which hold one outside the dtype."""
    if _has_text(cells):
        texts = cells.cast(pa.large_string()).fill_null("")
        magnitudes, bad = _retried(_digits, texts, _without_sign)
        negative = as_mask(pc.starts_with(_trimmed(texts), "-"))
    else:
        numbers = _numbers(cells, dtype, heading)
        bad = np.zeros(len(numbers), bool)
        if numbers.dtype.kind == "f":
            bad = (numbers != np.trunc(numbers)) | _may_be_rounded(numbers, numbers.dtype)
            numbers = np.where(bad, 0, numbers).astype(np.int64)
        negative, wrapped = numbers < 0, numbers.astype(np.uint64)
        magnitudes = np.where(negative, -wrapped, wrapped)
    least, most = LIMITS[dtype]
    outside = np.where(negative, magnitudes > -least, magnitudes > most)
    return np.where(negative, -magnitudes, magnitudes).astype(dtype), bad, outside


def _digits(texts: Any) -> tuple[HostArray, HostArray]:
    """Arrow's own cast would take hex too, and doesn't say which cell it refuses."""
    lengths = pc.binary_length(texts).to_numpy()
    fits = lengths < len(_LARGEST)
    if not fits.all():
        fits |= (lengths == len(_LARGEST)) & as_mask(pc.less_equal(texts, _LARGEST))
    good = fits & as_mask(pc.ascii_is_decimal(texts))
    digits = texts if good.all() else pc.if_else(good, texts, "0")
    return digits.cast(pa.uint64()).to_numpy(), ~good


def _without_sign(texts: Any) -> Any:
    """Also without the ".0" of pandas, from a number too short for a float to have rounded it."""
    whole = pc.replace_substring_regex(_trimmed(texts), r"^([-+]?[0-9]{1,15})\.0$", r"\1")
    return pc.replace_substring_regex(whole, r"^[-+]?0*([0-9]+)$", r"\1")


def _floats(cells: Any, dtype: DType, heading: str) -> tuple[HostArray, HostArray]:
    if _has_text(cells):
        texts = _trimmed(cells.cast(pa.large_string()).fill_null(""))
        good = as_mask(pc.match_substring_regex(texts, _FLOAT, ignore_case=True))
        numbers = pc.if_else(good, texts, "0").cast(pa.float64()).to_numpy()
        is_integer = as_mask(pc.match_substring_regex(texts, r"^[-+]?[0-9]+$"))
    else:
        numbers = _numbers(cells, dtype, heading)
        good, is_integer = np.ones(len(numbers), bool), np.array(numbers.dtype.kind != "f")
    values = numbers.astype(dtype)
    return values, ~good | (is_integer & _may_be_rounded(values, dtype))


def _numbers(cells: Any, dtype: DType, heading: str) -> HostArray:
    kind = cells.type
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)):
        raise invalid(f"the column {excerpt(heading)} is {kind}, which can't be read as {dtype}")
    numbers: HostArray = cells.fill_null(pa.scalar(0).cast(kind)).to_numpy(zero_copy_only=False)
    return numbers


def _may_be_rounded(floats: HostArray, dtype: DType) -> HostArray:
    return np.asarray(np.abs(floats) >= exact_integers(dtype))


def _retried(
    parse: Callable[[Any], tuple[HostArray, HostArray]], cells: Any, tidy: Callable[[Any], Any]
) -> tuple[HostArray, HostArray]:
    """Tidies only the cells that can't be parsed as they are, which are usually none."""
    values, bad = parse(cells)
    if _has_text(cells) and len(rows := np.flatnonzero(bad)):
        values = values.copy()
        values[rows], bad[rows] = parse(tidy(cells.take(rows)))
    return values, bad


def _has_text(cells: Any) -> bool:
    """Some Parquet writers don't mark their text as such."""
    return cells.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _trimmed(cells: Any) -> Any:
    is_string = cells.type in (pa.string(), pa.large_string())
    return pc.utf8_trim_whitespace(cells) if is_string else cells
