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

from edged.api import Face, Floats, Template
from edged_plugins.matchers._embedding import EmbeddingMatcher, ModelInput, unit
from edged_plugins.neural.network import Network
from edged_plugins.neural.texture import MIRRORED, texture_of


class Conditions(NamedTuple):
    length: float
    """Of the embedding: SFace gives a short one to a face that it cannot make out."""
    width: float
    """Eye to eye over eyes to mouth: 1 from the front, 0.2 in profile."""
    detail: float
    brightness: float
    """The log of the highlights, which depend less on skin colour than the mean does."""


ENOUGH = Conditions(length=11.3, width=0.85, detail=0.56, brightness=4.7)
PENALTY = Conditions(length=0.015, width=0.2, detail=0.35, brightness=0.12)
"""A pair loses this much for each unit by which even its better picture falls short of `ENOUGH`."""
USUAL_SHADING, SHADING_PENALTY = 0.65, 0.33
"""And this much for each unit by which the two faces' shading correlates more than usual."""
SHADING_PX = 8
USUAL_SHARING, SHARING_PENALTY = 0.06, 2.2
"""And this much for each unit of sharing, in `_shared_defect`, beyond what good photos usually reach."""
BY_IDENTITY, LEAST_TEXTURE = 0.15, 0.2
"""The share of the cosine that is not held against a pair, and what counts for a defect, such as a lens's
distortion, that leaves the texture as it was."""
CLOSE_COSINE, CLOSE_SHARING = 0.6, 0.8
"""Above this cosine the usual rises at this slope, since close photos of one person share their texture too.

These six were chosen for few strangers above a score of 0.45 and few misses, on the people and kinds of
`benchmarks.fit_defects`.
"""
USUAL_TEXTURE, TEXTURE_PENALTY, MOST_FOR_TEXTURE = 0.6, 0.6, 0.3
"""A defect that moves embeddings in a direction that was never fitted still shows in the texture alone.

About nine in ten pairs of good photos of one person share less than the first. The limit leaves their name to
someone whose two pictures are alike in everything.
"""
SAME_PICTURE = (0.92, 0.96)
"""The penalties fade out between these cosines, which copies of one picture reach. With a shared defect,
strangers reached 0.8 at most."""


class Stack(NamedTuple):
    """Templates, one to a row."""

    vector: Floats
    faults: Floats
    shading: Floats
    texture: Floats
    """How it differs from that of usual faces."""


def _inner_grey(face: Face) -> Floats:
    """Without the background. SFace ignores that, so sharing one does not raise a stranger's score."""
    return cv2.cvtColor(face.aligned()[32:104, 26:86], cv2.COLOR_BGR2GRAY).astype(np.float32)


def _faults(face: Face, grey: Floats, embedding: Floats) -> Floats:
    left_eye, right_eye, _, left_corner, right_corner = face.points() @ (1, 1j)
    fine, middle, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 1.6, 3.2))
    found = Conditions(
        length=float(np.linalg.norm(embedding)),
        width=2 * abs(right_eye - left_eye) / (abs(left_corner + right_corner - left_eye - right_eye) + 1e-6),
        detail=float((fine - middle).std() / ((middle - coarse).std() + 1e-3)),
        brightness=float(np.log1p(np.sort(fine[::2, ::2], axis=None)[-30])),
    )
    return np.asarray(np.maximum(np.subtract(ENOUGH, found), 0) * PENALTY, np.float32)


def _shading(grey: Floats) -> Floats:
    small = np.log(cv2.resize(grey, (SHADING_PX, SHADING_PX), interpolation=cv2.INTER_AREA) + 10)
    return unit((small - small.mean()).ravel())


class Sface(EmbeddingMatcher):
    runners_up_line = (-0.05, 0.7)
    """From `benchmarks.fit_decision`: the steepest line that misses no more people in a gallery of 420.

    A steeper one is safer in galleries larger than those that it was fitted on.
    """

    def __init__(self, network: Network, space: Path, defects: Path) -> None:
        super().__init__(network, ModelInput())
        with np.load(space) as fitted:
            self._centre, self._projection = fitted["centre"], fitted["projection"]
        with np.load(defects) as fitted:
            self._usual, self._whitening = fitted["usual"], fitted["whitening"]
            self._defect_directions = fitted["directions"]

    def template(self, face: Face, embedding: Floats) -> Template:
        vector, grey = unit((unit(embedding) - self._centre) @ self._projection), _inner_grey(face)
        texture = (texture_of(face.aligned()) - self._usual) @ self._whitening
        return Stack(vector, _faults(face, grey, embedding), _shading(grey), texture)._asdict()

    def index(self, templates: Sequence[Template]) -> Stack:
        return Stack(*(np.array([each[part] for each in templates], np.float32) for part in Stack._fields))

    def score(self, probe: Template, index: Stack) -> Floats:
        shared_faults = np.minimum(index.faults, probe["faults"]).sum(axis=1)
        # Enrolment averages over the mirror image, so light from the other side counts as the same.
        mirrored = probe["shading"].reshape(SHADING_PX, SHADING_PX)[:, ::-1].ravel()
        shading = np.maximum(index.shading @ probe["shading"], index.shading @ mirrored)
        shared_light = SHADING_PENALTY * np.maximum(shading - USUAL_SHADING, 0)
        cosine = index.vector @ probe["vector"]
        penalty = shared_faults + shared_light + self._shared_defect(probe, index, cosine)
        return np.asarray(cosine - penalty * np.interp(cosine, SAME_PICTURE, (1, 0)))

    def _shared_defect(self, probe: Template, index: Stack, cosine: Floats) -> Floats:
        """High if the textures are unusual alike, and the embeddings agree where defects move them.

        Either alone is common in good photos of one person, so their geometric mean is what counts.
        """
        texture = np.maximum(index.texture @ probe["texture"], index.texture @ probe["texture"][MIRRORED])
        embedding = index.vector @ (self._defect_directions @ probe["vector"]) - BY_IDENTITY * cosine
        sharing = np.sqrt(np.maximum(texture, LEAST_TEXTURE) * np.maximum(embedding, 0))
        usual = USUAL_SHARING + CLOSE_SHARING * np.maximum(cosine - CLOSE_COSINE, 0)
        texture_alone = np.clip(TEXTURE_PENALTY * (texture - USUAL_TEXTURE), 0, MOST_FOR_TEXTURE)
        return np.asarray(np.maximum(SHARING_PENALTY * (sharing - usual), texture_alone))

    def pool(self, probes: Sequence[Template], weights: Floats) -> Template:
        """Faults stay a mean: many poor looks do not make a good one."""
        _, faults, shading, texture = (weights @ part for part in self.index(probes))
        return Stack(super().pool(probes, weights)["vector"], faults, unit(shading), texture)._asdict()
