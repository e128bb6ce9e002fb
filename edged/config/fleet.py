"""The [fleet] table."""

from edged.api import Options


class FleetOptions(Options):
    pass
