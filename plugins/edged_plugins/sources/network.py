"""RTSP and HTTP cameras."""

from typing import Literal

from pydantic import Field

from edged.api import Context, Source
from edged_plugins.sources._options import NetworkCameraOptions


class RtspOptions(NetworkCameraOptions):
    """An IP camera or recorder: rtsp://USER:PASSWORD@HOST/PATH, or rtsps://."""

    use = "rtsp"

    transport: Literal["tcp", "udp"] = Field(default="tcp", description="UDP smears pictures on a poor link.")

    @classmethod
    def accepts(cls, url: str) -> bool:
        return url.strip().lower().startswith(("rtsp://", "rtsps://"))

    def build(self, context: Context) -> Source:
        from edged_plugins.sources._streaming import Stream

        self.check_files()
        settings = {
            "rtsp_transport": self.transport,
            "allowed_media_types": "video",
            # The session's description names the codec, and a study of the stream would take seconds.
            "probesize": "32",
            "fpsprobesize": "0",
        }
        return Stream(self, settings)


class HttpOptions(NetworkCameraOptions):
    """An http:// or https:// address that gives MJPEG, a snapshot, or a video stream such as HLS."""

    use = "http"

    fps: float = Field(default=4, ge=1, le=30, description="How many snapshots to ask for each second.")

    @classmethod
    def accepts(cls, url: str) -> bool:
        return url.strip().lower().startswith(("http://", "https://"))

    def build(self, context: Context) -> Source:
        from edged_plugins.sources._fetching import Http

        self.check_files()
        return Http(self, self.fps)
