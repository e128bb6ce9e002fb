"""Where a node publishes."""

import json
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Topics:
    node: str

    @property
    def status(self) -> str:
        return f"edged/{self.node}/status"

    @property
    def health(self) -> str:
        return f"edged/{self.node}/health"

    def camera(self, camera: str, leaf: str) -> str:
        return f"edged/{self.node}/{camera}/{leaf}"

    def door(self, door: str, *, test: bool = False) -> str:
        """A recording's events have their own topic: whatever opens a lock may not look at `test`."""
        return f"edged/{self.node}/door/{door}/{'test' if test else 'event'}"


def encoded(payload: object) -> bytes:
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
