"""The people on whom shipped parameters may be fitted, with landmarks labelled by YuNet."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks import datasets as data
from edged.api import Face, Floats, Pixels, load_photo, similarity, warp
from edged_plugins.classic.frontal import centring
from edged_plugins.classic.landmarks import UNIT_SHAPE, box_around, mirrored

SIDE_PX = 192
EYES_TO_MOUTH_PX = 42


class Portrait(NamedTuple):
    """A face in the middle of a grey square."""

    person: str
    name: str
    grey: Pixels
    points: Floats

    def face(self) -> Face:
        return Face(cv2.cvtColor(self.grey, cv2.COLOR_GRAY2BGR), box_around(self.points), self.points)

    def mirror(self) -> "Portrait":
        return self._replace(grey=cv2.flip(self.grey, 1), points=mirrored(self.points, SIDE_PX))


def files() -> list[Path]:
    """London's training half and ORL's fitting people."""
    orl = [sample for sample in data.orl() if sample.person in data.ORL_FITTING]
    samples = sorted(orl, key=lambda sample: (int(sample.person[1:]), sample.path))
    return [sample.path for sample in data.london("train") + samples]


def _label(yunet: cv2.FaceDetectorYN, bgr: Pixels, matrix: Floats) -> Floats | None:
    """The mean of YuNet's landmarks in a window and in its mirror image."""
    window = warp(bgr, matrix, (160, 160))
    direct, flipped = (yunet.detect(picture)[1] for picture in (window, cv2.flip(window, 1)))
    if direct is None or flipped is None:
        return None
    points = (direct[0, 4:14].reshape(5, 2) + mirrored(flipped[0, 4:14].reshape(5, 2), 160)) / 2
    return (points - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T


def portraits() -> list[Portrait]:
    model = data.folder("EDGED_MODELS") / "face_detection_yunet_2023mar.onnx"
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
        labels = [_label(yunet, bgr, centring(rough, size, 160)) for size in (27, 32, 37)]
        points = np.mean([label for label in labels if label is not None] or [rough], axis=0)
        matrix = centring(points, EYES_TO_MOUTH_PX, SIDE_PX)
        grey = warp(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), matrix, (SIDE_PX, SIDE_PX), cv2.BORDER_REPLICATE)
        found.append(Portrait(file.parent.name, file.stem, grey, points @ matrix[:, :2].T + matrix[:, 2]))
    return found
