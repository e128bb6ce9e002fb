"""The usual recipe, as OpenCV documents it: FaceDetectorYN and FaceRecognizerSF, on the same weights."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import onnx

from edged.api import Floats, Pixels
from edged_plugins.detectors.yunet import YUNET
from edged_plugins.matchers.embedding import SFACE

COSINE_THRESHOLD = 0.363
"""The documented threshold for "the same person"."""


def loadable_sface(models_dir: Path) -> bytes:
    """The published file lists its weights as inputs, which OpenCV 5 refuses. Nothing else is changed."""
    model = onnx.load(models_dir / SFACE.name)
    del model.graph.input[1:]
    return model.SerializeToString()


class Stock:
    """One thread's detector and recogniser. `score_threshold` defaults to the value in OpenCV's API."""

    def __init__(self, models_dir: Path, score_threshold: float = 0.9) -> None:
        self.detector = cv2.FaceDetectorYN.create(
            str(models_dir / YUNET.name), "", (320, 320), score_threshold, 0.3, 5000
        )
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "sface.onnx")
            path.write_bytes(loadable_sface(models_dir))
            self.recogniser = cv2.FaceRecognizerSF.create(str(path), "")

    def detect(self, bgr: Pixels) -> list[Floats]:
        """Rows of box (4), landmarks (10) and score, largest first."""
        if tuple(self.detector.getInputSize()) != bgr.shape[1::-1]:
            self.detector.setInputSize(bgr.shape[1::-1])
        _, rows = self.detector.detect(bgr)
        return [] if rows is None else sorted(rows, key=lambda row: -row[2] * row[3])

    def embed(self, bgr: Pixels, row: Floats) -> Floats:
        """A unit vector, so that a product is the cosine that `FaceRecognizerSF.match` gives."""
        feature = self.recogniser.feature(self.recogniser.alignCrop(bgr, row))[0]
        return feature / np.linalg.norm(feature)

    def largest(self, bgr: Pixels) -> Floats | None:
        rows = self.detect(bgr)
        return self.embed(bgr, rows[0]) if rows else None

    def identify(
        self, bgr: Pixels, gallery: Mapping[str, Floats], threshold: float = COSINE_THRESHOLD
    ) -> list[str | None]:
        """A name or None for each face, largest first: the whole recipe for one frame."""
        names, vectors = list(gallery), np.array(list(gallery.values()))
        cosines = [vectors @ self.embed(bgr, row) for row in self.detect(bgr)]
        return [names[cosine.argmax()] if cosine.max() >= threshold else None for cosine in cosines]
