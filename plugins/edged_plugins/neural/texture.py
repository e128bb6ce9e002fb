"""A face's texture: how its detail is shared among directions and scales, part by part.

Blur of any shape, a covering, a shadow or a distortion changes it, and identity changes it much less.
"""

import cv2
import numpy as np

from edged.api import Floats, Pixels

CELLS = 5
SCALES_PX = (1.0, 2.5)
_SHAPE = (CELLS, CELLS, len(SCALES_PX), 4)
MIRRORED = np.arange(np.prod(_SHAPE)).reshape(_SHAPE)[:, ::-1][..., [0, 1, 3, 2]].ravel()
"""Reorders a texture into that of the mirror image, in which the two diagonals change places."""


def texture_of(aligned_bgr: Pixels) -> Floats:
    """From the brows to the mouth, clear of hair or a headscarf. Exposure and contrast do not change it."""
    grey = cv2.cvtColor(aligned_bgr[34:104, 26:86], cv2.COLOR_BGR2GRAY).astype(np.float32)
    energies = []
    for sigma_px in SCALES_PX:
        smooth = cv2.GaussianBlur(grey, (0, 0), sigma_px)
        xx, yy, xy = (cv2.Sobel(smooth, -1, *order, scale=sigma_px**2) for order in ((2, 0), (0, 2), (1, 1)))
        curvatures = cv2.merge([xx, yy, (xx + yy) / 2 + xy, (xx + yy) / 2 - xy])
        energies.append(cv2.resize(curvatures**2, (CELLS, CELLS), interpolation=cv2.INTER_AREA))
    energy = np.concatenate(energies, axis=2)
    levels = np.log(energy + 0.01 * energy.mean() + 1e-3)
    return np.asarray((levels - levels.mean(axis=2, keepdims=True)).ravel(), np.float32)
