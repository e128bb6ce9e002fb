"""Holds a relay for a set time."""

import threading
import time
from collections.abc import Callable

from edged.api import Relay

RETRY_S = 0.25


class Strike:
    """Locks again from a thread of its own, so that a stuck camera or disk cannot hold the door open."""

    def __init__(self, relay: Relay, report: Callable[[str | None], None]) -> None:
        self._relay = relay
        self._report = report
        self._changed = threading.Condition()
        self._lock_at_s: float | None = None
        self._closed = False
        self._unlock_fault: str | None = None
        """Stands until the relay has unlocked again: that it still locks shows nothing."""
        relay.set(False)
        threading.Thread(target=self._watch, name="strike", daemon=True).start()

    def unlock(self, hold_s: float) -> None:
        with self._changed:
            if self._closed:
                raise RuntimeError("the door is closing down")
            self._lock_at_s = 0  # if `set` fails half-way, lock at once
            self._changed.notify()
            try:
                self._relay.set(True)
            except Exception as error:
                self._unlock_fault = f"The relay does not unlock: {error}"
                self._report(self._unlock_fault)
                raise
            if self._unlock_fault:
                self._unlock_fault = None
                self._report(None)
            self._lock_at_s = time.monotonic() + hold_s

    def _watch(self) -> None:
        with self._changed:
            while not self._closed:
                if self._lock_at_s is None:
                    self._changed.wait()
                elif (wait_s := self._lock_at_s - time.monotonic()) > 0:
                    self._changed.wait(wait_s)
                else:
                    self._lock_again()

    def _lock_again(self) -> None:
        try:
            self._relay.set(False)
        except Exception as error:  # noqa: BLE001 - whatever the plugin raises, keep trying
            self._lock_at_s = time.monotonic() + RETRY_S
            self._report(f"The relay does not lock: {error}")
        else:
            self._lock_at_s = None
            self._report(self._unlock_fault)

    def close(self) -> None:
        with self._changed:
            if not self._closed:
                self._closed = True
                self._changed.notify()
                self._relay.close()
