"""Gao and Lee's framing: the whole picture, resized to a square, stands for the face."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from edged.api import Box, Explanation, Face, Floats, Matcher, Template

SIDE_PX = 400


def whole(face: Face) -> Face:
    def resize() -> Face:
        square = cv2.resize(face.bgr, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
        scale = SIDE_PX / np.array(face.bgr.shape[1::-1], np.float32)
        return Face(square, Box(0, 0, SIDE_PX, SIDE_PX), face.points() * scale, face.confidence)

    return face.once("whole picture", resize)


class WholePicture(Matcher[Any]):
    def __init__(self, matcher: Matcher[Any]) -> None:
        self._matcher = matcher

    def describe(self, face: Face) -> Template | None:
        return self._matcher.describe(whole(face))

    def enrol(self, face: Face) -> Template | None:
        return self._matcher.enrol(whole(face))

    def index(self, templates: Sequence[Template]) -> Any:
        return self._matcher.index(templates)

    def score(self, probe: Template, index: Any) -> Floats:
        return self._matcher.score(probe, index)

    def explain(self, probe: Face, enrolled: Face) -> Explanation | None:
        return self._matcher.explain(whole(probe), whole(enrolled))
