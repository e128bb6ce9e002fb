"""The [audit] table."""

from pydantic import Field

from edged.api import Options


class AuditOptions(Options):
    keep_days: float = Field(default=90, gt=0, le=36500, description="Days for which entries are kept.")
