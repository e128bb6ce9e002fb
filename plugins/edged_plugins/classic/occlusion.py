"""Which cells of the frontal crop show the face, and not something before or behind it.

Two strangers in the same mask or on the same margin share more than one person's two photos do. No kind of
cover is looked for: a cell is doubted for being unlike that cell of a face, in brightness, contrast or edges.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from edged.api import Face, Floats, Pixels
from edged_plugins.classic import OCCLUSION
from edged_plugins.classic.cells import COLUMNS, MIRRORED_BINS, ROWS, averaged, cell_histograms
from edged_plugins.classic.crops import blur
from edged_plugins.classic.frontal import frontal_crop, in_picture
from edged_plugins.classic.landmarks import nose_offset

HALF = COLUMNS // 2
EVEN_ODDS = 0.5
"""The log odds of a cover at which a cell counts half. Lower loses names; higher misses faint covers."""
_INNER = np.s_[5:17, 4:-4]
_PLACE = np.mgrid[-1 : 1 : ROWS * 1j, -1 : 1 : HALF * 1j].transpose(1, 2, 0).astype(np.float32)
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_FLOORS = np.array([0.001, 0.001, 0.02], np.float32)


class Usual(NamedTuple):
    """What each cell on one side of an uncovered face looks like."""

    mean: Floats
    """(rows, half, measures)"""
    deviation: Floats
    whitening: Floats
    """(rows, half, directions, directions): for the histogram, with which the measures begin."""


@cache
def shipped() -> tuple[Usual, Floats]:
    """Also the matrix of the quadratic form that gives the log odds of a cover."""
    with np.load(OCCLUSION) as arrays:
        return Usual(*(arrays[name] for name in Usual._fields)), arrays["odds"]


def sides(cells: Floats) -> Floats:
    """(2, rows, half, ...): the left half, and the right one mirrored."""
    return np.stack([cells[:, :HALF], cells[:, ::-1][:, :HALF]])


def _joined(halves: Floats) -> Floats:
    return np.hstack([halves[0], halves[1, :, ::-1]])


def measures(crop: Pixels) -> Floats:
    """(2, rows, half, measures)"""
    histograms = cell_histograms(crop, "edges")[0]
    grey = crop.astype(np.float32)
    grey /= np.median(grey[30:90:3, 30:90:3]) + 5
    smooth = blur(grey, 1.0)
    log = np.log(smooth + 0.1)
    fine = np.abs(smooth - blur(smooth, 1.8))
    steepest = cv2.dilate(cv2.morphologyEx(log, cv2.MORPH_GRADIENT, _NEIGHBOURS), _NEIGHBOURS)
    details = np.log(averaged(np.dstack([np.abs(grey - smooth), fine, steepest])) + _FLOORS)
    others = [
        averaged(log[..., None]),
        details,
        details[..., 1] - np.median(details[_INNER][..., 1]),
        histograms.min(axis=2),
        histograms.max(axis=2),
    ]
    both = sides(np.dstack([histograms, *others]).astype(np.float32))
    both[1, ..., :8] = both[1][..., MIRRORED_BINS["edges"]]
    return both


def features(measured: Floats, yaw: float, usual: Usual) -> Floats:
    """(2, rows, half, features): how unusual each cell is, and its neighbours near and far."""
    off = measured - usual.mean
    distance = np.linalg.norm(np.einsum("srci,rcij->srcj", off[..., :8], usual.whitening), axis=-1)
    unusual = np.concatenate([(off / usual.deviation)[..., 8:], distance[..., None] - 2.7], axis=-1)
    own = _joined(np.arcsinh(unusual))
    peaks = cv2.dilate(np.abs(own[..., [0, 3, 7]]), _NEIGHBOURS)
    around = sides(np.dstack([own, blur(own, 1.2), blur(own, 3), peaks]))
    constants = np.broadcast_to(np.array([min(abs(yaw), 0.5), 1], np.float32), (*around.shape[:3], 2))
    return np.concatenate([around, np.stack([_PLACE] * 2), constants], axis=-1)


def visible(face: Face) -> Floats:
    """(rows, columns): 1 for a cell that shows the face, down to 0 for one that does not."""

    def judged() -> Floats:
        usual, odds = shipped()
        seen = features(measures(frontal_crop(face)), nose_offset(face.points()), usual)
        bare = 0.5 - 0.5 * np.tanh((_joined(np.einsum("...i,...i", seen @ odds, seen)) - EVEN_ODDS) / 2)
        return np.asarray(bare * averaged(in_picture(face)[..., None])[..., 0] ** 4, np.float32)

    return face.once("visible cells", judged)


def visible_share(face: Face) -> float:
    """How much of the inner face, from the brows to the chin, shows on its better side."""
    return float(sides(visible(face))[:, 3:19, 2:].mean(axis=(1, 2)).max())
