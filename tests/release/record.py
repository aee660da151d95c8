"""Records the importable package and the programs on PATH, for ./dev record-release."""

import importlib.util
import sys
from pathlib import Path

import command_interface
import metrics_interface
import python_interface
from support import Server

RECORDS = Path(__file__).with_name("records")
# The modules and the program that need an extra, each with the package that shows it is installed.
OPTIONAL = {"warpset.dask": "dask", "warpset.tables": "pyarrow", "warpset-table": "pyarrow"}
UNAVAILABLE = {part for part, package in OPTIONAL.items() if not importlib.util.find_spec(package)}


def optional_part(line: str) -> str | None:
    """The key of OPTIONAL that a record's line describes, if any."""
    return next((part for part in OPTIONAL if line.startswith((f"{part}.", f"{part} "))), None)


def current() -> dict[str, list[str]]:
    """The lines of each record, by its file's name, less those of the UNAVAILABLE parts."""
    modules = [name for name in python_interface.MODULES if name not in UNAVAILABLE]
    commands = set(command_interface.describe())
    if "warpset-table" not in UNAVAILABLE:
        commands.update(command_interface.describe_table_command())
    with Server() as server:
        return {
            "python.txt": sorted(set(python_interface.describe(server.address, modules))),
            "commands.txt": sorted(commands),
            "metrics.txt": sorted(set(metrics_interface.describe(server))),
        }


if __name__ == "__main__":
    if UNAVAILABLE:
        missing = " and ".join(sorted({OPTIONAL[part] for part in UNAVAILABLE}))
        sys.exit(f"the records would be incomplete without {missing}")
    for name, lines in current().items():
        (RECORDS / name).write_text("".join(f"{line}\n" for line in lines))
