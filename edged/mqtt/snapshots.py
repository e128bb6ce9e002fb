"""A picture of each visitor, in memory until the visit ends: `unknown` may come after the face has gone."""

import cv2

from edged.api import Event, Pixels
from edged.pipeline import Step

_SIDE_PX = 640


class Snapshots:
    def __init__(self) -> None:
        self._crops: dict[str, dict[str, Pixels]] = {}
        """By camera and visit."""

    def see(self, camera: str, step: Step) -> None:
        """Keep each visit's newest usable look."""
        current = {one.visit for one in step.sightings} | {event.visit for event in step.events}
        crops = {visit: crop for visit, crop in self._crops.get(camera, {}).items() if visit in current}
        for look in step.looks:
            if look.visit in current and (look.visit not in crops or not look.verdict.refusal):
                crop = look.face.box.scaled(2.5).cut(step.frame.bgr)
                scale = min(1, _SIDE_PX / max(crop.shape))
                crops[look.visit] = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._crops[camera] = crops

    def jpeg_for(self, event: Event) -> bytes | None:
        crops = self._crops.get(event.camera, {})
        if event.event_type == "left":
            crops.pop(event.visit, None)
        if (crop := crops.get(event.visit)) is None:
            return None
        return cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
