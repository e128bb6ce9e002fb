"""Degraded copies of a photo. Strangers look most alike when both pictures share a fault."""

from typing import NamedTuple

import cv2
import numpy as np

from edged.api import Box, Pixels, centred, warp


class Condition(NamedTuple):
    face_px: int = 110
    blur_px: float = 0
    gain: float = 1
    noise: float = 0
    """The deviation, in grey levels."""
    grey: bool = False


CONDITIONS = {
    "noisy": Condition(noise=8),
    "blurred": Condition(blur_px=2),
    "small": Condition(face_px=40, noise=2),
    "bright": Condition(gain=1.6),
    "night": Condition(face_px=80, blur_px=0.8, gain=0.4, noise=3, grey=True),
}


def degrade(bgr: Pixels, box: Box, name: str, seed: int) -> Pixels:
    """The surroundings of the face in `box`, as a poor camera would give them."""
    condition = CONDITIONS[name]
    scale, side = condition.face_px / box.side, round(condition.face_px * 2.2)
    matrix = centred(box.centre, scale, side)
    picture: Pixels = warp(bgr, matrix, (side, side)).astype(np.float32) * condition.gain
    if condition.grey:
        picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    if condition.blur_px:
        picture = cv2.GaussianBlur(picture, (0, 0), condition.blur_px)
    noise = np.random.default_rng(seed).normal(0, condition.noise, (side, side, 1))
    return np.asarray(np.clip(np.rint(picture + noise), 0, 255), np.uint8)
