"""The `yunet` detector: which views of a picture the network is shown."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from edged.api import Detector, Face, Pixels
from edged_plugins.detectors._yunet_view import (
    LARGEST_PX,
    SMALLEST_PX,
    Hit,
    Window,
    hits_in,
    mean_of,
    padded,
    reduced,
    tinted,
)
from edged_plugins.neural.network import Network

LOW_SCORE, LIKELY, SURE = 0.1, 0.7, 0.8
"""Scores. A leaning or tiny face gives only a hint in a scan. Backs of heads can be likely, but not sure."""
MAX_HINTS = 12
SAME_FACE, TOUCHING = 0.45, 1.2
"""Distances between two hits, in sides of the larger."""
LEAN, UPRIGHT = math.radians(40), math.radians(3)
UNDERSTATED = 2
"""A face leans at least this many times as far as the network says."""


class Zoom(NamedTuple):
    side_px: int
    span: float
    """The window's side, in face sides."""
    careful: bool


VERIFY = Zoom(64, 1.7, careful=False)
FOLLOW = Zoom(96, 1.8, careful=False)
"""In a smaller window the box can grow from one frame to the next, until the face is lost."""
REFINE = Zoom(128, 1.8, careful=True)


def _face(hit: Hit, bgr: Pixels) -> Face:
    return hit.face(bgr, float(np.interp(hit.score, (0.5, SURE, 0.92), (0, 0.5, 1))))


def _apart(one: Hit, other: Hit) -> float:
    return abs(one.centre - other.centre) / max(one.side, other.side)


def distinct(hits: list[Hit]) -> list[Hit]:
    """The best of each group of hits that lie on one face, best first."""
    kept: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: -hit.score):
        if all(_apart(hit, other) > SAME_FACE for other in kept):
            kept.append(hit)
    return kept


class Yunet(Detector):
    def __init__(self, network: Network) -> None:
        self._network = network

    def detect(self, bgr: Pixels, min_face_px: int) -> list[Face]:
        hits = self._scan(bgr, SMALLEST_PX / min_face_px) if bgr.size else []
        return [_face(hit, bgr) for hit in self._confirmed(bgr, hits)]

    def survey(self, bgr: Pixels) -> list[Face]:
        longest = max(bgr.shape[:2])
        small = reduced(bgr, min(1, 1920 / longest))
        turned_px = min(max(160, round(0.8 * longest)), 640)
        searches: tuple[Callable[[], list[Hit]], ...] = (
            lambda: self._scan(small, max(0.75, 96 / longest)),
            lambda: self._whole(small, 0, 160),
            lambda: self._whole(small, LEAN, turned_px) + self._whole(small, -LEAN, turned_px),
        )
        hits: list[Hit] = []
        for search in searches:
            found = self._confirmed(small, search())
            hits = self._without_repeats(small, hits + found) if hits else found
            if hits and hits[0].score >= SURE:
                break
        return [_face(hit.moved(longest / max(small.shape[:2]), 0), bgr) for hit in hits]

    def follow(self, bgr: Pixels, previous: Face) -> Face | None:
        before = Hit.of(previous)
        hit = self._again(bgr, before, before.roll, FOLLOW)
        return _face(hit, bgr) if hit else None

    def refine(self, face: Face) -> Face:
        hit = self._refined(face.bgr, Hit.of(face))
        return _face(hit, face.bgr) if hit else Face(face.bgr, face.box, face.landmarks, 0.0)

    def _refined(self, bgr: Pixels, hit: Hit) -> Hit | None:
        """The face found again and again, until it is upright and its size has settled."""
        roll = hit.roll
        for _ in range(4):
            before, found = hit, self._again(bgr, hit, roll, REFINE)
            if found is None:
                return None
            hit, residual_roll = found, math.remainder(found.roll - roll, math.tau)
            # Seen from the side a face seems to lean however it is turned, and chasing that misaligns it.
            upright, understated = (UPRIGHT, UNDERSTATED) if hit.frontal else (3 * UPRIGHT, 1)
            if abs(residual_roll) < upright and abs(math.log(hit.side / before.side)) < 0.2:
                break
            roll += understated * residual_roll
        return hit

    def _without_repeats(self, bgr: Pixels, hits: list[Hit]) -> list[Hit]:
        """A hit on a face's brow or cheek would become that face when refined. A neighbour stays apart."""
        kept: list[Hit] = []
        for hit in distinct(hits):
            near = [other for other in kept if _apart(hit, other) < TOUCHING]
            refined = self._refined(bgr, hit) if near else None
            if not (refined and any(_apart(refined, other) <= SAME_FACE for other in near)):
                kept.append(hit)
        return kept

    def _scan(self, bgr: Pixels, scale: float) -> list[Hit]:
        """The picture at this scale, and smaller again while a face could be too large for the network."""
        view = reduced(bgr, scale)
        hits = hits_in(self._network, padded(tinted(view)), LOW_SCORE)
        if min(view.shape[:2]) > LARGEST_PX:
            hits += self._scan(view, 0.2)
        factor = max(bgr.shape[:2]) / max(view.shape[:2])
        return [hit.moved(factor, (factor - 1) * (0.5 + 0.5j)) for hit in hits]

    def _whole(self, bgr: Pixels, roll: float, side_px: int) -> list[Hit]:
        """The picture turned, with a black margin: for a face that fills it or leans far over."""
        height, width = bgr.shape[:2]
        window = Window.at(bgr, complex(width, height) / 2, 1.3 * max(width, height), roll, side_px)
        return [hit.moved(window.factor, window.shift) for hit in self._scan(window.bgr, 1)]

    def _confirmed(self, bgr: Pixels, hits: list[Hit]) -> list[Hit]:
        """The likely faces, after a closer look at the best of the doubtful ones."""
        hits = distinct(hits)
        kept = [hit for hit in hits if hit.score >= SURE]
        for candidate in hits[len(kept) :][:MAX_HINTS]:
            for roll in (
                candidate.roll,
                math.copysign(LEAN, candidate.roll),
                math.copysign(LEAN, -candidate.roll),
            ):
                if found := self._again(bgr, candidate, roll, VERIFY):
                    kept.append(found)
                    if found.score >= SURE:
                        break
        return self._without_repeats(bgr, [hit for hit in kept + hits if hit.score >= LIKELY])

    def _again(self, bgr: Pixels, hit: Hit, roll: float, zoom: Zoom) -> Hit | None:
        """The same face, found in a window that is turned upright; if careful, in its mirror image too."""
        side = zoom.side_px
        window = Window.at(bgr, hit.centre, hit.side * zoom.span, roll, side, smooth=zoom.careful)
        # A careful window is large enough for a grey face, and judges it as it really is.
        passes = [hits_in(self._network, window.bgr if zoom.careful else tinted(window.bgr), 0.5)]
        if zoom.careful:
            flipped = hits_in(self._network, cv2.flip(window.bgr, 1), 0.5)
            passes.append([found.mirrored(side) for found in flipped])
        middle = complex(side, side) / 2
        nearest = [min(hits, key=lambda found: abs(found.centre - middle)) for hits in passes if hits]
        same = [found for found in nearest if abs(found.centre - middle) < 0.75 * side / zoom.span]
        return mean_of(same).moved(window.factor, window.shift) if len(same) == len(passes) else None
