"""The `sface` matcher: a cosine, less what the two pictures' circumstances alone would add to it.

Two strangers look alike to SFace when both are in profile, blurred, dark or lit from the same side. The
weights below level the highest stranger scores between such sets, so that one threshold suits them all.
The last penalty names no fault: it is for anything unusual that the two pictures share.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edged.api import Face, Floats, Template, assess
from edged_plugins.matchers._embedding import EmbeddingMatcher, ModelInput, unit
from edged_plugins.neural.network import Network
from edged_plugins.neural.texture import MIRRORED, texture_of


class Conditions(NamedTuple):
    length: float
    """Of the embedding: SFace gives a short one to a face that it cannot make out."""
    frontal: float
    """1 from the front, 0 in profile."""
    sharpness: float
    brightness: float
    """Its logarithm."""


ENOUGH = Conditions(length=11.3, frontal=0.5, sharpness=0.42, brightness=4.6)
PENALTY = Conditions(length=0.015, frontal=0.2, sharpness=0.25, brightness=0.12)
"""A pair loses this much for each unit by which even its better picture falls short of `ENOUGH`."""
USUAL_SHADING, SHADING_PENALTY = 0.65, 0.33
"""And this much for each unit by which the two faces' shading correlates more than usual."""
SHADING_PX = 8


class Limit(NamedTuple):
    """One sign of a shared defect, in `_shared_defect`."""

    usual: float
    """What two good photos reach."""
    penalty: float
    """For each unit beyond that."""
    close_cosine: float = 1
    slope: float = 0
    """How the usual rises above `close_cosine`: close photos of one person agree in everything."""

    def cost(self, found: Floats, cosine: Floats) -> Floats:
        excess = found - self.usual
        if self.slope:
            excess -= self.slope * np.maximum(cosine - self.close_cosine, 0)
        return np.asarray(self.penalty * np.maximum(excess, 0))


EMBEDDING, TEXTURE, BOTH = Limit(0.024, 4.0, 0.43, 0.43), Limit(0.45, 0.6), Limit(0.06, 2.2, 0.6, 0.8)
"""Chosen for few misses and few strangers at the calibration's floor, on the people and kinds of
`benchmarks.fit_defects`. Each kind was also scored with directions that had been fitted without it."""
BY_IDENTITY, BY_IDENTITY_IN_BOTH = 0.09, 0.15
"""The share of the cosine that is not held against a pair."""
LEAST_TEXTURE = 0.2
"""What counts for a defect, such as a lens's distortion, that leaves the texture as it was."""
MOST_FOR_TEXTURE = 0.23
"""This leaves their name to someone whose two pictures are alike in everything."""
SAME_PICTURE = (0.92, 0.96)
"""The penalties fade out between these cosines, which copies of one picture reach. With a shared defect,
strangers reached 0.8 at most."""
LEAST_LENGTH = 7.8
"""A dog's head gave embeddings up to 7.5 long. People's are shorter only in profile or in heavy noise."""


class Stack(NamedTuple):
    """Templates, one to a row."""

    vector: Floats
    faults: Floats
    shading: Floats
    texture: Floats
    """How it differs from that of usual faces."""


def _faults(face: Face, embedding: Floats) -> Floats:
    quality = assess(face)
    found = Conditions(
        float(np.linalg.norm(embedding)),
        1 - abs(quality.yaw),
        quality.sharpness,
        np.log1p(quality.brightness),
    )
    return np.asarray(np.maximum(np.subtract(ENOUGH, found), 0) * PENALTY, np.float32)


def _shading(face: Face) -> Floats:
    """Without the background. SFace ignores that, so sharing one does not raise a stranger's score."""
    grey = cv2.cvtColor(face.aligned()[32:104, 26:86], cv2.COLOR_BGR2GRAY).astype(np.float32)
    small = np.log(cv2.resize(grey, (SHADING_PX, SHADING_PX), interpolation=cv2.INTER_AREA) + 10)
    return unit((small - small.mean()).ravel())


class Sface(EmbeddingMatcher):
    runners_up_line = (-0.15, 0.7)
    """The offset is from `benchmarks.fit_decision`. Slopes from 0.5 to 1 miss about equally many there.

    A lower one rises sooner among look-alikes, and a higher one is safer in the largest galleries.
    """

    def __init__(self, network: Network, space: Path, defects: Path) -> None:
        super().__init__(network, ModelInput())
        with np.load(space) as fitted:
            self._centre, self._projection = fitted["centre"], fitted["projection"]
        with np.load(defects) as fitted:
            self._usual, self._whitening = fitted["usual"], fitted["whitening"]
            self._defect_directions = fitted["directions"]

    def template(self, face: Face, embedding: Floats) -> Template:
        vector = unit((unit(embedding) - self._centre) @ self._projection)
        texture = (texture_of(face.aligned()) - self._usual) @ self._whitening
        return Stack(vector, _faults(face, embedding), _shading(face), texture)._asdict()

    def index(self, templates: Sequence[Template]) -> Stack:
        stack = Stack(*(np.array([each[part] for each in templates], np.float32) for part in Stack._fields))
        return stack._replace(faults=np.asfortranarray(stack.faults))  # NumPy sums short rows slowly.

    def score(self, probe: Template, index: Stack) -> Floats:
        shared_faults = np.minimum(index.faults, probe["faults"]).sum(axis=1)
        # Enrolment averages over the mirror image, so light from the other side counts as the same.
        mirrored = probe["shading"].reshape(SHADING_PX, SHADING_PX)[:, ::-1].ravel()
        shading = np.maximum(index.shading @ probe["shading"], index.shading @ mirrored)
        shared_light = SHADING_PENALTY * np.maximum(shading - USUAL_SHADING, 0)
        cosine = index.vector @ probe["vector"]
        penalty = shared_faults + shared_light + self._shared_defect(probe, index, cosine)
        if cosine.max() > SAME_PICTURE[0]:
            penalty *= np.interp(cosine, SAME_PICTURE, (1, 0))
        return np.asarray(cosine - penalty)

    def _shared_defect(self, probe: Template, index: Stack, cosine: Floats) -> Floats:
        """The strongest of three signs.

        The embeddings agree where the fitted defects move them; the textures are unusual alike, as under a
        defect that was never fitted; or both hold a little, which their geometric mean shows.
        """
        texture = np.maximum(index.texture @ probe["texture"], index.texture @ probe["texture"][MIRRORED])
        embedding = index.vector @ (self._defect_directions @ probe["vector"])
        both = np.maximum(texture, LEAST_TEXTURE) * np.maximum(embedding - BY_IDENTITY_IN_BOTH * cosine, 0)
        either = np.maximum(
            EMBEDDING.cost(embedding - BY_IDENTITY * cosine, cosine),
            np.minimum(TEXTURE.cost(texture, cosine), MOST_FOR_TEXTURE),
        )
        return np.asarray(np.maximum(either, BOTH.cost(np.sqrt(both), cosine)))

    def doubts(self, probe: Template) -> bool:
        return bool(Conditions(*probe["faults"]).length > (ENOUGH.length - LEAST_LENGTH) * PENALTY.length)

    def pool(self, probes: Sequence[Template], weights: Floats) -> Template:
        """Faults stay a mean: many poor looks do not make a good one."""
        _, faults, shading, texture = (weights @ part for part in self.index(probes))
        return Stack(super().pool(probes, weights)["vector"], faults, unit(shading), texture)._asdict()
