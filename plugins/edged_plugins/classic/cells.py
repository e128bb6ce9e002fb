"""The frontal crop as small cells, each with a histogram of its edges or ridges."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import cv2
import numpy as np

from edged.api import Floats, Pixels
from edged_plugins.classic.crops import blur
from edged_plugins.classic.frontal import SIDE_PX
from edged_plugins.classic.gradients import cell_weights, direction_maps, pool, ridge_maps

Kind = Literal["edges", "ridges"]
Shifts = Sequence[tuple[float, float]]

CELL_PX = 5
ROWS, COLUMNS = 24, 20
MARGIN_PX = (SIDE_PX - COLUMNS * CELL_PX) // 2
MIRRORED_BINS = {"edges": [4, 3, 2, 1, 0, 7, 6, 5], "ridges": [0, 3, 2, 1, 4, 7, 6, 5]}
UNMOVED = ((0.0, 0.0),)
_GREYS = np.arange(256, dtype=np.float32)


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
def _windows(shifts: Shifts) -> tuple[Floats, Floats]:
    dx, dy = np.array(shifts).T[..., None] + (CELL_PX - 1) / 2
    rows, columns = np.arange(ROWS) * CELL_PX + dy, np.arange(COLUMNS) * CELL_PX + dx + MARGIN_PX
    return cell_weights(rows, 1.1 * CELL_PX, SIDE_PX), cell_weights(columns, 1.1 * CELL_PX, SIDE_PX)


def averaged(maps: Floats) -> Floats:
    """(rows, columns, channels): each cell's mean."""
    rows, columns = (weights / weights.sum(axis=-1, keepdims=True) for weights in _windows(UNMOVED))
    return np.asarray(pool(maps, rows, columns)[0])


def cell_histograms(crop: Pixels, kind: Kind, shifts: Shifts = UNMOVED) -> Floats:
    """(shifts, rows, columns, directions)"""
    return np.asarray(np.cbrt(pool(_maps(crop, kind), *_windows(shifts))))
