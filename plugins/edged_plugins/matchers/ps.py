"""The `ps` matcher."""

from typing import Any

from pydantic import Field

from edged.api import Context, Matcher, MatcherOptions


class PsOptions(MatcherOptions):
    """Probabilistic similarity of patches."""

    use = "ps"

    shortlist: int | None = Field(
        default=20, ge=0, description="Score only this many of the best people so far; 0 for everyone."
    )

    def build(self, context: Context) -> Matcher[Any]:
        from edged_plugins.classic.first import PatchMatcher

        return PatchMatcher()
