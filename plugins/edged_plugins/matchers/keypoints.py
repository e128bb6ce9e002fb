"""The `sift`, `asift` and `bayes` matchers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from edged.api import Context, Matcher, MatcherOptions
from edged_plugins.classic import DESCRIPTORS, OCCLUSION
from edged_plugins.matchers import CALIBRATION
from edged_plugins.matchers._framing import FramedOptions


class KeypointOptions(MatcherOptions):
    keypoints: Literal["grid", "detected"] = Field(
        default="grid",
        description="A grid on the face turned to the front, or SIFT's own in the detector's box.",
    )
    side_px: int = Field(default=400, ge=32, le=800, description="The crop's side, for detected keypoints.")

    @property
    def version(self) -> int:  # type: ignore[override]
        return 2 if self.keypoints == "grid" else 1

    @property
    def fitted(self) -> tuple[Path, ...]:  # type: ignore[override]
        return (DESCRIPTORS, OCCLUSION) if self.keypoints == "grid" else ()


class RatioOptions(KeypointOptions, FramedOptions):
    ratio: float = Field(
        default=0.8, gt=0, le=1, description="The ratio test's limit, for detected keypoints."
    )

    def with_views(self, views: str) -> Matcher[Any]:
        from edged_plugins.classic import grid, keypoints, sparse

        if self.keypoints == "grid":
            return grid.GridMatcher(grid.TURNED[:1] if views == "none" else grid.TURNED)
        return self.framed(sparse.RatioMatcher(self.side_px, keypoints.VIEWS[views], self.ratio))


class SiftOptions(RatioOptions):
    """SIFT descriptors, matched against the enrolled photo as it is."""

    use = "sift"
    calibration = CALIBRATION
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {"keypoints": "detected"}}

    def build(self, context: Context) -> Matcher[Any]:
        return self.with_views("none")


class AsiftOptions(RatioOptions):
    """Affine SIFT: descriptors matched against simulated views of the enrolled photo."""

    use = "asift"
    calibration = CALIBRATION
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {"keypoints": "detected", "views": "fifteen"}
    }

    views: Literal["turned", "fifteen", "full"] = Field(
        default="turned",
        description="Small turns of a head, for the grid; or the paper's 15 tilts or its full sampling.",
    )

    @model_validator(mode="after")
    def _views_suit_the_keypoints(self) -> "AsiftOptions":
        if (self.views == "turned") != (self.keypoints == "grid"):
            raise ValueError(
                'views "fifteen" and "full" go with keypoints "detected", and "turned" with "grid"'
            )
        return self

    def build(self, context: Context) -> Matcher[Any]:
        return self.with_views(self.views)


class BayesOptions(KeypointOptions):
    """Descriptor matches, weighed by Bayesian relaxation."""

    use = "bayes"
    calibration = CALIBRATION
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {
            "keypoints": "detected",
            "side_px": 128,
            "rounds": 5,
            "candidates": 4,
            "neighbours": 8,
            "window": 0.15,
            "tolerance": 0.05,
            "sharpness": 8,
            "no_match_support": 0.12,
        }
    }

    shortlist: int | None = Field(
        default=10, ge=0, description="Score only this many of the best people so far; 0 for everyone."
    )
    rounds: int = Field(default=1, ge=1, le=50, description="Rounds of relaxation.")
    candidates: int = Field(default=3, ge=1, le=16, description="Possible matches kept for each point.")
    neighbours: int = Field(default=4, ge=1, le=32, description="Nearby points that support a match.")
    window: float = Field(
        default=0.03, gt=0, le=1, description="How far a match may lie, as a fraction of the crop's side."
    )
    tolerance: float = Field(
        default=0.07, gt=0, le=1, description="T: displacements this close agree, as a fraction of the side."
    )
    sharpness: float = Field(default=1, gt=0, description="l of eq. 1: how fast weight falls with distance.")
    no_match_support: float = Field(default=0.4, gt=0, le=1, description="The constant support of no match.")

    def build(self, context: Context) -> Matcher[Any]:
        from edged_plugins.classic import grid, keypoints, relaxation, sparse

        settings = relaxation.Relaxation(*(getattr(self, name) for name in relaxation.Relaxation._fields))
        if self.keypoints == "grid":
            return grid.RelaxedGridMatcher(settings)
        return sparse.RelaxationMatcher(self.side_px, keypoints.FIFTEEN, settings)
