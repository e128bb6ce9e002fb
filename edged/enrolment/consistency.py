"""Which of one person's photos clearly show someone else."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edged.api import Face, Floats, assess
from edged.gallery import GalleryIndex
from edged.gallery.templates import CachedTemplate
from edged.recognition import Recogniser

POSES = (0.15, 0.65)
"""A like pose and a very different one, as differences in `Quality.yaw`: about 10 and 45 degrees."""


def alike(recogniser: Recogniser, scores: Floats, yaw_differences: Floats) -> NDArray[np.bool_]:
    limits = np.interp(np.abs(yaw_differences), POSES, recogniser.lead.matcher.plausible)
    return np.asarray((scores >= limits) | np.isinf(scores))  # Abstaining is no evidence of a difference.


def plausible_pairs(
    gallery_index: GalleryIndex,
    known: Sequence[str],
    faces: Sequence[Face],
    templates: Sequence[Sequence[CachedTemplate]],
) -> NDArray[np.bool_]:
    """(new faces, known photos + new faces): whether each pair may show one person."""
    recogniser = gallery_index.recogniser
    load = gallery_index.loader_with({entry[:2]: entry[2] for entries in templates for entry in entries})
    keys = [*known, *(entries[0][1] for entries in templates)]
    index = recogniser.index_of({key: [key] for key in keys}, lambda stage, key: load(stage, [key])[0])
    scores = np.array([recogniser.scores(face, index).fused for face in faces])
    stored = (
        photo.face(recogniser) if (photo := gallery_index.gallery.photo(key)) else None for key in known
    )
    yaws = np.array([assess(face).yaw if face else 0.0 for face in (*stored, *faces)])
    return alike(recogniser, scores, yaws[len(known) :, None] - yaws)


def belonging(pairs: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which new faces a chain of plausible pairs links to the known photos.

    With no known photos, the largest linked group is the person; of equal groups, the first.
    """
    count, known = len(pairs), pairs.shape[1] - len(pairs)
    linked = pairs[:, known:] | pairs[:, known:].T | np.eye(count, dtype=bool)
    for _ in range(count.bit_length()):
        linked = linked @ linked
    return np.asarray(linked @ pairs[:, :known].any(axis=1) if known else linked[linked.sum(axis=1).argmax()])
