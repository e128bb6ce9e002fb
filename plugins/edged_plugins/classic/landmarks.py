"""Five landmarks by supervised descent (Xiong and De la Torre 2013): linear steps on gradient histograms."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from edged.api import FIVE_POINTS_112, Box, Floats, Pixels, similarity, warp, yaw_of
from edged_plugins.classic import FITTED
from edged_plugins.classic.gradients import cell_weights, direction_maps, pool

FILE = FITTED / "landmarks.npz"
SIDE_PX = 56
MIRRORED = [1, 0, 2, 4, 3]
UNIT_SHAPE = (FIVE_POINTS_112 - FIVE_POINTS_112.mean(axis=0)) / 100
"""Five points around the origin, in a Haar box of side 1."""
_GRID = cell_weights(np.arange(8) * 7 + 3, 7, SIDE_PX)
_CELLS = np.arange(4, dtype=np.float32) - 1.5
_LOG = np.log(np.arange(256, dtype=np.float32) + 12)


class DescentStep(NamedTuple):
    face_px: float
    """The side of the face's box in this step's crop."""
    cell_px: float


STEPS = (
    DescentStep(36, 5),
    DescentStep(44, 5),
    DescentStep(56, 4.5),
    DescentStep(64, 4),
    DescentStep(68, 3.5),
)
JUDGE = DescentStep(48, 4)
FINDING = (0, 1, 2, 3)
FOLLOWING = (1, 3)
POLISHING = (3, 4)


def start_in(box: Box) -> Floats:
    return np.asarray((UNIT_SHAPE + np.array([0, 0.085])) * box.side + box.centre)


def box_around(points: Floats) -> Box:
    """Where the frontal cascade would put its box. Its size changes little as the head turns."""
    left_eye, right_eye, _, left_mouth, right_mouth = (points @ (1, 1j)).tolist()
    down = (left_mouth + right_mouth - left_eye - right_eye) / 2
    side = max(2.0 * abs(down) + 0.55 * abs(right_eye - left_eye), 4)
    centre = (left_eye + right_eye) / 2 + 0.28 * down
    return Box.around(centre.real, centre.imag, side, side)


def mirrored(points: Floats, width: int) -> Floats:
    return np.asarray(points[MIRRORED] * (-1, 1) + (width - 1, 0))


def observe(grey: Pixels, points: Floats, step: DescentStep) -> tuple[Floats, Floats]:
    """Features of the face and of each landmark, and the 2x2 matrix from their crop back to the picture."""
    matrix = similarity(points, UNIT_SHAPE * step.face_px + (SIDE_PX - 1) / 2)
    crop = cv2.LUT(warp(grey, matrix, (SIDE_PX, SIDE_PX), cv2.BORDER_REPLICATE), _LOG)
    maps = direction_maps(
        np.asarray(cv2.GaussianBlur(crop, (3, 3), 0), np.float32), contrast_px=13, floor=0.01
    )
    placed = points @ matrix[:, :2].T + matrix[:, 2]
    columns, rows = cell_weights(placed.T[..., None] + _CELLS * step.cell_px, step.cell_px, SIDE_PX)
    histograms = np.concatenate([pool(maps, _GRID, _GRID).ravel(), pool(maps, rows, columns).ravel()])
    shape = (placed - SIDE_PX / 2).ravel() / 8
    back = matrix[:, :2].T / (matrix[0, 0] ** 2 + matrix[0, 1] ** 2)
    return np.concatenate([np.sqrt(histograms), shape, [1]], dtype=np.float32), back


def nose_offset(points: Floats) -> float:
    """How far the nose is from the face's middle line: 0 in front, about 0.33 at 45°, negative leftwards."""
    return -yaw_of(points) / 2


def evidence(grey: Pixels, points: Floats) -> Floats:
    """What the confidence rests on. Frontal and turned faces, mirrored to one side, are weighed apart."""
    yaw = nose_offset(points)
    if yaw < 0:
        grey, points = cv2.flip(grey, 1), mirrored(points, grey.shape[1])
    features = observe(grey, points, JUDGE)[0]
    share = min(abs(yaw) / 0.6, 1.0)
    return np.concatenate([features * (1 - share), features * share, [1]], dtype=np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Regressor:
    moves: Floats
    """(steps, features, 10)"""
    identify: Floats
    """(features,): the log odds that the points lie on a face."""

    def descend(self, grey: Pixels, points: Floats, steps: Iterable[int]) -> Floats:
        for number in steps:
            features, back = observe(grey, points, STEPS[number])
            points = points + (features @ self.moves[number]).reshape(5, 2) @ back.T
        return points

    def polish(self, grey: Pixels, points: Floats) -> Floats:
        """The mean of the last steps' results on the picture and on its mirror image, whose errors differ."""
        width = grey.shape[1]
        other = self.descend(cv2.flip(grey, 1), mirrored(points, width), POLISHING)
        return np.asarray((self.descend(grey, points, POLISHING) + mirrored(other, width)) / 2)

    def confidence(self, grey: Pixels, points: Floats) -> float:
        return float(0.5 + 0.5 * np.tanh(evidence(grey, points) @ self.identify / 2))


@cache
def shipped() -> Regressor:
    with np.load(FILE) as arrays:
        return Regressor(arrays["moves"].astype(np.float32), arrays["judge"].astype(np.float32))
