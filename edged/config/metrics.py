"""The [metrics] table."""

from pydantic import Field

from edged.api import Options


class MetricsOptions(Options):
    host: str = Field(default="127.0.0.1", description="Where Prometheus metrics are served, with no login.")
    port: int = Field(default=9464, ge=1, le=65535, description="Their port.")
