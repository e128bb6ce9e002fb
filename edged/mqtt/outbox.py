"""Events that the broker has yet to take: a folder with one small file for each.

A file is written before its event goes anywhere else, which survives a kill. It is forced onto the disk only
if it has to wait, so that an event which is delivered at once costs an SD card next to nothing.
"""

import fcntl
import json
import os
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from edged.api import UserError
from edged.troubles import SHOWN_S, Troubles

VERSION = 1


class Letter(NamedTuple):
    number: int
    topic: str
    payload: dict[str, Any]


class Outbox:
    """Bounded, in order and thread-safe. When the disk fails, events wait in memory."""

    def __init__(self, folder: Path, capacity: int, troubles: Troubles) -> None:
        self._folder, self._capacity, self._troubles = folder, capacity, troubles
        self._letters: OrderedDict[int, Letter] = OrderedDict()
        self._unwritten: set[int] = set()
        self._unsynced: set[int] = set()
        self._changed = threading.Condition()
        self._held: int | None = None
        self._next = 0
        self.moved_s = 0.0
        """When an event last left."""
        self.dropped = 0
        """Events lost to overflow or damage since start-up."""

    def __len__(self) -> int:
        return len(self._letters)

    def open(self) -> None:
        """Take the folder for this process, and read what an earlier one left."""
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._held = os.open(self._folder, os.O_RDONLY)
            fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"Another edged is already running as the node {self._folder.name}. "
                "Stop it, or give this one another `node`."
            ) from None
        except OSError as error:
            self._cannot_write(error)
            return
        for number in sorted(int(path.stem) for path in self._folder.glob("*.json") if path.stem.isdecimal()):
            self._next = number + 1
            self._read(number)
        self._trim()

    def close(self) -> None:
        self.sync()
        if self._held is not None:
            os.close(self._held)
            self._held = None

    def put(self, topic: str, payload: dict[str, Any]) -> None:
        with self._changed:
            self._letters[self._next] = letter = Letter(self._next, topic, payload)
            self._next += 1
            self._trim()
            self._write(letter)
            self._changed.notify_all()

    def oldest(self, wait_s: float) -> Letter | None:
        with self._changed:
            self._changed.wait_for(lambda: self._letters, wait_s)
            return next(iter(self._letters.values()), None)

    def remove(self, number: int) -> None:
        with self._changed:
            self._letters.pop(number, None)
            self._unwritten.discard(number)
            self._unsynced.discard(number)
            with suppress(OSError):  # At worst it is sent again, under the same id.
                self._path(number).unlink()
            self.moved_s = time.monotonic()

    def sync(self) -> None:
        """Make what is waiting survive a power cut."""
        with self._changed:
            for number in sorted(self._unwritten):
                if not self._write(self._letters[number]):
                    break
            numbers, self._unsynced = self._unsynced, set()
        for path in [*map(self._path, numbers), self._folder] if numbers else ():
            with suppress(OSError):  # delivered meanwhile
                descriptor = os.open(path, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:012}.json"

    def _read(self, number: int) -> None:
        path = self._path(number)
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] > VERSION:
                raise UserError(f"{path} is from a newer edged. Upgrade, or delete its folder.")
            self._letters[number] = Letter(number, stored["topic"], stored["payload"])
        except (OSError, ValueError, KeyError, TypeError):
            self._drop(number, "an event's file was damaged, as by a power cut, and the event is lost")

    def _write(self, letter: Letter) -> bool:
        stored = {"version": VERSION, "topic": letter.topic, "payload": letter.payload}
        try:
            self._path(letter.number).write_text(json.dumps(stored))
        except OSError as error:
            self._unwritten.add(letter.number)
            self._cannot_write(error)
            return False
        self._unwritten.discard(letter.number)
        self._unsynced.add(letter.number)
        self._troubles.clear("disk")
        return True

    def _cannot_write(self, error: OSError) -> None:
        why = f"cannot write to {self._folder}: {error.strerror}"
        self._troubles.report("disk", f"{why}. Recognition goes on, but a restart would lose unsent events")

    def _trim(self) -> None:
        while len(self) > self._capacity:
            self._drop(next(iter(self._letters)), f"full at {self._capacity} events; the oldest are dropped")

    def _drop(self, number: int, why: str) -> None:
        self.remove(number)
        self.dropped += 1
        self._troubles.report("outbox", why, for_s=SHOWN_S)
