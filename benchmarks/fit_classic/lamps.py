"""Relighting a registered face on a detailed relief, for the matchers' training copies."""

import cv2
import numpy as np
from numpy.random import Generator

from edged.api import Floats

# Across, down, width, height and rise of each bump, in a face with 42 px from the eyes to the mouth.
_BUMPS = np.array(
    [
        (0, 23, 5.5, 5, 9),  # nose tip
        (0, 11, 4.5, 12, 9),  # bridge
        (9, 27, 4, 3.5, 4),  # nostril
        (0, 32, 10, 2.5, -2),  # under the nose
        (19, -10, 15, 4.5, 4),  # brow
        (18, 0, 13, 8, -6),  # socket
        (21, 0, 8, 4.5, 3.5),  # eyeball
        (19, 9, 11, 2.5, -1),  # under the eye
        (27, 20, 13, 10, 3.5),  # cheekbone
        (18, 33, 3, 8, -1.5),  # fold beside the mouth
        (34, 38, 9, 12, -2),  # hollow of the cheek
        (0, 38.5, 14, 3.5, 3.5),  # upper lip
        (0, 42, 17, 1.5, -1.5),  # between the lips
        (0, 46, 12, 3, 3.5),  # lower lip
        (0, 53, 13, 3.5, -2.5),  # under the lip
        (0, 64, 13, 8, 5),  # chin
    ],
    np.float32,
)


def _relief(x: Floats, y: Floats, random: Generator) -> Floats:
    width, chin = random.uniform(46, 56), random.uniform(68, 80)
    radius = (x / width) ** 2 + np.where(y > 15, (y - 15) / (chin - 15), (y - 15) / 85) ** 4
    depth = 42 * np.sqrt(np.maximum(1 - radius, 0.002))
    bumps = _BUMPS.copy()
    bumps[:, 1] += random.normal(0, 0.8, len(bumps))
    bumps[:, 2:] *= np.exp(random.normal(0, (0.15, 0.15, 0.35), (len(bumps), 3)))
    across, down, wide, high, rise = bumps.T[..., None]
    columns = np.exp(-(((np.abs(x[0]) - across) / wide) ** 2))
    return np.asarray(depth + (rise * np.exp(-(((y[:, 0] - down) / high) ** 2))).T @ columns, np.float32)


def _lamp(depth: Floats, step_px: float, side: float, rise: float, random: Generator) -> Floats:
    lx, ly, lz = float(np.sin(side) * np.cos(rise)), float(np.sin(rise)), float(np.cos(side) * np.cos(rise))
    dy, dx = np.gradient(depth, step_px)
    length = np.sqrt(dx * dx + dy * dy + 1)
    lit = np.maximum(lz - lx * dx - ly * dy, 0) / length
    shine = np.clip((lz + 1 - lx * dx - ly * dy) / length / (2 + 2 * lz) ** 0.5, 0, 1) ** 30
    lit += random.uniform(0, 0.8) ** 2 * shine
    for reach in (3, 7, 14):
        shift = np.array([[1, 0, -reach * lx / step_px], [0, 1, -reach * ly / step_px]])
        ahead = cv2.warpAffine(depth, shift, depth.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        lit *= np.clip(1 - (ahead - depth - reach * lz) / 2, 0, 1)
    return cv2.GaussianBlur(lit, (0, 0), random.uniform(0.5, 2))


def shading(x: Floats, y: Floats, random: Generator) -> Floats:
    """What turns a studio portrait's light into a room's: a ceiling lamp, a window, or windows behind."""
    depth, step_px = _relief(x, y, random), float(x[0, 1] - x[0, 0])
    side, rise = random.uniform(-1.5, 1.5), random.uniform(-0.7, 0.5)
    lamps = [
        [(side, rise)],
        [(side / 2, random.uniform(-1.4, -0.6))],
        [(side, rise), (random.uniform(-1, 1), random.uniform(-1.4, -0.5))],
        [(random.uniform(1.1, 1.9), rise), (-random.uniform(1.1, 1.9), rise)],
    ][random.integers(4)]
    hollows = np.exp(np.clip(depth - cv2.GaussianBlur(depth, (0, 0), 3), -4, 2) * random.uniform(0, 0.15))
    light = random.uniform(0.05, 0.5) * hollows + sum(_lamp(depth, step_px, *lamp, random) for lamp in lamps)
    studio = 0.4 + _lamp(depth, step_px, 0, -0.15, random)
    return np.asarray((light / studio ** random.uniform(0, 1)) ** random.uniform(0.4, 0.9), np.float32)
