"""How long ago a follower was last known to be current, across restarts and reboots."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from edged.api import UserError, new_id
from edged.gallery import Gallery


def boot_id() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return new_id()


class Freshness:
    def __init__(
        self,
        gallery: Gallery,
        limit_s: float,
        clock: Callable[[], float] = time.monotonic,
        wall: Callable[[], float] = time.time,
        boot: str | None = None,
    ) -> None:
        self.limit_s, self._gallery, self._clock, self._wall = limit_s, gallery, clock, wall
        self._boot = boot or boot_id()
        self._confirmed = self._saved = gallery.setting("fleet_confirmed")
        self._began_s = clock()

    def age_s(self, clock_trusted: bool = True) -> float:
        """Infinite if it is not known: a Pi without network time cannot tell how long it was off."""
        if (confirmed := self._confirmed) is None:
            return math.inf
        if confirmed["boot"] == self._boot:
            return float(self._clock() - confirmed["monotonic_s"])
        by_wall_s = float(self._wall() - confirmed["wall_s"])
        return max(by_wall_s, self._clock() - self._began_s) if clock_trusted and by_wall_s >= 0 else math.inf

    def stale(self, clock_trusted: bool = True) -> bool:
        return self.age_s(clock_trusted) > self.limit_s

    def confirm(self, at_s: float) -> None:
        """The gallery was current at this monotonic time."""
        wall_s = self._wall() - (self._clock() - at_s)
        self._confirmed = {"boot": self._boot, "monotonic_s": at_s, "wall_s": wall_s}
        # Seldom, to spare the SD card. After a kill the gallery then seems a little older than it is.
        if self._saved is None or abs(wall_s - self._saved["wall_s"]) > max(self.limit_s / 24, 10):
            self.save()

    def save(self) -> None:
        if self._confirmed != self._saved:
            with suppress(UserError):
                self._gallery.store_settings(fleet_confirmed=self._confirmed)
            self._saved = self._confirmed
