"""The `asift` matcher."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from edged.api import Context, Matcher
from edged_plugins.classic.options import RatioOptions


class AsiftOptions(RatioOptions):
    """Affine SIFT: descriptors matched against simulated views of the enrolled photo."""

    use = "asift"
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
