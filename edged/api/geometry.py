"""Alignment, shared by detectors and matchers."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

FIVE_POINTS_112 = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]],
    np.float32,
)
"""Where ArcFace-style embedding models expect the five landmarks in a 112 px crop."""


def similarity(source: NDArray[Any], target: NDArray[Any]) -> NDArray[np.float64]:
    """The least-squares rotation, scale and shift that takes (n, 2) points onto others, as a 2x3 matrix."""
    a, b = source @ (1, 1j), target @ (1, 1j)
    from_mean, to_mean = a.sum() / len(a), b.sum() / len(b)  # `mean` costs thrice as much on five points
    centred = a - from_mean
    rotation = np.vdot(centred, b - to_mean) / max(np.vdot(centred, centred).real, 1e-9)
    shift = to_mean - rotation * from_mean
    return np.array([[rotation.real, -rotation.imag, shift.real], [rotation.imag, rotation.real, shift.imag]])


def centred(centre: ArrayLike, scale: float, side_px: float) -> NDArray[np.float64]:
    """The 2x3 matrix that scales a picture and puts the point `centre` in the middle of a square."""
    x, y = side_px / 2 - scale * np.asarray(centre)
    return np.array([[scale, 0, x], [0, scale, y]])


def warp(
    picture: NDArray[Any], matrix: NDArray[Any], size: tuple[int, int], border: int = cv2.BORDER_CONSTANT
) -> NDArray[Any]:
    """`cv2.warpAffine` to (width, height) that does not alias when it shrinks a large face."""
    area = abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0])  # 0 if landmarks coincide
    factor = int((area or 1) ** -0.5 + 0.25)
    if factor < 2:
        return cv2.warpAffine(picture, matrix, size, borderMode=border)
    enlarged = matrix * factor
    enlarged[:, 2] += (factor - 1) / 2
    large = cv2.warpAffine(picture, enlarged, (size[0] * factor, size[1] * factor), borderMode=border)
    return cv2.resize(large, size, interpolation=cv2.INTER_AREA)
