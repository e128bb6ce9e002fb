"""What a node publishes."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, Literal, NamedTuple

from edged.api.values import Box

EventType = Literal["recognized", "unknown", "left", "granted", "denied"]
Via = Literal["face", "keypad", "request"]


class Identity(NamedTuple):
    id: str
    name: str


def new_id() -> str:
    return uuid.uuid4().hex


def timestamp(moment: datetime) -> str:
    """As in 2027-01-02T08:15:04.120Z."""
    return moment.astimezone(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def rounded(score: float | None) -> float | None:
    return None if score is None else round(float(score), 2)


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """A camera's event or, with `door` set, a door's."""

    event_type: EventType
    time: datetime
    node: str
    camera: str
    visit: str
    frame: int
    person: Identity | None
    score: float | None
    threshold: float | None
    scores: Mapping[str, float | None]
    box: Box
    door: str | None = None
    reason: str | None = None
    expires: datetime | None = None
    via: Via | None = None
    """How someone asked a door to open. Only with `face` is `visit` a camera's visit."""
    actor: str | None = None
    """Who made the `request`, as the audit log names them."""
    id: str = field(default_factory=new_id)
    source_id: str | None = None
    """What the source calls this visitor, if it follows people itself: the id of Frigate's event."""
    picture: bytes | None = field(default=None, repr=False)
    """A JPEG of the visitor, only for a sink that has `wants_pictures`. It is no part of the payload."""
    test: bool = False
    """Nobody is really there, so nothing may be unlocked."""

    def payload(self) -> dict[str, Any]:
        """The JSON object of the public contract."""
        payload = {
            "schema": 1,
            "id": self.id,
            "event_type": self.event_type,
            "time": timestamp(self.time),
            "node": self.node,
            "camera": self.camera,
            "visit": self.visit,
            "frame": self.frame,
            "person": self.person and self.person._asdict(),
            "score": rounded(self.score),
            "threshold": rounded(self.threshold),
            "scores": {name: rounded(score) for name, score in self.scores.items()},
            "box": [int(value) for value in self.box],
        }
        if self.door is not None:
            expires = self.expires and timestamp(self.expires)
            payload |= {"door": self.door, "reason": self.reason, "expires": expires, "via": self.via}
        if self.actor:
            payload["actor"] = self.actor
        if self.source_id is not None:
            payload["source_id"] = self.source_id
        if self.test:
            payload["test"] = True
        return payload
