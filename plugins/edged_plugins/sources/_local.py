"""The options of a camera that is plugged into the node."""

from pydantic import Field

from edged.api import SourceOptions


class LocalCameraOptions(SourceOptions):
    width: int = Field(default=1280, ge=160, le=4096, description="The width to ask the camera for.")
    height: int = Field(default=720, ge=120, le=4096, description="The height to ask the camera for.")
    fps: int = Field(default=15, ge=1, le=120, description="The frame rate to ask the camera for.")
