"""HTTP cameras."""

from pydantic import Field

from edged.api import Context, Source
from edged_plugins.sources._network import NetworkCameraOptions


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
