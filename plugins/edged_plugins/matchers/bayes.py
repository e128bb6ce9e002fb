"""The `bayes` matcher."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field

from edged.api import Context, Matcher
from edged_plugins.classic.options import KeypointOptions


class BayesOptions(KeypointOptions):
    """Descriptor matches, weighed by Bayesian relaxation."""

    use = "bayes"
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
