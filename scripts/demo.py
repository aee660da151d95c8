"""Starts a server, removes an opt-out list from a list of IDs, checks the answer, and stops."""

import argparse
import contextlib
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
import warpset as ws

T = TypeVar("T")
GENERATED_IDS = 30_000_000


@contextlib.contextmanager
def running_server() -> Iterator[str]:
    command = ["warpset-server", "--listen", "127.0.0.1:0", "--metrics-listen", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            words = server.stdout.readline().replace(",", "").split()
            if not words:
                sys.exit("demo: the server didn't start")
            yield words[words.index("on") + 1]
        finally:
            server.terminate()


def timed(label: str, work: Callable[[], T]) -> T:
    start = time.perf_counter()
    result = work()
    print(f"  {label:46}{(time.perf_counter() - start) * 1e3:10.1f} ms", flush=True)
    return result


def put_generated(client: ws.Client) -> None:
    """Random 64-bit IDs, and an opt-out list a third as long, half of which is among them."""
    share = GENERATED_IDS // 6
    ids = np.random.default_rng(1).integers(2**64, size=GENERATED_IDS + share, dtype=np.uint64)
    for name, values in ("ids", ids[:GENERATED_IDS]), ("optout", ids[-2 * share :]):
        timed(f"send and sort {name}", lambda: client.put(name, values, as_set=True))  # noqa: B023


def put_files(address: str, ids: Path, optout: Path) -> None:
    for name, path in ("ids", ids), ("optout", optout):
        command = ["warpset", "put", name, str(path.absolute()), "--set", "--server", address]
        done = timed(
            f"read, send and sort {name}",
            lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=False),  # noqa: B023
        )
        if done.returncode:
            sys.exit(done.returncode)


def suppress(client: ws.Client) -> bool:
    fresh = ws.setdiff1d(client["ids"], client["optout"])
    fresh.count()  # The first call loads the kernels.
    count = timed("count what is left", fresh.count)
    answer = timed("subtract, and fetch what is left", fresh.numpy)

    ids, optout = client.run(client["ids"], client["optout"])
    expected = timed(
        "numpy.setdiff1d, on the same sorted IDs",
        lambda: np.setdiff1d(
            ids.astype(answer.dtype), optout.astype(answer.dtype), assume_unique=True
        ),
    )
    agree = count == len(expected) and np.array_equal(answer, expected)
    print(f"{len(ids):,} IDs less {len(optout):,} opt-outs leave {count:,}: {answer}")
    print("NumPy agrees." if agree else "NUMPY DISAGREES.")
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("ids", nargs="?", type=Path, help="a .npy or text file; or else generated")
    parser.add_argument("optout", nargs="?", type=Path)
    args = parser.parse_args()
    if args.ids and not args.optout:
        parser.error("name two files, or none")

    with running_server() as address, ws.connect(address) as client:
        info = client.info()
        print(f"warpset {info.version}, {info.backend} back end on {info.device}")
        try:
            if args.ids:
                put_files(address, args.ids, args.optout)
            else:
                put_generated(client)
            return 0 if suppress(client) else 1
        except (ws.Error, TypeError) as error:
            sys.exit(f"demo: {error}")


if __name__ == "__main__":
    sys.exit(main())
