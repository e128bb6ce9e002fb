"""The [history] table."""

from pydantic import Field

from edged.api import Options


class HistoryOptions(Options):
    enabled: bool = Field(default=True, description="Remember the visits that live cameras see.")
    keep_days: float = Field(default=90, gt=0, le=36500, description="Days for which visits are kept.")
