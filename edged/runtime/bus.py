"""The one stream of visit updates, events and frames, and who gets it."""

import threading
from collections import Counter

from edged.api import Event, FrameResult, Service, VisitUpdate
from edged.health import Faults


class EventBus:
    """Services are called in the order in which they subscribed. One that raises stops no other."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._services: dict[str, Service] = {}
        self._counting = threading.Lock()
        self.counts: Counter[tuple[str, str]] = Counter()
        """Events so far, by camera and type."""

    def subscribe(self, name: str, service: Service) -> None:
        self._services = self._services | {name: service}

    def event(self, event: Event) -> None:
        with self._counting:
            self.counts[event.camera, event.event_type] += 1
        for name, service in self._services.items():
            with self._faults.contained(name):
                service.on_event(event)

    def update(self, update: VisitUpdate) -> None:
        with self._counting:
            self.counts.update((event.camera, event.event_type) for event in update.events)
        for name, service in self._services.items():
            with self._faults.contained(name):
                service.on_visit(update)
            for event in update.events:
                with self._faults.contained(name):
                    service.on_event(event)

    def frame(self, result: FrameResult) -> None:
        for update in result.updates:
            self.update(update)
        for name, service in self._services.items():
            with self._faults.contained(name):
                service.on_frame(result)

    def wants_full_rate(self, camera: str, visit: str) -> bool:
        return any(service.wants_full_rate(camera, visit) for service in self._services.values())
