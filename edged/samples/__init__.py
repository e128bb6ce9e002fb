"""Real faces for the demo and for tests: 13 people of the ORL database, ten photos each. See CREDIT.txt."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from edged.api import Pixels, load_photo

people = ("s5", "s6", "s10", "s11", "s12", "s16", "s18", "s22", "s26", "s27", "s34", "s35", "s40")
PHOTOS_EACH = 10


@cache
def _strip(person: str) -> Pixels:
    return load_photo(Path(__file__).with_name(f"{person}.png"))


def photo(person: str, number: int) -> Pixels:
    """Photo 1 to 10 of a person: 92x112, and the face fills it."""
    return np.hsplit(_strip(person), PHOTOS_EACH)[number - 1].copy()


def blank() -> Pixels:
    """A 640x480 frame with nobody in it, as dark as the photos' backdrop."""
    return np.full((480, 640, 3), 45, np.uint8)


def frame(
    person: str,
    number: int,
    centre: tuple[int, int] = (320, 240),
    scale: float = 2,
    scene: Pixels | None = None,
) -> Pixels:
    """The photo as a camera might see it: placed in a copy of `scene`, or in a blank frame."""
    picture = blank() if scene is None else scene.copy()
    matrix = np.array([[scale, 0, centre[0] - 46 * scale], [0, scale, centre[1] - 56 * scale]], np.float64)
    size = picture.shape[1], picture.shape[0]
    return cv2.warpAffine(photo(person, number), matrix, size, picture, borderMode=cv2.BORDER_TRANSPARENT)
