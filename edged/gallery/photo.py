"""An enrolled photo: a generous crop, from which any detector and matcher can start again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, NamedTuple

import cv2
import numpy as np

from edged.api import Box, Face, Pixels, UserError, assess, load_photo, new_id, timestamp
from edged.recognition import Recogniser

CONTEXT = 2.4
"""The crop's side, in faces: room for any alignment, and for a detector to find the face again."""
MAX_FACE_PX = 160
MAX_CROP_BYTES = 100_000
"""Only sheer noise needs a lower quality to fit. It bounds a person's size in exports and on a broker."""
MAX_CROP_PIXELS = 1000**2


class Learned(NamedTuple):
    """A photo that this node took for itself. It is in no person's record, so it never leaves the node."""

    key: str
    person_id: str
    time_s: float
    """Since the epoch."""
    camera: str
    visit: str
    vouchers: tuple[str, ...]
    """The keys of the enrolled photos that showed whose face it is. It goes when any of them does."""

    def public(self) -> dict[str, str]:
        time = timestamp(datetime.fromtimestamp(self.time_s, timezone.utc))
        return {"key": self.key, "camera": self.camera, "time": time}


@dataclass(frozen=True, slots=True)
class Photo:
    key: str
    jpeg: bytes
    source: str
    """The SHA-256 of what it was cut from, by which a repeat is known."""
    box: Box
    landmarks: tuple[tuple[float, float], ...] | None
    confidence: float
    detector: str
    """The fingerprint of the detector that placed the box; empty if the user vouched for the face."""

    @classmethod
    def cut(cls, face: Face, source: str, detector: str) -> Photo:
        side = face.box.side * CONTEXT
        window = Box.around(*face.box.centre, side, side).within(face.bgr)
        crop, scale = window.cut(face.bgr), min(1.0, MAX_FACE_PX / face.box.side)
        if scale < 1:
            crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        box = Box(*(round(value * scale) for value in face.box.shifted(-window.x, -window.y)))
        landmarks = None
        if face.landmarks is not None:
            points = (face.landmarks - (window.x, window.y) + 0.5) * scale - 0.5
            landmarks = tuple((round(x, 2), round(y, 2)) for x, y in points.tolist())
        tries = (cv2.imencode(".jpg", crop, (cv2.IMWRITE_JPEG_QUALITY, q))[1] for q in (95, 85, 70, 40, 10))
        jpeg = next(encoded for encoded in tries if len(encoded) <= MAX_CROP_BYTES).tobytes()
        return cls(new_id(), jpeg, source, box, landmarks, round(float(face.confidence), 4), detector)

    def record(self) -> dict[str, Any]:
        """All but the key and the picture, as JSON values."""
        return {
            "source": self.source,
            "box": list(self.box),
            "landmarks": self.landmarks and [list(point) for point in self.landmarks],
            "confidence": self.confidence,
            "detector": self.detector,
        }

    @classmethod
    def from_record(cls, key: str, jpeg: bytes, record: Mapping[str, Any]) -> Photo:
        landmarks = record["landmarks"] and tuple((x, y) for x, y in record["landmarks"])
        return cls(key, jpeg, **{**record, "box": Box(*record["box"]), "landmarks": landmarks})

    def face(self, recogniser: Recogniser) -> Face:
        """The face as this node's detector places it or, if that cannot find it, as it was enrolled."""
        bgr = load_photo(self.jpeg, MAX_CROP_PIXELS)
        if self.detector != recogniser.detector_fingerprint:
            found = max(recogniser.find_faces(bgr), key=lambda face: face.box.overlap(self.box), default=None)
            if found is not None and found.box.overlap(self.box) > 0.25:  # not a bystander
                return found
        return self._as_enrolled(bgr)

    def defect(self) -> str | None:
        """What makes this a poor photo, such as "blurred"."""
        try:
            return assess(self._as_enrolled(load_photo(self.jpeg, MAX_CROP_PIXELS))).defect
        except UserError:  # A damaged photo must still be listed, so that it can be erased.
            return "unreadable"

    def _as_enrolled(self, bgr: Pixels) -> Face:
        landmarks = None if self.landmarks is None else np.array(self.landmarks, np.float32)
        return Face(bgr, self.box, landmarks, self.confidence)
