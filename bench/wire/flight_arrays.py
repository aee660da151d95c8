"""pyarrow's Flight client, moving a whole ndarray up and keeping all that comes down.

`flight_arrays.py BYTES` prints the address of Arrow's own server, which drops what arrives, and
serves until its input closes. `flight_arrays.py BYTES ADDRESS CONNECTIONS REPEATS` measures that
server or warpset's, at the batch size that does best in a short trial.
"""

import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
from flight import BATCH_SIZES, TRIAL_BYTES, Server, separate_clients, serve
from numpy.typing import NDArray
from pyarrow import flight

Values = NDArray[np.uint64]
# Moves a part of the array in batches of a size, under a name that says so.
Move = Callable[[Any, str, Values, int], Any]


def batches(values: Values, size: int) -> Any:
    return pa.Table.from_batches(pa.table({"value": values}).to_batches(size // values.itemsize))


class ArrayServer(Server):
    def __init__(self, values: Values) -> None:
        super().__init__("grpc://127.0.0.1:0")
        self._values = values

    def do_get(self, context: Any, ticket: Any) -> Any:
        start, stop, size = map(int, ticket.ticket.split(b".")[1:])
        return flight.RecordBatchStream(batches(self._values[start:stop], size))


def upload(client: Any, name: str, values: Values, size: int) -> None:
    table = batches(values, size)
    writer, _ = client.do_put(flight.FlightDescriptor.for_path(name), table.schema)
    with writer:
        writer.write_table(table)


def download(client: Any, name: str, values: Values, size: int) -> Any:
    return client.do_get(flight.Ticket(name)).read_all()


def rate(move: Move, clients: list[Any], values: Values, size: int) -> float:
    """In GB/s. What comes down is checked afterwards."""

    def part(index: int) -> Any:
        start, stop = (len(values) * edge // len(clients) for edge in (index, index + 1))
        return move(clients[index], f"flight.{start}.{stop}.{size}", values[start:stop], size)

    with ThreadPoolExecutor(len(clients)) as pool:
        start = time.perf_counter()
        tables = list(pool.map(part, range(len(clients))))
        seconds = time.perf_counter() - start
    if move is download and not pa.concat_tables(tables).equals(batches(values, size)):
        raise RuntimeError("the bytes are wrong")
    return values.nbytes / seconds / 1e9


def best_rates(clients: list[Any], values: Values, repeats: int) -> dict[str, float]:
    trial = values[: TRIAL_BYTES * len(clients) // values.itemsize]
    rate(upload, clients, trial, BATCH_SIZES[0])
    up, down = (
        max(BATCH_SIZES, key=lambda size: rate(move, clients, trial, size))
        for move in (upload, download)
    )
    rate(upload, clients, values, down)
    return {
        move.__name__: max(rate(move, clients, values, size) for _ in range(repeats))
        for move, size in ((upload, up), (download, down))
    }


def main() -> None:
    noise = np.random.default_rng(0).integers(0, 2**64, 1_000_003, np.uint64)
    values = np.resize(noise, int(sys.argv[1]) // noise.itemsize)
    if len(sys.argv) == 2:
        serve(ArrayServer(values))
        return
    connections, repeats = map(int, sys.argv[3:])
    print(json.dumps(best_rates(separate_clients(sys.argv[2], connections), values, repeats)))


if __name__ == "__main__":
    main()
