"""The bus: a connection to the broker that comes back for ever, with its subscriptions."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from paho.mqtt.client import topic_matches_sub
from paho.mqtt.enums import MQTTProtocolVersion

from edged.api import Message, Unavailable, UserError, new_id, read_secret
from edged.health import Faults
from edged.services.mqtt.options import MqttOptions
from edged.services.mqtt.session import NoHandshake, Session, tls_context

_LONGEST_PAUSE_S = 5
_SETTLED_S = 10


class _Subscription(NamedTuple):
    topic: str
    qos: int
    receive: Callable[[Message], None]


class Connection:
    """An `edged.api.Bus`. Only the daemon gives a `will_topic`, and only it takes the node's client id."""

    def __init__(
        self, options: MqttOptions, node: str, faults: Faults, will_topic: str | None = None
    ) -> None:
        # A file that cannot be read is the config's fault, so find out now. Each attempt reads them again.
        read_secret(options.password, options.password_file)
        if options.encrypted:
            tls_context(options)
        self._options, self._faults, self._will_topic = options, faults, will_topic
        self._client_id = f"edged-{node}" if will_topic else f"edged-{new_id()[:12]}"
        self._subscriptions: dict[object, _Subscription] = {}
        self._announcers: dict[object, Callable[[], None]] = {}
        self._session: Session | None = None
        self._refusals: dict[str, str] = {}
        """By topic, until a message on it gets through or the next connection."""
        self._lock, self._refusing = threading.Lock(), threading.Lock()
        self._closing = threading.Event()
        self.tried = threading.Event()
        """Set once the first attempt has succeeded or failed."""
        self.ready = threading.Event()
        """Set while connected, from when everything has been announced."""
        self.failure: str | None = None
        """Why the connection last failed, if it ever has."""

    def start(self) -> None:
        threading.Thread(target=self._keep_connected, name="mqtt", daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        if session := self._session:
            session.close()

    def publish(self, topic: str, payload: bytes, *, qos: int = 0, retain: bool = False) -> bool:
        session = self._session
        return bool(session and session.alive and session.publish(topic, payload, qos, retain))

    def oversize(self, topic: str, payload: bytes) -> str | None:
        """Why the broker would not take a message of this size, if it has said so."""
        session = self._session
        return session.oversize(topic, payload) if session else None

    def flush(self, within_s: float) -> None:
        """Wait for the broker to take what was published at QoS 1."""
        if session := self._session:
            session.flush(within_s)

    def deliver(self, topic: str, payload: bytes) -> None:
        """Return once the broker has taken the message. `UserError` if it will not."""
        if (session := self._session) is None:
            raise Unavailable("not connected")
        session.deliver(topic, payload)

    def subscribe(
        self, topic: str, receive: Callable[[Message], None], *, qos: int = 0
    ) -> Callable[[], None]:
        key = object()
        with self._lock:
            self._subscriptions[key] = _Subscription(topic, qos, receive)
            if self._session:
                self._session.subscribe(topic, qos)

        def cancel() -> None:
            with self._lock:
                self._subscriptions.pop(key, None)
                if self._session and all(other.topic != topic for other in self._subscriptions.values()):
                    self._session.unsubscribe(topic)

        return cancel

    def on_connect(self, announce: Callable[[], None]) -> Callable[[], None]:
        key = object()
        with self._lock:
            self._announcers[key] = announce
            connected = self._session is not None
        if connected:
            announce()

        def cancel() -> None:
            self._announcers.pop(key, None)

        return cancel

    def _receive(self, message: Message) -> None:
        for topic, _, receive in self._subscriptions.copy().values():
            # Matching is slow, and a fleet's follower holds dozens of exact topics.
            if topic == message.topic or (
                ("+" in topic or "#" in topic) and topic_matches_sub(topic, message.topic)
            ):
                with self._faults.contained(f"receiver of {topic}"):
                    receive(message)

    def _settled(self, topic: str, refusal: str | None) -> None:
        with self._refusing:
            if refusal:
                self._refusals[topic] = refusal
            elif self._refusals.pop(topic, None) is None:
                return
            self._faults.update("publishing", next(iter(self._refusals.values()), None))

    def _keep_connected(self) -> None:
        pause_s = 0.25
        while not self._closing.is_set():
            began = time.monotonic()
            try:
                try:
                    self._serve(MQTTProtocolVersion.MQTTv5)
                except NoHandshake:
                    self._serve(MQTTProtocolVersion.MQTTv311)
            except (Unavailable, UserError, ValueError) as error:
                self.failure = "{}:{}: {}".format(*self._options.address, error)
                if not self._closing.is_set():
                    self._faults.report("broker", self.failure)
            self.tried.set()
            pause_s = 0.5 if time.monotonic() - began > _SETTLED_S else min(2 * pause_s, _LONGEST_PAUSE_S)
            self._closing.wait(pause_s)

    def _serve(self, version: MQTTProtocolVersion) -> None:
        session = Session(
            self._options, self._client_id, self._will_topic, version, self._receive, self._settled
        )
        try:
            session.open()
            if self._closing.is_set():
                return
            self._adopt(session)
            began = time.monotonic()
            while session.alive:
                session.ended.wait(1)
            hint = "; has another node the same name?" if time.monotonic() - began < _SETTLED_S else ""
            raise Unavailable(f"the connection was lost{hint}")
        finally:
            self.ready.clear()
            with self._lock:
                self._session = None
            session.close()

    def _adopt(self, session: Session) -> None:
        with self._refusing:
            self._refusals.clear()
            self._faults.clear("publishing")
        with self._lock:
            self._session = session
            for topic, qos, _ in self._subscriptions.values():
                session.subscribe(topic, qos)
            announcers = self._announcers.copy()
        for announce in announcers.values():
            with self._faults.contained("announcement"):
                announce()
        self._faults.clear("broker")
        self.ready.set()
        self.tried.set()


@contextmanager
def guest_connection(options: MqttOptions, node: str) -> Iterator[Connection]:
    """For a command: connected now or not at all, and without disturbing the daemon's connection."""
    connection = Connection(options, node, Faults(logged=False))
    connection.start()
    try:
        connection.tried.wait()
        if not connection.ready.is_set():
            raise Unavailable(f"broker {connection.failure}")
        yield connection
    finally:
        connection.close()
