"""The [web] table."""

from edged.api import Options


class WebOptions(Options):
    pass
