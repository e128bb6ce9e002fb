"""Checks a node, and says how to put right whatever is wrong."""

from edged.doctor.finding import Finding
from edged.doctor.round import examine

__all__ = ["Finding", "examine"]
