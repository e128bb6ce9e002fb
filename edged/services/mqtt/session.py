"""One connection to the broker, from its handshake to its end."""

import math
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edged.api import Message, Unavailable, UserError, read_secret
from edged.services.mqtt.options import MqttOptions

MAX_MESSAGE_BYTES = 16 * 2**20
_HANDSHAKE_S = 5
_PROMPT_S = 0.3
_TOO_NEW = "Unsupported protocol version"
_PUBLISH_OVERHEAD_BYTES = 10
"""A packet's type and length, the topic's length, the packet's id and an empty list of properties."""


class NoHandshake(Unavailable):
    """The port is open, but what listens there did not answer in this version of MQTT."""


def tls_context(options: MqttOptions) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=options.ca_file)
        # Python 3.13's strict mode refuses the authorities that Mosquitto's own guide has people make.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if options.cert_file:
            context.load_cert_chain(options.cert_file, options.key_file, password="")
    except OSError as error:
        files = ", ".join(map(str, filter(None, (options.ca_file, options.cert_file, options.key_file))))
        raise UserError(f"mqtt: cannot use the certificates in {files}: {error.strerror}") from None
    return context


def _refusal(topic: str, answer: ReasonCode | None) -> str | None:
    if answer is None or not answer.is_failure:
        return None
    return f"the broker refuses messages on {topic} ({answer}); check its ACL"


class Session:
    """It is never reconnected, because paho would then resend what it had queued, however late."""

    def __init__(
        self,
        options: MqttOptions,
        client_id: str,
        will_topic: str | None,
        version: MQTTProtocolVersion,
        receive: Callable[[Message], None],
        settled: Callable[[str, str | None], None] = lambda topic, refusal: None,
    ) -> None:
        """`settled` is told of each published topic, with the reason if the message did not get through."""
        self.packet_limit = math.inf
        """In bytes. Only an MQTT 5 broker tells, and it hangs up on whoever sends more."""
        self.ended = threading.Event()
        self._answered = threading.Event()
        self._answer: ReasonCode | None = None
        # By packet id. The broker's answer can come before paho has told the sender that id.
        self._unanswered: dict[int, str] = {}
        self._unclaimed: dict[int, ReasonCode] = {}
        self._matching = threading.Lock()
        self._latest: MQTTMessageInfo | None = None
        self._receive, self._settled = receive, settled
        self._options, self._version = options, version
        client = self._client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=version, reconnect_on_failure=False
        )
        client.connect_timeout = _HANDSHAKE_S
        client.max_queued_messages_set(20_000)
        if options.username:
            client.username_pw_set(options.username, read_secret(options.password, options.password_file))
        if options.encrypted:
            client.tls_set_context(tls_context(options))
        if will_topic:
            client.will_set(will_topic, "offline", qos=1, retain=True)

    def open(self) -> None:
        limits = None
        if self._version == MQTTProtocolVersion.MQTTv5:
            limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            limits.MaximumPacketSize = MAX_MESSAGE_BYTES
        self._connect(limits)
        if self._answered.wait(_PROMPT_S) or not (limits and self._refuses_a_bare_greeting()):
            self._answered.wait(_HANDSHAKE_S)
        if self._answer is None or self._answer == _TOO_NEW:
            raise NoHandshake("no answer in MQTT; check the port, `tls` and any client certificate")
        if self._answer.is_failure:
            raise Unavailable(f"it refused this node: {self._answer}")

    def _connect(self, limits: Properties | None) -> None:
        client = self._client
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_message, client.on_publish = self._on_message, self._on_publish
        try:
            client.connect(*self._options.address, self._options.keepalive_s, properties=limits)
        except ssl.SSLCertVerificationError as error:
            raise Unavailable(f"its certificate is not trusted: {error.verify_message}") from None
        except (OSError, UnicodeError) as error:
            raise Unavailable(getattr(error, "strerror", None) or str(error)) from None
        if isinstance(link := client.socket(), socket.socket):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.loop_start()

    def _refuses_a_bare_greeting(self) -> bool:
        """An MQTT 3 broker may choke silently on 5's properties; without them, it says that 5 is too new."""
        anonymous = self._options.model_copy(update={"username": None})
        with closing(Session(anonymous, "", None, self._version, self._receive)) as bare:
            bare._connect(None)
            bare._answered.wait(_HANDSHAKE_S)
            return bare._answer is not None and bare._answer == _TOO_NEW

    @property
    def alive(self) -> bool:
        # paho's thread dies without a callback on a packet that it cannot parse.
        return not self.ended.is_set() and self._client._thread is not None

    def oversize(self, topic: str, payload: bytes) -> str | None:
        """Why the broker would not take a message of this size, if so."""
        size = len(topic.encode()) + len(payload) + _PUBLISH_OVERHEAD_BYTES
        if size <= self.packet_limit:
            return None
        return f"{size:,} bytes are over the broker's `max_packet_size` of {self.packet_limit:,}; raise it"

    def publish(self, topic: str, payload: bytes, qos: int, retain: bool) -> bool:
        if why := self.oversize(topic, payload):
            self._settled(topic, f"a message on {topic} was not sent: {why}")
            return False
        if (sent := self._send(topic, payload, qos, retain)) is None:
            return False
        with self._matching:
            if (answer := self._unclaimed.pop(sent.mid, None)) is None:
                self._unanswered[sent.mid] = topic
                return True
        self._settled(topic, _refusal(topic, answer))
        return True

    def _send(self, topic: str, payload: bytes, qos: int, retain: bool) -> MQTTMessageInfo | None:
        sent = self._client.publish(topic, payload, qos, retain)
        if sent.rc != MQTTErrorCode.MQTT_ERR_SUCCESS:
            return None
        if qos:
            self._latest = sent
        return sent

    def flush(self, within_s: float) -> None:
        if self._latest is not None and self.alive:
            self._latest.wait_for_publish(within_s)

    def deliver(self, topic: str, payload: bytes) -> None:
        """Publish at QoS 1, and return once the broker has taken the message."""
        if why := self.oversize(topic, payload):
            raise UserError(f"a message on {topic} was not sent: {why}")
        sent = self._send(topic, payload, 1, False)
        try:
            while sent and self.alive and not sent.is_published():
                sent.wait_for_publish(0.2)
            if not sent or not sent.is_published():
                raise Unavailable("the connection was lost")
        except RuntimeError:
            raise Unavailable("the connection was lost") from None
        if refusal := _refusal(topic, self._unclaimed.pop(sent.mid, None)):
            raise UserError(refusal)

    def subscribe(self, topic: str, qos: int) -> None:
        self._client.subscribe(topic, qos)

    def unsubscribe(self, topic: str) -> None:
        self._client.unsubscribe(topic)

    def close(self) -> None:
        client = self._client
        if client.disconnect() == MQTTErrorCode.MQTT_ERR_SUCCESS:
            self.ended.wait(0.3)
        self.ended.set()
        # paho closes its sockets only when it is freed, which a cycle through these would put off.
        client.on_connect = client.on_disconnect = client.on_message = client.on_publish = None

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, more: Any) -> None:
        self.packet_limit = getattr(more, "MaximumPacketSize", math.inf)
        self._answer = reason
        self._answered.set()

    def _on_disconnect(self, *_: Any) -> None:
        self.ended.set()
        self._answered.set()

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if len(message.payload) <= MAX_MESSAGE_BYTES:  # MQTT 3 has no way to tell the broker our limit.
            self._receive(Message(message.topic, bytes(message.payload), message.retain))

    def _on_publish(self, _client: Client, _data: Any, mid: int, reason: ReasonCode, _more: Any) -> None:
        with self._matching:
            if (topic := self._unanswered.pop(mid, None)) is None:
                self._unclaimed[mid] = reason
                return
        self._settled(topic, _refusal(topic, reason))
