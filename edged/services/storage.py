"""Looks after a running node's data folder: damage, a full disk, and what has yet to be erased."""

import math
import shutil
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edged.api import UserError
from edged.gallery import Gallery
from edged.gallery.templates import expire_eval_templates
from edged.health import Faults
from edged.storage.database import Damaged, Database

_TICK_S = 1.0
_HOUR_S = 3600
_SMALL_BYTES = 4 * 2**20
"""An SD card reads this in a fifth of a second. Larger files are checked whole only in the background."""
_FULL_BYTES = 2**18
"""With less free, the next few writes fail."""


@dataclass
class _Watched:
    database: Database
    path: Path
    checked: tuple[int, int] | None = None
    """The file's size and time when the tables that decide were last checked."""
    whole_due_s: float = -math.inf


class StorageMonitor:
    """Each database's fault is reported under its file's name."""

    def __init__(self, gallery: Gallery, troubles: Faults) -> None:
        self._gallery, self._faults, self._folder = gallery, troubles, gallery.path.parent
        self._watched: list[_Watched] = []
        self._closing = threading.Event()
        self._expiry_due_s = time.monotonic() + _HOUR_S  # Opening the gallery has just done it.
        self.watch(gallery.database)

    def watch(self, database: Database) -> None:
        if database.path:
            self._check(watched := _Watched(database, database.path), hurried=True)
            self._watched.append(watched)

    def require_undamaged(self) -> None:
        """Damage to one file says that the storage cannot be trusted, so doors ask this before they open."""
        for watched in self._watched:
            with suppress(UserError):
                watched.database.require()
            if damage := watched.database.damage:
                raise Damaged(str(damage))

    def start(self) -> None:
        self._check_room()
        threading.Thread(target=self._run, name="storage", daemon=True).start()

    def close(self) -> None:
        self._closing.set()

    def _run(self) -> None:
        while not self._closing.wait(_TICK_S):
            with self._faults.contained("storage"):
                self._check_room()
                for watched in self._watched:
                    self._check(watched)
                with suppress(UserError):  # reported above
                    self._gallery.finish_erasing()
                if time.monotonic() >= self._expiry_due_s:
                    self._expiry_due_s = time.monotonic() + _HOUR_S
                    expire_eval_templates(self._folder)

    def _check_room(self) -> None:
        with suppress(OSError):  # The databases tell of a folder that has gone.
            if shutil.disk_usage(self._folder).free < _FULL_BYTES:
                self._faults.report("disk space", f"The disk of {self._folder} is full. Free some space.")
            else:
                self._faults.clear("disk space")

    def _check(self, watched: _Watched, hurried: bool = False) -> None:
        database = watched.database
        try:
            database.require()
            self._verify(watched, hurried)
            if database.fault:
                database.retry()
            database.settle()
        except (UserError, OSError) as error:
            if not self._closing.is_set():
                self._faults.report(watched.path.name, str(error))
        else:
            self._faults.clear(watched.path.name)

    def _verify(self, watched: _Watched, hurried: bool) -> None:
        """Whenever the file has been written to, and daily, since a failing card changes no file's time."""
        found, now_s = watched.path.stat(), time.monotonic()
        changed = (stamp := (found.st_size, found.st_mtime_ns)) != watched.checked
        if (changed and found.st_size <= _SMALL_BYTES) or (now_s >= watched.whole_due_s and not hurried):
            watched.database.verify()
            watched.whole_due_s = now_s + 24 * _HOUR_S
        elif changed and not hurried:  # Opening it has just checked as much.
            watched.database.verify(whole=False)
            watched.whole_due_s = min(watched.whole_due_s, now_s + _HOUR_S)
        watched.checked = stamp
