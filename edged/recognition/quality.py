"""The quality gate: which faces can be matched safely, and how much each look is worth."""

from typing import NamedTuple

import cv2
import numpy as np

from edged.api import Face

UNCLEAR = "unclear"
"""The one refusal that doubts there is a face at all."""
MIN_CONFIDENCE = 0.5
MIN_SIDE_PX = 24
MIN_BRIGHTNESS = 20
MIN_CONTRAST = 4
MAX_SATURATED = 0.75
MIN_SHARPNESS = 0.06


class Quality(NamedTuple):
    weight: float
    """Above 0, up to 1."""
    refusal: str | None
    turn: float = 0.0
    """0 for a frontal face, about -1 or 1 in profile."""


class Measures(NamedTuple):
    brightness: float
    """Of the lighter parts, so that dark skin or a half-shadowed face is not mistaken for darkness."""
    contrast: float
    saturated: float
    sharpness: float
    """Fine detail as a share of coarse detail, which does not depend on the exposure."""
    turn: float


def measure(face: Face) -> Measures:
    grey = cv2.cvtColor(face.aligned()[32:104, 24:88], cv2.COLOR_BGR2GRAY).astype(np.float32)
    fine, middle, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 1.6, 3.2))
    left_eye, right_eye, nose, left_mouth, right_mouth = face.points() @ (1, 1j)
    eyes, mouth = (left_eye + right_eye) / 2, (left_mouth + right_mouth) / 2
    return Measures(
        brightness=float(np.sort(coarse[::4, ::4], axis=None)[-30]),
        contrast=float(middle.std()),
        saturated=float((grey >= 250).mean()),
        sharpness=float((fine - middle).std() / ((middle - coarse).std() + 1e-3)),
        turn=float(np.clip(2 * ((nose - eyes) / (mouth - eyes + 1e-6)).imag, -1, 1)),
    )


def _assess(face: Face) -> Quality:
    found = measure(face)
    faults = {
        UNCLEAR: face.confidence < MIN_CONFIDENCE,
        "too small": face.box.side < MIN_SIDE_PX,
        "cut off": face.box.within(face.bgr).area < 0.5 * face.box.area,
        "too dark": found.brightness < MIN_BRIGHTNESS,
        "too bright": found.saturated > MAX_SATURATED,
        "too flat": found.contrast < MIN_CONTRAST,
        "blurred": found.sharpness < MIN_SHARPNESS,
    }
    size, detail = min(1.0, face.box.side / 80), min(1.0, found.sharpness / 0.5)
    weight = face.confidence * size * detail * (1 - 0.7 * abs(found.turn))
    return Quality(
        max(weight, 1e-3), next((reason for reason, failed in faults.items() if failed), None), found.turn
    )


def assess(face: Face) -> Quality:
    return face.once("quality", lambda: _assess(face))
