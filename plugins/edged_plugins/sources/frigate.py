"""A camera of the Frigate recorder."""

import re

from pydantic import Field, field_validator, model_validator

from edged.api import Context, Source, UserError
from edged_plugins.sources._options import NetworkCameraOptions


class FrigateOptions(NetworkCameraOptions):
    """The people whom Frigate finds on one camera: frigate://HOST:5000/CAMERA, or frigates:// with TLS."""

    use = "frigate"
    continuous = False
    follows_people = True

    fps: float = Field(default=5, ge=1, le=15, description="Frames fetched a second while a person moves.")
    topic_prefix: str = Field(default="frigate", description="Frigate's `mqtt.topic_prefix`.")
    sub_label: bool = Field(default=True, description="Write each name to Frigate's event.")

    @classmethod
    def accepts(cls, url: str) -> bool:
        return url.strip().lower().startswith(("frigate://", "frigates://"))

    @field_validator("topic_prefix")
    @classmethod
    def _plain_topic(cls, prefix: str) -> str:
        if not re.fullmatch(r"[^+#\x00-\x1f]{1,200}", prefix := prefix.rstrip("/")):
            raise ValueError("give it as in Frigate's config, without + or #")
        return prefix

    @model_validator(mode="after")
    def _names_a_camera(self) -> "FrigateOptions":
        if not re.fullmatch(r"[^/?]+(/[\w.-]+)*/[\w-]+/?", self.url.partition("://")[2].rpartition("@")[2]):
            raise ValueError("`url` must end in the camera's name in Frigate: frigate://HOST:5000/CAMERA")
        return self

    def build(self, context: Context) -> Source:
        from edged_plugins.sources._frigate import Frigate, FrigateApi

        if context.bus is None:
            raise UserError("a Frigate camera needs an [mqtt] table that names Frigate's broker")
        self.check_files()
        return Frigate(FrigateApi(self), context.bus, self.topic_prefix, self.fps, self.sub_label)
