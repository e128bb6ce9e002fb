"""What each part of a fleet's node works with. The parts have no threads: whoever owns them calls `step`."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from edged.api import Bus, Message, UserError
from edged.gallery import Gallery
from edged.services.fleet.channel import Channel
from edged.services.fleet.membership import Membership


class Link(Bus, Protocol):
    def flush(self, within_s: float) -> None:
        """Wait for the broker to take what was published at QoS 1."""

    def oversize(self, topic: str, payload: bytes) -> str | None:
        """Why the broker would not take a message of this size, if so."""


class TooLarge(UserError):
    """The broker's packet limit has to be raised. Other messages can still be sent."""


@dataclass(frozen=True, slots=True)
class FleetContext:
    node: str
    gallery: Gallery
    link: Link
    channel: Channel
    clock: Callable[[], float] = time.monotonic
    wake: threading.Event = field(default_factory=threading.Event)
    """Set when a step would have something to do."""

    def send(self, topic: str, content: bytes, *, retain: bool = False) -> bool:
        """What is retained has to arrive, so for that the caller gets `TooLarge`."""
        sealed = self.channel.seal(topic, content)
        if retain and (why := self.link.oversize(topic, sealed)):
            raise TooLarge(why)
        return self.link.publish(topic, sealed, qos=int(retain), retain=retain)

    def still_a_member(self) -> bool:
        """A command may have changed the node's fleet or keys a moment ago."""
        return Membership.of(self.gallery) == self.channel.membership


class Inbox:
    """A topic's newest messages, held for the next step."""

    def __init__(
        self, context: FleetContext, topic: str, size: int = 4, qos: int = 0, max_bytes: float = math.inf
    ) -> None:
        self._messages: deque[Message] = deque(maxlen=size)
        self._wake, self._max_bytes = context.wake, max_bytes
        self.close = context.link.subscribe(topic, self._receive, qos=qos)

    def _receive(self, message: Message) -> None:
        if len(message.payload) <= self._max_bytes:
            self._messages.append(message)
            self._wake.set()

    def take(self) -> Iterator[Message]:
        for _ in range(len(self._messages)):
            yield self._messages.popleft()


class Reconnection:
    """Whether the link has come up since this was last asked."""

    def __init__(self, context: FleetContext) -> None:
        self._pending: deque[bool] = deque(maxlen=1)
        self._wake = context.wake
        self.close = context.link.on_connect(self._announce)

    def _announce(self) -> None:
        self._pending.append(True)
        self._wake.set()

    def happened(self) -> bool:
        return bool(self._pending) and self._pending.pop()
