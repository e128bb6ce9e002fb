"""The options that every stage on onnxruntime has."""

from typing import Annotated

from pydantic import Field

from edged.api import Options


class RuntimeOptions(Options):
    providers: Annotated[tuple[str, ...], Field(min_length=1)] = Field(
        default=("cpu",),
        description="onnxruntime's execution providers, preferred first: `cpu`, `cuda`, `tensorrt` or a full name.",
    )
    threads: int = Field(
        default=1, ge=1, le=64, description="Threads for one run. More answer sooner but cost more CPU in all."
    )
