"""One-shot similarity with LDA (Wolf, Hassner and Taigman 2009), on square-rooted LBP histograms."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edged.api import Face, Floats, Matcher, Template, UserError
from edged_plugins.classic.patterns import CROPS, lbp_histograms


class Background:
    """The fixed negative class: faces of people who are neither enrolled nor probed."""

    def __init__(self, features: Floats) -> None:
        self.mean = features.mean(axis=0)
        _, singular, self._axes = np.linalg.svd(features - self.mean, full_matrices=False)
        variance = singular**2 / len(features)
        # A few hundred faces cannot fill thousands of dimensions, so the scatter gets a ridge.
        self._damping = variance / (variance + variance.mean())

    def model(self, x: Floats) -> tuple[Floats, Floats]:
        """LDA of one face against the background: the plane's unit normal, and its offset."""
        apart = x - self.mean
        normal = apart - (self._axes @ apart * self._damping) @ self._axes
        normal /= np.linalg.norm(normal) + 1e-9
        return normal, np.asarray(normal @ (x + self.mean) / 2)


def write_background(faces: Sequence[Face], output: Path) -> None:
    counts = {crop: np.array([lbp_histograms(face, crop) for face in faces]) for crop in CROPS}
    with output.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, format=1, **counts)


def read_background(path: Path, crop: str) -> Background:
    with np.load(path) as stored:
        if stored["format"] != 1:
            raise UserError(f"{path} comes from a newer edged.")
        return Background(np.sqrt(stored[crop], dtype=np.float32))


class OneShotMatcher(Matcher[Template]):
    def __init__(self, crop: str, background: Background) -> None:
        self._crop = crop
        self._background = background

    def describe(self, face: Face) -> Template:
        features = np.sqrt(lbp_histograms(face, self._crop), dtype=np.float32)
        normal, offset = self._background.model(features)
        return {"features": features, "normal": normal, "offset": offset}

    def index(self, templates: Sequence[Template]) -> Template:
        return {name: np.stack([template[name] for template in templates]) for name in templates[0]}

    def score(self, probe: Template, index: Template) -> Floats:
        """How far each face lies on the other's side of the other's plane."""
        by_probe = index["features"] @ probe["normal"] - probe["offset"]
        by_enrolled = index["normal"] @ probe["features"] - index["offset"]
        return np.asarray((by_probe + by_enrolled) / 2)
