"""Transfers past 32 bits, and what a large one costs the server in host memory."""

import re
import subprocess
import time
from pathlib import Path

import grpc
import numpy as np
import pytest
import warpset as ws
from support import Server, assert_same
from warpset.v1 import service_pb2

GIB = 1 << 30


def kernel_figure(file, name):
    return int(re.search(rf"{name}:\s*(\d+) kB", Path(file).read_text())[1]) << 10


def test_five_gib_each_way_with_both_clients(tmp_path):
    if kernel_figure("/proc/meminfo", "MemAvailable") < 12 * GIB:
        pytest.skip("needs 12 GiB of memory")
    # Zeros, but for elements that hold their own index.
    length = 5 * GIB // 8
    marks = np.linspace(1, length - 1, 41, dtype=np.int64)
    sparse = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.int64, (length,))
    sparse[marks] = marks

    with Server(memory="7GiB") as server, ws.connect(server.address, timeout=280) as c:
        command = ["warpset", "--server", server.address]
        subprocess.run([*command, "put", "x", tmp_path / "x.npy"], check=True)
        back = c["x"].numpy()
        del c["x"]
        assert len(back) == length
        assert_same(np.flatnonzero(back), marks)
        assert_same(back[marks], marks)

        c.put("x", back)
        del back
        (tmp_path / "back.bin").symlink_to("/dev/stdout")
        with subprocess.Popen(
            [*command, "get", "x", "-o", tmp_path / "back.bin"], stdout=subprocess.PIPE
        ) as download:
            found = {}
            for start in range(0, length, 1 << 17):
                piece = np.frombuffer(download.stdout.read(1 << 20), np.int64)
                found |= {start + index: piece[index] for index in np.flatnonzero(piece)}
            assert download.stdout.read() == b""
        assert download.returncode == 0
        assert found == {mark: mark for mark in marks}


def test_stalled_readers_cost_no_copy_of_their_result():
    size = GIB // 4
    start = {"plan": {"outputs": [{"value": {"resident": {"name": "x"}}}]}}
    request = service_pb2.RunStreamRequest(start=start).SerializeToString()
    with Server() as server, ws.connect(server.address, timeout=120) as c:
        c.put("x", c.full(size, 1, np.uint8))
        status = f"/proc/{server._process.pid}/status"
        before = kernel_figure(status, "VmRSS")
        # With no probing, the window stays small, and the reader can't buffer the result itself.
        with grpc.insecure_channel(server.address, [("grpc.http2.bdp_probe", 0)]) as channel:
            run = channel.stream_stream("/warpset.v1.ArrayService/RunStream")
            readers = [run(iter([request])) for _ in range(4)]
            for reader in readers * 2:
                next(reader)
            # Others go on meanwhile, for long enough that a server which read ahead would show it.
            end = time.monotonic() + 1
            while time.monotonic() < end:
                assert c["x"][-5:].sum().item() == 5
            assert kernel_figure(status, "VmRSS") - before < size // 2
            assert c.info().memory["used_bytes"] < size + (1 << 20)
