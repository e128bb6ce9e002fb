"""The matchers that the two papers compare themselves with: `lbp`, `lgbp`, `oss` and `vote`."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from edged.api import Context, Matcher, MatcherOptions
from edged_plugins.classic import FITTED
from edged_plugins.matchers import CALIBRATION
from edged_plugins.matchers._framing import FramedOptions

OSS_BACKGROUND = FITTED / "oss.npz"


class HistogramOptions(FramedOptions):
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {"crop": "box"}}

    crop: Literal["registered", "box"] = Field(
        default="registered", description="Align the face by its landmarks, or cut out the detector's box."
    )


class LbpOptions(HistogramOptions):
    """Histograms of local binary patterns, compared by chi-square."""

    use = "lbp"
    calibration = CALIBRATION

    def build(self, context: Context) -> Matcher[Any]:
        from edged_plugins.classic.patterns import LbpMatcher

        return self.framed(LbpMatcher(self.crop))


class LgbpOptions(HistogramOptions):
    """Histograms of local binary patterns of Gabor magnitudes, compared by intersection."""

    use = "lgbp"
    calibration = CALIBRATION

    def build(self, context: Context) -> Matcher[Any]:
        from edged_plugins.classic.patterns import LgbpMatcher

        return self.framed(LgbpMatcher(self.crop))


class OssOptions(HistogramOptions):
    """One-shot similarity: LDA of each face against a fixed background set."""

    use = "oss"
    calibration = CALIBRATION
    fitted = (OSS_BACKGROUND,)

    def build(self, context: Context) -> Matcher[Any]:
        from edged_plugins.classic.oneshot import OneShotMatcher, read_background

        return self.framed(OneShotMatcher(self.crop, read_background(OSS_BACKGROUND, self.crop)))


class VoteOptions(MatcherOptions):
    """SIFT keypoints vote through one k-d tree. For evaluation only: it never gives a name."""

    use = "vote"
    whole_gallery: ClassVar[bool] = True
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {}}

    side_px: int = Field(default=160, ge=32, le=800, description="The side of the crop, in pixels.")

    def build(self, context: Context) -> Matcher[Any]:
        from edged_plugins.classic.votes import VoteMatcher

        return VoteMatcher(self.side_px)
