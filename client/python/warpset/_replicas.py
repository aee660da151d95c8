"""Chooses the server for each call, and repeats the call where that is safe."""

from __future__ import annotations

import enum
import itertools
import math
import random
import threading
import time
import weakref
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import grpc
from google.protobuf.message import Message

from warpset._addresses import Addresses
from warpset._connection import Connection, Fault, Interrupted, Reply, close_all, task_scope
from warpset._credentials import Credentials
from warpset._error import Error

_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 1.0

# The program's own generator may be seeded, and its sequence isn't ours to disturb.
_random = random.SystemRandom()

Answer = TypeVar("Answer")


class Route(enum.Enum):
    # Where resident arrays are: the first server listed, and once that has answered, for good.
    # No other stands in for it, or a store could land where the next client doesn't look.
    HOME = enum.auto()
    # Home, or another server if that fails.
    NEAREST = enum.auto()
    # Each server in turn.
    NEXT = enum.auto()


class Patience(NamedTuple):
    """The options of `connect`, in seconds, which may be infinite."""

    timeout: float
    retry_for: float
    wait_for_server: bool


class Replicas:
    """The servers at one address. Threads may share it."""

    def __init__(
        self, address: str, credentials: Credentials, lanes: int, patience: Patience
    ) -> None:
        self.address = address
        self._addresses = Addresses(address)
        self._credentials = credentials
        self._lanes = lanes
        self._patience = patience
        # Short-lived clients would otherwise all start with one server.
        self._turns = itertools.count(_random.getrandbits(16))
        # Until a server has answered, the address may simply be wrong.
        self._server_expected = patience.wait_for_server
        self._closed = False
        self._lock = threading.Lock()
        self._home: Connection | None = None
        self._listed: tuple[str, ...] = ()
        self._servers: list[Connection] = []
        # Includes those that are no longer listed, while calls still use them.
        self._open: weakref.WeakValueDictionary[str, Connection] = weakref.WeakValueDictionary()

    def call(
        self,
        route: Route,
        method: str,
        request: Message,
        reply: type[Reply],
        *,
        writes: bool = False,
    ) -> Reply:
        def attempt(server: Connection, deadline: float) -> Reply:
            return server.call(method, request, reply, deadline)

        return self.run(route, attempt, writes=writes)

    def run(
        self, route: Route, attempt: Callable[[Connection, float], Answer], *, writes: bool
    ) -> Answer:
        """Calls `attempt` with a server and a deadline, until it ends in anything but a fault
        that is safe to repeat. `writes` says whether it stores or deletes.
        """
        deadline = time.monotonic() + self._patience.timeout
        give_up, pause = math.inf, _FIRST_PAUSE_SECONDS
        while True:
            for server in self._candidates(route, deadline):
                self.require_open()
                if scope := task_scope.get():
                    scope.require_live()
                try:
                    return attempt(server, deadline)
                except Interrupted as interruption:
                    fault, error = interruption.args
                except Error as refusal:
                    # gRPC's error can't be pickled, and task runners send the whole chain.
                    refusal.__context__ = None
                    if refusal.code == grpc.StatusCode.NOT_FOUND:
                        raise self._at_home(refusal, server) from None
                    raise
                finally:
                    self._server_expected = self._server_expected or server.reachable
                    if route is Route.HOME and self._home is None and server.reachable:
                        self._home = server
                if self._closed:
                    raise Error(grpc.StatusCode.CANCELLED, "the client was closed")
                self._addresses.doubt()
                if route is Route.NEXT:
                    next(self._turns)  # Or the next server would get two shares.
                if fault is Fault.UNREACHABLE:
                    continue
                if fault is Fault.LOST and writes:
                    raise _remarking(error, "it may have taken effect, so it wasn't repeated")
                if not self._patience.retry_for:
                    break

            now = time.monotonic()
            give_up = min(give_up, deadline, now + self._patience.retry_for)
            wake = now + pause * _random.uniform(0.5, 1)
            if not self._server_expected or wake >= give_up:
                raise self._at_home(error, server) if route is Route.HOME else error
            time.sleep(wake - now)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def require_open(self) -> None:
        if self._closed:
            message = "this client is closed; make another with connect()"
            raise Error(grpc.StatusCode.FAILED_PRECONDITION, message)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            servers = list(self._open.values())
        close_all(servers)

    def _candidates(self, route: Route, deadline: float) -> list[Connection]:
        """In the order in which to try them."""
        home = self._home
        if home and route is Route.HOME:
            return [home]
        listed = self._addresses.current(deadline)
        if listed is not self._listed:
            self._relist(listed)
        servers = self._servers
        if route is Route.HOME:
            return servers[:1]
        if route is Route.NEXT:
            first = next(self._turns) % len(servers)
            return servers[first:] + servers[:first]
        return [home, *(each for each in servers if each is not home)] if home else servers

    def _at_home(self, error: Error, server: Connection) -> Error:
        """Explains why the other replicas, if there are any, weren't asked."""
        if server.target == self.address:
            return error
        return _remarking(error, f"calls on resident arrays stay with the replica {server.target}")

    def _relist(self, listed: tuple[str, ...]) -> None:
        with self._lock:
            self.require_open()
            servers = [self._open.get(target) or self._connect(target) for target in listed]
            for dropped in set(self._servers).difference(servers):
                dropped.close_when_unused()
            self._servers, self._listed = servers, listed

    def _connect(self, target: str) -> Connection:
        name = None if target == self.address else self._addresses.name
        server = self._open[target] = Connection(target, name, self._credentials, self._lanes)
        return server


def _remarking(error: Error, remark: str) -> Error:
    return Error(error.code, f"{error.message}; {remark}", error.request_id)
