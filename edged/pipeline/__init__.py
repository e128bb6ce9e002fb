"""Frames in, looks and events out."""

from edged.pipeline.camera import CameraPipeline, Look, Sighting, Step
from edged.pipeline.view import View

__all__ = ["CameraPipeline", "Look", "Sighting", "Step", "View"]
