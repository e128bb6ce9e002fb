"""Where a node's events go: the broker, the sinks, and whoever listens inside the process."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

from edged.api import Context, Event, SinkOptions
from edged.config import Config
from edged.mqtt.publisher import Publisher
from edged.pipeline import Step
from edged.registry import installed
from edged.runtime.sinks import SinkQueue
from edged.troubles import Troubles

log = logging.getLogger(__name__)

T = TypeVar("T")
_BROKER_PATIENCE_S = 10


def _enlist(callbacks: dict[object, T], callback: T) -> Callable[[], None]:
    key = object()
    callbacks[key] = callback

    def cancel() -> None:
        callbacks.pop(key, None)

    return cancel


class Outlets:
    def __init__(self, config: Config, publisher: Publisher | None, troubles: Troubles) -> None:
        self._config, self._publisher, self._troubles = config, publisher, troubles
        self._sinks: list[SinkQueue] = []
        self._listeners: dict[object, Callable[[Event], None]] = {}
        self._observers: dict[object, Callable[[str, Step], None]] = {}
        self._counting = threading.Lock()
        self.counts: Counter[tuple[str, str]] = Counter()
        """Events so far, by camera and type."""

    def start(self, context: Context, hang_s: float) -> None:
        sinks: dict[str, Any] = self._config.sink
        if not sinks and not self._publisher:
            sinks = {"stdout": installed().find(SinkOptions.kind, "stdout")()}
        for name, options in sinks.items():
            self._sinks.append(SinkQueue(name, options.build(context), self._troubles, hang_s))

    def listen(self, callback: Callable[[Event], None]) -> Callable[[], None]:
        return _enlist(self._listeners, callback)

    def observe(self, callback: Callable[[str, Step], None]) -> Callable[[], None]:
        return _enlist(self._observers, callback)

    def event(self, event: Event) -> None:
        if self._publisher:  # First, so that whatever a sink has shown is safe in the outbox.
            self._publisher.event(event)
        camera = self._config.camera.get(event.camera)
        for sink in self._sinks:
            sink.put(event, patient=camera is not None and not camera.live)
        with self._counting:
            self.counts[event.camera, event.event_type] += 1
        for listener in self._listeners.copy().values():
            with self._troubles.contained("listener"):
                listener(event)

    def step(self, camera: str, step: Step) -> None:
        if self._publisher and step.looks:
            with self._troubles.contained("scores and snapshots"):
                self._publisher.step(camera, step)
        for event in step.events:
            self.event(event)
        for observer in self._observers.copy().values():
            with self._troubles.contained("observer"):
                observer(camera, step)

    @property
    def dropped(self) -> int:
        lost = self._publisher.outbox.dropped if self._publisher else 0
        return lost + sum(sink.dropped for sink in self._sinks)

    @property
    def sink_failed(self) -> bool:
        return any(sink.dropped or sink.stuck for sink in self._sinks)

    def check(self) -> None:
        for sink in self._sinks:
            sink.check()

    def drained(self, since_s: float) -> bool:
        """Whether all has gone out that is going to, given that nothing new came after `since_s`."""
        if not all(sink.idle or sink.stuck for sink in self._sinks):
            return False
        if not self._publisher or not (outbox := self._publisher.outbox):
            return True
        return time.monotonic() - max(since_s, outbox.moved_s) > _BROKER_PATIENCE_S

    def close(self, within_s: float) -> None:
        deadline_s = time.monotonic() + within_s
        for sink in self._sinks:
            sink.close()
        if publisher := self._publisher:
            while publisher.outbox and publisher.bus.ready.is_set() and time.monotonic() < deadline_s:
                time.sleep(0.01)
            if waiting := len(publisher.outbox):
                log.warning("%d events wait in the outbox, and will be sent on the next run.", waiting)
        for sink in self._sinks:
            sink.join(max(0.05, deadline_s - time.monotonic()))
