"""Matching by embedding."""

from collections.abc import Callable, Sequence

import numpy as np

from edged.api import Face, Floats, Matcher, Pixels, Template


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)


class CosineMatcher(Matcher[Floats]):
    """The score is the product of two templates' `vector`."""

    def __init__(self, crop: Callable[[Face], Pixels], embed: Callable[[Pixels], Floats]) -> None:
        self.crop = crop
        self.embed = embed

    def template(self, embedding: Floats) -> Template | None:
        usable = np.isfinite(embedding).all() and embedding.any()
        return {"vector": unit(embedding)} if usable else None

    def describe(self, face: Face) -> Template | None:
        return self.template(self.embed(self.crop(face)))

    def enrol(self, face: Face) -> Template | None:
        """Averaged with the mirror image, which doubles the cost and so is not done for probes."""
        crop = self.crop(face)
        return self.template((self.embed(crop) + self.embed(crop[:, ::-1])) / 2)

    def index(self, templates: Sequence[Template]) -> Floats:
        return np.array([template["vector"] for template in templates], np.float32)

    def score(self, probe: Template, index: Floats) -> Floats:
        return np.asarray(index @ probe["vector"])

    def pool(self, probes: Sequence[Template], weights: Floats) -> Template | None:
        return self.template(weights @ self.index(probes))
