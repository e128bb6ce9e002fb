"""How a node is doing."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CameraHealth:
    online: bool
    frames: int
    """Read from the source."""
    skipped: int
    """Of those, how many gave way to a newer one."""
    reconnects: int
    busy_s: float
    """Time spent in the pipeline."""
    visits: int
    """Faces in view now."""


@dataclass(frozen=True, slots=True)
class Health:
    node: str
    uptime_s: float
    people: int
    broker: bool | None
    """Whether it is connected; None without [mqtt]."""
    outbox: int
    """Events that wait for the broker."""
    dropped: int
    """Events that the outbox or a sink has lost."""
    cameras: dict[str, CameraHealth]
    troubles: dict[str, str]
    """What is wrong, by the part that has the fault."""

    @property
    def ok(self) -> bool:
        return not self.troubles
