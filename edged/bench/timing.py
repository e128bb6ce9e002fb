"""Repeated timings, with their spread."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple


class Timing(NamedTuple):
    median_ms: float
    low_ms: float
    high_ms: float

    def __str__(self) -> str:
        digits = 2 if self.median_ms < 10 else 1 if self.median_ms < 100 else 0
        return f"{self.median_ms:.{digits}f} ± {(self.high_ms - self.low_ms) / 2:.{digits}f} ms"


def timed(
    work: Callable[[], object],
    items: int = 1,
    repeats: int = 3,
    warm_up: Callable[[], object] | None = None,
    clock: Callable[[], float] = time.process_time,
) -> Timing:
    """The time for each of the `items` that `work` handles. By default it is CPU time, on all threads."""
    (warm_up or work)()
    times = []
    for _ in range(repeats):
        began = clock()
        work()
        times.append((clock() - began) * 1000 / items)
    return Timing(statistics.median(times), min(times), max(times))
