"""The option that gives a paper's matcher the whole picture."""

from typing import Any, Literal

from pydantic import Field, model_validator

from edged.api import Matcher, MatcherOptions


class FramedOptions(MatcherOptions):
    framing: Literal["face", "picture"] = Field(
        default="face",
        description="With the `paper` preset, `picture` matches the whole picture, wall and all. "
        "No calibration ships for that, so it only ranks.",
    )

    @property
    def neutral(self) -> frozenset[str]:  # type: ignore[override]
        """The default is left out of the fingerprint, which so stays what stored calibrations know."""
        return MatcherOptions.neutral | ({"framing"} if self.framing == "face" else set())

    @model_validator(mode="after")
    def _only_for_the_papers(self) -> "FramedOptions":
        if self.framing == "picture" and self.preset != "paper":
            raise ValueError('framing "picture" goes with preset "paper"')
        return self

    def framed(self, matcher: Matcher[Any]) -> Matcher[Any]:
        from edged_plugins.classic.whole_picture import WholePicture

        return WholePicture(matcher) if self.framing == "picture" else matcher
