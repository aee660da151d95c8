"""Each row measures warpset and its peers, and gives the comparisons."""

import importlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from programs import report_of, self_signed, started, warpset_server

HERE = Path(__file__).resolve().parent
DIRECTIONS = ("upload", "download")
CROWD = 64
MIB = 1 << 20
# What the warpset programs set for themselves. Flight gets it too.
TUNED_MALLOC = {
    "MALLOC_MMAP_THRESHOLD_": str(32 * MIB),
    "MALLOC_TRIM_THRESHOLD_": str(256 * MIB),
    "MALLOC_TOP_PAD_": str(64 * MIB),
}


@dataclass(frozen=True)
class Setup:
    address: str
    backend: str
    repeats: int
    transfer_bytes: int = 4096 * MIB
    python_bytes: int = 2048 * MIB
    one_shot_length: int = 1 << 25
    churn_length: int = 1 << 28
    crowd_bytes: int = 1024 * MIB
    seconds: float = 1


@dataclass(frozen=True)
class Comparison:
    case: str
    unit: str
    ours: float
    peer: str
    theirs: float
    # What `ours` must reach, if anything.
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.ours >= self.at_least
        return None if self.at_most is None else self.ours <= self.at_most


Comparisons = Iterator[Comparison]


@cache
def _flight(setup: Setup, connections: int) -> Any:
    script = (sys.executable, HERE / "flight.py")
    with started(*script, env=TUNED_MALLOC) as server:
        sizes = (setup.transfer_bytes, connections, setup.repeats)
        return report_of(*script, server.first_line, *sizes, env=TUNED_MALLOC)


def _pyarrow(setup: Setup, connections: int, address: str | None = None) -> Any:
    """The rates of pyarrow's client with warpset at `address`, or else with Arrow's server."""
    script = (sys.executable, HERE / "flight_arrays.py", setup.python_bytes)
    sizes = (connections, setup.repeats)
    if address:
        return report_of(*script, f"grpc://{address}", *sizes, env=TUNED_MALLOC)
    with started(*script, env=TUNED_MALLOC) as server:
        return report_of(*script, server.first_line, *sizes, env=TUNED_MALLOC)


def _bench(setup: Setup, **flags: object) -> Any:
    words = (f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items())
    return report_of("warpset", "bench", "--json", "--server", setup.address, *words)


def _beside_flight(setup: Setup, connections: int, report: Any, share: float) -> Comparisons:
    for direction in DIRECTIONS:
        case = f"{direction} {setup.transfer_bytes // MIB} MiB over {connections}"
        ours = report["transfer"][f"{direction}_gb_per_second"]
        theirs = _flight(setup, connections)[direction]
        yield Comparison(case, "GB/s", ours, "Arrow Flight", theirs, at_least=share * theirs)


def command(setup: Setup) -> Comparisons:
    size = setup.transfer_bytes
    for connections in 1, 8:
        report = _bench(
            setup, bytes=size, connections=connections, repeats=setup.repeats, seconds=0
        )
        tcp = max(
            report_of("wire_bench", "tcp", size, connections)["gb_per_second"]
            for _ in range(setup.repeats)
        )
        for line in _beside_flight(setup, connections, report, 0.85):
            yield line
            yield Comparison(line.case, line.unit, line.ours, "plain TCP", tcp)


def library(setup: Setup) -> Comparisons:
    for connections in 1, 8:
        sizes = (setup.transfer_bytes, connections, setup.repeats)
        report = report_of("wire_bench", "library", setup.address, *sizes)
        yield from _beside_flight(setup, connections, report, 0.7)


def python(setup: Setup) -> Comparisons:
    sys.path.append(str(HERE.parent / "jobs"))
    bare: dict[str, float] = {}
    pyarrow = _pyarrow(setup, 8)
    report = _bench(setup, bytes=setup.python_bytes, repeats=setup.repeats, seconds=0)["transfer"]
    cases = importlib.import_module("transfer").cases(setup.address, setup.python_bytes)
    for name, move, check in cases:
        runs = [_timed(move) for _ in range(setup.repeats)]
        if not check(runs[-1][1]):
            raise RuntimeError(f"{name}: the bytes are wrong")
        rate = setup.python_bytes / min(seconds for seconds, _ in runs) / 1e9
        tool, _, direction = name.rpartition(", ")
        if tool.startswith("bare"):
            bare[direction] = rate
            continue
        connections = tool.partition("=")[2]
        case = f"{direction} {setup.python_bytes // MIB} MiB over {connections}"
        theirs = bare[direction]
        yield Comparison(case, "GB/s", rate, "bare grpcio, over 1", theirs, at_least=0.9 * theirs)
        if connections == "1":
            continue
        theirs = pyarrow[direction]
        target = 0.85 * theirs if connections == "default" else None
        yield Comparison(case, "GB/s", rate, "pyarrow, over 8", theirs, at_least=target)
        yield Comparison(case, "GB/s", rate, "the command", report[f"{direction}_gb_per_second"])


def stock_flight(setup: Setup) -> Comparisons:
    # A server of its own, since Flight can't delete what it stores.
    with warpset_server(setup.backend) as (address, _):
        ours = _pyarrow(setup, 1, address)
    theirs = _pyarrow(setup, 1)
    for direction, call in zip(DIRECTIONS, ("DoPut", "DoGet"), strict=True):
        case, peer = f"{call} of {setup.python_bytes // MIB} MiB", theirs[direction]
        yield Comparison(
            case, "GB/s", ours[direction], "Arrow's server", peer, at_least=0.85 * peer
        )


def one_shot(setup: Setup) -> Comparisons:
    report = report_of("wire_bench", "one-shot", setup.address, setup.one_shot_length)
    case, ours, serial = "difference", report["warpset_ms"], report["std_ms"]
    yield Comparison(case, "ms", ours, "std::set_difference", serial, at_most=serial / 4)
    yield Comparison("a new client's first", "ms", report["first_ms"], "its later ones", ours)
    try:
        cupy = importlib.import_module("cupy")
    except ImportError:
        print("skipped: CuPy is not installed", file=sys.stderr)
        return
    theirs = _cupy_milliseconds(cupy, setup.one_shot_length)
    yield Comparison(case, "ms", ours, "CuPy from host memory", theirs, at_most=theirs)


def _cupy_milliseconds(cupy: Any, length: int) -> float:
    gaps = np.random.default_rng(0).integers(1, 4, (2, length), np.uint8)
    host_a, host_b = gaps.cumsum(axis=1, dtype=np.uint64)

    def subtract() -> Any:
        a, b = cupy.asarray(host_a), cupy.asarray(host_b)
        return a[b[cupy.minimum(cupy.searchsorted(b, a), length - 1)] != a].get()

    subtract()  # Compiles its kernels.
    seconds = statistics.median(_timed(subtract)[0] for _ in range(3))
    cupy.get_default_memory_pool().free_all_blocks()
    return seconds * 1e3


def small_calls(setup: Setup) -> Comparisons:
    report = _bench(setup, bytes=0, clients=CROWD, seconds=setup.seconds)
    with started("wire_bench", "serve-bare") as bare:
        alone, together = (
            report_of("wire_bench", "call-bare", bare.first_line, clients, setup.seconds)
            for clients in (1, CROWD)
        )
    peer = "bare gRPC server"
    ours, theirs = report["latency"]["p50_us"], alone["p50_us"]
    yield Comparison("median", "us", ours, peer, theirs, at_most=theirs + 100)
    ours, theirs = report["requests"]["per_second"], together["per_second"]
    yield Comparison(f"{CROWD} clients", "calls/s", ours, peer, theirs, at_least=0.6 * theirs)


def tls(setup: Setup) -> Comparisons:
    with (
        self_signed() as (certificate, key),
        warpset_server(setup.backend, "--tls-cert", certificate, "--tls-key", key) as (address, _),
    ):

        def both(**flags: object) -> tuple[Any, Any]:
            secure = _bench(replace(setup, address=address), tls_ca=certificate, **flags)
            return secure, _bench(setup, **flags)

        for connections in 1, 8:
            size = setup.transfer_bytes // 16 * connections
            reports = both(bytes=size, connections=connections, repeats=setup.repeats, seconds=0)
            for direction in DIRECTIONS:
                ours, plain = (r["transfer"][f"{direction}_gb_per_second"] for r in reports)
                case = f"{direction} {size // MIB} MiB over {connections}"
                yield Comparison(case, "GB/s", ours, "without TLS", plain)
        reports = both(bytes=0, clients=1, seconds=setup.seconds)
        ours, plain = (report["latency"]["p50_us"] for report in reports)
        yield Comparison("median", "us", ours, "without TLS", plain)


def under_load(setup: Setup) -> Comparisons:
    idle = _bench(setup, bytes=0, clients=1, seconds=setup.seconds)["latency"]["p99_us"]
    with started("wire_bench", "churn", setup.address, setup.churn_length) as churn:
        loaded = _bench(setup, bytes=0, clients=1, seconds=3 * setup.seconds)["latency"]["p99_us"]
        case = f"p99 beside {churn.finish()['rounds']} bulk jobs"
    yield Comparison(case, "us", loaded, "p99 when idle", idle, at_most=5 * idle)


def host_memory(setup: Setup) -> Comparisons:
    # A server of its own, whose heap earlier rows haven't grown.
    with warpset_server(setup.backend) as (address, server), ThreadPoolExecutor(1) as pool:
        idle = peak = server.resident_bytes()
        crowd = pool.submit(report_of, "wire_bench", "crowd", address, CROWD, setup.crowd_bytes)
        while wait([crowd], timeout=0.02).not_done:
            peak = max(peak, server.resident_bytes())
    case = "{finished} clients done, {stalled} stalled".format(**crowd.result())
    # On the CPU back end the arrays themselves are in host memory.
    limit = idle / MIB + 1024 if setup.backend == "cuda" else None
    yield Comparison(case, "MiB", peak / MIB, "server when idle", idle / MIB, at_most=limit)


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


ROWS: dict[str, Callable[[Setup], Comparisons]] = {
    row.__name__.replace("_", "-"): row
    for row in (
        command,
        library,
        one_shot,
        small_calls,
        tls,
        under_load,
        host_memory,
        python,
        stock_flight,
    )
}
