"""A tracked face's look from frame to frame, by correlation: far cheaper than detecting or matching."""

import cv2
import numpy as np

from edged.api import Box, Floats, Pixels, centred

SIDE = 24
REACH = 10
"""How far the search goes on each side, in the patch's own pixels."""


def surroundings(bgr: Pixels, box: Box) -> Floats:
    """The box at `SIDE` pixels with `REACH` around it, without the shading that all faces share."""
    side = 2 * (SIDE + 2 * REACH)
    scale = 2 * SIDE / box.side
    matrix = centred(box.centre, scale, side)
    window = cv2.warpAffine(bgr, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
    grey = cv2.pyrDown(cv2.cvtColor(window, cv2.COLOR_BGR2GRAY)).astype(np.float32)
    return np.asarray(grey - cv2.blur(grey, (7, 7)))


def patch_of(window: Floats) -> Floats:
    return window[REACH:-REACH, REACH:-REACH]


def locate(patch: Floats, window: Floats, box: Box) -> tuple[float, Box]:
    """How well the patch fits in the box's surroundings, from -1 to 1, and the box moved to that place."""
    _, fit, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED))
    step = box.side / SIDE
    return (fit if patch.any() else 0.0), box.shifted(round((x - REACH) * step), round((y - REACH) * step))
