"""The `sift` matcher."""

from collections.abc import Mapping
from typing import Any, ClassVar

from edged.api import Context, Matcher
from edged_plugins.classic.options import RatioOptions


class SiftOptions(RatioOptions):
    """SIFT descriptors, matched against the enrolled photo as it is."""

    use = "sift"
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {"keypoints": "detected"}}

    def build(self, context: Context) -> Matcher[Any]:
        return self.with_views("none")
