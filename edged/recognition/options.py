"""The [fusion] and [decision] tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Protocol

from pydantic import Field

from edged.api import DetectorOptions, MatcherOptions, Options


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


class RecognitionConfig(Protocol):
    """The part of the config that a recogniser reads."""

    @property
    def data_dir(self) -> Path: ...
    @property
    def detector(self) -> DetectorOptions: ...
    @property
    def matcher(self) -> Mapping[str, MatcherOptions]: ...
    @property
    def fusion(self) -> FusionOptions: ...
    @property
    def decision(self) -> DecisionOptions: ...
