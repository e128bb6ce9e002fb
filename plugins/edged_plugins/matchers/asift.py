"""The `asift` matcher."""

from typing import Any

from edged.api import Context, Matcher, MatcherOptions


class AsiftOptions(MatcherOptions):
    """SIFT descriptors, matched against simulated views of the enrolled photo."""

    use = "asift"

    def build(self, context: Context) -> Matcher[Any]:
        from edged_plugins.classic.first import GridMatcher

        return GridMatcher()
