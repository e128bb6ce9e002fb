"""What the node offers a stage while it is built."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from edged.errors import UserError


def sha256_of(path: Path) -> str:
    """Read in pieces: a model that was read whole would leave its size in the daemon's memory."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(2**16):
            digest.update(piece)
    return digest.hexdigest()


@dataclass(frozen=True, slots=True)
class ModelFile:
    """A maker's file, pinned by its hash."""

    name: str
    sha256: str
    size_bytes: int
    hub_repo: str | None = None
    """The Hugging Face repository that holds it under `name`."""
    url: str | None = None
    """Where it is, if its makers have no such repository."""


@dataclass(frozen=True, slots=True)
class Message:
    topic: str
    payload: bytes
    retained: bool


class Bus(Protocol):
    """The node's one MQTT connection. Topics are given in full."""

    def publish(self, topic: str, payload: bytes, *, qos: int = 0, retain: bool = False) -> bool:
        """Send now. While disconnected, returns False and queues nothing."""

    def subscribe(
        self, topic: str, receive: Callable[[Message], None], *, qos: int = 0
    ) -> Callable[[], None]:
        """Lasts through reconnections, until the returned function is called. `receive` must not block."""

    def on_connect(self, announce: Callable[[], None]) -> Callable[[], None]:
        """Call `announce` now if connected and on every connection, until the returned function is called."""


@dataclass(frozen=True, slots=True)
class Context:
    state_dir: Path
    """For caches that can be rebuilt. It may not exist yet."""
    models_dir: Path
    bus: Bus | None = None
    """None without an [mqtt] table, and outside the daemon."""

    def model(self, file: ModelFile) -> Path:
        """The path of a pinned model, once its content has been checked."""
        path = self.models_dir / file.name
        if not path.is_file():
            raise UserError(f"The model {path} is missing. Run `edged models fetch`.")
        if sha256_of(path) != file.sha256:
            raise UserError(f"The model {path} is damaged. Run `edged models fetch` to replace it.")
        return path
