"""The process around a node: signals, reloads and systemd."""

import ctypes
import gc
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from edged.api import UserError
from edged.parallel import every
from edged.runtime.node import Node
from edged.runtime.readers import Readers

log = logging.getLogger(__name__)

_EXIT_WITHIN_S = 2.6
_M_ARENA_MAX = -8
_TRIM_EVERY_S = 5
_SERVERS = ("metrics", "web")


def share_memory_among_threads() -> None:
    """glibc gives threads pools of their own, which grow with each reconnection and reload."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 2)


def return_free_memory() -> None:
    """glibc keeps what loading the models and the gallery needed for a moment, and a past visit's frames."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)


class Daemon:
    def __init__(self, build: Callable[[], Node], rebuild: Callable[[Node], Node]) -> None:
        """`build` reads the config afresh; `rebuild` makes a node like one that has been closed."""
        self._build, self._rebuild = build, rebuild
        self._stopping = self._reloading = False
        self._readers = Readers()

    def run(self) -> int:
        """Serve until told to stop or until the recordings end. Returns the exit status."""
        signal.signal(signal.SIGHUP, self._ask_to_reload)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._ask_to_stop)
        share_memory_among_threads()
        self.node = self._build()
        return_free_memory()
        self.node.start(self._readers)
        stop_trimming = every(_TRIM_EVERY_S, return_free_memory, "memory")
        try:
            feed_watchdog(lambda: self.node.progress_s)
            self._say_ready("Running")
            while not self._stopping:
                if self.node.wait(0.1):
                    return int(self.node.failed)
                if self._reloading:
                    self._reloading = False
                    self._reload()
                    gc.collect()  # An old node holds its models in cycles, which are seldom collected.
                    return_free_memory()
            return 0
        finally:
            notify("STOPPING=1")
            self._readers.close()
            stop_trimming()
            self.node.close()

    def _ask_to_reload(self, *_: object) -> None:
        self._reloading = True

    def _ask_to_stop(self, *_: object) -> None:
        if not self._stopping:
            self._stopping = True
            # Whatever hangs, the process ends in time: the gallery and the outbox are safe from a kill.
            backstop = threading.Timer(_EXIT_WITHIN_S, os._exit, [0])
            backstop.daemon = True
            backstop.start()

    def _say_ready(self, verb: str) -> None:
        config, people = self.node.config, self.node.health().people
        cameras = ", ".join(config.camera) or "none"
        status = f"{verb} as {config.node}. Cameras: {cameras}. People: {people}, in {config.data_dir}."
        log.info("%s", status)
        notify("READY=1", f"STATUS={status}")

    def _reload(self) -> None:
        """The new node is built while the old one runs. Ports and pins can only be tried after it stops."""
        notify("RELOADING=1")
        old, known = self.node, self.node.faults.current()
        try:
            new = self._build()
            old.close()
            self.node = new
            new.start(self._readers)
            for part, text in new.faults.current().items():
                if (
                    part in _SERVERS and part not in known
                ):  # Unlike at start-up, a config that works is at hand.
                    new.close()
                    raise UserError(f"{part}: {text}")
        except Exception as error:  # noqa: BLE001 - a new plugin may raise anything
            if self.node is not old:
                self.node = self._rebuild(old)
                self.node.start(self._readers)
            why = str(error) if isinstance(error, UserError) else repr(error)
            self.node.faults.report("config", f"not reloaded, so the old one is still in use: {why}")
            notify("READY=1", "STATUS=Running on the old config: the new one was refused.")
        else:
            self._say_ready("Reloaded")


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
