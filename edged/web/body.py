"""The base of requests' JSON bodies."""

from pydantic import BaseModel, ConfigDict


class Body(BaseModel):
    """Unknown keys are refused, so that a misspelt one is not taken for a change that was made."""

    model_config = ConfigDict(extra="forbid", frozen=True)
