"""Times whole jobs from Python, on random data, beside what users would otherwise run.

Each peer has its data already loaded, and every answer is checked against NumPy's. Single-threaded
peers run in two background processes while the GPU's tools take their turns. The tools that use
every core come last; `busy_processes` in a row says how many of the two were still at work.
"""

import argparse
import contextlib
import dataclasses
import importlib.metadata
import multiprocessing
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import group_jobs
import grpc
import id_jobs
import numpy as np
import transfer
import warpset as ws
from job import Columns, Job, Module, Peer
from measure import Report, Row, attempt, flatten, measure

JOBS = [*id_jobs.JOBS, *group_jobs.JOBS]
PACKAGES = {"numpy", "pandas", "duckdb", "pyroaring", "grpcio", "cupy"}


def array_module() -> Module:
    """CuPy where it has a card, or else NumPy."""
    with contextlib.suppress(ImportError, RuntimeError):
        import cupy

        if cupy.cuda.runtime.getDeviceCount():
            return cupy
    return np


def generate(job: Job, xp: Module, elements: int) -> Columns:
    columns = job.generate(xp, xp.random.default_rng(0).random, elements)
    return {name: column if xp is np else column.get() for name, column in columns.items()}


def time_peer(job: Job, peer: Peer, data: Columns) -> Row:
    def timed() -> Row:
        query = peer.load(data)
        if peer.runs_on == "gpu":
            query()  # Compiles its kernels.
        row, answer = measure(query)
        return {**row, "answer": flatten(answer)}

    return attempt(job.name, peer.name, timed)


def time_warpset(c: ws.Client, job: Job, data: Columns, resident: bool) -> Row:
    """Building the expression is part of the time."""
    try:
        if resident:
            arrays = {name: c.put(name, data[name], as_set=job.sorted_sets) for name in data}
        else:
            arrays = {name: c.array(data[name]) for name in data}
        row, results = measure(lambda: c.run(*job.query(arrays)))
    finally:
        for name in c:
            del c[name]
    return {**row, "answer": flatten(results), "timings": dataclasses.asdict(results.timings)}


def time_transfer(move: Callable[[], Any], check: Callable[[Any], bool], size: int) -> Row:
    row, result = measure(move)
    return {**row, "bytes": size, "correct": check(result)}


@contextlib.contextmanager
def serve(backend: str) -> Iterator[str | None]:
    """A server's address, or None if it can't start."""
    command = ["warpset-server", "--backend", backend]
    command += ["--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            ready = re.search(r"listening on (\S+),", server.stdout.readline())
            yield ready[1] if ready else None
        finally:
            server.kill()


class Background:
    """Processes that time single-threaded peers, one list each, on the data that they inherit."""

    def __init__(self, lists: Sequence[list[tuple[Job, Peer, Columns]]]) -> None:
        context = multiprocessing.get_context("fork")
        self._rows: multiprocessing.SimpleQueue[Row] = context.SimpleQueue()
        self._due = {(job.name, peer.name) for tasks in lists for job, peer, _ in tasks}
        self._processes = [
            context.Process(target=self._work, args=[tasks], daemon=True) for tasks in lists
        ]
        for process in self._processes:
            process.start()

    def busy(self) -> int:
        return sum(process.is_alive() for process in self._processes)

    def collect(self, report: Report, until: float = 0) -> None:
        """Reports the rows that are done, waiting for the rest until the monotonic time."""
        while True:
            waiting = self.busy() and time.monotonic() < until
            while not self._rows.empty():
                row = self._rows.get()
                self._due.remove((row["job"], row["tool"]))
                report.add(row)
            if not waiting or not self._due:
                return
            time.sleep(0.1)

    def stop(self, report: Report) -> None:
        for process in self._processes:
            process.kill()
        for job, tool in sorted(self._due):
            report.add({"job": job, "tool": tool, "error": "died, or wasn't done by --deadline"})

    def _work(self, tasks: list[tuple[Job, Peer, Columns]]) -> None:
        for task in tasks:
            self._rows.put(time_peer(*task))


class Session:
    def __init__(self, args: argparse.Namespace) -> None:
        self._start = time.monotonic()
        self._args = args
        self._xp = array_module()
        jobs = [job for job in JOBS if job.name in args.only]
        self._inputs = [(job, generate(job, self._xp, args.elements)) for job in jobs]
        references = {job.name: job.peers[0].name for job in jobs}
        self.report = Report(args.json, references, self._header())
        # Before any channel exists, as gRPC doesn't survive a fork.
        self._background = Background([self._peers("one core"), self._peers("one core, slow")])

    def run(self) -> None:
        self._time_backend("cuda")
        for job, peer, data in self._peers("gpu"):
            if self._xp is np:
                self._add({"job": job.name, "tool": peer.name, "skipped": "no CuPy, or no GPU"})
            else:
                self._add(time_peer(job, peer, data))
                self._xp.get_default_memory_pool().free_all_blocks()
        self._background.collect(self.report, self._start + self._args.deadline / 2)
        for task in self._peers("all cores"):
            self._add(time_peer(*task))
        self._time_backend("cpu")
        self._background.collect(self.report, self._start + self._args.deadline)
        self._background.stop(self.report)

    def _time_backend(self, backend: str) -> None:
        with serve(backend) as address:
            if address is None:
                outcome = "skipped" if backend == "cuda" and self._xp is np else "error"
                self._add({"job": "all", "tool": f"warpset {backend}", outcome: "didn't start"})
                return
            with ws.connect(address) as c:
                self.report.header["devices"][backend] = c.info().device
                for job, data in self._inputs:
                    for resident, form in (True, "resident"), (False, "with upload"):
                        timed = partial(time_warpset, c, job, data, resident)
                        self._add(attempt(job.name, f"warpset {backend}, {form}", timed))
            if transfer.NAME in self._args.only and len(self.report.header["devices"]) == 1:
                self._time_transfers(address)

    def _time_transfers(self, address: str) -> None:
        size = self._args.transfer_bytes
        try:
            for tool, move, check in transfer.cases(address, size):
                self._add(attempt(transfer.NAME, tool, partial(time_transfer, move, check, size)))
        except (grpc.RpcError, ws.Error) as error:
            self._add({"job": transfer.NAME, "tool": "setup", "error": str(error)})

    def _peers(self, runs_on: str) -> list[tuple[Job, Peer, Columns]]:
        return [
            (job, peer, data)
            for job, data in self._inputs
            for peer in job.peers
            if peer.runs_on == runs_on
        ]

    def _add(self, row: Row) -> None:
        self.report.add({**row, "busy_processes": self._background.busy()})
        self._background.collect(self.report)

    def _header(self) -> Row:
        installed = ((p.name, p.version) for p in importlib.metadata.distributions())
        return {
            "cores": len(os.sched_getaffinity(0)),
            "devices": {},
            "versions": {n: v for n, v in installed if n.partition("-")[0] in PACKAGES},
            "jobs": {
                job.name: {
                    "description": job.description,
                    "arrays": {name: f"{len(array)} {array.dtype}" for name, array in data.items()},
                }
                for job, data in self._inputs
            },
        }


def main() -> int:
    names = [*(job.name for job in JOBS), transfer.NAME]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, metavar="FILE", help="rewritten after each row")
    parser.add_argument("--only", choices=names, action="append", help="may be repeated")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    parser.add_argument(
        "--deadline", type=float, default=140, help="seconds until unfinished slow peers are ended"
    )
    args = parser.parse_args()
    args.only = args.only or names
    args.elements, args.transfer_bytes = (20_000, 2**25) if args.quick else (10**8, 2**32)

    session = Session(args)
    session.run()
    print(session.report.table())
    return 0 if session.report.passed() else 1


if __name__ == "__main__":
    sys.exit(main())
