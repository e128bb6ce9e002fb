"""The `sift` matcher."""

from typing import Any

from edged.api import Context, Matcher, MatcherOptions


class SiftOptions(MatcherOptions):
    """SIFT descriptors, matched against the enrolled photo."""

    use = "sift"

    def build(self, context: Context) -> Matcher[Any]:
        from edged_plugins.classic.first import GridMatcher

        return GridMatcher()
