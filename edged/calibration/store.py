"""Calibration files: those that matchers ship, and the owner's own, which wins."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, PrivateAttr, ValidationError

from edged.api import MatcherOptions, UserError, replacing
from edged.calibration.curve import LEVELS, Curve

FIRST_RELEASE = Path(__file__).with_name("first_release.json")
"""What shipped before a site's fits recorded their `baseline`."""
SITE_FILE = "calibration.json"
OUTDATED = (
    "This site's calibration was measured with another version of its stages, or other options. Its "
    "strictness is kept, which may cost names. Run `edged calibrate` again."
)


class Fit(BaseModel):
    """The calibration of one matcher, or the joint calibration of a chain."""

    label: str
    knots: tuple[float, ...] = Field(min_length=len(LEVELS), max_length=len(LEVELS))
    strength: float = 0.0
    """The mean calibrated score of pairs of one person: how much the matcher has to say."""
    weights: dict[str, float] = Field(default_factory=dict)
    """For a chain: by the fingerprints of its stages."""
    baseline: tuple[float, ...] | None = Field(default=None, min_length=len(LEVELS), max_length=len(LEVELS))
    """For a site's fit: the shipped knots that it made stricter."""

    @property
    def curve(self) -> Curve:
        return Curve(self.knots)

    def no_looser(self, floor: Iterable[float]) -> "Fit":
        return self.model_copy(update={"knots": tuple(map(max, self.knots, map(float, floor)))})

    def as_strict_as(self, earlier: "Fit", baseline: tuple[float, ...] | None) -> "Fit":
        """The raw scale may have moved, so both the earlier knots and their margin must hold."""
        strict = self.no_looser(earlier.knots)
        if baseline is None:
            return strict
        return strict.no_looser(self.curve.raw_at(Curve(baseline)(np.array(earlier.knots))))


class Calibration(BaseModel):
    format: Literal[1] = 1
    fits: dict[str, Fit] = Field(default_factory=dict)
    """By a stage's fingerprint, or by `chain_key`."""
    _unshipped: frozenset[str] = PrivateAttr(frozenset())
    """The keys of the site's fits that this version ships no fit for."""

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
    def shipped(cls, matchers: Iterable[MatcherOptions]) -> "Calibration":
        files = {Path(matcher.calibration): matcher.use for matcher in matchers if matcher.calibration}
        for file, use in files.items():
            if not (file.is_absolute() and file.is_file()):  # A relative one would depend on the folder.
                raise UserError(
                    f"the matcher {use} ships no calibration at {file}. Its package must include the file, "
                    'and name it as in Path(__file__).with_name("calibration.json")'
                )
        return cls(fits={key: fit for file in files for key, fit in cls.read(file).fits.items()})

    @classmethod
    def for_site(cls, data_dir: Path, matchers: Iterable[MatcherOptions]) -> "Calibration":
        return cls.shipped(matchers).with_site(cls.read(data_dir / SITE_FILE).fits)

    def with_site(self, own: dict[str, Fit]) -> "Calibration":
        """A site's fit whose stages have changed hands its strictness to the fits that took their place."""
        unshipped = frozenset(own.keys() - self.fits.keys())
        first_release = self.read(FIRST_RELEASE).fits if unshipped else {}
        measured = {name for key in own.keys() - unshipped for name in own[key].weights}
        carried: dict[str, Fit] = {}
        for old in unshipped:
            baseline = own[old].baseline or (first_release[old].knots if old in first_release else None)
            for key, fit in self.fits.items():
                if key not in measured and _unversioned(key) == _unversioned(old):
                    carried[key] = fit.as_strict_as(own[old], baseline).no_looser(carried.get(key, fit).knots)
        # A shipped joint fit does not hold on stricter stages, even once it is made stricter itself.
        stages = {key: fit for key, fit in (carried | own).items() if not fit.weights}
        merged = Calibration(fits=self.fits | carried).updated(stages).updated(own)
        merged._unshipped = unshipped
        return merged

    def outdated(self, fingerprints: Collection[str]) -> set[str]:
        """The keys of the site's fits that were measured on other versions of these stages."""
        stages = {key: set(self.fits[key].weights or [key]) for key in self._unshipped}
        return {
            key
            for key, names in stages.items()
            if not names.issubset(fingerprints)
            and set(map(_unversioned, names)).issubset(map(_unversioned, fingerprints))
        }

    def updated(self, fits: dict[str, Fit]) -> "Calibration":
        """A joint fit rests on the curves of its stages, so it goes when one of them is replaced."""
        kept = {key: fit for key, fit in self.fits.items() if fits.keys().isdisjoint(fit.weights)}
        return Calibration(fits=kept | fits)

    def write(self, path: Path) -> None:
        """JSON with one fit to a line."""
        fits = sorted(self.fits.items(), key=lambda item: item[1].label)
        lines = (f'  "{key}": {fit.model_dump_json(exclude_defaults=True)}' for key, fit in fits)
        with replacing(path, 0o644) as file:
            file.write("\n".join(['{"format": 1, "fits": {', ",\n".join(lines), "}}\n"]).encode())


def _unversioned(key: str) -> str:
    return chain_key(re.sub(r"-[0-9a-f]{12}\b", "", key).split("+"))


def chain_key(fingerprints: Iterable[str], raw_weights: Iterable[float] | None = None) -> str:
    if raw_weights is None:
        return "+".join(sorted(fingerprints))
    return "+".join(
        sorted(f"{weight:g}*{name}" for name, weight in zip(fingerprints, raw_weights, strict=True))
    )
