"""Finding faces: OpenCV's Haar cascades propose boxes, and the landmark regressor settles and judges them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edged.api import Box, Detector, Face, Floats, Pixels, warp
from edged_plugins.classic import landmarks
from edged_plugins.classic.exposure import brightening_gain
from edged_plugins.classic.occlusion import visible_share

WINDOW_PX = 20
"""The cascades' own window."""
DOUBTFUL = 0.2
"""The confidence below which a hit is not even reported as an unclear face."""
CLEAR = 0.5
"""The confidence that keeps a tracked face."""
NEW = 0.7
"""The confidence that starts a track."""
SURE = 0.8
"""The confidence that ends a search."""
CERTAIN = 0.99
"""The confidence that needs no second opinion."""
VISIBLE = (0.35, 0.6)
"""The shares of a face's cells between which doubt fades. Masked faces and profiles show 0.42 or more."""


def load_cascade(name: str) -> cv2.CascadeClassifier:
    file = Path(cv2.__file__).parent / "data" / f"haarcascade_{name}.xml"
    return cv2.CascadeClassifier(str(file))


class Search(NamedTuple):
    """One pass of the cascades over a picture."""

    min_face_px: float
    growth: float
    neighbours: int
    """How many more hits must overlap one for it to count."""
    profiles: bool = False
    roll_deg: float = 0
    margin_px: float = 0


def _covers(one: Box, other: Box) -> bool:
    return one.intersection(other).area > 0.4 * min(one.area, other.area)


def _distinct(faces: Iterable[Face]) -> list[Face]:
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.confidence):
        if not any(_covers(face.box, other.box) for other in kept):
            kept.append(face)
    return kept


def _plausible(face: Face) -> bool:
    """A photo's many searches find chance patterns. The less of a face shows, the surer the hit must be."""
    if face.confidence < DOUBTFUL:
        return False
    if face.confidence >= CERTAIN:
        return True
    # Anything looks smooth, and so more like skin, once it is enlarged from a few pixels.
    share = visible_share(face) - np.interp(face.box.side, (30, 45), (0.2, 0))
    needed = np.interp(share, VISIBLE, (CERTAIN, CLEAR), right=DOUBTFUL)
    return bool(face.confidence >= needed)


class HaarDetector(Detector):
    def __init__(self, *, profiles: bool) -> None:
        self._frontal = load_cascade("frontalface_alt2")
        self._profile = load_cascade("profileface") if profiles else None
        self._regressor = landmarks.shipped()

    def detect(self, bgr: Pixels, min_face_px: int) -> list[Face]:
        # A small profile cannot be named, and its two passes cost more than the frontal one.
        searches = [Search(min_face_px * 1.1, 1.2, 0), Search(max(min_face_px * 1.3, 64), 1.3, 1, True)]
        return [face for face in self._search(bgr, searches, []) if face.confidence >= NEW]

    def survey(self, bgr: Pixels) -> list[Face]:
        """Ever more thorough searches, until one finds a sure face."""
        short, long = sorted(bgr.shape[:2])
        smallest, large, margin = max(24, long / 18), max(24, short / 5), 0.15 * short
        rounds = [
            [Search(smallest, 1.2, 1, margin_px=margin), Search(smallest * 2, 1.25, 1, True)],
            [Search(large, 1.1, 0, profiles, margin_px=margin) for profiles in (False, True)],
            [Search(large, 1.15, 1, roll_deg=roll, margin_px=margin) for roll in (-25, 25)],
            [Search(max(24, long / 48), 1.2, 2)],
        ]
        faces: list[Face] = []
        for searches in rounds:
            faces = list(filter(_plausible, self._search(bgr, searches, faces)))
            if faces and faces[0].confidence >= SURE:
                # A companion who is missed would let a group photo pass for a portrait.
                faces = self._search(bgr, [Search(max(24, 0.45 * faces[0].box.side), 1.15, 0)], faces)
                break
        faces = list(filter(_plausible, faces))
        return [face for face in faces if face.confidence >= NEW] or faces[:1]

    def follow(self, bgr: Pixels, previous: Face) -> Face | None:
        """The landmarks slide onto the face from where they were, at any tilt; no cascade runs."""
        face = self._settle(bgr, previous.points(), landmarks.FOLLOWING)
        moved = np.abs(face.points() - previous.points()).max() / max(previous.box.side, 1)
        if face.confidence < SURE or moved > 0.04:  # The two quick steps lag behind a fast movement.
            face = self._settle(bgr, previous.points(), landmarks.FINDING)
        return face if face.confidence >= CLEAR and face.box.overlap(previous.box) > 0.2 else None

    def refine(self, face: Face) -> Face:
        grey, corner = _grey_around(face.bgr, face.points())
        points = self._regressor.polish(grey, face.points() - corner)
        return self._judged(face.bgr, grey, points, corner)

    def _search(self, bgr: Pixels, searches: Iterable[Search], known: list[Face]) -> list[Face]:
        faces = list(known)
        for search in searches:
            for start in self._proposals(bgr, search):
                box = landmarks.box_around(start)
                if not any(face.confidence >= SURE and face.box.overlap(box) > 0.3 for face in faces):
                    faces.append(self._settle(bgr, start, landmarks.FINDING))
        return _distinct(faces)

    def _proposals(self, bgr: Pixels, search: Search) -> Iterator[Floats]:
        """A first guess at the landmarks of each hit."""
        cascade = self._profile if search.profiles else self._frontal
        scale = WINDOW_PX / search.min_face_px
        size = (np.array(bgr.shape[1::-1]) + 2 * search.margin_px) * scale
        if cascade is None or size.min() < WINDOW_PX:
            return
        middle = np.array(bgr.shape[1::-1]) / 2
        matrix = np.asarray(cv2.getRotationMatrix2D(middle.tolist(), search.roll_deg, scale), np.float64)
        matrix[:, 2] += size / 2 - middle
        grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
        grey = warp(grey, matrix, (int(size[0]), int(size[1])), cv2.BORDER_REPLICATE)
        # The cascades skip windows of little contrast.
        grey = cv2.convertScaleAbs(grey, alpha=brightening_gain(grey, WINDOW_PX))
        back = np.linalg.inv(matrix[:, :2]).T
        for mirror in (False, True) if search.profiles else (False,):
            picture = cv2.flip(grey, 1) if mirror else grey
            for hit in cascade.detectMultiScale(picture, search.growth, search.neighbours):
                # A profile's box is centred on the cheek, and its nose may be on either side.
                for shift in (-0.18, 0.18) if search.profiles else (0,):
                    points = landmarks.start_in(Box(*hit)) + np.array([shift * hit[2], 0])
                    points = landmarks.mirrored(points, grey.shape[1]) if mirror else points
                    yield (points - matrix[:, 2]) @ back

    def _settle(self, bgr: Pixels, start: Floats, steps: Iterable[int]) -> Face:
        grey, corner = _grey_around(bgr, start)
        return self._judged(bgr, grey, self._regressor.descend(grey, start - corner, steps), corner)

    def _judged(self, bgr: Pixels, grey: Pixels, points: Floats, corner: Floats) -> Face:
        placed = (points + corner).astype(np.float32)
        return Face(bgr, landmarks.box_around(placed), placed, self._regressor.confidence(grey, points))


def _grey_around(bgr: Pixels, points: Floats) -> tuple[Pixels, Floats]:
    """All that the regressor may look at, and where its corner is in the picture."""
    window = landmarks.box_around(points).scaled(2.2).within(bgr)
    if not window.area:
        return np.zeros((1, 1), np.uint8), np.zeros(2)
    return cv2.cvtColor(window.cut(bgr), cv2.COLOR_BGR2GRAY), np.array(window[:2], np.float64)
