"""What a door can drive: the built-in relays, and the OSDP reader."""

from edged.api import StageOptions, hookimpl, stages_in


@hookimpl
def edged_stages() -> list[type[StageOptions]]:
    return stages_in(__name__)
