"""The optional progress bar."""

import threading
from typing import Any


class Progress:
    """Shows one request's upload, then its download. Any thread may advance it."""

    def __init__(self, shown: bool) -> None:
        self._shown = shown
        self._lock = threading.Lock()
        self._bar: Any = None
        # A chunk that another server refused is sent again, and counts once.
        self._counted: set[tuple[int, int]] = set()

    def start(self, phase: str, total_bytes: int) -> None:
        self.close()
        if self._shown and total_bytes:
            from tqdm.auto import tqdm

            self._counted = set()
            self._bar = tqdm(desc=phase, total=total_bytes, unit="B", unit_scale=True)

    def advance(self, array: int, offset: int, size: int) -> None:
        with self._lock:
            if self._bar is not None and (array, offset) not in self._counted:
                self._counted.add((array, offset))
                self._bar.update(size)

    def close(self) -> None:
        with self._lock:
            if self._bar is not None:
                self._bar.close()
                self._bar = None
