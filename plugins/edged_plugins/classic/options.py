"""Options that several classic matchers share."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from edged.api import Matcher, MatcherOptions
from edged_plugins.classic import DESCRIPTORS, OCCLUSION


class KeypointOptions(MatcherOptions):
    keypoints: Literal["grid", "detected"] = Field(
        default="grid",
        description="A grid on the face turned to the front, or SIFT's own in the detector's box.",
    )
    side_px: int = Field(default=400, ge=32, le=800, description="The crop's side, for detected keypoints.")

    @property
    def fitted(self) -> tuple[Path, ...]:  # type: ignore[override]
        return (DESCRIPTORS, OCCLUSION) if self.keypoints == "grid" else ()


class RatioOptions(KeypointOptions):
    ratio: float = Field(
        default=0.8, gt=0, le=1, description="The ratio test's limit, for detected keypoints."
    )

    def with_views(self, views: str) -> Matcher[Any]:
        from edged_plugins.classic import grid, keypoints, sparse

        if self.keypoints == "grid":
            return grid.GridMatcher(grid.TURNED[:1] if views == "none" else grid.TURNED)
        return sparse.RatioMatcher(self.side_px, keypoints.VIEWS[views], self.ratio)
