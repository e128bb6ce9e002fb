"""The daemon: cameras, their threads, and where their events go."""

from edged.runtime.health import CameraHealth, Health
from edged.runtime.node import Node

__all__ = ["CameraHealth", "Health", "Node"]
