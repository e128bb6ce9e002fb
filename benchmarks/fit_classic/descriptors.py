"""Fits the projections of the dense descriptors."""

from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from benchmarks.fit_classic.copies import another_day
from benchmarks.fit_classic.people import Portrait
from edged.api import Floats
from edged_plugins.classic import DESCRIPTORS, dense, landmarks
from edged_plugins.classic.cells import Kind
from edged_plugins.classic.frontal import frontal_crop

COPIES = {"front": 48, "3quarter": 10, "profile": 3, "orl": 13}
DIMENSIONS = 120
BETWEEN = 0.5
"""How much of the variation between people is played down too: its main directions make look-alikes."""
SHRINKAGE = 0.25


def copies(portraits: Sequence[Portrait]) -> Iterator[Portrait]:
    """Each portrait and its copies, with the landmarks that the regressor finds in them."""
    random, regressor = np.random.default_rng(2), landmarks.shipped()
    for portrait in portraits:
        for number in range(COPIES.get(portrait.name.rpartition("_")[2], COPIES["orl"])):
            copy = another_day(portrait, random) if number else portrait
            start = copy.points + random.normal(0, 1, (5, 2))
            yield copy._replace(points=regressor.descend(copy.grey, start, landmarks.POLISHING))


def projection(histograms: Floats, person: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """One block's mean and matrix: the inverse of the unwanted covariance, then the main directions left."""
    means = np.array([histograms[person == number].mean(axis=0) for number in range(person.max() + 1)])
    within, between = (np.cov(rows.T, bias=True) for rows in (histograms - means[person], means))
    unwanted = within + BETWEEN * between
    inverse = np.linalg.inv(unwanted + SHRINKAGE * unwanted.diagonal().mean() * np.eye(len(unwanted)))
    matrix = inverse @ np.linalg.eigh(inverse @ (within + 2 * between) @ inverse)[1][:, -DIMENSIONS:]
    return means.mean(axis=0, keepdims=True), matrix / np.abs(matrix).max()


def fit_descriptors(portraits: Sequence[Portrait]) -> None:
    seen = [
        (copy.person, frontal_crop(copy.face()), landmarks.turn_of(copy.points)) for copy in copies(portraits)
    ]
    person = np.unique([name for name, _, _ in seen], return_inverse=True)[1]
    arrays = {}
    for kind in get_args(Kind):
        blocks = np.concatenate([dense.histograms(crop, yaw, kind) for _, crop, yaw in seen], axis=1)
        parts = zip(*(projection(block, person) for block in blocks), strict=True)
        for name, part in zip(dense.Projection._fields, parts, strict=True):
            arrays[f"{kind}_{name}"] = np.array(part, np.float16)
    np.savez_compressed(DESCRIPTORS, **arrays)
    dense.shipped.cache_clear()
