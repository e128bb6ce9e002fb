"""Each person's last camera and time, kept on the broker for as long as they are enrolled."""

import json
import re
import threading
from collections.abc import Iterable
from contextlib import suppress

from edged.api import Event, Message, Service, timestamp
from edged.parallel import every
from edged.services.context import NodeContext
from edged.services.mqtt.options import Topics, encoded
from edged.services.mqtt.publisher import Publisher
from edged.storage.database import Damaged

MOST_PEOPLE = 500
"""Their entities are all in one message, and a broker sends only so many retained ones to a subscriber."""
_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


class LastSeen(Service):
    """The broker also keeps the ids that were announced, so a removal is made good even after a restart.

    Unless it is `enabled`, it only removes what an earlier run announced.
    """

    def __init__(self, node: NodeContext, publisher: Publisher, enabled: bool) -> None:
        self._node, self._publisher, self._enabled = node, publisher, enabled
        self._topics, self._bus = Topics(node.name), publisher.bus
        self._lock = threading.Lock()
        self._revision: int | None = None
        self._names: dict[str, str] = {}
        self._seen: dict[str, bytes] = {}
        self._on_broker: set[str] = set()
        self._outdated = False
        self._bus.subscribe(self._topics.people, self._on_list)
        self._bus.subscribe(self._topics.person("+"), self._on_seen)
        self._bus.on_connect(self._on_connect)
        self._stop = every(0.25, self._follow, "last seen")

    def close(self) -> None:
        self._stop()

    def on_event(self, event: Event) -> None:
        if event.person and not event.door and not event.test:
            with self._lock:
                if (person_id := event.person.id) in self._names and self._node.cameras[event.camera].live:
                    self._seen[person_id] = encoded({"camera": event.camera, "time": timestamp(event.time)})
                    self._retain(self._topics.person(person_id), self._seen[person_id])

    def _on_connect(self) -> None:
        self._outdated = True

    def _on_list(self, message: Message) -> None:
        with suppress(ValueError, TypeError):
            self._note(json.loads(message.payload) if message.retained else ())

    def _on_seen(self, message: Message) -> None:
        if message.retained and message.payload:
            person_id = message.topic.split("/")[3]
            with self._lock:
                self._seen.setdefault(person_id, message.payload)
            self._note([person_id])

    def _note(self, ids: Iterable[str]) -> None:
        with self._lock:
            self._on_broker.update(filter(_ID.fullmatch, ids))

    def _follow(self) -> None:
        with self._node.faults.contained("last seen"), suppress(Damaged):  # The storage monitor reports it.
            names = self._enrolled()
            with self._lock:
                self._outdated |= names != self._names
                self._names, gone = names, self._on_broker - names.keys()
                if (gone or (self._outdated and names)) and self._bus.ready.is_set():
                    self._announce(gone)

    def _enrolled(self) -> dict[str, str]:
        gallery = self._node.gallery
        if not self._enabled or (revision := gallery.revision) == self._revision:
            return self._names
        people = [person for person in gallery.people() if not person.withdrawn and _ID.fullmatch(person.id)]
        too_many = len(people) > MOST_PEOPLE
        text = f"`people = true` in [mqtt] is for up to {MOST_PEOPLE} people; the others have no entities"
        self._node.faults.update("people's entities", text if too_many else None)
        people.sort(key=lambda person: person.id not in self._on_broker)
        self._revision = revision
        return {person.id: person.name for person in people[:MOST_PEOPLE]}

    def _announce(self, gone: set[str]) -> None:
        self._outdated = False
        self._publisher.describe_people(self._names, gone)
        for person_id in gone:
            self._seen.pop(person_id, None)
            self._retain(self._topics.person(person_id), b"")
        for person_id, payload in self._seen.items():
            self._retain(self._topics.person(person_id), payload)
        self._on_broker |= self._names.keys()
        if self._retain(self._topics.people, encoded(sorted(self._names)) if self._names else b""):
            self._on_broker -= gone

    def _retain(self, topic: str, payload: bytes) -> bool:
        return self._bus.publish(topic, payload, qos=1, retain=True)
