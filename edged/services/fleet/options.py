"""The [fleet] table. Which fleet a node is in is not configured: `edged fleet` keeps that in the gallery."""

from pydantic import Field

from edged.api import Options


class FleetOptions(Options):
    max_stale_s: float = Field(
        default=86_400,
        ge=1,
        description="A follower's doors deny everyone once it has not been confirmed current for this long.",
    )
