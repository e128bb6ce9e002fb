"""Upright SIFT-like descriptors on a grid over the frontal crop, projected to play down light and camera.

Each point of the grid stands for a block on the left of the face and its mirror image on the right. Its
descriptor has two parts: what the two sides share, and how they differ.
"""

from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

import cv2
import numpy as np

from edged.api import Face, Floats, Pixels
from edged_plugins.classic import DESCRIPTORS
from edged_plugins.classic.crops import blur
from edged_plugins.classic.frontal import SIDE_PX, frontal_crop
from edged_plugins.classic.gradients import cell_weights, direction_maps, pool, ridge_maps
from edged_plugins.classic.landmarks import turn_of

Kind = Literal["edges", "ridges"]

CELL_PX = 5
ROWS, COLUMNS = 24, 20
BLOCK = (6, 5)
_CORNERS = [(row, column) for row in range(0, ROWS - 5, 3) for column in (0, 5)]
_CELLS = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS)
_LEFT, _RIGHT = (
    np.array([cells[y : y + BLOCK[0], x : x + BLOCK[1]].ravel() for y, x in _CORNERS])
    for cells in (_CELLS, _CELLS[:, ::-1])
)
_MARGIN_PX = (SIDE_PX - COLUMNS * CELL_PX) // 2
POINTS = (np.array(_CORNERS) + np.array(BLOCK) / 2)[:, ::-1] * CELL_PX + (_MARGIN_PX, 0)
"""The centre of each block on the left, as x, y in the frontal crop."""
_MIRRORED_BINS = {"edges": [4, 3, 2, 1, 0, 7, 6, 5], "ridges": [0, 3, 2, 1, 4, 7, 6, 5]}
_GREYS = np.arange(256, dtype=np.float32)
ASYMMETRY = 0.85
"""The length of the second part of a frontal face's descriptor; the first part's is 1."""
NEAR_SIDE = 0.45
"""The same for a turned face, whose second part only says which side was seen."""
UNMOVED = ((0.0, 0.0),)


class Projection(NamedTuple):
    mean: Floats
    """(points, 1, histogram)"""
    matrix: Floats
    """(points, histogram, dimensions)"""


@cache
def shipped(kind: Kind) -> Projection:
    with np.load(DESCRIPTORS) as arrays:
        return Projection(*(arrays[f"{kind}_{name}"].astype(np.float32) for name in Projection._fields))


def _maps(crop: Pixels, kind: Kind) -> Floats:
    """Fine detail of the log brightness: light changes mostly what is coarser."""
    shadow = 1 + 0.1 * float(crop[30:90, 30:90].mean())
    log = np.asarray(cv2.LUT(crop, np.log(_GREYS + shadow)), np.float32)
    if kind == "edges":
        smooth = blur(log, 1.0)
        return direction_maps(smooth - blur(smooth, 1.8), contrast_px=13, floor=0.002)
    smooth = blur(log, 1.3)
    return ridge_maps(smooth - blur(smooth, 2.5), contrast_px=13, floor=0.001)


@cache
def _windows(shifts: Sequence[tuple[float, float]]) -> tuple[Floats, Floats]:
    dx, dy = np.array(shifts).T[..., None] + (CELL_PX - 1) / 2
    rows, columns = np.arange(ROWS) * CELL_PX + dy, np.arange(COLUMNS) * CELL_PX + dx + _MARGIN_PX
    return cell_weights(rows, 1.1 * CELL_PX, SIDE_PX), cell_weights(columns, 1.1 * CELL_PX, SIDE_PX)


def histograms(
    crop: Pixels, turn: float, kind: Kind, shifts: Sequence[tuple[float, float]] = UNMOVED
) -> tuple[Floats, Floats]:
    """Each (points, shifts, histogram): the sides' mean, the nearer counting more, and their difference."""
    cells = np.cbrt(pool(_maps(crop, kind), *_windows(shifts))).reshape(len(shifts), ROWS * COLUMNS, -1)
    left, right = (
        side.reshape(len(shifts), len(POINTS), -1).swapaxes(0, 1)
        for side in (cells.take(_LEFT, axis=1), cells[..., _MIRRORED_BINS[kind]].take(_RIGHT, axis=1))
    )
    left_share = float(np.clip(0.5 + 1.25 * np.sign(turn) * max(abs(turn) - 0.05, 0), 0, 1))
    difference = left - right
    return right + left_share * difference, difference


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-9)[..., None])


def clarity(face: Face) -> float:
    """1 for a sharp face, less for a blurred one: blurred strangers look more alike than sharp ones."""
    log = np.log(frontal_crop(face)[20:100, 25:95] + np.float32(10))
    fine, middle, coarse = (blur(log, sigma) for sigma in (0.7, 1.4, 2.8))
    detail = np.abs(fine - middle).mean() / (np.abs(middle - coarse).mean() + 1e-6)
    return float(np.interp(detail, (0.36, 0.48), (0.8, 1)))


def descriptors(
    face: Face, crop: Pixels, kind: Kind, shifts: Sequence[tuple[float, float]] = UNMOVED
) -> Floats:
    """(points, shifts, dimensions), of length 1 for a sharp frontal face, and shorter for others."""
    turn, (mean, matrix) = turn_of(face.points()), shipped(kind)
    shared, difference = histograms(crop, turn, kind, shifts)
    first = _unit((shared - mean) @ matrix)
    frontal = min(max(1.2 - 4 * abs(turn), 0), 1)
    near_side = NEAR_SIDE * (1 - frontal) * (1 if turn > 0 else -1)
    second = ASYMMETRY * frontal * _unit(difference @ matrix) + near_side * first
    scale = face.once("clarity", lambda: clarity(face)) / np.hypot(1, ASYMMETRY)
    return np.asarray(np.concatenate([first, second], axis=-1) * np.float32(scale))
