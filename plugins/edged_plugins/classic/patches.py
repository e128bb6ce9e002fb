"""What Probabilistic Similarity compares: a crop, warped patch by patch, and a vector for each patch."""

from typing import Protocol

import cv2
import numpy as np

from edged.api import Face, Floats, Pixels
from edged_plugins.classic import dense
from edged_plugins.classic.crops import blur, box_crop, even_light
from edged_plugins.classic.frontal import SIDE_PX, frontal_crop, resample
from edged_plugins.classic.lucas_kanade import by_patch, sampling_map


class Patches(Protocol):
    grid: int
    """Warps along each side of the crop."""
    frontal: bool
    """Whether the crop has already been turned to the front, so that the warps only correct it."""

    def crop(self, face: Face) -> Pixels: ...

    def for_alignment(self, face: Face) -> Floats:
        """The picture to which warps are fitted."""

    def vectors(self, face: Face, warps: Floats) -> Floats:
        """(patches, length)"""

    def squares(self, vectors: Floats) -> Floats:
        """Each patch's own part of the SSD."""

    def arranged(self, values: Floats) -> Floats:
        """A value for each patch, laid out as on the crop."""


def _standardised(grey: Pixels) -> Floats:
    return np.asarray((grey - np.float32(grey.mean())) / np.float32(grey.std() + 1), np.float32)


class PixelPatches:
    """The paper's: the detector's box at 400x400, in 20x20 squares of grey levels."""

    grid = 20
    frontal = False

    def crop(self, face: Face) -> Pixels:
        return box_crop(face, 400)

    def for_alignment(self, face: Face) -> Floats:
        return _standardised(cv2.resize(self.crop(face), (100, 100), interpolation=cv2.INTER_AREA))

    def vectors(self, face: Face, warps: Floats) -> Floats:
        warped = _standardised(resample(self.crop(face), sampling_map(warps, 400)))
        return by_patch(warped, self.grid).reshape(self.grid**2, -1)

    def squares(self, vectors: Floats) -> Floats:
        return np.asarray(np.einsum("pi,pi->p", vectors, vectors))

    def arranged(self, values: Floats) -> Floats:
        return values.reshape(self.grid, self.grid)


class RidgePatches:
    """Overlapping blocks of the frontal crop, as projected histograms of ridges and valleys."""

    grid = 6
    frontal = True

    def crop(self, face: Face) -> Pixels:
        return frontal_crop(face)

    def for_alignment(self, face: Face) -> Floats:
        return even_light(cv2.resize(self.crop(face), (60, 60), interpolation=cv2.INTER_AREA), 0.7)

    def vectors(self, face: Face, warps: Floats) -> Floats:
        unmoved = np.indices((SIDE_PX, SIDE_PX), np.float32)[::-1].transpose(1, 2, 0)
        # A seam between two patches would count as a ridge.
        positions = unmoved + blur(sampling_map(warps, SIDE_PX) - unmoved, 4)
        return dense.descriptors(face, resample(self.crop(face), positions), "ridges")[:, 0]

    def squares(self, vectors: Floats) -> Floats:
        """A turned face's vectors are shorter. What is hidden counts as different, not as equal."""
        return np.ones(len(vectors), np.float32)

    def arranged(self, values: Floats) -> Floats:
        left = values.reshape(-1, 2)
        return np.hstack([left, left[:, ::-1]])


PATCHES: dict[str, Patches] = {"pixels": PixelPatches(), "ridges": RidgePatches()}
