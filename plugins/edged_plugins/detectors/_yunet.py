"""The `yunet` detector: which views of a picture the network is shown."""

import math

import cv2
import numpy as np

from edged.api import Detector, Face, Pixels
from edged_plugins.detectors._yunet_view import Hit, Window, hits_in, mean_of, padded, reduced
from edged_plugins.neural.network import Network

SMALLEST_PX = 15
"""The smallest face that the network finds reliably."""
LARGEST_PX = 260
"""And the largest."""
WINDOW_SCORE = 0.5
"""Enough where a face is expected."""
FOLLOW = 96, 2.0
REFINE = 160, 1.67
"""A window's side in pixels, and in face sides."""


def confidence(score: float) -> float:
    return float(np.interp(score, (0.5, 0.75, 0.92), (0, 0.5, 1)))


def distinct(hits: list[Hit]) -> list[Hit]:
    """The best of each group of hits that lie on one face."""
    kept: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: -hit.score):
        if all(abs(hit.centre - other.centre) > 0.45 * max(hit.side, other.side) for other in kept):
            kept.append(hit)
    return kept


class Yunet(Detector):
    def __init__(self, network: Network, min_score: float) -> None:
        self._network = network
        self._min_score = min_score

    def detect(self, bgr: Pixels, min_face_px: int) -> list[Face]:
        hits = self._scan(bgr, SMALLEST_PX / min_face_px) if bgr.size else []
        return [hit.face(bgr, confidence(hit.score)) for hit in distinct(hits)]

    def survey(self, bgr: Pixels) -> list[Face]:
        longest = max(bgr.shape[:2])
        small = reduced(bgr, min(1, 1920 / longest))
        hits = self._scan(small, max(0.5, 128 / longest))
        for degrees in (0, 45, -45):
            if not any(hit.score > 0.8 for hit in hits):
                hits += self._whole(small, degrees)
        enlarged = (hit.moved(longest / max(small.shape[:2]), 0) for hit in distinct(hits))
        return [hit.face(bgr, confidence(hit.score)) for hit in enlarged]

    def follow(self, bgr: Pixels, previous: Face) -> Face | None:
        hit = self._again(bgr, Hit.of(previous), *FOLLOW)
        return hit.face(bgr, confidence(hit.score)) if hit else None

    def refine(self, face: Face) -> Face:
        first = Hit.of(face)
        hit = self._again(face.bgr, first, *REFINE, mirror=True)
        if hit and (abs(hit.roll - first.roll) > 0.15 or abs(math.log(hit.side / first.side)) > 0.2):
            hit = self._again(face.bgr, hit, *REFINE, mirror=True)
        if hit is None:
            return Face(face.bgr, face.box, face.landmarks, 0.0)
        return hit.face(face.bgr, confidence(hit.score))

    def _scan(self, bgr: Pixels, scale: float) -> list[Hit]:
        """The picture at this scale, and smaller again while a face could be too large for the network."""
        view = reduced(bgr, scale)
        hits = hits_in(self._network, padded(view), self._min_score)
        if min(view.shape[:2]) > LARGEST_PX:
            hits += self._scan(view, 0.2)
        factor = max(bgr.shape[:2]) / max(view.shape[:2])
        return [hit.moved(factor, (factor - 1) * (0.5 + 0.5j)) for hit in hits]

    def _whole(self, bgr: Pixels, degrees: float) -> list[Hit]:
        """The picture turned, with a black margin: for a face that fills it or leans far over."""
        height, width = bgr.shape[:2]
        window = Window.at(
            bgr, complex(width, height) / 2, 1.3 * max(width, height), math.radians(degrees), 192
        )
        hits = hits_in(self._network, window.bgr, self._min_score)
        return [hit.moved(window.factor, window.shift) for hit in hits]

    def _again(self, bgr: Pixels, hit: Hit, side_px: int, span: float, mirror: bool = False) -> Hit | None:
        """The same face, found in an upright window."""
        window = Window.at(bgr, hit.centre, hit.side * span, hit.roll, side_px)
        passes = [hits_in(self._network, window.bgr, WINDOW_SCORE)]
        if mirror:
            flipped = hits_in(self._network, cv2.flip(window.bgr, 1), WINDOW_SCORE)
            passes.append([found.mirrored(side_px) for found in flipped])
        middle = complex(side_px, side_px) / 2
        nearest = [min(hits, key=lambda found: abs(found.centre - middle)) for hits in passes if hits]
        same = [found for found in nearest if abs(found.centre - middle) < 0.6 * side_px / span]
        return mean_of(same).moved(window.factor, window.shift) if len(same) == len(passes) else None
