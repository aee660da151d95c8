"""The plain sockets that carry stripes. test_transfers.py has what they share with channels."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import warpset as ws
from support import Server, assert_same, wait_until
from warpset import _http2, _socket_pool
from warpset._connections import Connections, close_all
from warpset._credentials import Credentials
from warpset._http2 import Http2Connection
from warpset._socket_pool import SocketPool, plain_endpoint
from warpset._socket_ranges import SocketRanges

LARGE = np.random.default_rng(0).integers(0, 2**64, 3_000_001, np.uint64)


@pytest.fixture
def opened(monkeypatch):
    """Every socket that is connected."""
    sockets, connect = [], _http2._connect

    def recorded(endpoint):
        connected = connect(endpoint)
        sockets.append(connected)
        return connected

    monkeypatch.setattr(_http2, "_connect", recorded)
    return sockets


@pytest.fixture
def no_fallback(monkeypatch):
    """Fails a transfer in which a socket hands its share back."""
    move = SocketRanges._move

    def checked(*arguments):
        assert move(*arguments) == []
        return []

    monkeypatch.setattr(SocketRanges, "_move", checked)
    monkeypatch.setattr("warpset._stripes._GRACE_SECONDS", 60)


def test_which_addresses_are_plain(monkeypatch):
    for variable in "grpc_proxy", "https_proxy", "http_proxy", "no_grpc_proxy", "no_proxy":
        monkeypatch.delenv(variable, raising=False)
    for target, endpoint in {
        "gpu.test:1": ("gpu.test", 1),
        "dns:///gpu.test:1": ("gpu.test", 1),
        "ipv6:[::1]:1": ("::1", 1),
        "unix:///run/a": "/run/a",
        "unix:a": "a",
        "unix:a%20b": None,
        "unix-abstract:1": None,
        "dns://resolver.test/gpu.test:1": None,
        "ipv4:192.0.2.1:1,192.0.2.2:1": None,
        "gpu.test": None,
    }.items():
        assert plain_endpoint(target, None) == endpoint, target
    monkeypatch.setenv("https_proxy", "http://proxy.test")
    assert plain_endpoint("gpu.test:1", None) is None
    assert plain_endpoint("localhost:1", None) == ("localhost", 1)
    monkeypatch.setenv("no_proxy", "gpu.test")
    assert plain_endpoint("gpu.test:1", None) == ("gpu.test", 1)


def test_a_client_with_tls_has_no_plain_sockets():
    for tls in True, False:
        credentials = Credentials(None, tls, None, None, None, None)
        connections = Connections("127.0.0.1:1", None, credentials, 4)
        assert (connections.sockets is None) == tls
        close_all([connections])


@pytest.mark.usefixtures("no_fallback")
def test_they_carry_a_long_token_over_a_unix_socket(tmp_path, monkeypatch, opened):
    monkeypatch.chdir(tmp_path)
    token = "t" * 300
    (tmp_path / "tokens").write_text(token)
    with (
        Server("--token-file", "tokens", listen="unix:socket") as server,
        ws.connect(server.address, token=token) as c,
    ):
        assert_same(~c.array(LARGE), ~LARGE)
    assert opened


@pytest.mark.usefixtures("no_fallback")
def test_they_are_used_again_and_credit_what_they_receive(server, opened, monkeypatch):
    monkeypatch.setattr(_socket_pool, "IDLE_SECONDS", 600)
    monkeypatch.setattr(_http2, "_RECEIVE_WINDOW", 1 << 20)
    with ws.connect(server.address) as c:
        for _ in range(3):
            assert_same(~c.array(LARGE), ~LARGE)
    assert 1 <= len(opened) <= 4
    assert all(each.fileno() == -1 for each in opened)


def test_only_a_large_transfer_to_this_machine_has_more_sockets_than_connections():
    for endpoint, connections, mebibytes, count in [
        (("127.0.0.1", 1), 4, 2048, 8),
        (("localhost", 1), 2, 2048, 4),
        ("/run/a", 6, 2048, 8),
        (("::1", 1), 12, 2048, 12),
        (("::1", 1), 4, 100, 6),
        (("::1", 1), 4, 16, 4),
        (("gpu.test", 1), 4, 2048, 4),
    ]:
        assert SocketPool(endpoint, None, ()).count_for(connections, mebibytes << 20) == count


@pytest.mark.usefixtures("no_fallback")
def test_the_default_client_spreads_a_large_array_over_eight(c, server):
    values = np.resize(LARGE, 16 << 20)
    with server.counting_calls() as calls:
        assert_same(c.array(values), values)
    assert calls == {"RunStream": 1, "WriteRange": 8, "ReadRange": 8}


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize("is_linux", [True, False])
def test_they_carry_an_iterators_batches(c, server, monkeypatch, is_linux):
    monkeypatch.setattr("warpset._batches._IS_LINUX", is_linux)
    cuts = np.sort((2 ** np.random.default_rng(0).uniform(0, 21.5, 60)).astype(int))
    with server.counting_calls() as calls:
        stored = c.put("x", iter(np.split(LARGE, cuts)))
    assert calls["WriteRange"] == 4
    assert_same(stored, LARGE)


@pytest.mark.usefixtures("no_fallback")
def test_they_carry_a_tables_column(c, server, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    tables = pytest.importorskip("warpset.tables")
    c.put("x", LARGE)
    with server.counting_calls() as calls:
        tables.get(c, "x", tmp_path / "x.parquet")
        tables.put(c, "y", tmp_path / "x.parquet")
    assert (calls["ReadRange"], calls["WriteRange"]) == (4, 4)
    assert_same(parquet.read_table(tmp_path / "x.parquet")["x"], LARGE)
    assert_same(c["y"], LARGE)


@pytest.mark.usefixtures("no_fallback")
def test_they_carry_a_dask_tasks_partition(server, opened):
    dask = pytest.importorskip("dask")
    blocks = pytest.importorskip("dask.array").from_array(LARGE, 200_000)
    wd = pytest.importorskip("warpset.dask")
    with dask.config.set(scheduler="threads"), server.counting_calls() as calls:
        assert_same(wd.sort(wd.connect([server.address]).array(blocks)).compute(), np.sort(LARGE))
    assert (calls["WriteRange"], calls["ReadRange"]) == (4, 4)
    assert all(each.fileno() == -1 for each in opened)


def test_they_are_closed_when_idle(c, opened):
    c.put("large", LARGE)
    assert opened
    wait_until(lambda: all(each.fileno() == -1 for each in opened))


def test_bodies_of_any_size_pass_through_another_grpc_server():
    """grpcio's has other windows and frames than warpset's, and sends pings."""
    echo = {"Echo": grpc.unary_unary_rpc_method_handler(lambda request, _: request)}
    rng = np.random.default_rng(0)
    with ThreadPoolExecutor(1) as threads:
        peer = grpc.server(threads, [grpc.method_handlers_generic_handler("test", echo)])
        endpoint = "127.0.0.1", peer.add_insecure_port("127.0.0.1:0")
        peer.start()
        connection = Http2Connection(endpoint)
        try:
            for size in [0, 16_379, 16_380, 65_531, *(2 ** rng.uniform(0, 21, 40)).astype(int)]:
                body = b"\0" + int(size).to_bytes(4, "big") + rng.bytes(size)
                padding = [("x-padding", "p" * rng.choice([1, 126, 127, 128, 254, 255, 256]))]
                connection.start(SocketPool(endpoint, None, padding).headers("/test/Echo"))
                connection.send(body)
                connection.end_request()
                connection.await_response()
                assert connection.receive(len(body)) == body
                connection.finish()
            connection.start(SocketPool(endpoint, None, ()).headers("/test/Absent"))
            connection.end_request()
            with pytest.raises(ConnectionError):
                connection.await_response()
        finally:
            connection.close()
            peer.stop(None).wait()
