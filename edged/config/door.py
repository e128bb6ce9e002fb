"""The [door] table."""

from edged.api import Options


class DoorOptions(Options):
    pass
