"""Upright SIFT-like descriptors on a grid over the frontal crop, projected to play down light and camera.

Each point of the grid stands for a block on the left of the face and its mirror image on the right. Its
descriptor has two parts: what the two sides share, and how they differ.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from edged.api import Face, Floats, Pixels, assess
from edged_plugins.classic import DESCRIPTORS
from edged_plugins.classic.cells import (
    CELL_PX,
    COLUMNS,
    MARGIN_PX,
    MIRRORED_BINS,
    ROWS,
    UNMOVED,
    Kind,
    Shifts,
    cell_histograms,
)
from edged_plugins.classic.gradients import DIRECTIONS
from edged_plugins.classic.landmarks import nose_offset
from edged_plugins.classic.occlusion import visible

BLOCK = (6, 5)
_CORNERS = [(row, column) for row in range(0, ROWS - 5, 3) for column in (0, 5)]
_CELLS = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS)
_LEFT, _RIGHT = (
    np.array([cells[y : y + BLOCK[0], x : x + BLOCK[1]].ravel() for y, x in _CORNERS])
    for cells in (_CELLS, _CELLS[:, ::-1])
)
_MIDDLE = np.s_[6:18, 5:-5]
"""The cells from the eyes to the mouth."""
POINTS = (np.array(_CORNERS) + np.array(BLOCK) / 2)[:, ::-1] * CELL_PX + (MARGIN_PX, 0)
"""The centre of each block on the left, as x, y in the frontal crop."""
ASYMMETRY = 0.85
"""The length of the second part of a frontal face's descriptor; the first part's is 1."""
NEAR_SIDE = 0.45
"""The same for a turned face, whose second part only says which side was seen."""
RESTORING = 0.3
"""The power in a covered face's gain. 0.25 keeps strangers' variance; their mean falls, which allows more."""
SHARPNESS, GAIN_BY_SHARPNESS = (0.3, 0.45), (0.8, 1)
"""Blurred strangers look more alike than sharp ones. This levels them, on the fitting people."""


class Projection(NamedTuple):
    mean: Floats
    """(points, 1, histogram)"""
    matrix: Floats
    """(points, histogram, dimensions)"""


@cache
def shipped(kind: Kind) -> Projection:
    with np.load(DESCRIPTORS) as arrays:
        return Projection(*(arrays[f"{kind}_{name}"].astype(np.float32) for name in Projection._fields))


def _left_share(yaw: float) -> float:
    return float(np.clip(0.5 + 1.25 * np.sign(yaw) * max(abs(yaw) - 0.05, 0), 0, 1))


def _blocks(crop: Pixels, kind: Kind, shifts: Shifts) -> list[Floats]:
    """Each (points, shifts, histogram): the left side, and the right one mirrored."""
    cells = cell_histograms(crop, kind, shifts).reshape(len(shifts), ROWS * COLUMNS, -1)
    return [
        side.reshape(len(shifts), len(POINTS), -1).swapaxes(0, 1)
        for side in (cells.take(_LEFT, axis=1), cells[..., MIRRORED_BINS[kind]].take(_RIGHT, axis=1))
    ]


def histograms(crop: Pixels, yaw: float, kind: Kind) -> Floats:
    """(points, 1, histogram): the sides' mean, the nearer counting more."""
    left, right = _blocks(crop, kind, UNMOVED)
    return right + _left_share(yaw) * (left - right)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-9)[..., None])


class _Weights(NamedTuple):
    """How much each value of a face's histograms counts, and how long each part of its descriptors is."""

    left: Floats
    right: Floats
    both: Floats
    first: Floats
    second: Floats


def _weights(face: Face) -> _Weights:
    """A block with a share v of its cells in sight gives strangers products that spread by 1/√v.

    At length v^¾ it adds v² to the variance of their score. One gain for the whole face then brings that
    variance back to about an uncovered face's, so that one calibration holds for both.
    """
    seen, share = visible(face).ravel(), _left_share(nose_offset(face.points()))
    left, right = (np.repeat(seen[side], DIRECTIONS, axis=1)[:, None] for side in (_LEFT, _RIGHT))
    left, right, both = share * left, (1 - share) * right, np.minimum(left, right)
    first, second = (each.mean(axis=-1, keepdims=True) for each in (left + right, both))
    gain = float(np.interp(assess(face).sharpness, SHARPNESS, GAIN_BY_SHARPNESS))
    gain = gain / (float(np.mean(first**2)) + 0.01) ** RESTORING / math.hypot(1, ASYMMETRY)
    # What hides the middle of a face also misplaces its landmarks, in the same way for everyone.
    gain *= float(np.interp(visible(face)[_MIDDLE].mean(), (0.65, 0.8), (0.9, 1)))
    return _Weights(left, right, both, gain * first**0.75, gain * second**0.75)


def descriptors(face: Face, crop: Pixels, kind: Kind, shifts: Shifts = UNMOVED) -> Floats:
    """(points, shifts, dimensions), of length about 1 for a sharp frontal face, and 0 where it is covered."""
    yaw, (mean, matrix) = nose_offset(face.points()), shipped(kind)
    weights = face.once("descriptor weights", lambda: _weights(face))
    left, right = (side - mean for side in _blocks(crop, kind, shifts))
    first = weights.first * _unit((weights.left * left + weights.right * right) @ matrix)
    difference = weights.second * _unit((weights.both * (left - right)) @ matrix)
    frontal = min(max(1.2 - 4 * abs(yaw), 0), 1)
    near_side = NEAR_SIDE * (1 - frontal) * (1 if yaw > 0 else -1)
    return np.concatenate([first, ASYMMETRY * frontal * difference + near_side * first], axis=-1)
