"""The [fusion], [decision] and [visit] tables."""

from typing import Literal

from pydantic import Field

from edged.api import Options


class FusionOptions(Options):
    use: Literal["calibrated", "paper"] = Field(
        default="calibrated", description="`paper` adds raw scores as in eq. 8, S = M + λ·L."
    )
    balance: float = Field(default=10, gt=0, description="λ of eq. 8: the weight of `ps` under `paper`.")


class DecisionOptions(Options):
    false_match_rate: float = Field(
        default=0.001, ge=1e-9, le=0.1, description="The share of strangers' visits that may get a name."
    )
    margin: float = Field(
        default=1.0, ge=0, description="No name if a second person's score is this close to the best."
    )
    must_agree: tuple[str, ...] = Field(
        default=(), description="Matchers that must each put the same person first for a name to be given."
    )


class VisitOptions(Options):
    unknown_after_s: float = Field(
        default=3.0, gt=0, description="Seconds of usable looks without a name before `unknown` is sent."
    )
    left_after_s: float = Field(
        default=1.0, gt=0, description="Seconds that a face must be gone before `left` is sent."
    )
    recheck_s: float = Field(
        default=2.0, gt=0, description="Seconds between checks that a named face is still the same one."
    )
