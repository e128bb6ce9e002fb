"""Which of one person's photos clearly show someone else."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edged.api import Face, Floats, Identity
from edged.gallery.templates import Entry
from edged.gallery.watchlist import Watchlist
from edged.recognition import Recogniser, Subject, assess

PLAUSIBLE = (0.05, 0.0)
"""The score from which two photos may well show one person: in a like pose, and in a very different one."""
PLAUSIBLE_FOR = {"sface": (1.0, 0.5)}
"""For matchers that were measured to hold up across years and poses. docs/people.md has the figures."""
POSES = (0.15, 0.65)
"""Those two, as differences in `Quality.turn`: about 10 and 45 degrees."""


def alike(recogniser: Recogniser, scores: Floats, turn_differences: Floats) -> NDArray[np.bool_]:
    strongest = recogniser.stages[recogniser.fusion.lead].use
    limits = np.interp(np.abs(turn_differences), POSES, PLAUSIBLE_FOR.get(strongest, PLAUSIBLE))
    return np.asarray((scores >= limits) | np.isinf(scores))  # Abstaining is no evidence of a difference.


def plausible_pairs(
    watchlist: Watchlist, known: Sequence[str], faces: Sequence[Face], templates: Sequence[Sequence[Entry]]
) -> NDArray[np.bool_]:
    """(new faces, known photos + new faces): whether each pair may show one person."""
    recogniser = watchlist.recogniser
    load = watchlist.loader_with({entry[:2]: entry[2] for entries in templates for entry in entries})
    keys = [*known, *(entries[0][1] for entries in templates)]
    index = recogniser.index([Subject(Identity(key, ""), (key,)) for key in keys], load)
    scores = np.array([recogniser.scores(face, index).fused for face in faces])
    stored = (photo.face(recogniser) if (photo := watchlist.gallery.photo(key)) else None for key in known)
    turns = np.array([assess(face).turn if face else 0.0 for face in (*stored, *faces)])
    return alike(recogniser, scores, turns[len(known) :, None] - turns)


def belonging(pairs: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which new faces a chain of plausible pairs links to the known photos.

    With no known photos, the largest linked group is the person; of equal groups, the first.
    """
    count, known = len(pairs), pairs.shape[1] - len(pairs)
    linked = pairs[:, known:] | pairs[:, known:].T | np.eye(count, dtype=bool)
    for _ in range(count.bit_length()):
        linked = linked @ linked
    return np.asarray(linked @ pairs[:, :known].any(axis=1) if known else linked[linked.sum(axis=1).argmax()])
