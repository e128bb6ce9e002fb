"""The people on whom shipped parameters may be fitted, with landmarks labelled by YuNet."""

import os
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edged.api import Floats, Pixels, load_photo, similarity, warp
from edged_plugins.classic.landmarks import UNIT_SHAPE, mirrored

ORL_PEOPLE = (1, 2, 3, 4, 7, 8, 9, 13, 14, 15, 17, 19, 20, 21, 23, 24, 25, 28, 29, 30)
SIDE_PX = 192
EYES_TO_MOUTH_PX = 42


class Portrait(NamedTuple):
    """A face in the middle of a grey square."""

    person: str
    name: str
    grey: Pixels
    points: Floats

    def mirror(self) -> "Portrait":
        return self._replace(grey=cv2.flip(self.grey, 1), points=mirrored(self.points, SIDE_PX))


def files() -> list[Path]:
    """London's training half and ORL's fitting people."""
    data = Path(os.environ["EDGED_DATA"])
    folders = sorted((data / "london").iterdir())[::2] + [data / "orl" / f"s{n}" for n in ORL_PEOPLE]
    return [file for folder in folders for file in sorted(folder.iterdir())]


def _centring(points: Floats, eyes_to_mouth_px: float, side_px: int) -> Floats:
    scale = eyes_to_mouth_px / np.linalg.norm(points[:2].mean(axis=0) - points[3:].mean(axis=0))
    return np.column_stack([np.eye(2) * scale, side_px / 2 - scale * points.mean(axis=0)])


def _label(yunet: cv2.FaceDetectorYN, bgr: Pixels, matrix: Floats) -> Floats | None:
    """The mean of YuNet's landmarks in a window and in its mirror image."""
    window = warp(bgr, matrix, (160, 160))
    direct, flipped = (yunet.detect(picture)[1] for picture in (window, cv2.flip(window, 1)))
    if direct is None or flipped is None:
        return None
    points = (direct[0, 4:14].reshape(5, 2) + mirrored(flipped[0, 4:14].reshape(5, 2), 160)) / 2
    return (points - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T


def portraits() -> list[Portrait]:
    model = Path(os.environ["EDGED_MODELS"]) / "face_detection_yunet_2023mar.onnx"
    yunet = cv2.FaceDetectorYN.create(str(model), "", (160, 160), 0.5)
    found = []
    for file in files():
        bgr = load_photo(file)
        whole = similarity(
            UNIT_SHAPE * max(*bgr.shape, 150) + np.array(bgr.shape[1::-1]) / 2, UNIT_SHAPE * 160 + 80
        )
        rough = _label(yunet, bgr, whole)
        if rough is None:
            continue
        labels = [_label(yunet, bgr, _centring(rough, size, 160)) for size in (27, 32, 37)]
        points = np.mean([label for label in labels if label is not None] or [rough], axis=0)
        matrix = _centring(points, EYES_TO_MOUTH_PX, SIDE_PX)
        grey = warp(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), matrix, (SIDE_PX, SIDE_PX), cv2.BORDER_REPLICATE)
        found.append(Portrait(file.parent.name, file.stem, grey, points @ matrix[:, :2].T + matrix[:, 2]))
    return found
