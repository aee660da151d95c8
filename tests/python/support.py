"""Real servers on loopback, a proxy to put before them, and shared assertions."""

import contextlib
import importlib.util
import itertools
import os
import re
import signal
import socket
import subprocess
import threading
import time
import urllib.request
from collections import Counter
from pathlib import Path

import grpc
import numpy as np
import pytest
import warpset as ws

ROOT = Path(__file__).resolve().parents[2]
DTYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()]  # noqa: SIM905
# For programs that the tests start.
ENVIRONMENT = {
    **os.environ,
    "PYTHONPATH": os.pathsep.join(
        filter(None, [str(ROOT / "client/python"), os.environ.get("PYTHONPATH")])
    ),
}

# Loopback addresses that start so belong to this process alone, under pytest-xdist too.
SUBNET = f"127.{1 + int(os.environ.get('PYTEST_XDIST_WORKER', 'gw0').removeprefix('gw'))}.0"
# For a server that a test stops: no other will come to have its port there.
APART = f"{SUBNET}.2:0"
# The header of an HTTP/2 PING frame, and the least time between two that servers allow.
_PING = bytes([0, 0, 8, 6, 0, 0, 0, 0, 0])
_PING_SECONDS = 5


class Server:
    def __init__(self, *flags, listen="127.0.0.1:0", memory="2GiB", launcher=()):
        self.address = listen
        self._launcher = launcher
        self._flags = ["--memory-limit", memory, *flags]
        self.start()

    def start(self):
        """Again after `stop`, at the same address."""
        command = ["warpset-server", "--listen", self.address, "--metrics-listen", "127.0.0.1:0"]
        command += ["--backend", os.environ.get("WARPSET_TEST_BACKEND", "cpu"), *self._flags]
        self._process = subprocess.Popen(
            [*self._launcher, *command], stdout=subprocess.PIPE, text=True
        )
        line = self._process.stdout.readline()
        ready = re.fullmatch(r"warpset-server listening on (\S+), metrics on (\S+)\n", line)
        if not ready:
            self.stop()
            raise RuntimeError(f"the server didn't start: {line!r}")
        self.address, self._metrics = ready.groups()

    @property
    def pid(self):
        return self._process.pid

    def metrics(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self._metrics}/metrics") as page:
            return page.read().decode()

    def _started(self):
        text = self.metrics()
        calls = Counter()
        series = r'^grpc_server_started_total\{.*grpc_method="(\w+)".*\} (\S+)$'
        for method, count in re.findall(series, text, re.MULTILINE):
            calls[method] += int(float(count))
        return calls

    @contextlib.contextmanager
    def counting_calls(self):
        """Gives a Counter, by method, that is filled in when the block ends."""
        before, calls = self._started(), Counter()
        yield calls
        calls.update(self._started() - before)

    def stop(self, how=signal.SIGKILL):
        self._process.send_signal(how)
        self._process.wait()
        self._process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()


class Proxy:
    """Hands TCP connections to its servers in turn, as a load balancer does.

    After `stall_after` bytes towards the servers, it sets `stalled` and holds back all traffic
    until `resume()`. It sets `kept_alive` at a client's ping that servers allow.
    """

    def __init__(self, *servers, stall_after=None):
        self.stalled = threading.Event()
        self.kept_alive = threading.Event()
        self._cuts = {}
        self._resumed = threading.Event()
        self._allowance = stall_after
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, args=[servers], daemon=True).start()

    def resume(self):
        self._resumed.set()

    def cut_at(self, marker, *, upward):
        """Breaks the next connection to carry these bytes that way, before they arrive."""
        self._cuts[upward] = marker

    def _accept(self, servers):
        with contextlib.suppress(OSError):
            for server in itertools.cycle(servers):
                near, _ = self._listener.accept()
                far = socket.create_connection(tuple(server.address.split(":")))
                self._sockets += [near, far]
                for end in near, far:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for route in (near, far, True), (far, near, False):
                    threading.Thread(target=self._pump, args=route, daemon=True).start()

    def _pump(self, source, sink, upward):
        with contextlib.suppress(OSError):
            heard = time.monotonic()
            while data := source.recv(1 << 20):
                if upward and data.startswith(_PING) and time.monotonic() - heard > _PING_SECONDS:
                    self.kept_alive.set()
                heard = time.monotonic()
                marker = self._cuts.get(upward)
                if marker and marker in data and self._cuts.pop(upward, None):
                    _close(source, sink)
                    return
                if upward and self._allowance is not None:
                    self._allowance -= len(data)
                    if self._allowance < 0:
                        self.stalled.set()
                if self.stalled.is_set():
                    self._resumed.wait()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.resume()
        _close(*self._sockets)


def _close(*ends):
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
        end.close()


def optional(package):
    """The package, or None on a host without it."""
    return importlib.import_module(package) if importlib.util.find_spec(package) else None


def assert_same(actual, expected, dtype=None):
    """Equal in dtype and in every element, with NaN equal to NaN."""
    np.testing.assert_array_equal(
        np.asarray(actual), np.array(expected, dtype, ndmin=1), strict=True
    )


@contextlib.contextmanager
def refused(match, code=grpc.StatusCode.INVALID_ARGUMENT):
    with pytest.raises(ws.Error, match=match) as caught:
        yield
    assert caught.value.code == code


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
