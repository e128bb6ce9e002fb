"""The [metrics] table."""

from edged.api import Options


class MetricsOptions(Options):
    pass
