"""Frames in, looks and events out."""

from edged.pipeline.camera import CameraPipeline, Look, Sighting, Step

__all__ = ["CameraPipeline", "Look", "Sighting", "Step"]
