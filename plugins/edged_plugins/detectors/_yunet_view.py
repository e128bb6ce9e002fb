"""One pass of YuNet over a view of a picture: reduced, or turned and centred on a face."""

import cmath
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edged.api import Box, Face, Floats, Pixels, warp
from edged_plugins.classic.exposure import brightening_gain
from edged_plugins.neural.network import Network, planes

Points = NDArray[np.complexfloating[Any, Any]]
"""Positions as x + iy, so that turning and scaling are one multiplication."""

MIRRORED_ORDER = [1, 0, 2, 4, 3]
SMALLEST_PX, LARGEST_PX = 18, 260
"""The faces that the network finds reliably."""
GREY_SPREAD = 8
OVERLAY_SHARE = 0.03
"""A grey picture may have this much colour: a camera's clock and logo keep theirs at night."""
SKIN_BGR = (0.75, 0.85, 1.1)


class Hit(NamedTuple):
    centre: complex
    size: complex
    """Width + i·height of the box, along the view's axes."""
    points: Points
    score: float

    @classmethod
    def of(cls, face: Face) -> "Hit":
        size = complex(face.box.width, face.box.height)
        return cls(complex(*face.box.centre), size, face.points() @ (1, 1j), face.confidence)

    @property
    def side(self) -> float:
        return max(float((self.size.real * self.size.imag) ** 0.5), 1.0)

    @property
    def roll(self) -> float:
        """Radians, clockwise. From eyes to mouth, because in profile the two eyes almost coincide."""
        left_eye, right_eye, _, left_corner, right_corner = self.points.tolist()
        return cmath.phase((left_corner + right_corner - left_eye - right_eye) / 1j)

    @property
    def frontal(self) -> bool:
        """Turned by less than about 35°: the eyes have not yet closed in on each other."""
        return bool(
            abs(self.points[1] - self.points[0]) > 0.8 * abs(self.points[3:].mean() - self.points[:2].mean())
        )

    def moved(self, factor: complex, shift: complex) -> "Hit":
        return Hit(
            self.centre * factor + shift, self.size * abs(factor), self.points * factor + shift, self.score
        )

    def mirrored(self, width: int) -> "Hit":
        points = width - 1 - self.points.conj()[MIRRORED_ORDER]
        return Hit(width - 1 - self.centre.conjugate(), self.size, points, self.score)

    def face(self, bgr: Pixels, confidence: float) -> Face:
        box = Box.around(self.centre.real, self.centre.imag, self.size.real, self.size.imag)
        return Face(bgr, box, self.points.astype(np.complex64).view(np.float32).reshape(5, 2), confidence)


def mean_of(hits: list[Hit]) -> Hit:
    if len(hits) == 1:
        return hits[0]
    means: list[Any] = [sum(values) / len(hits) for values in zip(*hits, strict=True)]
    return Hit(*means)


@lru_cache(maxsize=32)
def _cells(height: int, width: int) -> tuple[Points, Floats]:
    """The corner and the stride of each of the network's output cells."""
    grids = {s: (np.arange(0, width, s) + 1j * np.arange(0, height, s)[:, None]).ravel() for s in (8, 16, 32)}
    strides = [np.full(len(grid), stride, np.float32) for stride, grid in grids.items()]
    return np.concatenate(list(grids.values())).astype(np.complex64), np.concatenate(strides)


def hits_in(network: Network, view: Pixels, min_score: float) -> list[Hit]:
    """The faces in a view whose sides are multiples of 32, best first.

    Several cells report each face. Their weighted mean is steadier than the best one alone.
    """
    output = network(planes(view))
    chosen = np.flatnonzero(output[0] >= min_score * 0.8)
    if not len(chosen):
        return []
    corners, strides = (values[chosen] for values in _cells(*view.shape[:2]))
    rows = output.T[chosen]
    scores, shapes = rows[:, 0], rows[:, 1:].copy()
    shapes[:, 2:4] = np.exp(shapes[:, 2:4])
    cells = shapes.view(np.complex64) * strides[:, None]  # centre, size, five points
    cells += corners[:, None]
    cells[:, 1] -= corners
    hits = []
    while scores[best := scores.argmax()] >= min_score:
        apart = np.abs(cells[:, 0] - cells[best, 0]) / abs(cells[best, 1])
        weights = np.maximum(scores - 0.8 * scores[best], 0) * (apart < 0.12)
        mean = weights @ cells / weights.sum()
        hits.append(Hit(complex(mean[0]), complex(mean[1]), mean[2:], float(scores[best])))
        scores[apart < 0.3] = 0
    return hits


def reduced(bgr: Pixels, scale: float) -> Pixels:
    """Halving by area and one bilinear step are several times quicker than INTER_AREA at any other ratio."""
    size = max(1, round(bgr.shape[1] * scale)), max(1, round(bgr.shape[0] * scale))
    while bgr.shape[1] >= 2 * size[0] and bgr.shape[0] >= 2 * size[1]:
        bgr = cv2.resize(bgr, (bgr.shape[1] // 2, bgr.shape[0] // 2))
    return bgr if bgr.shape[1::-1] == size else cv2.resize(bgr, size)


def tinted(view: Pixels) -> Pixels:
    """A grey view, brightened and in the colour of skin: the network overlooks small grey faces."""
    sample = view[::16, ::16]
    if np.count_nonzero(np.ptp(sample, axis=2) > GREY_SPREAD) > OVERLAY_SHARE * sample.size / 3:
        return view
    gain = brightening_gain(cv2.extractChannel(view, 1), SMALLEST_PX)
    return cv2.transform(view, np.diag(SKIN_BGR) * gain)


def padded(view: Pixels) -> Pixels:
    return cv2.copyMakeBorder(view, 0, -view.shape[0] % 32, 0, -view.shape[1] % 32, cv2.BORDER_CONSTANT)


class Window(NamedTuple):
    """A square view. A point z of it lies at z·factor + shift in the picture."""

    bgr: Pixels
    factor: complex
    shift: complex

    @classmethod
    def at(
        cls, bgr: Pixels, centre: complex, span_px: float, roll: float, side_px: int, smooth: bool = True
    ) -> "Window":
        """Unless `smooth`, pixels are sampled and not averaged, so that a large face costs no more."""
        factor = cmath.rect(span_px / side_px, roll)
        shift = centre - factor * complex(side_px, side_px) / 2
        rotation, move = 1 / factor, -shift / factor
        matrix = np.array(
            [[rotation.real, -rotation.imag, move.real], [rotation.imag, rotation.real, move.imag]]
        )
        return cls((warp if smooth else cv2.warpAffine)(bgr, matrix, (side_px, side_px)), factor, shift)
