"""Calibration files: the one that ships, and the owner's own, which wins."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from edged.api import UserError
from edged.recognition.curve import LEVELS, Curve

SHIPPED = Path(__file__).with_name("calibration.json")
SITE_FILE = "calibration.json"


class Fit(BaseModel):
    """The calibration of one matcher, or the joint calibration of a chain."""

    label: str
    knots: tuple[float, ...] = Field(min_length=len(LEVELS), max_length=len(LEVELS))
    strength: float = 0.0
    """The mean calibrated score of pairs of one person: how much the matcher has to say."""
    weights: dict[str, float] = Field(default_factory=dict)
    """For a chain: by the fingerprints of its stages."""

    @property
    def curve(self) -> Curve:
        return Curve(self.knots)


class Calibration(BaseModel):
    format: Literal[1] = 1
    fits: dict[str, Fit] = Field(default_factory=dict)
    """By a stage's fingerprint, or by `chain_key`."""

    @classmethod
    def read(cls, path: Path) -> "Calibration":
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return cls()
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}") from None
        except ValidationError:
            raise UserError(
                f"{path} is damaged or comes from a newer edged. Delete it and run `edged calibrate` again."
            ) from None

    @classmethod
    def for_site(cls, data_dir: Path) -> "Calibration":
        return cls.read(SHIPPED).updated(cls.read(data_dir / SITE_FILE).fits)

    def updated(self, fits: dict[str, Fit]) -> "Calibration":
        """A joint fit rests on the curves of its stages, so it goes when one of them is replaced."""
        kept = {key: fit for key, fit in self.fits.items() if fits.keys().isdisjoint(fit.weights)}
        return Calibration(fits=kept | fits)

    def write(self, path: Path) -> None:
        """JSON with one fit to a line."""
        fits = sorted(self.fits.items(), key=lambda item: item[1].label)
        lines = (f'  "{key}": {fit.model_dump_json(exclude_defaults=True)}' for key, fit in fits)
        partial = path.with_suffix(".partial")
        with partial.open("w", encoding="utf-8") as file:
            print('{"format": 1, "fits": {', ",\n".join(lines), "}}", sep="\n", file=file, flush=True)
            os.fsync(file.fileno())
        partial.replace(path)


def chain_key(fingerprints: Iterable[str], raw_weights: Iterable[float] | None = None) -> str:
    if raw_weights is None:
        return "+".join(sorted(fingerprints))
    return "+".join(
        sorted(f"{weight:g}*{name}" for name, weight in zip(fingerprints, raw_weights, strict=True))
    )
