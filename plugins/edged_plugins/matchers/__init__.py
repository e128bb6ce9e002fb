"""Built-in matchers."""

from pathlib import Path

from edged.api import StageOptions, hookimpl, stages_in

CALIBRATION = Path(__file__).with_name("calibration.json")
"""Fitted by `benchmarks.calibrate`."""


@hookimpl
def edged_stages() -> list[type[StageOptions]]:
    return stages_in(__name__)
