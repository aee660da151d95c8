"""Reads the examples' input files. What is ambiguous ends the program, with the cause."""

import csv
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

NOT_A_BASE = 4


def read_ids(path: Path) -> NDArray[np.uint64]:
    """A .npy file, or text with one ID a line or all on one line, below any title."""
    ids = _load(path) if path.suffix == ".npy" else _parse_ids(path)
    if not ids.size:  # A failed export of an opt-out list mustn't pass for an empty one.
        _refuse(path, "no IDs in it; if the list is really empty, leave it out")
    if ids.size not in ids.shape or ids.dtype.kind not in "iu" or ids.min() < 0:
        _refuse(path, "IDs must be one column of whole numbers, and not negative")
    return np.asarray(ids, np.uint64).ravel()


def _parse_ids(path: Path) -> NDArray[np.uint64]:
    fields = (re.findall(r"""[^\s,;"']+""", line) for line in _read_lines(path))
    rows = [(number, row) for number, row in enumerate(fields, 1) if row]
    first = next((i for i, (_, row) in enumerate(rows) if re.match(r"[-+.]?\d", row[0])), 0)
    for number, row in rows[:first]:
        print(f"{path}: skipped line {number}: {' '.join(row)!r}", file=sys.stderr)
    headings, rows = len(rows[first - 1][1]) if first else 0, rows[first:]
    for number, row in rows:
        if len(row) > 1 and (len(rows) > 1 or len(row) == headings):
            _refuse(path, f"line {number} has {len(row)} fields; give one ID a line, as digits")
        for field in row:
            if not re.fullmatch(r"\+?[0-9]{1,20}", field) or int(field) >= 2**64:
                _refuse(path, f"line {number}: {field!r} isn't an ID; give it in full, as digits")
    return np.array([int(field) for _, row in rows for field in row], np.uint64)


def read_bases(path: Path) -> NDArray[np.uint8]:
    """FASTA, as A=0 C=1 G=2 T=3, with NOT_A_BASE for other letters and between records."""
    lines = [line for line in map(str.strip, _read_lines(path)) if line and line[0] != ";"]
    if not lines or lines[0][0] != ">":
        _refuse(path, "not FASTA, which starts with a '>' line")
    letters = "".join(">" if line[0] == ">" else "".join(line.split()) for line in lines)
    codes = np.full(256, NOT_A_BASE, np.uint8)
    codes[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2
    return codes[np.frombuffer(letters.encode(), np.uint8)]


def read_points(path: Path) -> NDArray[Any]:
    """A .npy file with a row of x, y and z for each point."""
    points = _load(path)
    if points.ndim != 2 or points.shape[1] != 3:
        _refuse(path, f"expected N x 3 coordinates, not shape {points.shape}")
    return points


def read_table(
    path: Path, labels: Sequence[str], numbers: Sequence[str], decimal: str = "."
) -> pd.DataFrame:
    """The named columns of a delimited file, whose header is the first line that has them all."""
    wanted = {_plain(name): name for name in (*labels, *numbers)}
    lines = _read_lines(path)
    headers = (
        (skipped, separator)
        for skipped, line in enumerate(lines[:100])
        for separator in ",;\t|"
        for row in csv.reader([line], delimiter=separator, skipinitialspace=True)
        if wanted.keys() <= set(map(_plain, row))
    )
    skipped, separator = next(headers, None) or _refuse(path, f"no header has {sorted(wanted)}")
    try:
        table = pd.read_csv(
            path,
            sep=separator,
            skiprows=skipped,
            skipinitialspace=True,
            index_col=False,
            dtype=str,
            keep_default_na=False,  # "NA" may be a label.
        ).rename(columns=lambda name: wanted.get(_plain(name), name))
    except pd.errors.ParserError as error:
        _refuse(path, str(error).strip())
    table = table[list(wanted.values())].fillna("")
    table = table.apply(lambda column: column.str.strip().str.normalize("NFC"))
    table = table[(table != "").any(axis="columns")]
    names = table[list(labels)]
    stray = names.eq("").any(axis="columns")
    stray.iloc[-1:] |= names.iloc[-1:].map(_plain).eq("total").any(axis="columns")
    if stray.any():
        print(f"{path}: skipped {stray.sum()} rows of totals or with no label", file=sys.stderr)
    table = table[~stray]
    for name in labels:
        if table[name].str.fullmatch(r"(0|-?[1-9][0-9]{0,17})(\.0)?").all():
            table[name] = table[name].str.removesuffix(".0").astype(np.int64)
    for name in set(numbers):
        text = table[name].astype(str).replace(["", "NA", "N/A", "NULL", "null"], "nan")
        try:
            table[name] = text.str.translate({ord("."): "?", ord(decimal): "."}).astype(float)
        except ValueError as error:
            _refuse(path, f"column {name!r}: {error}; write plain numbers, or set --decimal")
    return pd.DataFrame(table)


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _load(path: Path) -> NDArray[Any]:
    try:
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    except (OSError, ValueError) as error:
        _refuse(path, f"can't read it as .npy: {error}")


def _read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        _refuse(path, "not UTF-8 text; save it as UTF-8")
    except OSError as error:
        _refuse(path, str(error.strerror))


def _refuse(path: Path, cause: str) -> NoReturn:
    sys.exit(f"{path}: {cause}")
