"""Events that the broker has yet to take: a folder with one small file for each.

A file is written before its event goes anywhere else, which survives a kill. It is forced onto the disk only
if it has to wait, so that an event which is delivered at once costs an SD card next to nothing.
"""

import fcntl
import json
import logging
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from edged.api import Event, Unavailable, UserError
from edged.health import SHOWN_S, Faults
from edged.services.mqtt.connection import Connection
from edged.services.mqtt.options import encoded

log = logging.getLogger(__name__)

VERSION = 1
REMOVED = "(removed)"
_SUBSCRIBERS_RETURN_S = 2
_SYNC_EVERY_S = 0.2


class QueuedMessage(NamedTuple):
    number: int
    topic: str
    payload: dict[str, Any]


class Outbox:
    """Bounded, in order and thread-safe. When the disk fails, events wait in memory."""

    def __init__(self, folder: Path, capacity: int, faults: Faults) -> None:
        self._folder, self._capacity, self._faults = folder, capacity, faults
        self._queue: OrderedDict[int, QueuedMessage] = OrderedDict()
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
        return len(self._queue)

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
            self._queue[self._next] = queued = QueuedMessage(self._next, topic, payload)
            self._next += 1
            self._trim()
            self._write(queued)
            self._changed.notify_all()

    def oldest(self, wait_s: float) -> QueuedMessage | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue, wait_s)
            return next(iter(self._queue.values()), None)

    def remove(self, number: int) -> None:
        with self._changed:
            self._queue.pop(number, None)
            self._unwritten.discard(number)
            self._unsynced.discard(number)
            with suppress(OSError):  # At worst it is sent again, under the same id.
                self._path(number).unlink()
            self.moved_s = time.monotonic()

    def sync(self) -> None:
        """Make what is waiting survive a power cut."""
        with self._changed:
            for number in sorted(self._unwritten):
                if not self._write(self._queue[number]):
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
            self._queue[number] = QueuedMessage(number, stored["topic"], stored["payload"])
        except (OSError, ValueError, KeyError, TypeError):
            self._drop(number, "an event's file was damaged, as by a power cut, and the event is lost")

    def _write(self, queued: QueuedMessage) -> bool:
        stored = {"version": VERSION, "topic": queued.topic, "payload": queued.payload}
        try:
            self._path(queued.number).write_text(json.dumps(stored))
        except OSError as error:
            self._unwritten.add(queued.number)
            self._cannot_write(error)
            return False
        self._unwritten.discard(queued.number)
        self._unsynced.add(queued.number)
        self._faults.clear("disk")
        return True

    def _cannot_write(self, error: OSError) -> None:
        why = f"cannot write to {self._folder}: {error.strerror}"
        self._faults.report("disk", f"{why}. Recognition goes on, but a restart would lose unsent events")

    def _trim(self) -> None:
        while len(self) > self._capacity:
            self._drop(next(iter(self._queue)), f"full at {self._capacity} events; the oldest are dropped")

    def _drop(self, number: int, why: str) -> None:
        self.remove(number)
        self.dropped += 1
        self._faults.report("outbox", why, for_s=SHOWN_S)


class OutboxSender:
    """The outbox holds a person's id but never their name, so a removal leaves nothing there to erase."""

    def __init__(
        self, outbox: Outbox, connection: Connection, name_of: Callable[[str], str | None], faults: Faults
    ) -> None:
        self._outbox, self._connection, self._name_of, self._faults = outbox, connection, name_of, faults
        self._closing = threading.Event()

    def start(self) -> None:
        self._outbox.open()
        threading.Thread(target=self._send_all, name="outbox sender", daemon=True).start()
        threading.Thread(target=self._keep_safe, name="outbox", daemon=True).start()

    def post(self, topic: str, event: Event) -> None:
        self._outbox.put(topic, event.payload() | {"person": event.person and {"id": event.person.id}})

    def close(self) -> None:
        self._closing.set()
        self._outbox.close()

    def _keep_safe(self) -> None:
        while not self._closing.wait(_SYNC_EVERY_S):
            self._outbox.sync()

    def _send_all(self) -> None:
        connection, reported = self._connection, 0
        while not self._closing.is_set():
            queued = self._outbox.oldest(0.5)
            if queued is None:
                if self._outbox.dropped > reported:
                    log.warning("outbox: %d events were lost", self._outbox.dropped - reported)
                    reported = self._outbox.dropped
            elif connection.ready.is_set():
                if not self._send(queued):
                    self._closing.wait(0.5)
            elif connection.ready.wait(0.5) and connection.failure:
                # A broker that has just restarted would hand the backlog to nobody.
                self._closing.wait(_SUBSCRIBERS_RETURN_S)

    def _send(self, queued: QueuedMessage) -> bool:
        with self._faults.contained("events"):
            try:
                if person := queued.payload.get("person"):
                    person = person | {"name": self._name_of(person["id"]) or REMOVED}
                self._connection.deliver(queued.topic, encoded(queued.payload | {"person": person}))
            except Unavailable:
                return False
            except UserError as error:
                self._faults.report("events", str(error))
                return False
            self._outbox.remove(queued.number)
            self._faults.clear("events")
            return True
        return False
