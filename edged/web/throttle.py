"""Slows the guessing of passwords."""

import threading
import time
from collections.abc import Callable, Hashable

FIRST_WAIT_S = 15.0
LONGEST_WAIT_S = 900.0
FORGET_AFTER_S = 86400.0
MAX_KEYS = 10_000


class Throttle:
    """After `free` failures under one key, each further try waits twice as long as the last."""

    def __init__(self, free: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._free, self._clock = free, clock
        self._failures: dict[Hashable, tuple[int, float]] = {}
        self._lock = threading.Lock()

    def attempt(self, key: Hashable) -> float:
        """Seconds still to wait; if none, the try counts as failed until `succeeded`."""
        with self._lock:
            now = self._clock()
            count, last_s = self._failures.get(key, (0, now))
            if now - last_s > FORGET_AFTER_S:
                count = 0
            if count >= self._free:
                wait_s = min(FIRST_WAIT_S * 2.0 ** min(count - self._free, 20), LONGEST_WAIT_S)
                if now < last_s + wait_s:
                    return last_s + wait_s - now
            if len(self._failures) >= MAX_KEYS:  # the least tried goes, so that a flood frees nobody
                del self._failures[min(self._failures, key=self._failures.__getitem__)]
            self._failures[key] = (count + 1, now)
            return 0

    def succeeded(self, key: Hashable) -> None:
        with self._lock:
            self._failures.pop(key, None)
