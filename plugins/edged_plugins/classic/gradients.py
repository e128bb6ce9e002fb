"""Histograms of gradient directions: what SIFT descriptors and the landmark regressor are made of."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edged.api import Floats

DIRECTIONS = 8
_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
_BINS = np.array([np.cos(_ANGLES), np.sin(_ANGLES), np.full(DIRECTIONS, -np.cos(_ANGLES[1]))], np.float32)


def direction_maps(picture: Floats, contrast_px: int = 0, floor: float = 0.0) -> Floats:
    """(height, width, 8): each gradient, shared between the two nearest directions.

    With `contrast_px`, gradients are first divided by `floor` plus their mean size in such a window.
    """
    dx, dy = (cv2.Sobel(picture, cv2.CV_32F, x, 1 - x, ksize=1) for x in (1, 0))
    # cv2.magnitude rounds differently from call to call, and the landmarks would amplify that.
    parts = [dx, dy, np.sqrt(dx * dx + dy * dy)]
    if contrast_px:
        contrast = cv2.blur(parts[2], (contrast_px, contrast_px)) + np.float32(floor)
        parts = [part / contrast for part in parts]
    maps = cv2.merge(parts).reshape(-1, 3) @ _BINS
    positive = cv2.threshold(maps.reshape(len(picture), -1), 0, 0, cv2.THRESH_TOZERO)[1]
    return np.asarray(positive, np.float32).reshape(*picture.shape, DIRECTIONS)


def cell_weights(centres: ArrayLike, cell_px: float, length: int) -> Floats:
    """(..., length): the triangular window with which each cell gathers pixels along one axis."""
    gap = np.abs(np.asarray(centres, np.float32)[..., None] - np.arange(length, dtype=np.float32))
    return np.asarray(np.maximum(cell_px - gap, 0) / np.float32(cell_px**2), np.float32)


def pool(maps: Floats, rows: Floats, columns: Floats) -> Floats:
    """(..., rows, columns, channels), from `cell_weights` for each axis."""
    height, width, channels = maps.shape
    bands = (rows.reshape(-1, height) @ maps.reshape(height, -1)).reshape(*rows.shape[:-1], width, channels)
    return np.asarray(columns[..., None, :, :] @ bands)


def ridge_maps(picture: Floats, contrast_px: int, floor: float) -> Floats:
    """(height, width, 8): valleys, then ridges, across four directions, divided as in `direction_maps`."""
    xx, yy, xy = (cv2.Sobel(picture, cv2.CV_32F, x, 2 - x, scale=0.25) for x in (2, 0, 1))
    bends = [xx, (xx + yy) / 2 + xy, yy, (xx + yy) / 2 - xy]
    contrast = cv2.blur(np.abs(bends).mean(axis=0), (contrast_px, contrast_px)) + np.float32(floor)
    scaled = [np.asarray(bend / contrast, np.float32) for bend in bends]
    return np.asarray(np.maximum(cv2.merge([*scaled, *(-bend for bend in scaled)]), 0))
