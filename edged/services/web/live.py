"""The live view. A frame is encoded only when someone asks for it, and once however many do."""

import base64
import threading
from typing import Any

from edged.api import FrameResult, Pixels, rounded
from edged.api.photos import jpeg

MAX_SIDE_PX = 800


def data_url(bgr: Pixels) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg(bgr, MAX_SIDE_PX)).decode()}"


class LiveView:
    def __init__(self) -> None:
        self._encoded: dict[str, tuple[tuple[int, float], str]] = {}
        self._lock = threading.Lock()

    def _picture(self, camera: str, step: FrameResult) -> str:
        with self._lock:
            key = (step.frame.index, step.frame.monotonic_s)
            if camera not in self._encoded or self._encoded[camera][0] != key:
                self._encoded[camera] = (key, data_url(step.frame.bgr))
            return self._encoded[camera][1]

    def view(self, camera: str, step: FrameResult, after: int | None, names: bool) -> dict[str, Any]:
        """Without `names`, for a kiosk, a face is only a box."""
        if step.frame.index == after:
            return {"frame": after}
        height, width = step.frame.bgr.shape[:2]
        faces: list[dict[str, Any]] = [{"box": [int(value) for value in s.box]} for s in step.faces]
        for face, s in zip(faces, step.faces if names else (), strict=False):
            face |= {
                "person": s.person and s.person._asdict(),
                "score": rounded(s.score),
                "refusal": s.refusal,
            }
        picture = self._picture(camera, step)
        return {
            "frame": step.frame.index,
            "width": width,
            "height": height,
            "faces": faces,
            "picture": picture,
        }
