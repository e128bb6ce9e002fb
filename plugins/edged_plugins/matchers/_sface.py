"""The `sface` matcher: a cosine, corrected so that strangers score alike in every pose and light."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edged.api import Face, Floats, Pixels, Template
from edged_plugins.neural.embedding import EmbeddingMatcher, unit
from edged_plugins.neural.network import Network, planes

CLEAR_LENGTH = 11.3
PENALTY = 0.07
"""SFace gives a face that it cannot make out (in profile, in the dark) a short embedding, and such embeddings
resemble each other. So a pair loses this much for each unit by which even its longer one is short."""


def embedding_of(network: Network, aligned_bgr: Pixels) -> Floats:
    return np.asarray(network(planes(aligned_bgr[..., ::-1]))[0])


class Sface(EmbeddingMatcher[tuple[Floats, Floats]]):
    def __init__(self, network: Network, space: Path) -> None:
        self._network = network
        with np.load(space) as fitted:
            self._centre, self._projection = fitted["centre"], fitted["projection"]

    def crop(self, face: Face) -> Pixels:
        return face.aligned()

    def embed(self, crop_bgr: Pixels) -> Floats:
        return embedding_of(self._network, crop_bgr)

    def template(self, embedding: Floats) -> Template:
        vector = unit((unit(embedding) - self._centre) @ self._projection)
        return {"vector": vector, "length": np.linalg.norm(embedding[None], axis=1)}

    def index(self, templates: Sequence[Template]) -> tuple[Floats, Floats]:
        vectors = np.array([template["vector"] for template in templates], np.float32)
        return vectors, np.concatenate([template["length"] for template in templates])

    def score(self, probe: Template, index: tuple[Floats, Floats]) -> Floats:
        vectors, lengths = index
        shortfall = np.maximum(CLEAR_LENGTH - np.maximum(lengths, probe["length"]), 0)
        return np.asarray(vectors @ probe["vector"] - PENALTY * shortfall)

    def pool(self, probes: Sequence[Template], weights: Floats) -> Template:
        """The length stays a mean: many unclear looks do not make a clear one."""
        vectors, lengths = self.index(probes)
        shares = weights * lengths**2
        return {"vector": unit(shares @ vectors), "length": shares @ lengths[:, None] / shares.sum()}
