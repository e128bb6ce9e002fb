"""Rajasekhar, Jayachandra Prasad and Soundararajan (2018): matching keypoints by Bayesian relaxation.

Arrays are (..., keypoints, candidates), so one call can serve many pairs of pictures.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edged.api import Explanation, Floats, Pixels
from edged_plugins.classic import pictures
from edged_plugins.classic.keypoints import Keypoints, squared_distances

SIFT_NORM = 512
"""The length of OpenCV's descriptors."""


class Relaxation(NamedTuple):
    """What the paper leaves open. Lengths are fractions of the picture's side."""

    rounds: int
    candidates: int
    neighbours: int
    window: float
    tolerance: float
    sharpness: float
    no_match_support: float


class Candidates(NamedTuple):
    partner: NDArray[np.intp]
    """The gallery keypoint that each label stands for."""
    distance: Floats
    """Between descriptors of length 1; infinite where there is no candidate."""
    displacement: Floats
    """(..., keypoints, candidates, 2)"""


def smallest(values: Floats, count: int) -> NDArray[np.intp]:
    """Where the `count` smallest are along the last axis, in no order."""
    count = min(count, values.shape[-1])
    return np.argpartition(values, count - 1, axis=-1)[..., :count]


def find_candidates(probe: Keypoints, gallery: Keypoints, window_px: float, count: int) -> Candidates:
    """Steps 3-7: for each probe keypoint, the most alike of the gallery keypoints around its position."""
    squared = squared_distances(probe.descriptors, gallery.descriptors)
    squared[squared_distances(probe.xy, gallery.xy) > window_px**2] = np.inf
    partner = smallest(squared, count)
    distance = np.sqrt(np.take_along_axis(squared, partner, axis=1)) / SIFT_NORM
    return Candidates(partner, distance, gallery.xy[partner] - probe.xy[:, None])


def find_neighbours(xy: Floats, count: int) -> NDArray[np.intp]:
    """The nearest other keypoints. A point's copies, found in other views, are no neighbours of it."""
    squared = squared_distances(xy, xy)
    squared[squared < 9] = np.inf
    return smallest(squared, count)


def initial_probabilities(distance: Floats, sharpness: float) -> tuple[Floats, Floats]:
    """Eq. 1-4. Returns (per candidate, no match)."""
    weight = 1 / (sharpness * distance + 1)
    matchable = weight.max(axis=-1, keepdims=True)
    return matchable * weight / np.maximum(weight.sum(axis=-1, keepdims=True), 1e-12), 1 - matchable[..., 0]


def relax(
    probabilities: tuple[Floats, Floats],
    displacement: Floats,
    neighbours: NDArray[np.intp],
    settings: Relaxation,
) -> list[tuple[Floats, Floats]]:
    """Eq. 5-7, with every neighbour weighted alike. Returns the probabilities before and after each round."""
    moves = (displacement[..., 0] + 1j * displacement[..., 1]).astype(np.complex64)
    gap = moves[..., :, None, :, None] - moves[..., neighbours, :][..., None, :]
    consistent = (np.abs(gap) < settings.tolerance).astype(np.float32)
    history = [probabilities]
    for _ in range(settings.rounds):
        match, none = history[-1]
        support = np.einsum("...jdm,...jm->...jd", consistent, match[..., neighbours, :])
        joint = match[..., None, :] * support
        unmatched = none[..., None] * settings.no_match_support + 1e-12
        total = joint.sum(axis=-1) + unmatched
        history.append(((joint / total[..., None]).mean(axis=-2), (unmatched / total).mean(axis=-1)))
    return history


def match_keypoints(
    probe: Keypoints, gallery: Keypoints, neighbours: NDArray[np.intp], side_px: float, settings: Relaxation
) -> tuple[Candidates, list[tuple[Floats, Floats]]]:
    """Steps 3-13 for one pair of pictures."""
    found = find_candidates(probe, gallery, settings.window * side_px, settings.candidates)
    start = initial_probabilities(found.distance, settings.sharpness)
    return found, relax(start, found.displacement / side_px, neighbours, settings)


def draw_rounds(grey: Pixels, xy: Floats, matched: Sequence[Floats]) -> Explanation:
    """`matched` holds each point's chance of having a match, before and after each round."""
    shown = sorted({0, len(matched) // 2, len(matched) - 1})
    panels = [pictures.dots(pictures.panel(grey, f"round {n}"), xy, matched[n]) for n in shown]
    shares = ", ".join(f"{chances.mean():.0%}" for chances in matched)
    return Explanation(
        np.hstack(panels), f"Green points probably have a match. The share by round: {shares}."
    )
