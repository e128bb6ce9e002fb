"""An example matcher for edged: how well the edges of two aligned faces point the same way."""

from collections.abc import Sequence

import cv2
import numpy as np
from pydantic import Field

from edged.api import Context, Face, Floats, Matcher, MatcherOptions, StageOptions, Template, hookimpl


class GradientMatcher(Matcher[Floats]):
    def __init__(self, blur_px: float) -> None:
        self._blur_px = blur_px

    def describe(self, face: Face) -> Template | None:
        grey = cv2.cvtColor(face.aligned(64), cv2.COLOR_BGR2GRAY).astype(np.float32)
        slopes = np.array(np.gradient(cv2.GaussianBlur(grey, (0, 0), self._blur_px)))[:, 12:, 8:56]
        if np.abs(slopes).max() < 0.1:
            return None  # Nothing to compare: abstain.
        directions = (slopes / (np.hypot(*slopes) + 1)).ravel()
        return {"directions": directions / np.linalg.norm(directions)}

    def index(self, templates: Sequence[Template]) -> Floats:
        return np.stack([template["directions"] for template in templates])

    def score(self, probe: Template, index: Floats) -> Floats:
        return index @ probe["directions"]


class GradientOptions(MatcherOptions):
    """The directions of edges, compared by cosine."""

    use = "gradients"

    blur_px: float = Field(default=1.5, gt=0, le=8, description="Smoothing before edges are measured.")

    def build(self, context: Context) -> GradientMatcher:
        return GradientMatcher(self.blur_px)


@hookimpl
def edged_stages() -> list[type[StageOptions]]:
    return [GradientOptions]
