"""The extra connections of a transfer. What one can't move goes on the plan's own call."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, wait
from typing import Any, NamedTuple

from warpset._connection import Scope

# How long a lane may still take to connect, once the plan's own call has moved its share.
_GRACE_SECONDS = 0.5


class Span(NamedTuple):
    """Bytes of an input or a result: whole elements."""

    array: int
    start: int
    stop: int


class Lane:
    """The calls on one connection, which can be given up until the server answers one."""

    def __init__(self, number: int, scope: Scope) -> None:
        self.number = number
        self._scope = scope.add(Scope())
        self._lock = threading.Lock()
        self._answered = False

    def await_headers(self, call: Any) -> None:
        """Returns once the server has accepted the call, or the call is over."""
        self._scope.add(call).initial_metadata()
        with self._lock:
            self._answered = True

    def cancel_if_unanswered(self) -> None:
        with self._lock:
            if not self._answered:
                self._scope.cancel()


class Lanes:
    """Moves each share on a lane of its own, from lane 1.

    Where `move` gives False, that span and the rest of its share are left over.
    """

    def __init__(
        self,
        threads: Executor,
        scope: Scope,
        move: Callable[[Lane, Span], bool],
        shares: Sequence[list[Span]],
    ) -> None:
        def work(lane: Lane, spans: list[Span]) -> list[Span]:
            for done, span in enumerate(spans):
                if not move(lane, span):
                    return spans[done:]
            return []

        lanes = [(Lane(number, scope), spans) for number, spans in enumerate(shares, 1) if spans]
        self._working = {threads.submit(work, lane, spans): lane for lane, spans in lanes}

    def left_over(self) -> Iterator[list[Span]]:
        """Waits for the lanes that have connected, and gives up on the others."""
        wait(self._working, _GRACE_SECONDS)
        for lane in self._working.values():
            lane.cancel_if_unanswered()
        return (future.result() for future in self._working)
