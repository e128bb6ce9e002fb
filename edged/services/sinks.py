"""Each sink has a thread and a bounded queue, so a slow or broken one holds up nothing else."""

import threading
import time
from collections import deque
from collections.abc import Container
from dataclasses import replace

from edged.api import Event, Service, Sink, VisitUpdate
from edged.api.photos import snapshot
from edged.health import SHOWN_S, Faults

CAPACITY = 1000


def wants_pictures(sink: Sink) -> bool:
    return bool(getattr(sink, "wants_pictures", False))


def destinations(name: str, sink: Sink) -> dict[str, Sink]:
    """A sink may have `parts`, by name, that take its place so that none has to wait for another."""
    return {f"{name} {label}": part for label, part in getattr(sink, "parts", {}).items()} or {name: sink}


class SinkQueue(Service):
    def __init__(
        self, name: str, sink: Sink, faults: Faults, hang_s: float, recordings: Container[str]
    ) -> None:
        self._recordings = recordings
        self._part, self._sink, self._faults, self._hang_s = f"sink {name}", sink, faults, hang_s
        self._events: deque[Event] = deque()
        self._pictures: dict[str, bytes] = {}
        """By event, from an update until its events follow."""
        self._changed = threading.Condition()
        self._sending_since_s: float | None = None
        self._closing = False
        self._thread = threading.Thread(target=self._work, name=self._part, daemon=True)
        self.dropped = 0
        self._thread.start()

    @property
    def stuck(self) -> bool:
        since_s = self._sending_since_s
        return since_s is not None and time.monotonic() - since_s > self._hang_s

    @property
    def idle(self) -> bool:
        with self._changed:
            return not self._events and self._sending_since_s is None

    def on_visit(self, update: VisitUpdate) -> None:
        if wants_pictures(self._sink) and (picture := snapshot(update)):
            self._pictures[update.events[0].id] = picture

    def on_event(self, event: Event) -> None:
        """A recording waits for room, for as long as the sink is getting anywhere."""
        if picture := self._pictures.pop(event.id, None):
            event = replace(event, picture=picture)
        patient = event.camera in self._recordings
        with self._changed:
            while patient and len(self._events) >= CAPACITY and not self.stuck and not self._closing:
                self._changed.wait(0.1)
            if len(self._events) >= CAPACITY:
                self._events.popleft()
                self.dropped += 1
                self._faults.report(self._part, "too slow; its oldest events are dropped", for_s=SHOWN_S)
            self._events.append(event)
            self._changed.notify_all()

    def check(self) -> None:
        if self.stuck:
            self._faults.report(self._part, f"has not returned for {self._hang_s:g} s", for_s=1)

    def close(self) -> None:
        """The sink gets what is queued, and is then closed."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def join(self, within_s: float) -> None:
        self._thread.join(within_s)

    def _work(self) -> None:
        while (event := self._next()) is not None:
            sent = False
            with self._faults.contained(self._part):
                self._sink.send(event)
                sent = True
            with self._changed:
                self.dropped += not sent
        with self._faults.contained(self._part):
            self._sink.close()

    def _next(self) -> Event | None:
        with self._changed:
            self._sending_since_s = None
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._events or self._closing)
            if not self._events:
                return None
            self._sending_since_s = time.monotonic()
            return self._events.popleft()
