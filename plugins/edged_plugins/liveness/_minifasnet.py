"""The `minifasnet` liveness check."""

from collections.abc import Mapping

import cv2
import numpy as np

from edged.api import Box, Face, Pixels
from edged_plugins.neural.network import Network, planes


def surroundings(bgr: Pixels, box: Box, widening: float) -> Pixels:
    """A widened square at 80x80 px. As in training, it is shrunk and moved to stay inside the picture.

    A square, because the networks doubt live faces that a tall box has squashed.
    """
    height, width = bgr.shape[:2]
    side = max(1, min(box.side * widening, width, height))
    wide = Box.around(*box.centre, side, side)
    inside = wide._replace(
        x=min(max(wide.x, 0), width - wide.width), y=min(max(wide.y, 0), height - wide.height)
    )
    return cv2.resize(inside.cut(bgr), (80, 80))


class Minifasnet:
    def __init__(self, networks_by_widening: Mapping[float, Network]) -> None:
        self._networks = networks_by_widening

    def live(self, face: Face) -> float:
        crops = {widening: surroundings(face.bgr, face.box, widening) for widening in self._networks}
        logits = np.concatenate([self._networks[widening](planes(crop)) for widening, crop in crops.items()])
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return float(np.mean(odds[:, 1] / odds.sum(axis=1)))
