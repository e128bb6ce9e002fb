"""Shares the cores among cameras that all want a face recognised."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    """A door's camera never waits. The others wait for a free core, though not for a plugin that hangs."""

    def __init__(self, cores: int, longest_wait_s: float = 1.0) -> None:
        self._free, self._longest_wait_s = cores, longest_wait_s
        self._changed = threading.Condition()

    @contextmanager
    def take(self, urgent: bool) -> Iterator[None]:
        with self._changed:
            if not urgent:
                self._changed.wait_for(lambda: self._free > 0, self._longest_wait_s)
            self._free -= 1
        try:
            yield
        finally:
            with self._changed:
                self._free += 1
                self._changed.notify()
