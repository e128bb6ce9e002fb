"""What the self-check adds to every threshold. The daemon writes it, and every recogniser reads it."""

from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from edged.api import replacing

FILE = "tightening.json"
MOST_TIGHTENING = 2.0
"""A hundred times stricter. Beyond that, a site needs a better camera or `edged calibrate`."""


class _Stored(BaseModel):
    matchers: list[str]
    """Without their versions, so that an upgrade keeps the strictness."""
    amount: float = Field(ge=0, le=MOST_TIGHTENING)


def read_tightening(data_dir: Path, matchers: list[str]) -> float:
    try:
        stored = _Stored.model_validate_json((data_dir / FILE).read_bytes())
    except (OSError, ValidationError):  # The daemon works it out again from its trials.
        return 0.0
    return stored.amount if stored.matchers == matchers else 0.0


def write_tightening(data_dir: Path, matchers: list[str], amount: float) -> None:
    with replacing(data_dir / FILE) as file:
        file.write(_Stored(matchers=matchers, amount=amount).model_dump_json().encode())
