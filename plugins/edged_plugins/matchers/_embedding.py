"""Matching by embedding: prepares faces as a model wants them, and compares its outputs by cosine."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from edged.api import Face, Floats, Matcher, Pixels, Template, VisitCosts, centred, warp
from edged_plugins.neural.network import Network

COPY_COSINE = 0.85
"""Photos of one person from different days stay under this, and most frames of one burst pass it."""
POOL_SHRINK = 0.25
"""A mean of embeddings resembles look-alikes more than one does. So it keeps its length to this power."""


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20), np.float32)


class ModelInput(NamedTuple):
    """The picture that a model takes. The `onnx` matcher's options say what each field means."""

    input_size: int = 112
    layout: str = "nchw"
    colour: str = "rgb"
    mean: float | tuple[float, ...] = 0
    std: float | tuple[float, ...] = 1
    alignment: str = "five-point"
    box_scale: float = 1


class EmbeddingMatcher(Matcher[Any]):
    max_yaw = 0.9
    other_face_score = 1.5
    plausible = (1.0, 0.5)
    """An embedding holds up across years and poses. docs/people.md has the figures for SFace."""
    visit_costs = VisitCosts(first=0.3, per_decade=0.48, pooled_per_decade=0.19, run_credit=0.4, far_look=0.1)
    """Fitted on SFace by `benchmarks.fit_decision`."""
    pools_photos = True

    def __init__(self, network: Network, takes: ModelInput) -> None:
        self._network, self._takes = network, takes
        self._memo_key = object()

    def crop(self, face: Face) -> Pixels:
        side = self._takes.input_size
        if self._takes.alignment == "five-point":
            return face.aligned(side)
        scale = side / (face.box.side * self._takes.box_scale)
        return warp(face.bgr, centred(face.box.centre, scale, side), (side, side))

    def embed(self, crop_bgr: Pixels) -> Floats:
        takes = self._takes
        values = crop_bgr[..., ::-1] if takes.colour == "rgb" else crop_bgr
        if (takes.mean, takes.std) != (0, 1):
            values = (values - np.array(takes.mean)) / takes.std
        arranged = values.transpose(2, 0, 1) if takes.layout == "nchw" else values
        return self._network(np.ascontiguousarray(arranged[None], np.float32)).ravel()

    def template(self, face: Face, embedding: Floats) -> Template:
        return {"vector": unit(embedding)}

    def _embedding(self, face: Face) -> Floats:
        """A probe becomes a template when a later look is compared with it, or when it is learned."""
        return face.once(self._memo_key, lambda: self.embed(self.crop(face)))

    def describe(self, face: Face) -> Template | None:
        return self._checked(face, self._embedding(face))

    def enrol(self, face: Face) -> Template | None:
        """Averaged with the mirror image, which doubles the cost and so is not done for probes."""
        return self._checked(face, (self._embedding(face) + self.embed(self.crop(face)[:, ::-1])) / 2)

    def _checked(self, face: Face, embedding: Floats) -> Template | None:
        return self.template(face, embedding) if np.isfinite(embedding).all() and embedding.any() else None

    def index(self, templates: Sequence[Template]) -> Any:
        return np.array([template["vector"] for template in templates], np.float32)

    def score(self, probe: Template, index: Any) -> Floats:
        return np.asarray(index @ probe["vector"])

    def pool(self, probes: Sequence[Template], weights: Floats) -> Template:
        mean = weights @ np.array([probe["vector"] for probe in probes], np.float32)
        return {"vector": unit(mean) * np.float32(np.linalg.norm(mean) ** POOL_SHRINK)}

    def photo_weights(self, templates: Sequence[Template]) -> Floats:
        vectors = np.array([template["vector"] for template in templates], np.float32)
        first_copy = (vectors @ vectors.T >= COPY_COSINE).argmax(axis=1)
        return np.asarray(1 / np.bincount(first_copy)[first_copy], np.float32)
