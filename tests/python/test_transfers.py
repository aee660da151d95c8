"""Chunks, stripes, and transfers that are cut short."""

import asyncio
import contextlib
import signal
import socket
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import warpset as ws
from grpc import StatusCode
from support import ENVIRONMENT, Proxy, Server, assert_same, refused, wait_until
from warpset.v1.service_pb2 import Chunk, ReadRangeRequest, ReadRangeResponse

# Large enough to be striped, and not a whole number of chunks.
LARGE = np.random.default_rng(0).integers(0, 2**64, 3_000_001, np.uint64)


@pytest.fixture(autouse=True, params=["sockets", "channels"])
def transport(request, monkeypatch):
    """What carries the stripes. With TLS or a proxy, it is grpcio's channels."""
    if request.param == "channels":
        monkeypatch.setattr("warpset._connections.plain_endpoint", lambda *_: None)
    return request.param


def used_bytes(c):
    return c.info().memory["used_bytes"]


def test_large_inputs_and_results_are_striped_beside_small_ones(c, server):
    middle = LARGE[:200_000]
    with server.counting_calls() as calls:
        results = c.run(c.array(LARGE), c.array(middle), ws.count(LARGE), LARGE[::-1], c.arange(0))
    for result, expected in zip(
        results, [LARGE, middle, [len(LARGE)], LARGE[::-1], np.arange(0)], strict=True
    ):
        assert_same(result, expected)
    assert calls["RunStream"] == 1
    assert min(calls["WriteRange"], calls["ReadRange"]) >= 3


def test_inputs_that_are_large_only_together_are_striped(c, server):
    parts = np.array_split(LARGE, 5)
    with server.counting_calls() as calls:
        c.put("whole", ws.concatenate([c.array(part) for part in parts]))
    assert calls["WriteRange"] >= 3
    assert_same(c["whole"], LARGE)


def test_one_connection_is_enough(server):
    with ws.connect(server.address, connections=1) as c, server.counting_calls() as calls:
        assert_same(c.array(LARGE), LARGE)
    assert calls == {"RunStream": 1}


def test_stripes_that_reach_another_server_go_over_the_first_connection(transport):
    with (
        Server(memory="256MiB") as first,
        Server(memory="256MiB") as second,
        Proxy(first, second) as balancer,
        ws.connect(balancer.address, timeout=120) as c,
    ):
        with first.counting_calls() as at_first, second.counting_calls() as at_second:
            assert_same(~c.array(LARGE), ~LARGE)
        if transport == "channels":
            assert at_first == {"RunStream": 1, "WriteRange": 1, "ReadRange": 1}
            assert at_second == {"WriteRange": 2, "ReadRange": 2}
        else:  # How many sockets are opened depends on how soon each is free again.
            assert (at_first["RunStream"], at_second["RunStream"]) == (1, 0)
            assert at_second["WriteRange"] > 0


@contextlib.contextmanager
def unreachable():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


@contextlib.contextmanager
def silent():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@contextlib.contextmanager
def failing(write=None, read=None):
    """A server that ends each WriteRange and ReadRange as exhausted, after `write` or `read`."""

    def write_range(requests, context):
        if write:
            write(requests, context)
        context.abort(StatusCode.RESOURCE_EXHAUSTED, "stripe failed")

    def read_range(request, context):
        if read:
            for reply in read(ReadRangeRequest.FromString(request)):
                yield reply.SerializeToString()
        context.abort(StatusCode.RESOURCE_EXHAUSTED, "stripe failed")

    methods = {
        "WriteRange": grpc.stream_unary_rpc_method_handler(write_range),
        "ReadRange": grpc.unary_stream_rpc_method_handler(read_range),
    }
    service = grpc.method_handlers_generic_handler("warpset.v1.ArrayService", methods)
    with ThreadPoolExecutor(8) as threads:
        peer = grpc.server(threads, [service])
        port = peer.add_insecure_port("127.0.0.1:0")
        peer.start()
        try:
            yield port
        finally:
            peer.stop(None).wait()


@contextlib.contextmanager
def diverted(server, port, timeout=15):
    """Its sockets, or else its second channel, go to `port`. gRPC tries that for 20 seconds."""
    with ws.connect(server.address, timeout=timeout) as c:
        c.info()
        connections = c._replicas._servers[0]
        if connections.sockets:
            connections.sockets._endpoint = "127.0.0.1", port
        else:
            connections._channels[1] = grpc.insecure_channel(f"127.0.0.1:{port}")
        yield c


@pytest.mark.parametrize("peer", [unreachable, silent, failing])
def test_the_first_connection_stands_in_for_one_that_fails(server, peer):
    with peer() as port, diverted(server, port) as c:
        for _ in range(2):
            assert_same(~c.array(LARGE), ~LARGE)


def test_a_read_that_breaks_midway_is_fetched_again(server):
    def read(request):
        yield ReadRangeResponse(chunk=Chunk(offset=request.offset, data=bytes(8)))

    with failing(read=read) as port, diverted(server, port) as c:
        assert_same(c.array(LARGE), LARGE)


def test_a_write_that_breaks_midway_stores_nothing(c, server):
    def write(requests, context):
        context.send_initial_metadata(())
        list(requests)

    with (
        failing(write=write) as port,
        diverted(server, port) as broken,
        refused("stripe failed", StatusCode.RESOURCE_EXHAUSTED),
    ):
        # A socket can't tell why it failed, so the next attempt is made with channels.
        broken._replicas._servers[0]._channels[1] = grpc.insecure_channel(f"127.0.0.1:{port}")
        broken.put("broken", LARGE)
    assert "broken" not in c


def test_an_upload_that_needs_converting_is_never_held_twice(c):
    swapped = np.zeros(12_000_000, ">u8")
    tracemalloc.start()
    try:
        c.put("zeros", swapped)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < swapped.nbytes / 2


def test_a_failure_in_a_striped_call_is_the_plans_own(c):
    threads = threading.active_count()
    with refused("index"):
        ws.merge(c.array(LARGE), LARGE).numpy()
    with refused("bytes|iB", StatusCode.RESOURCE_EXHAUSTED):
        ws.concatenate([c.array(LARGE), c.arange(2**40, np.uint64)]).store("huge")
    wait_until(lambda: used_bytes(c) == 0 and threading.active_count() <= threads)


def test_progress_bar(server, capsys):
    pytest.importorskip("tqdm")
    with ws.connect(server.address, progress=True) as c:
        c.array(LARGE).numpy()
    shown = capsys.readouterr().err
    assert "upload: 100%" in shown
    assert "download: 100%" in shown


def test_threads_share_a_client(c):
    def work(seed):
        values = LARGE[seed : seed + (len(LARGE) if seed % 8 == 0 else 50_000 * seed)]
        assert_same(c.put(f"thread{seed}", values) ^ seed, values ^ seed)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(16)))


def test_a_stalled_peer_holds_up_neither_the_timeout_nor_closing(c, server):
    with (
        Proxy(server, stall_after=1 << 20) as proxy,
        ws.connect(proxy.address, timeout=1) as slow,
        refused("(?i)deadline", StatusCode.DEADLINE_EXCEEDED),
    ):
        slow.put("late", LARGE)
    wait_until(lambda: used_bytes(c) == 0)


def test_a_stalled_download_holds_up_neither_the_timeout_nor_closing(c, server):
    c.put("large", LARGE)
    answered = threading.Event()

    def read(request):
        yield ReadRangeResponse(chunk=Chunk(offset=request.offset, data=bytes(8)))
        answered.set()
        finished.wait()

    finished = threading.Event()
    with failing(read=read) as port, ThreadPoolExecutor(1) as threads:
        try:
            with (
                diverted(server, port, timeout=2) as slow,
                refused("(?i)deadline", StatusCode.DEADLINE_EXCEEDED),
            ):
                slow["large"].numpy()
            answered.clear()
            with diverted(server, port, timeout=None) as closed:
                fetching = threads.submit(closed["large"].numpy)
                assert answered.wait(60)
            with pytest.raises(ws.Error):
                fetching.result(60)
        finally:
            finished.set()


INTERRUPTED = """
import signal, sys, numpy as np, warpset as ws
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
if sys.argv[3] == "channels":
    ws._connections.plain_endpoint = lambda *_: None
c = ws.connect(sys.argv[1])
try:
    c.put("interrupted", np.zeros(int(sys.argv[2]), np.uint8))
except KeyboardInterrupt:
    print("interrupted", flush=True)
input()
print(c.arange(3).count())
"""


@pytest.mark.parametrize("length", [1_000_000, 64_000_000], ids=["unary", "striped"])
def test_ctrl_c_cancels_the_call_and_leaves_the_client_usable(c, server, length, transport):
    with (
        Proxy(server, stall_after=length // 16) as proxy,
        subprocess.Popen(
            [sys.executable, "-c", INTERRUPTED, proxy.address, str(length), transport],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=ENVIRONMENT,
        ) as program,
    ):
        try:
            assert proxy.stalled.wait(60)
            program.send_signal(signal.SIGINT)
            assert program.stdout.readline() == "interrupted\n"
            proxy.resume()
            if length > 1 << 20:  # A unary call's whole request may have left already.
                wait_until(lambda: used_bytes(c) == 0)
                assert "interrupted" not in c
            assert program.communicate("\n", timeout=60)[0] == "3\n"
            assert program.returncode == 0
        finally:
            program.kill()


def test_cancelling_a_task_cancels_its_upload(c, server):
    async def cancel_midway(proxy):
        async with ws.aio.connect(proxy.address) as client:
            task = asyncio.create_task(client.put("cancelled", LARGE))
            assert await asyncio.to_thread(proxy.stalled.wait, 60)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            proxy.resume()
            wait_until(lambda: used_bytes(c) == 0)
            assert not await client.contains("cancelled")

    with Proxy(server, stall_after=4 << 20) as proxy:
        asyncio.run(cancel_midway(proxy))
