"""Pictures that arrive on an MQTT topic."""

import queue
import re
import time
from collections.abc import Generator
from itertools import count

from pydantic import field_validator

from edged.api import Bus, Context, Frame, Message, Source, SourceOptions, UserError
from edged_plugins.sources._options import MAX_PICTURE_BYTES, TOO_MANY_BYTES, load_picture

_MOST_WAITING = 8
_LEVEL = r"(\+|[^/+#\x00-\x1f]*)"


class Pictures:
    def __init__(self, bus: Bus, topic: str) -> None:
        self._waiting: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        """None stands for a picture that was too large to keep."""
        self._dropped = False
        self._count = count()
        bus.subscribe(topic, self._receive)

    def _receive(self, message: Message) -> None:
        if message.retained or not message.payload:  # A retained picture shows someone who left long ago.
            return
        if self._waiting.qsize() >= _MOST_WAITING:
            self._dropped = True
        else:
            self._waiting.put(message.payload if len(message.payload) <= MAX_PICTURE_BYTES else None)

    def frames(self) -> Generator[Frame, None, None]:
        """Ends after a quiet moment, so that the reader can stop."""
        while True:
            try:
                payload = self._waiting.get(timeout=0.3)
            except queue.Empty:
                break
            try:
                if payload is None:
                    raise UserError(TOO_MANY_BYTES)
                bgr = load_picture(payload)
            except UserError as error:
                raise UserError(f"a message was skipped: {error}") from None
            yield Frame(bgr, time.monotonic(), next(self._count))
        if self._dropped:
            self._dropped = False
            raise UserError("pictures came faster than they could be examined, and some were skipped")


class MqttPicturesOptions(SourceOptions):
    """Pictures from a doorbell or Frigate on the node's broker: "mqtt:TOPIC". A burst is one visit."""

    use = "mqtt"
    continuous = False

    @classmethod
    def accepts(cls, url: str) -> bool:
        return url.startswith("mqtt:")

    @field_validator("url")
    @classmethod
    def _names_a_topic(cls, url: str) -> str:
        if len(url) > 1000 or not re.fullmatch(rf"mqtt:(?!//|$)({_LEVEL}/)*({_LEVEL}|#)", url):
            raise ValueError("give a topic, as in mqtt:frigate/porch/person/snapshot; the broker is [mqtt]'s")
        return url

    def build(self, context: Context) -> Source:
        if context.bus is None:
            raise UserError("pictures from a topic need an [mqtt] table")
        return Pictures(context.bus, self.url.removeprefix("mqtt:"))
