"""What the programs accept, read from their help, or for `warpset-table` from its parser.

Each line grants something, such as a flag or a number of operands, so a compatible change only
adds lines.
"""

import argparse
import re
import subprocess
from collections.abc import Iterator

SECTION = re.compile(r"^([A-Z][A-Za-z ]*):\n((?:  .*\n)+)", re.MULTILINE)
# Descriptions start in this column: on an entry's own line, if it is short enough.
DESCRIPTION_COLUMN = 30
FLAG = re.compile(r"(?:-[\w-]+,?\s+)+")
SEVERAL = {argparse.ONE_OR_MORE, argparse.ZERO_OR_MORE}


def describe() -> Iterator[str]:
    for program in "warpset", "warpset-server":
        yield from _command([program], inherited=[])


def describe_table_command() -> Iterator[str]:
    """The layout of argparse's help changes with Python's version, so this doesn't read it."""
    from warpset.tables._flags import parser  # Needs pyarrow.

    yield from _parser(parser(), inherited=set())


def _command(words: list[str], inherited: list[str]) -> Iterator[str]:
    path = " ".join(words)
    sections = _sections(subprocess.check_output([*words, "--help"], text=True))
    subcommands, operands = sections.pop("SUBCOMMANDS", []), sections.pop("POSITIONALS", [])
    flags = [entry for entries in sections.values() for entry in entries if FLAG.match(entry)]

    least = sum("REQUIRED" in operand for operand in operands)
    for count in range(least, len(operands) + 1):
        yield f"{path} takes operands: {count}"
    if any("..." in operand for operand in operands):
        yield f"{path} takes operands: more"
    if not any("REQUIRED" in flag for flag in flags):
        yield f"{path} requires no flag"
    for flag in flags:
        yield from (f"{path} {line}" for line in _flag(flag, flag in inherited))
    for subcommand in subcommands:
        yield from _command([*words, subcommand.split()[0]], inherited=flags)


def _sections(help_text: str) -> dict[str, list[str]]:
    """Each heading's entries, without their descriptions."""
    column = DESCRIPTION_COLUMN
    return {
        heading: [
            (line[:column] if line[column - 2 : column].isspace() else line).strip() + " "
            for line in body.splitlines()
            if line[:column].strip()
        ]
        for heading, body in SECTION.findall(help_text)
    }


def _flag(entry: str, inherited: bool) -> Iterator[str]:
    spelling = FLAG.match(entry)[0]
    *aliases, name = spelling.replace(",", " ").split()
    rest = entry.removeprefix(spelling)
    takes_value = rest and not rest.startswith(("(Env:", "[", "Needs:", "Excludes:"))
    yield f"{name} VALUE" if takes_value else name
    if inherited:
        return
    yield from (f"{name} is also {alias}" for alias in aliases)
    yield from (f"{name} reads {variable}" for variable in re.findall(r"\(Env:(\w+)\)", rest))
    yield from (f"{name} defaults to {value}" for value in re.findall(r" \[(\S+)\]", rest))
    for choices in re.findall(r"(?<=\{)\S+(?=\})|\w+(?:\|\w+)+", rest):
        yield from (f"{name} accepts {choice}" for choice in re.split("[,|]", choices))


def _parser(parser: argparse.ArgumentParser, inherited: set[str]) -> Iterator[str]:
    path, actions = parser.prog, parser._actions
    flags = [action for action in actions if action.option_strings]
    operands = [each for each in actions if each not in flags and each.nargs != argparse.PARSER]

    least = sum(operand.required for operand in operands)
    for count in range(least, len(operands) + 1):
        yield f"{path} takes operands: {count}"
    if any(operand.nargs in SEVERAL for operand in operands):
        yield f"{path} takes operands: more"
    if not any(flag.required for flag in flags):
        yield f"{path} requires no flag"
    for flag in flags:
        yield from (f"{path} {line}" for line in _action(flag, flag.dest in inherited))
    for action in actions:
        if action.nargs == argparse.PARSER:
            for subcommand in action.choices.values():
                yield from _parser(subcommand, inherited={flag.dest for flag in flags})


def _action(flag: argparse.Action, inherited: bool) -> Iterator[str]:
    names = [name for name in flag.option_strings if name.startswith("--")]
    yield from (name if flag.nargs == 0 else f"{name} VALUE" for name in names)
    if inherited:
        return
    name = names[0]
    yield from (f"{name} is also {alias}" for alias in flag.option_strings if alias not in names)
    if flag.nargs in SEVERAL:
        yield f"{name} takes several values"
    if flag.default not in (None, argparse.SUPPRESS, []) and flag.nargs != 0:
        yield f"{name} defaults to {flag.default}"
    yield from (f"{name} accepts {choice}" for choice in flag.choices or ())
