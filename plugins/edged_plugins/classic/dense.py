"""Upright RootSIFT on a grid."""

import cv2
import numpy as np

from edged.api import Face, Floats
from edged_plugins.classic.crops import even_light, registered_crop

SIDE_PX = 128
POINTS = np.array([(x, y) for y in range(20, 109, 8) for x in range(28, 101, 8)])
SHIFTS = np.array([(x, y) for y in (-4, 0, 4) for x in range(-8, 9, 4)])


def orientation_maps(picture: Floats) -> Floats:
    """(height, width, 8): gradient magnitude, shared between the two nearest of eight directions."""
    gradients = (cv2.Sobel(picture, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    magnitude, angle = cv2.cartToPolar(*gradients)
    gap = np.abs(angle[..., None] * np.float32(4 / np.pi) - np.arange(8, dtype=np.float32))
    return np.asarray(magnitude[..., None] * np.maximum(np.abs(gap - 4) - 3, 0))


def descriptors(face: Face, xy: Floats) -> Floats:
    """(..., 128) for points (..., 2) of the registered crop."""

    def cells() -> Floats:
        maps = orientation_maps(even_light(registered_crop(face, SIDE_PX)))
        return np.asarray(cv2.GaussianBlur(maps, (0, 0), 2.5), np.float32)

    offsets = np.array([(x, y) for y in (-9, -3, 3, 9) for x in (-9, -3, 3, 9)])
    at = (xy[..., None, :] + offsets).astype(np.intp)
    histograms = face.once("cells", cells)[at[..., 1], at[..., 0]].reshape(*xy.shape[:-1], 128)
    return np.asarray(np.sqrt(histograms / (histograms.sum(axis=-1, keepdims=True) + 1e-6)))


def likeness(searched: Floats, enrolled: Floats) -> Floats:
    """(points, templates, shifts) from (points, shifts, 128) and (points, templates, 128)."""
    return enrolled @ searched.transpose(0, 2, 1)
