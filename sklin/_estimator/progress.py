"""The progress bar that long fits show under `verbose`."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Self

WIDTH = 30
PAUSE = 0.1  # seconds between redraws


class Progress:
    """A context that redraws one line of standard error. Threads may share it.

    `advance` is None unless `verbose`, so that a quiet solver has nothing to call.
    """

    def __init__(self, verbose: bool | int, label: str, total: int) -> None:
        self.advance: Callable[..., None] | None = self._advance if verbose else None
        self.label, self.total, self.done = label, total, 0

    def __enter__(self) -> Self:
        if self.advance:
            self.lock, self.start, self.length = threading.Lock(), time.monotonic(), 0
            self.note = ""
            self._draw()
        return self

    def __exit__(self, *exception: object) -> None:
        if self.advance:
            self._draw("\n")

    def _advance(self, steps: int = 1, note: str = "") -> None:
        with self.lock:
            self.done, self.note = self.done + steps, note
            if time.monotonic() - self.drawn > PAUSE:
                self._draw()

    def _draw(self, end: str = "") -> None:
        self.drawn = time.monotonic()
        bar = "#" * min(WIDTH * self.done // max(self.total, 1), WIDTH)
        seconds = self.drawn - self.start
        line = f"{self.label} [{bar:{WIDTH}}] {self.done}/{self.total} {seconds:.1f} s {self.note}"
        print("\r" + line.ljust(self.length), end=end, file=sys.stderr, flush=True)
        self.length = len(line)
