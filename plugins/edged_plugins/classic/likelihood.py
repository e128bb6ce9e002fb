"""Probabilistic Similarity (Gao and Lee, 3.2): how likely these patch differences are for one person."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from edged.api import Explanation, Face, Floats, Matcher, Template, UserError
from edged_plugins.classic import VISIT_COSTS, pictures
from edged_plugins.classic.frontal import yaw_deg
from edged_plugins.classic.patches import Patches

SMALLEST_SSD = 1e-3


class Parameters(NamedTuple):
    poses_deg: Floats
    """(poses,), ascending. Between two poses, their parameters are blended."""
    warps: Floats
    """(poses, grid, grid, 2, 3)"""
    statistics: Floats
    """(poses, 4, patches): the mean and deviation of log SSD for one person, then for two people."""

    @classmethod
    def read(cls, path: Path, patches: Patches) -> "Parameters":
        try:
            with np.load(path) as arrays:
                found = cls(*(arrays[name].astype(np.float32) for name in cls._fields))
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise UserError(f"{path} is not a file from `edged train ps`.") from error
        if found.warps.shape[1:2] != (patches.grid,):
            raise UserError(f"{path} was trained for another kind of `patches`. Run `edged train ps` again.")
        return found

    def blend(self, values: Floats, pose_deg: Floats | float) -> Floats:
        shares = [np.interp(pose_deg, self.poses_deg, own) for own in np.eye(len(self.poses_deg))]
        return np.tensordot(np.array(shares, np.float32), values, (0, 0))


def log_density(ssd: Floats, mean: Floats, deviation: Floats) -> Floats:
    """The log of eq. 6, a log-normal density."""
    return np.asarray(
        -0.5 * ((np.log(ssd) - mean) / deviation) ** 2 - np.log(ssd * deviation * np.sqrt(2 * np.pi))
    )


def log_likelihood_ratios(ssd: Floats, statistics: Floats) -> Floats:
    """The terms of eq. 7.

    With unequal deviations the ratio turns over in one tail, where a closer patch would score less. It is
    held level from there on, and beyond three deviations, where the fit says little. A patch in which one
    person differs as much as two counts for nothing.
    """
    same, same_spread, other, other_spread = np.moveaxis(statistics, -2, 0)
    low, high = same - 3 * same_spread, other + 3 * other_spread
    bend = other_spread**2 - same_spread**2
    turning = (same * other_spread**2 - other * same_spread**2) / np.where(bend == 0, 1, bend)
    turning = np.clip(turning, low, high)
    limits = np.where(bend > 0, turning, low), np.where(bend < 0, turning, high)
    held = np.exp(np.clip(np.log(np.maximum(ssd, SMALLEST_SSD)), *limits))
    ratios = log_density(held, same, same_spread) - log_density(held, other, other_spread)
    return np.where(same < other, ratios, 0)


class Photos(NamedTuple):
    vectors: Floats
    """(patches, photos, length)"""
    squares: Floats
    """(patches, photos)"""
    poses_deg: Floats

    @classmethod
    def of(cls, templates: Sequence[Template]) -> "Photos":
        vectors = np.stack([template["vectors"] for template in templates], axis=1, dtype=np.float32)
        poses_deg = np.array([template["pose_deg"] for template in templates])
        return cls(vectors, np.stack([template["squares"] for template in templates], axis=1), poses_deg)

    def ssd(self, probe: Template) -> Floats:
        """(photos, patches)"""
        seen = probe["vectors"].astype(np.float32)
        products = (self.vectors @ seen[..., None])[..., 0]
        return np.asarray((self.squares - 2 * products).T + probe["squares"])


def template_of(face: Face, patches: Patches, parameters: Parameters, pose_deg: float) -> Template:
    vectors = patches.vectors(face, parameters.blend(parameters.warps, pose_deg)).astype(np.float16)
    squares = patches.squares(vectors.astype(np.float32))
    return {"vectors": vectors, "squares": squares, "pose_deg": np.array(pose_deg, np.float32)}


class PatchMatcher(Matcher[Photos]):
    """The score is L of eq. 7, divided by the number of patches."""

    visit_costs = VISIT_COSTS

    def __init__(self, patches: Patches, parameters: Parameters, pose_deg: float | None) -> None:
        self._patches, self._parameters, self._told_deg = patches, parameters, pose_deg

    def describe(self, face: Face) -> Template:
        pose_deg = yaw_deg(face) if self._told_deg is None else self._told_deg
        return template_of(face, self._patches, self._parameters, pose_deg)

    def enrol(self, face: Face) -> Template:
        pose_deg = yaw_deg(face) if self._told_deg is None else 0
        return template_of(face, self._patches, self._parameters, pose_deg)

    def index(self, templates: Sequence[Template]) -> Photos:
        return Photos.of(templates)

    def _ratios(self, probe: Template, index: Photos) -> Floats:
        # Two faces turned the same way are as easy to compare as two frontal ones.
        statistics = self._parameters.blend(self._parameters.statistics, probe["pose_deg"] - index.poses_deg)
        return log_likelihood_ratios(index.ssd(probe), statistics)

    def score(self, probe: Template, index: Photos) -> Floats:
        return np.asarray(self._ratios(probe, index).mean(axis=1))

    def explain(self, probe: Face, enrolled: Face) -> Explanation:
        seen = self.describe(probe)
        ratios = self._ratios(seen, self.index([self.enrol(enrolled)]))[0]
        known = self._patches.crop(enrolled)
        panels = [
            pictures.panel(self._patches.crop(probe), "seen"),
            pictures.panel(known, "enrolled"),
            pictures.tinted(
                pictures.panel(known, "patches"), self._patches.arranged(0.5 + np.tanh(ratios) / 2)
            ),
        ]
        return Explanation(
            np.hstack(panels),
            f"Green patches speak for one person, red ones for two: {(ratios > 0).mean():.0%} are green. "
            f"The face is taken to be turned by {float(seen['pose_deg']):+.0f}°.",
        )
