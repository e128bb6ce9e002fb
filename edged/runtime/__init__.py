"""The daemon: a node, its cameras' threads, and where their updates go."""

from edged.runtime.node import Node

__all__ = ["Node"]
