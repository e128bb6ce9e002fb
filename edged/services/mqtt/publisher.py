"""All that a node says on MQTT."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from edged.api import Event, FrameResult, Message, Service, VisitUpdate, rounded
from edged.api.photos import snapshot
from edged.health import Faults
from edged.services.mqtt import discovery
from edged.services.mqtt.connection import Connection
from edged.services.mqtt.options import MqttOptions, Topics, encoded
from edged.services.mqtt.outbox import Outbox, OutboxSender

log = logging.getLogger(__name__)


class Publisher(Service):
    def __init__(
        self,
        options: MqttOptions,
        node: str,
        data_dir: Path,
        cameras: Collection[str],
        doors: Collection[str],
        name_of: Callable[[str], str | None],
        faults: Faults,
    ) -> None:
        self._options, self._node, self._cameras, self._doors = options, node, cameras, doors
        self._topics = Topics(node)
        self.bus = Connection(options, node, faults, will_topic=self._topics.status)
        self.outbox = Outbox(data_dir / "outbox" / node, options.outbox_events, faults)
        self._sender = OutboxSender(self.outbox, self.bus, name_of, faults)
        self._retained = {self._topics.status: b"online"}
        self._people: Mapping[str, str] = {}
        self._lock, self._describing = threading.Lock(), threading.Lock()

    def start(self, forget_other_cameras: bool) -> None:
        self._sender.start()
        self.bus.on_connect(self._announce)
        if self._options.home_assistant:
            self.bus.subscribe(f"{self._options.discovery_prefix}/status", self._on_home_assistant_status)
        if forget_other_cameras:
            self.bus.subscribe(self._topics.camera("+", "status"), self._on_camera_status)
        self.bus.start()

    def close(self) -> None:
        for camera in self._cameras:
            self.camera_state(camera, online=False, occupied=False)
        self._retain(self._topics.status, b"offline")
        self.bus.flush(0.5)
        self._sender.close()
        self.bus.close()

    def on_event(self, event: Event) -> None:
        if event.door is None:
            self._sender.post(self._topics.camera(event.camera, "event"), event)
        else:
            self.bus.publish(self._topics.door(event.door, test=event.test), encoded(event.payload()))

    def on_visit(self, update: VisitUpdate) -> None:
        """What the owner has opted into. The picture goes first, so that an alert finds it there."""
        if self._options.snapshots and (picture := snapshot(update)):
            self.bus.publish(self._topics.camera(update.camera, "snapshot"), picture)

    def on_frame(self, result: FrameResult) -> None:
        for look in result.looks if self._options.scores else ():
            best = next(iter(look.verdict.candidates), None)
            payload = {
                "schema": 1,
                "node": self._node,
                "camera": result.camera,
                "visit": look.visit,
                "frame": result.frame.index,
                **look.verdict.payload(),
                "look_score": best and rounded(best.look_score),
                "box": [int(value) for value in look.face.box],
            }
            payload.pop("candidates", None)  # Whom a stranger resembles is nobody's business.
            self.bus.publish(self._topics.camera(result.camera, "scores"), encoded(payload))

    def flush(self, within_s: float) -> None:
        deadline_s = time.monotonic() + within_s
        while self.outbox and self.bus.ready.is_set() and time.monotonic() < deadline_s:
            time.sleep(0.01)
        if waiting := len(self.outbox):
            log.warning("%d events wait in the outbox, and will be sent on the next run.", waiting)

    def camera_state(self, camera: str, online: bool, occupied: bool) -> None:
        self._retain(self._topics.camera(camera, "status"), b"online" if online else b"offline")
        self._retain(self._topics.camera(camera, "occupancy"), b"ON" if occupied else b"OFF")

    def health(self, summary: Mapping[str, object]) -> None:
        self._retain(self._topics.health, encoded({"schema": 1, **summary}))

    def _retain(self, topic: str, payload: bytes) -> None:
        with self._lock:
            if self._retained.get(topic) != payload:
                self._retained[topic] = payload
                self.bus.publish(topic, payload, qos=1, retain=True)

    def _announce(self) -> None:
        self._describe()
        with self._lock:
            for topic, payload in self._retained.items():
                self.bus.publish(topic, payload, qos=1, retain=True)

    def describe_people(self, names: Mapping[str, str], gone: Collection[str]) -> None:
        """Give entities to these people, by id, and take them from those who are `gone`."""
        self._people = names
        if gone:
            self._describe(discovery.without_people(gone))
        self._describe()

    def _describe(self, removals: discovery.Components | None = None) -> None:
        if self._options.home_assistant:
            topic = discovery.config_topic(self._options.discovery_prefix, self._node)
            with self._describing:  # Else an older list, with a removed name, could be the one that stays.
                device = discovery.device(
                    self._node, self._cameras, self._doors, self._options.snapshots, self._people
                )
                device["cmps"] |= removals or {}
                self.bus.publish(topic, encoded(device), qos=1, retain=True)

    def _on_home_assistant_status(self, message: Message) -> None:
        if message.payload == b"online":
            self._announce()

    def _on_camera_status(self, message: Message) -> None:
        """Tidy up after a camera that an earlier config had."""
        camera = message.topic.split("/")[2]
        if message.retained and camera not in self._cameras:
            for leaf in ("status", "occupancy"):
                self.bus.publish(self._topics.camera(camera, leaf), b"", qos=1, retain=True)
            self._describe(discovery.without_camera(camera))
            self._describe()
