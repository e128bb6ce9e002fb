"""Finding faces with OpenCV's Haar cascades."""

from pathlib import Path

import cv2
import numpy as np

from edged.api import Box, Detector, Face, Pixels

WINDOW_PX = 20
"""The cascades' own window."""


def _cascade(name: str) -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(str(Path(cv2.__file__).parent / "data" / f"haarcascade_{name}.xml"))


class HaarDetector(Detector):
    def __init__(self, *, profiles: bool) -> None:
        self._views = [(_cascade("frontalface_alt2"), False)]
        if profiles:
            profile = _cascade("profileface")
            self._views += [(profile, False), (profile, True)]

    def detect(self, bgr: Pixels, min_face_px: int) -> list[Face]:
        return self._scan(bgr, WINDOW_PX / min_face_px, growth=1.15)

    def survey(self, bgr: Pixels) -> list[Face]:
        scale = min(1.0, 360 / max(bgr.shape[:2]))
        return self._scan(bgr, scale, growth=1.12, margin=round(0.15 * scale * min(bgr.shape[:2])))

    def follow(self, bgr: Pixels, previous: Face) -> Face | None:
        window = previous.box.scaled(1.7).within(bgr)
        if not window.area:
            return None
        found = self._scan(window.cut(bgr), 28 / previous.box.side, growth=1.1, sides=(22, 36), first=True)
        placed = (face.placed(bgr, window.x, window.y) for face in found)
        return max(placed, key=lambda face: face.box.overlap(previous.box), default=None)

    def _scan(
        self,
        bgr: Pixels,
        scale: float,
        *,
        growth: float,
        margin: int = 0,
        sides: tuple[int, int] = (WINDOW_PX, 10_000),
        first: bool = False,
    ) -> list[Face]:
        if min(bgr.shape[:2]) * scale + 2 * margin < WINDOW_PX or min(bgr.shape[:2]) * scale < 1:
            return []
        grey = cv2.resize(
            cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
        )
        grey = np.pad(grey, margin, mode="edge")
        boxes: list[Box] = []
        for cascade, mirrored in self._views:
            hits = cascade.detectMultiScale(
                cv2.flip(grey, 1) if mirrored else grey,
                growth,
                2 if first else 3,
                minSize=(sides[0], sides[0]),
                maxSize=(sides[1], sides[1]),
            )
            for x, y, side, _ in hits:
                left = grey.shape[1] - x - side if mirrored else x
                box = Box(*(round(value / scale) for value in (left - margin, y - margin, side, side)))
                if all(box.intersection(kept).area < 0.3 * min(box.area, kept.area) for kept in boxes):
                    boxes.append(box)
            if first and boxes:
                break
        return [Face(bgr, box) for box in boxes]
