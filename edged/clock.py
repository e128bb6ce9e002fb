"""The time, and whether it can be believed. A Pi has no battery: it boots with the time of its last stop."""

import ctypes
import sys
import time
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import NamedTuple

_TIME_ERROR = 5
_TIMESYNCD_FLAG = Path("/run/systemd/timesync/synchronized")


def utc_now() -> datetime:
    return datetime.now(timezone.utc)


def written_day(moment: datetime, zone: tzinfo | None = None, *, last: bool = False) -> str:
    """As it can be typed back: the day that begins then, or the `last` that ends then; else the moment."""
    local = moment.astimezone(zone)
    if (before := (moment - timedelta(seconds=1)).astimezone(zone).date()) != local.date():
        return f"{before if last else local.date()}"
    repeated = local.replace(tzinfo=zone, fold=0).astimezone(timezone.utc) != moment  # when clocks go back
    return f"{local:%Y-%m-%d %H:%M:%S}".removesuffix(":00") + f"{local:%z}" * repeated


def _network_time() -> bool:
    if sys.platform != "linux":
        return False
    # A zeroed struct timex only reads. chrony, ntpd and timesyncd all report through it.
    return (
        _TIMESYNCD_FLAG.exists()
        or 0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) < _TIME_ERROR
    )


class Retention(NamedTuple):
    """Decides what is old enough to delete, by the time that the node has seen pass.

    A clock that leaps ahead cannot be told from a node that was off, so neither makes anything older.
    Times are POSIX seconds.
    """

    seen_s: float
    """What the clock said when it was last read."""
    gaps: tuple[tuple[float, float], ...] = ()
    """The spans that it has leapt over, in order."""

    def at(self, now_s: float, keep_s: float) -> "Retention":
        """After reading the clock again, which should be done every hour."""
        # A night or a weekend off counts as time passed, and costs at most a thirtieth if the clock is wrong.
        longest_s = max(2 * 3600, keep_s / 30)
        spans = [(start, min(end, now_s)) for start, end in (*self.gaps, (self.seen_s, now_s))]
        moved = Retention(now_s, tuple(span for span in spans if span[1] - span[0] > longest_s))
        return Retention(now_s, tuple(gap for gap in moved.gaps if gap[1] > moved.oldest_s(keep_s)))

    def oldest_s(self, keep_s: float) -> float:
        """What is dated before this has been kept for `keep_s`."""
        oldest_s = self.seen_s - keep_s
        for start, end in reversed(self.gaps):
            if end > oldest_s:
                oldest_s -= end - start
        return oldest_s


class Clock:
    def __init__(self) -> None:
        self._was_synchronised = False

    def now(self) -> datetime:
        return utc_now()

    def monotonic_s(self) -> float:
        return time.monotonic()

    def synchronised(self) -> bool:
        """Stays true once it was: a clock that was set keeps good enough time while the network is down."""
        self._was_synchronised = self._was_synchronised or _network_time()
        return self._was_synchronised
