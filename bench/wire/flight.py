"""Arrow Flight from host to host, at its best: the same batch again and again, dropped on arrival.

`flight.py` prints an address and serves until its input closes. `flight.py ADDRESS BYTES
CONNECTIONS REPEATS` measures that server, at the batch size that does best in a short trial.
"""

import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import flight

BATCH_SIZES = (1 << 20, 2 << 20, 8 << 20)
TRIAL_BYTES = 128 << 20

# Moves a number of batches of a size, over one connection.
Move = Callable[[Any, int, int], None]


@cache
def batch(size: int) -> Any:
    return pa.record_batch([np.arange(size // 8, dtype=np.uint64)], ["x"])


def table(size: int, count: int) -> Any:
    return pa.Table.from_batches([batch(size)] * count)


class Server(flight.FlightServerBase):  # type: ignore[misc]
    def do_put(self, context: Any, descriptor: Any, reader: Any, writer: Any) -> None:
        for _ in reader:
            pass

    def do_get(self, context: Any, ticket: Any) -> Any:
        return flight.RecordBatchStream(table(*map(int, ticket.ticket.split())))


def upload(client: Any, size: int, count: int) -> None:
    writer, _ = client.do_put(flight.FlightDescriptor.for_path("x"), batch(size).schema)
    with writer:
        writer.write_table(table(size, count))


def download(client: Any, size: int, count: int) -> None:
    if sum(1 for _ in client.do_get(flight.Ticket(f"{size} {count}"))) != count:
        raise RuntimeError("batches are missing")


def rate(move: Move, clients: list[Any], total: int, size: int) -> float:
    """In GB/s."""
    count = max(total // size // len(clients), 1)
    with ThreadPoolExecutor(len(clients)) as pool:
        start = time.perf_counter()
        list(pool.map(lambda client: move(client, size, count), clients))
        return size * count * len(clients) / (time.perf_counter() - start) / 1e9


def best_rate(move: Move, clients: list[Any], total: int, repeats: int) -> float:
    trial = min(total, TRIAL_BYTES * len(clients))
    rate(move, clients, trial, BATCH_SIZES[0])
    size = max(BATCH_SIZES, key=lambda size: rate(move, clients, trial, size))
    return max(rate(move, clients, total, size) for _ in range(repeats))


def serve(server: Any) -> None:
    with server:
        print(f"grpc://127.0.0.1:{server.port}", flush=True)
        sys.stdin.read()


def separate_clients(address: str, count: int) -> list[Any]:
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    return [flight.connect(address, generic_options=options) for _ in range(count)]


def main() -> None:
    if len(sys.argv) == 1:
        serve(Server("grpc://127.0.0.1:0"))
        return
    total, connections, repeats = map(int, sys.argv[2:])
    clients = separate_clients(sys.argv[1], connections)
    rates = {move.__name__: best_rate(move, clients, total, repeats) for move in (upload, download)}
    print(json.dumps(rates))


if __name__ == "__main__":
    main()
