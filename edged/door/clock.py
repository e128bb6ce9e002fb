"""The time, and whether it can be believed. A Pi has no battery: it boots with the time of its last stop."""

import ctypes
import sys
import time
from datetime import datetime, timezone
from pathlib import Path

_TIME_ERROR = 5
_TIMESYNCD_FLAG = Path("/run/systemd/timesync/synchronized")


def utc_now() -> datetime:
    return datetime.now(timezone.utc)


def _network_time() -> bool:
    if sys.platform != "linux":
        return False
    # A zeroed struct timex only reads. chrony, ntpd and timesyncd all report through it.
    return (
        _TIMESYNCD_FLAG.exists()
        or 0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) < _TIME_ERROR
    )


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
