"""RTSP and HTTP cameras."""

from collections.abc import Generator
from typing import Literal

from pydantic import Field

from edged.api import Context, Frame, Source
from edged_plugins.sources._options import NetworkCameraOptions


class Rtsp:
    def __init__(self, options: "RtspOptions") -> None:
        self._options = options

    def frames(self) -> Generator[Frame, None, None]:
        from edged_plugins.sources._streaming import stream_frames

        settings = {
            "rtsp_transport": self._options.transport,
            "allowed_media_types": "video",
            # The session's description names the codec, and probing the stream would take seconds.
            "probesize": "32",
            "fpsprobesize": "0",
        }
        return stream_frames(self._options, settings)


class RtspOptions(NetworkCameraOptions):
    """An IP camera or recorder: rtsp://USER:PASSWORD@HOST/PATH, or rtsps://."""

    use = "rtsp"

    transport: Literal["tcp", "udp"] = Field(default="tcp", description="UDP smears pictures on a poor link.")

    @classmethod
    def accepts(cls, url: str) -> bool:
        return url.strip().lower().startswith(("rtsp://", "rtsps://"))

    def build(self, context: Context) -> Source:
        self.check_files()
        return Rtsp(self)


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
