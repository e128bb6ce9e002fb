"""The options that every stage on onnxruntime has."""

from typing import Annotated

from pydantic import Field

from edged.api import Options


def short_name(provider: str) -> str:
    return provider.lower().removesuffix("executionprovider")


class RuntimeOptions(Options):
    providers: Annotated[tuple[str, ...], Field(min_length=1)] = Field(
        default=("cpu",),
        description="Execution providers, preferred first: `cpu`, `cuda`, `tensorrt` or another.",
    )
    threads: int = Field(
        default=1,
        ge=1,
        le=64,
        description="Threads for one run. More answer sooner but cost more CPU in all.",
    )
