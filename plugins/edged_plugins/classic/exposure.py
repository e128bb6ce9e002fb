"""How far a detector brightens a dark picture before it searches it."""

import cv2

from edged.api import Pixels

USUAL_MEAN, BRIGHTEST, MOST_GAIN = 110, 220, 4


def brightening_gain(grey: Pixels, face_px: int) -> float:
    """At least 1. A lit face in a dark scene, as under a camera's infrared lamp, must not burn out."""
    brightest = float(cv2.blur(grey, (face_px // 2, face_px // 2)).max())
    return max(1, min(USUAL_MEAN / (cv2.mean(grey)[0] + 1), BRIGHTEST / (brightest + 1), MOST_GAIN))
