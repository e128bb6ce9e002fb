"""All that a node says on MQTT."""

import threading
from collections.abc import Callable, Mapping

from edged.api import Event, Message, rounded
from edged.config import Config
from edged.config.mqtt import MqttOptions
from edged.mqtt import discovery
from edged.mqtt.connection import Connection
from edged.mqtt.courier import Courier
from edged.mqtt.outbox import Outbox
from edged.mqtt.snapshots import Snapshots
from edged.mqtt.topics import Topics, encoded
from edged.pipeline import Step
from edged.troubles import Troubles


class Publisher:
    def __init__(
        self, config: Config, options: MqttOptions, name_of: Callable[[str], str | None], troubles: Troubles
    ) -> None:
        self._config, self._options = config, options
        self._topics = Topics(config.node)
        self.bus = Connection(options, config.node, troubles, will_topic=self._topics.status)
        self.outbox = Outbox(config.data_dir / "outbox" / config.node, options.outbox_events, troubles)
        self._courier = Courier(self.outbox, self.bus, name_of, troubles)
        self._retained = {self._topics.status: b"online"}
        self._snapshots = Snapshots()
        self._lock = threading.Lock()

    def start(self, forget_other_cameras: bool) -> None:
        self._courier.start()
        self.bus.on_connect(self._announce)
        if self._options.home_assistant:
            self.bus.subscribe(f"{self._options.discovery_prefix}/status", self._on_home_assistant_status)
        if forget_other_cameras:
            self.bus.subscribe(self._topics.camera("+", "status"), self._on_camera_status)
        self.bus.start()

    def close(self) -> None:
        for camera in self._config.camera:
            self.camera_state(camera, online=False, occupied=False)
        self._retain(self._topics.status, b"offline")
        self.bus.flush(0.5)
        self._courier.close()
        self.bus.close()

    def event(self, event: Event) -> None:
        if event.door is None:
            if picture := self._snapshots.jpeg_for(event):  # first, so that an alert finds it there
                self.bus.publish(self._topics.camera(event.camera, "snapshot"), picture)
            self._courier.post(self._topics.camera(event.camera, "event"), event)
        else:
            self.bus.publish(self._topics.door(event.door, test=event.test), encoded(event.payload()))

    def step(self, camera: str, step: Step) -> None:
        """What the owner has opted into. Call it before `event`."""
        for look in step.looks if self._options.scores else ():
            best = next(iter(look.verdict.candidates), None)
            payload = {
                "schema": 1,
                "node": self._config.node,
                "camera": camera,
                "visit": look.visit,
                "frame": step.frame.index,
                **look.verdict.payload(),
                "look_score": best and rounded(best.look_score),
                "box": [int(value) for value in look.face.box],
            }
            payload.pop("candidates", None)  # Whom a stranger resembles is nobody's business.
            self.bus.publish(self._topics.camera(camera, "scores"), encoded(payload))
        if self._options.snapshots:
            self._snapshots.see(camera, step)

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

    def _describe(self, *gone_cameras: str) -> None:
        if self._options.home_assistant:
            topic = discovery.config_topic(self._options.discovery_prefix, self._config.node)
            self.bus.publish(topic, encoded(discovery.device(self._config, gone_cameras)), qos=1, retain=True)

    def _on_home_assistant_status(self, message: Message) -> None:
        if message.payload == b"online":
            self._announce()

    def _on_camera_status(self, message: Message) -> None:
        """Tidy up after a camera that an earlier config had."""
        camera = message.topic.split("/")[2]
        if message.retained and camera not in self._config.camera:
            for leaf in ("status", "occupancy"):
                self.bus.publish(self._topics.camera(camera, leaf), b"", qos=1, retain=True)
            self._describe(camera)
            self._describe()
