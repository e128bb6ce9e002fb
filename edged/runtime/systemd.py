"""The sd_notify protocol. Outside systemd, it does nothing."""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress


def notify(*lines: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, suppress(OSError):
            link.settimeout(0.2)
            link.sendto("\n".join(lines).encode(), "\0" + address[1:] if address[0] == "@" else address)


def feed_watchdog(progress_s: Callable[[], float]) -> None:
    """From now on, feed it whenever the monotonic time that `progress_s` gives has moved on."""
    period_s = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6
    if not period_s or os.environ.get("WATCHDOG_PID", str(os.getpid())) != str(os.getpid()):
        return

    def feed() -> None:
        fed_for_s = 0.0
        while True:
            if (reached_s := progress_s()) > fed_for_s:
                fed_for_s = reached_s
                notify("WATCHDOG=1")
            time.sleep(period_s / 6)

    threading.Thread(target=feed, name="watchdog", daemon=True).start()
