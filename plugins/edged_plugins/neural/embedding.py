"""What matchers by embedding share."""

from abc import abstractmethod
from typing import TypeVar

import numpy as np

from edged.api import Face, Floats, Matcher, Pixels, Template

IndexT = TypeVar("IndexT")


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20), np.float32)


class EmbeddingMatcher(Matcher[IndexT]):
    max_turn = 0.9
    other_face_score = 1.5

    @abstractmethod
    def crop(self, face: Face) -> Pixels: ...

    @abstractmethod
    def embed(self, crop_bgr: Pixels) -> Floats: ...

    @abstractmethod
    def template(self, face: Face, embedding: Floats) -> Template: ...

    def describe(self, face: Face) -> Template | None:
        return self._checked(face, self.embed(self.crop(face)))

    def enrol(self, face: Face) -> Template | None:
        """Averaged with the mirror image, which doubles the cost and so is not done for probes."""
        crop = self.crop(face)
        return self._checked(face, (self.embed(crop) + self.embed(crop[:, ::-1])) / 2)

    def _checked(self, face: Face, embedding: Floats) -> Template | None:
        return self.template(face, embedding) if np.isfinite(embedding).all() and embedding.any() else None
