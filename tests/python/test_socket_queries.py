"""Queries that follow each other closely, which go on a plain socket."""

import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import warpset as ws
from grpc import StatusCode
from support import APART, Proxy, Server, assert_same, refused, wait_until
from warpset import _hpack, _socket_pool
from warpset._connections import Connections

MARKER = b"cut-here"
MARK = np.frombuffer(MARKER, np.uint64)


@pytest.fixture(autouse=True)
def always_close(monkeypatch):
    monkeypatch.setattr(_socket_pool, "IDLE_SECONDS", 600)


@pytest.fixture
def by_grpcio(monkeypatch):
    """The Run calls that grpcio makes."""
    calls, call = [], Connections.call

    def recorded(self, method, *rest):
        calls.extend([method] * (method == "Run"))
        return call(self, method, *rest)

    monkeypatch.setattr(Connections, "call", recorded)
    return calls


def ask(c, number=1):
    assert (c.array([number]) + 1).item() == number + 1


def test_only_the_first_query_a_long_one_and_what_writes_go_through_grpcio(server, by_grpcio):
    rng = np.random.default_rng(0)
    with ws.connect(server.address, timeout=60) as c, server.counting_calls() as calls:
        for length in [0, 1, *(2 ** rng.uniform(0, 17, 28)).astype(int)]:
            assert_same(~c.arange(length), ~np.arange(length))
            values = rng.integers(0, 2**64, length // 20, np.uint64)
            assert_same(~c.array(values), ~values)
        assert len(by_grpcio) == 1
        assert c.array(np.arange(10_000)).max().item() == 9_999
        c.put("x", [1])
        c.delete("x")
    assert (calls["Run"], len(by_grpcio)) == (62, 3)


def test_a_refusal_is_the_same_and_is_not_asked_for_twice(server, by_grpcio):
    name = "50% \N{GREEK SMALL LETTER ALPHA} " * 9
    with ws.connect(server.address) as c:
        c.put("x", [1])
        request = ws.v1.service_pb2.RunRequest()
        request.plan.outputs.add().value.resident.name = name
        (connections,) = c._replicas._servers
        errors = []
        for _ in range(2):
            with server.counting_calls() as calls, pytest.raises(ws.Error) as caught:
                connections.query(request, ws.v1.service_pb2.RunResponse, np.inf)
            assert calls == {"Run": 1}
            errors.append(caught.value)
            ask(c)
        c.delete("x")
    assert len(by_grpcio) == 3
    assert (errors[0].code, errors[0].message) == (errors[1].code, errors[1].message)
    assert "50%" in errors[1].message
    assert errors[1].request_id not in (None, errors[0].request_id)


def test_an_answer_from_another_server_behind_a_balancer_is_dropped():
    with Server() as first, Server() as second, Proxy(first, second) as balancer:
        for number, server in enumerate([first, second]):
            with ws.connect(server.address) as direct:
                direct.put("x", [number])
        with ws.connect(balancer.address) as c, second.counting_calls() as calls:
            assert [c["x"].item() for _ in range(5)] == [0] * 5
    assert calls == {"Run": 1}


def test_a_socket_that_a_balancer_gave_to_a_silent_server_is_given_up(server, by_grpcio):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        second = SimpleNamespace(address=f"127.0.0.1:{silent.getsockname()[1]}")
        with Proxy(server, second) as balancer, ws.connect(balancer.address) as c:
            for _ in range(4):
                ask(c)
    assert len(by_grpcio) == 4


@pytest.mark.parametrize("upward", [True, False], ids=["request", "reply"])
def test_grpcio_takes_over_when_the_socket_breaks(server, by_grpcio, upward):
    with Proxy(server) as proxy, ws.connect(proxy.address, retry_for=0) as c:
        ask(c)
        proxy.cut_at(MARKER, upward=upward)
        assert_same(c.array(MARK), MARK)
        ask(c)
    assert len(by_grpcio) == 2


def test_the_socket_is_used_again_after_a_restart(by_grpcio):
    with Server(listen=APART) as server, ws.connect(server.address) as c:
        ask(c)
        ask(c)
        server.stop()
        server.start()
        for _ in range(3):
            ask(c)
        by_grpcio.clear()
        ask(c)
    assert not by_grpcio


def interrupt(_):
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


def alarm(_):
    signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)


@pytest.fixture
def signal_handlers():
    def expire(*_):
        raise TimeoutError("timed out")

    # A shell's background job starts with SIGINT ignored.
    handlers = {signal.SIGUSR1: expire, signal.SIGINT: signal.default_int_handler}
    previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    yield
    for number, handler in previous.items():
        signal.signal(number, handler)


@pytest.mark.parametrize(
    ("timeout", "end", "expected"),
    [
        (2, lambda _: None, lambda: refused("deadline", StatusCode.DEADLINE_EXCEEDED)),
        (None, ws.Client.close, lambda: refused("closed", StatusCode.CANCELLED)),
        (None, interrupt, lambda: pytest.raises(KeyboardInterrupt)),
        (None, alarm, lambda: pytest.raises(TimeoutError)),
    ],
    ids=["deadline", "close", "ctrl-c", "watchdog"],
)
@pytest.mark.usefixtures("signal_handlers")
def test_waiting_ends(server, timeout, end, expected):
    with (
        Proxy(server, stall_after=20_000) as proxy,
        ws.connect(proxy.address, timeout=timeout) as c,
        ThreadPoolExecutor(1) as threads,
    ):
        ask(c)
        threads.submit(lambda: proxy.stalled.wait(60) and end(c))
        with expected():
            c.array(np.arange(4_000)).max().item()


def test_threads_get_their_own_answers(c):
    with ThreadPoolExecutor(8) as threads:
        assert len(list(threads.map(lambda number: ask(c, number), range(400)))) == 400


def test_a_forked_child_leaves_the_socket_alone(server, by_grpcio, monkeypatch):
    with ws.connect(server.address) as c:
        ask(c)
        monkeypatch.setattr(os, "getpid", lambda: 0)
        for _ in range(2):
            ask(c)
    assert len(by_grpcio) == 3


def test_sockets_are_closed_one_by_one_as_each_has_been_idle(server, monkeypatch):
    host, port = server.address.split(":")
    pool = _socket_pool.SocketPool((host, int(port)), None, ())
    early, late = pool.take(), pool.take()
    for connection, seconds in (early, 0.2), (late, 600):
        monkeypatch.setattr(_socket_pool, "IDLE_SECONDS", seconds)
        pool.give_back(connection)
    wait_until(lambda: early._socket.fileno() == -1)
    assert late._socket.fileno() != -1
    pool.close()
    assert late._socket.fileno() == -1


def test_headers_are_read_back_and_others_are_passed_over():
    rng = np.random.default_rng(0)
    headers = {f"h{size}": "v" * size for size in (0, 126, 127, 128, 254, 255, 256, 20_000)}
    # A table's size, an indexed header, one with an indexed name, and one in the Huffman code.
    others = bytes.fromhex("3fe11f 88 5f0161 4001618164")
    block = others + _hpack.encode(headers.items())
    assert _hpack.decode(block) == headers
    for end in rng.integers(0, len(block) // 20, 200):
        assert _hpack.decode(block[:end]).items() <= headers.items()
