"""Which of one person's photos clearly show someone else."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edged.api import Face, Identity
from edged.gallery.templates import Entry
from edged.gallery.watchlist import Watchlist
from edged.recognition import Subject

PLAUSIBLE = 0.05
"""A score from which two photos may well show one person. docs/people.md has the measurement."""


def likenesses(
    watchlist: Watchlist, known: Sequence[str], faces: Sequence[Face], templates: Sequence[Sequence[Entry]]
) -> NDArray[np.float64]:
    """(new faces, known photos + new faces): each pair's score; -inf where no matcher can say."""
    load = watchlist.loader_with({entry[:2]: entry[2] for entries in templates for entry in entries})
    keys = [*known, *(entries[0][1] for entries in templates)]
    index = watchlist.recogniser.index([Subject(Identity(key, ""), (key,)) for key in keys], load)
    return np.array([watchlist.recogniser.scores(face, index).fused for face in faces], np.float64)


def alike(scores: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray((scores >= PLAUSIBLE) | np.isinf(scores))  # Abstaining is no evidence of a difference.


def belonging(scores: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which new faces a chain of plausible pairs links to the known photos.

    With no known photos, the largest linked group is the person; of equal groups, the first.
    """
    count, known = len(scores), scores.shape[1] - len(scores)
    pairs = alike(scores)
    linked = pairs[:, known:] | pairs[:, known:].T | np.eye(count, dtype=bool)
    for _ in range(count.bit_length()):
        linked = linked @ linked
    return np.asarray(linked @ pairs[:, :known].any(axis=1) if known else linked[linked.sum(axis=1).argmax()])
