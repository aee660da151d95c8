"""$http_proxy and its relatives, with a mock proxy on loopback."""

import socket
import socketserver
import threading

import pytest
import warpset as ws
from grpc import StatusCode
from support import SUBNET, Server, refused
from warpset._http_proxy import bypasses_proxy

VARIABLES = ["grpc_proxy", "https_proxy", "http_proxy"]


@pytest.fixture(autouse=True)
def _no_inherited_variables(monkeypatch):
    for variable in *VARIABLES, "no_grpc_proxy", "no_proxy":
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture(params=VARIABLES)
def tunnels(request, monkeypatch):
    """The targets that clients ask the proxy for. It connects to none."""
    asked = []

    class Refusing(socketserver.StreamRequestHandler):
        def handle(self):
            asked.extend(self.rfile.readline().decode().split()[1:2])
            self.wfile.write(b"HTTP/1.0 403 Forbidden\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Refusing) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv(request.param, f"http://127.0.0.1:{proxy.server_address[1]}")
        yield asked
        proxy.shutdown()


def resolve(monkeypatch, hosts):
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (host, 0)) for host in hosts]
    )


def count(address):
    with ws.connect(address, timeout=60) as c:
        return c.arange(3).count()


def test_loopback_is_direct(server, tunnels):
    port = server.address.partition(":")[2]
    for host in "127.0.0.1", "ipv4:127.0.0.1", "localhost", "dns:///localhost":
        assert count(f"{host}:{port}") == 3
    assert tunnels == []


def test_other_hosts_go_through_the_proxy(tunnels, monkeypatch):
    resolve(monkeypatch, [])
    with refused("can't reach", StatusCode.UNAVAILABLE):
        count("gpu.test:50051")
    assert set(tunnels) == {"gpu.test:50051"}


def test_no_proxy_matches_a_name_with_two_addresses(tunnels, monkeypatch):
    hosts = [f"{SUBNET}.2", f"{SUBNET}.3"]
    # Tests can serve only on loopback, which would be direct anyway.
    monkeypatch.setattr("warpset._http_proxy.is_loopback", lambda host: False)
    with Server(listen=f"{hosts[0]}:0") as first, Server(listen=first.address.replace(*hosts)):
        resolve(monkeypatch, hosts)
        address = first.address.replace(hosts[0], "gpu.test")
        monkeypatch.setenv("no_proxy", "other.test, gpu.test")
        assert (count(address), tunnels) == (3, [])
        monkeypatch.setenv("no_proxy", "other.test")
        with refused("can't reach", StatusCode.UNAVAILABLE):
            count(address)
        assert {target.partition(":")[0] for target in tunnels} == set(hosts)


def test_which_targets_are_direct(monkeypatch):
    for host in "127.9.9.9", "[::1]", "ipv6:[::1]", "[::ffff:127.0.0.1]", "0.0.0.0", "A.LOCALHOST.":
        assert bypasses_proxy(f"{host}:1", None), host
    for host in "192.0.2.1", "[2001:db8::1]", "127.0.0.1.test", "notlocalhost", "localhost.test":
        assert not bypasses_proxy(f"{host}:1", None), host
    for listed, direct in {"GPU.test": True, "a, .test": True, "gpu": False, " ,": False}.items():
        monkeypatch.setenv("no_proxy", listed)
        assert bypasses_proxy("192.0.2.1:1", "gpu.test:1") == direct, listed
    monkeypatch.setenv("no_grpc_proxy", "gpu.test")
    assert bypasses_proxy("192.0.2.1:1", "gpu.test:1")
