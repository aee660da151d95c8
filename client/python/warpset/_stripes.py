"""Moves parts of a transfer over extra connections. What they fail to move is handed back."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, wait

from warpset._chunks import Span
from warpset._connections import CancelScope

# How long an extra connection may still take to open, once the plan's own call has nothing to move.
_GRACE_SECONDS = 1.0


class Stripe:
    """The calls on one extra connection, which can be abandoned until the server answers one."""

    def __init__(self, connection: int, scope: CancelScope) -> None:
        self.connection = connection
        self.scope = scope.add(CancelScope())
        self._lock = threading.Lock()
        self._answered = self._abandoned = False

    def note_answer(self) -> bool:
        """False if the stripe has been abandoned already."""
        with self._lock:
            self._answered = True
            return not self._abandoned

    def cancel_if_unanswered(self) -> None:
        with self._lock:
            if not self._answered:
                self._abandoned = True
                self.scope.cancel()


class Stripes:
    """Moves each share on a connection of its own, from connection 1.

    `move` gives the spans of a share that are left over.
    """

    def __init__(
        self,
        threads: Executor,
        scope: CancelScope,
        move: Callable[[Stripe, list[Span]], list[Span]],
        shares: Sequence[list[Span]],
    ) -> None:
        stripes = [
            (Stripe(number, scope), spans) for number, spans in enumerate(shares, 1) if spans
        ]
        self._working = {threads.submit(move, stripe, spans): stripe for stripe, spans in stripes}

    def left_over(self) -> Iterator[list[Span]]:
        """Waits for the stripes that the server has answered, and cancels the others."""
        wait(self._working, _GRACE_SECONDS)
        for stripe in self._working.values():
            stripe.cancel_if_unanswered()
        return (future.result() for future in self._working)
