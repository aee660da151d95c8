"""The flags of `warpset-table`. Those that the `warpset` command has too mean the same."""

import argparse
import re
from typing import Any

import warpset as ws
from warpset._digest import DIGESTS
from warpset._dtypes import TO_PROTO

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = r"[0-9]+(?:\.[0-9]*)?|\.[0-9]+"
_TIME_PART = f"({_NUMBER})({'|'.join(_SECONDS)})"
_FILES = "Parquet, Arrow, CSV or TSV files, gzipped or not; patterns; or - for standard input"
_OUTPUT = ".parquet, .arrow, .csv, .tsv, .csv.gz or .tsv.gz; by default CSV on standard output"


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(
        prog="warpset-table",
        description="Stores a column of a table as a list on a warpset server, or filters a "
        "table's rows by such lists.",
    )
    main.add_argument("--version", action="version", version=f"warpset-table {ws.__version__}")
    _add_connection(main)
    commands = main.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, add_flags, does in (
        ("put", _put, "keep a column on the server"),
        ("update", _update, "remove a column's keys from a resident set, and add another's"),
        ("filter", _filter, "keep the rows whose key is, or isn't, in resident lists"),
        ("get", _get, "write a resident array as a column"),
    ):
        command = commands.add_parser(name, help=does, description=does, allow_abbrev=False)
        add_flags(command)
        _add_connection(command)
    return main


def connection(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `ws.connect`."""
    return {
        name.removeprefix("connect_"): value
        for name, value in vars(args).items()
        if name.startswith("connect_")
    }


def _put(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("name", metavar="NAME")
    add("files", metavar="FILE", nargs="+", help=_FILES)
    _add_reading(command)
    add("--dtype", choices=list(map(str, TO_PROTO)), metavar="DTYPE", help="such as uuid, bytes32")
    add("--set", dest="as_set", action="store_true", help="sort it and drop duplicates")
    add("--allow-empty", action="store_true", help="store it even if there are no keys")
    add("--ttl", type=_duration, metavar="TIME", help="expire after a time, such as 7d")
    add("--persist", action="store_true", help="outlive a restart")
    add("--if-version", type=int, metavar="N", help="fail unless it has this version; 0 is absent")
    add("--max-shrink", type=_share, metavar="SHARE", help="fail if it loses more, such as 5%%")


def _update(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("name", metavar="NAME")
    add("--add", metavar="FILE", nargs="+", action="extend", help=_FILES)
    add("--remove", metavar="FILE", nargs="+", action="extend", help="these go first")
    _add_reading(command)
    add("--if-version", type=int, metavar="N", help="fail unless it has this version")


def _filter(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("files", metavar="FILE", nargs="+", help=_FILES)
    _add_reading(command)
    lists: dict[str, Any] = {"metavar": "NAME", "action": "append", "default": []}
    add("--not-in", **lists, help="drop the rows whose key is in this list; may be repeated")
    add("--in", dest="in_", **lists, help="drop those whose key isn't; may be repeated")
    add("--blank", choices=["keep", "drop"], help="for rows with a blank key; by default, fail")
    add("--drop-invalid", action="store_true", help="drop rows whose key can't be read")
    _add_writing(command)


def _get(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("name", metavar="NAME")
    add("--column", action=_Once, help="its heading; by default, the array's name")
    add("--text", action="store_true", help="write strings to Parquet and Arrow too")
    add("--if-version", type=int, metavar="N", help="fail unless it has this version")
    _add_writing(command)


def _add_reading(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--column", action=_Once, help="its heading, in any case; needless if it is the only one")
    add("--digest", choices=DIGESTS, help="hash the text, here; email-* trim it and lower its case")
    add("--progress", action=argparse.BooleanOptionalAction, help="by default, on a terminal")


def _add_writing(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("-o", "--output", metavar="FILE", default="-", help=_OUTPUT)
    add("--separator", metavar="CHARACTER", help="for text output, in place of a comma or a tab")


def _add_connection(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("connection")

    def add(flag: str, option: str, help: str, **how: Any) -> None:
        # With no default, so that a flag may come before the command or after it.
        group.add_argument(
            flag, dest=f"connect_{option}", default=argparse.SUPPRESS, help=help, **how
        )

    add("--server", "address", "by default $WARPSET_SERVER, or 127.0.0.1:50051", metavar="ADDRESS")
    add("--token", "token", "prefer $WARPSET_TOKEN, since others can see flags", metavar="TOKEN")
    add("--tls", "tls", "encrypt, and check the server's certificate", action="store_true")
    add("--tls-ca", "tls_ca", "the authorities to trust", metavar="FILE")
    add("--tls-cert", "tls_cert", "this client's certificate", metavar="FILE")
    add("--tls-key", "tls_key", "its key", metavar="FILE")
    add("--tls-server-name", "tls_server_name", "the name in the certificate", metavar="NAME")
    add("--timeout", "timeout", "for each call, with its retries", type=_duration, metavar="TIME")
    add("--retry-for", "retry_for", "by default 30s; 0 for never", type=_seconds, metavar="TIME")
    add("--wait", "wait_for_server", "retry even if the server isn't up yet", action="store_true")
    add("--connections", "connections", "the most for one large array", type=int, metavar="N")


class _Once(argparse.Action):
    """By default a second --column would replace the first, whose keys would go unchecked."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{flag} is given twice; for several columns, run it once for each")
        setattr(namespace, self.dest, value)


def _seconds(text: str) -> float:
    if not re.fullmatch(f"0|(?:{_TIME_PART})+", text):
        raise argparse.ArgumentTypeError(f"{text!r} isn't a time such as 30s, 10m, 1h30m or 7d")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_TIME_PART, text))


def _duration(text: str) -> float:
    if not (seconds := _seconds(text)):
        raise argparse.ArgumentTypeError("the time must be more than 0")
    return seconds


def _share(text: str) -> float:
    found = re.fullmatch(f"({_NUMBER})(%?)", text)
    if not found or (share := float(found[1]) / (100 if found[2] else 1)) > 1:
        raise argparse.ArgumentTypeError(f"{text!r} isn't a share such as 5% or 0.05")
    return share
