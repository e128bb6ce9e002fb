"""The quality gate: which faces can be matched safely, and how much each look is worth."""

from typing import NamedTuple

import cv2
import numpy as np

from edged.api.values import Face, Floats, Pixels

UNCLEAR = "unclear"
"""The one refusal that doubts there is a face at all."""
MIN_CONFIDENCE = 0.5
MIN_SIDE_PX = 24
MIN_BRIGHTNESS = 10
MIN_CONTRAST, FULL_CONTRAST = 1.5, 4
"""In grey levels. Dark skin reaches any such limit first, so they lie where hardly anyone can be named."""
MAX_SATURATED = 0.65
MIN_SHARPNESS, FULL_SHARPNESS = 0.25, 0.6
"""A head that turns quickly in video stays above the first, and the matchers discount what blur is left.
A look that reaches the second has its full weight."""
GOOD_BRIGHTNESS, GOOD_SHARPNESS = 20, 0.3
"""A photo that is kept should be better than a look that is only matched. The second is a defocus of about
3% of the face's width, or a smear of 12%."""
FINE_PX, COARSE_PX = 1.5, 4.0
_INNER = np.s_[12:-12, 12:-12]
"""Brows to mouth: clear of the hair, the background and the filters' borders."""
_ANGLES = np.arange(8) * np.pi / 8
_CURVATURES = np.array([np.cos(_ANGLES) ** 2, np.sin(_ANGLES) ** 2, np.sin(2 * _ANGLES)], np.float32).T
"""Gives the second derivative along each of those angles, from those in xx, yy and xy."""


class Quality(NamedTuple):
    weight: float
    """What the look is worth beside others: above 0, up to 1."""
    refusal: str | None
    """Why the face cannot be matched safely."""
    yaw: float = 0.0
    """0 for a frontal face, about -1 or 1 in profile."""
    sharpness: float = 1.0
    """Fine detail as a share of coarse detail, in the direction that has least: movement smears only one.

    Exposure does not change it, and noise barely does.
    """
    brightness: float = 128.0
    """Of the lighter parts, so that dark skin or a half-shadowed face is not mistaken for darkness."""

    @property
    def defect(self) -> str | None:
        """Why the face makes a poor enrolment photo."""
        if self.refusal:
            return self.refusal
        if self.brightness < GOOD_BRIGHTNESS:
            return "too dark"
        return "blurred" if self.sharpness < GOOD_SHARPNESS else None


def yaw_of(points: Floats) -> float:
    """How far the nose is from the middle line of these five landmarks: about 0.65 at 45 degrees."""
    left_eye, right_eye, nose, left_mouth, right_mouth = (points @ (1, 1j)).tolist()
    down = (left_mouth + right_mouth - left_eye - right_eye) / 2
    return float(2 * ((nose - (left_eye + right_eye) / 2) / (down or 1)).imag)


def _detail(blurred: Pixels, sigma_px: float) -> Floats:
    """In each direction."""
    derivatives = [cv2.Sobel(blurred, -1, *order)[_INNER].ravel() for order in ((2, 0), (0, 2), (1, 1))]
    return np.asarray((_CURVATURES @ derivatives).std(axis=1) * sigma_px**2)


def view_score(face: Face) -> float:
    """0 to 1: what a look could be worth, from the face's size and pose alone. It reads no pixels."""
    return min(1.0, face.box.side / 80) * (1 - 0.7 * min(1.0, abs(yaw_of(face.points()))))


def _assess(face: Face) -> Quality:
    grey = cv2.cvtColor(face.aligned()[26:110, 18:94], cv2.COLOR_BGR2GRAY).astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (FINE_PX, COARSE_PX))
    brightness = float(np.sort(coarse[_INNER][::4, ::4], axis=None)[-20])
    sharpness = float((_detail(fine, FINE_PX) / (_detail(coarse, COARSE_PX) + 1e-3)).min())
    contrast = float(fine[_INNER].std())
    faults = {
        UNCLEAR: face.confidence < MIN_CONFIDENCE,
        "too small": face.box.side < MIN_SIDE_PX,
        "cut off": face.box.within(face.bgr).area < 0.5 * face.box.area,
        "too dark": brightness < MIN_BRIGHTNESS,
        "too bright": (grey[_INNER] >= 250).mean() > MAX_SATURATED,
        "too flat": contrast < MIN_CONTRAST,
        "blurred": sharpness < MIN_SHARPNESS,
    }
    legible = min(1.0, sharpness / FULL_SHARPNESS) * min(1.0, contrast / FULL_CONTRAST)
    weight = face.confidence * view_score(face) * legible
    refusal = next((reason for reason, failed in faults.items() if failed), None)
    yaw = min(1.0, max(-1.0, yaw_of(face.points())))
    return Quality(max(weight, 1e-3), refusal, yaw, sharpness, brightness)


def assess(face: Face) -> Quality:
    return face.once("quality", lambda: _assess(face))
