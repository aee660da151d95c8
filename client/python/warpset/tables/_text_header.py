"""Finds where the rows of a text file start: below its titles and its header."""

import csv
import re
import string
from collections.abc import Sequence
from typing import NamedTuple

from warpset._error import excerpt, invalid
from warpset.tables._source import UNNAMED, find_columns, listed_names, plain_name

SEPARATORS = ",;\t|"
# The header must be among so many lines.
HEAD_LINES = 100

_FIELD = re.compile(r"""[^\s,;"']+(?:'[^\s,;"']+)*""")
_YEAR = r"(?:19|20)[0-9]{2}"
# What spreadsheets, databases and people write where an ID is missing.
_MISSING = re.compile(r"#?n/?a|null|none|nil|unknown|missing|undefined|\\n|#.+[!?]", re.IGNORECASE)
# How the heading of a column of IDs usually ends.
_ID_NAME = (
    r"(?:(?<![a-z])(?:id|uuid|maid|idfa|phone|hash|key)|mail|address|md5|sha-?256|(?-i:I[dD]))"
)


class Layout(NamedTuple):
    separator: str
    # The rows that precede the data. The last is the header, if there is one.
    above: list[list[str]]
    # How many lines those take.
    lines: int
    headings: list[str]
    wanted: list[int]
    has_header: bool = True


def table_layout(lines: Sequence[str], names: Sequence[str]) -> Layout:
    """The header is the first row that has the names, by whichever separator gives most cells."""
    wanted = set(map(plain_name, names))
    splits = {separator: _rows(lines, separator) for separator in SEPARATORS}
    matches = sorted(
        (end, -len(row), SEPARATORS.index(separator), at)
        for separator, rows in splits.items()
        for at, (row, end) in enumerate(rows)
        if wanted <= set(map(plain_name, row))
    )
    if not matches:
        widest = max((row for rows in splits.values() for row, _ in rows), key=len, default=[])
        missing = [name for name in names if plain_name(name) not in map(plain_name, widest)]
        raise invalid(f"no header has {listed_names(missing)}; it has {listed_names(widest)}")

    layouts = []
    for end, _, which, at in matches:
        above = [row for row, _ in splits[SEPARATORS[which]][: at + 1]]
        layouts.append(Layout(SEPARATORS[which], above, end, above[-1], []))
    layout = layouts[0]
    below = next((each for each in layouts if each.lines > layout.lines), None)
    if below and _is_title_of(layout, below):
        layout = below
    layout = layout._replace(wanted=find_columns(layout.headings, names))
    for number, row in enumerate(layout.above[:-1], 1):
        cell = row[layout.wanted[0]].strip() if len(row) == len(layout.headings) else ""
        if _resembles_address_or_hex(cell) or re.fullmatch(rf"(?!{_YEAR}$)[-+]?[0-9]+", cell):
            raise invalid(
                f"row {number}: {excerpt(cell)} is above the header, and may be data; move it "
                "below or, if it is a title, delete it"
            )
    return layout


def list_layout(lines: Sequence[str], of_addresses: bool) -> Layout | None:
    """For one column, which may have no header. It starts at the first line that resembles an ID,
    so that a damaged one is refused, and never skipped as a title. None if there are no IDs.
    """
    first = _first_id(lines, of_addresses)
    filled = [(number, line) for number, line in enumerate(lines[:first], 1) if fields(line)]
    if first is None:
        words = {word.lstrip("\ufeff").lower() for _, line in filled for word in fields(line)}
        if len(words) > 1 or any(re.search("[<>{}]", word) for word in words):
            number, line = filled[0]
            raise invalid(f"row {number}: {excerpt(line.strip())} isn't an ID, and none follows it")
        return None
    separator = next((each for each in SEPARATORS if each in lines[first]), SEPARATORS[0])
    above = [row for line in lines[:first] for row, _ in _rows([line], separator)]
    header = above[filled[-1][0] - 1] if filled else [UNNAMED]
    row = _rows([lines[first]], separator)[0][0] if len(header) > 1 else []
    if _filled(header) > 1 and len(row) == len(header):
        find_columns(header, None)  # Asks for a column.
    heading = separator.join(filter(str.strip, header))
    return Layout(separator, above, first, [heading], [0], has_header=bool(filled))


def has_joined_line(cell: str, line: str) -> bool:
    """Whether a cell that ends with a title or a header is where `cat` joined two files, the first
    with no last line break. A short heading may also end a name, as "id" does "david", and any may
    be an address's last label.
    """
    rest = cell[: -len(line)]
    if not rest or rest.endswith(".") or re.fullmatch("[-0-9a-f]+", line):
        return False
    is_whole_key = re.fullmatch(r"[^@]+@[^@]+\.[^.@]{2,}|[-+(). 0-9]+|[-0-9a-f]{16,}", rest)
    return bool(is_whole_key) or rest.endswith(('"', "\ufeff")) or len(line) > 4


def fields(line: str) -> list[str]:
    """Of a list that is all on one line."""
    return _FIELD.findall(line)


def resembles_one_number(row: Sequence[str]) -> bool:
    """As a telephone number does, or a number with its thousands set apart."""
    in_threes = len(row[0]) <= 3 and all(len(field) == 3 for field in row[1:])
    padded = any(re.match(r"\+|0[0-9]", field) for field in row)
    return len(row) <= 7 and len("".join(row)) <= 21 and (in_threes or padded)


def _rows(lines: Sequence[str], separator: str) -> list[tuple[list[str], int]]:
    """Each with the number of its last line."""
    reader = csv.reader(lines, delimiter=separator)
    rows = []
    try:
        for row in reader:
            rows.append((row, reader.line_num))
    except csv.Error:  # A cell past its limit, which no header has.
        pass
    return rows


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_title_of(upper: Layout, lower: Layout) -> bool:
    """For a title that happens to be a column's name."""
    between = lower.above[len(upper.above) : -1]
    return _filled(upper.headings) == 1 < _filled(lower.headings) and not any(map(_filled, between))


def _resembles_hex(word: str) -> bool:
    """Also a hash or a UUID with a few wrong characters."""
    digits = sum(each in string.hexdigits for each in word)
    return digits >= max(16, 0.8 * len(word.replace("-", "")))


def _resembles_address_or_hex(word: str) -> bool:
    return _resembles_hex(word) or (len(word.split()) == 1 and "." in word.partition("@")[2])


def _first_id(lines: Sequence[str], of_addresses: bool) -> int | None:
    """The first line that resembles an ID, or stands where only one could: under a heading."""
    is_under_heading = False
    for at, whole_line in enumerate(lines):
        line = whole_line[:1000]
        if not (words := fields(line)):
            continue
        if ("@" in line) if of_addresses else _resembles_id(line, words):
            return at
        is_heading = any(re.search(_ID_NAME + "$", word, re.IGNORECASE) for word in words)
        if is_under_heading and (not is_heading or any(map(str.isdigit, words))):
            return at
        is_under_heading = is_heading and len(words) == 1
    return None


def _resembles_id(line: str, words: Sequence[str]) -> bool:
    if re.match(r"[-+.]?[0-9]", words[0]):
        return re.match(rf"\W*{_YEAR} +[^\W\d]", line) is None
    if _resembles_address_or_hex(words[0]) or any(map(_resembles_hex, words)):
        return True
    digits = sum(len(run) for run in re.findall(r"\d+", line) if not re.fullmatch(_YEAR, run))
    letters = sum(map(str.isalpha, line))
    if len(words) > 1:
        return digits > 0 and letters == 0
    is_hex = digits > 0 and re.fullmatch("[-0-9a-fA-F]{8,}", words[0]) is not None
    return is_hex or digits > letters or _MISSING.fullmatch(words[0]) is not None
