"""SIFT, ASIFT and the Bayesian matcher on a grid of points over the frontal crop: the tuned defaults."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edged.api import Explanation, Face, Floats, Matcher, Template
from edged_plugins.classic import VISIT_COSTS, dense, pictures
from edged_plugins.classic.frontal import FRONT, SIDE_PX, HeadPose, frontal_crop
from edged_plugins.classic.relaxation import (
    Relaxation,
    draw_rounds,
    find_neighbours,
    initial_probabilities,
    relax,
    smallest,
)

_TURNS = (0, -0.035, 0.035)
TURNED = tuple(HeadPose(yaw, pitch) for yaw in _TURNS for pitch in _TURNS)
"""The frontal crop undoes most of a turn; these views cover what the landmarks get wrong."""
_LEVELS = 256
"""Templates are whole multiples of 1/256, in one byte."""
_ROWS_AT_ONCE = 64
"""So many stay in the processor's cache between being widened and being multiplied."""
_BOTH_SIDES = np.vstack([dense.POINTS, dense.POINTS * (-1, 1) + (SIDE_PX, 0)]) / SIDE_PX


def _described(face: Face, view: HeadPose = FRONT) -> Floats:
    """(points, dimensions)"""
    return face.once(("grid", view), lambda: dense.descriptors(face, frontal_crop(face, view), "edges")[:, 0])


def _packed(descriptors: Floats) -> NDArray[np.int8]:
    return np.asarray(np.clip(np.rint(descriptors * _LEVELS), -127, 127), np.int8)


class GridMatcher(Matcher[NDArray[np.int8]]):
    """The mean likeness of corresponding points, in the best of the enrolled photo's simulated views."""

    visit_costs = VISIT_COSTS

    def __init__(self, views: Sequence[HeadPose]) -> None:
        self._views = views

    def describe(self, face: Face) -> Template:
        return {"descriptors": _described(face)}

    def enrol(self, face: Face) -> Template:
        return {"descriptors": _packed(np.array([_described(face, view) for view in self._views]))}

    def index(self, templates: Sequence[Template]) -> NDArray[np.int8]:
        return np.concatenate(
            [template["descriptors"].reshape(len(self._views), -1) for template in templates]
        )

    def score(self, probe: Template, index: NDArray[np.int8]) -> Floats:
        seen = probe["descriptors"].ravel() / np.float32(_LEVELS * len(dense.POINTS))
        starts = range(0, len(index), _ROWS_AT_ONCE)
        likeness = np.concatenate([index[n : n + _ROWS_AT_ONCE].astype(np.float32) @ seen for n in starts])
        return np.asarray(likeness.reshape(-1, len(self._views)).max(axis=1))

    def explain(self, probe: Face, enrolled: Face) -> Explanation:
        likeness = np.array([(_described(probe) * _described(enrolled, v)).sum(axis=1) for v in self._views])
        best = int(likeness.mean(axis=1).argmax())
        view, alike = self._views[best], np.tile(likeness[best] > 0.4, 2)
        lines = pictures.correspondences(
            pictures.panel(frontal_crop(probe), "seen"),
            pictures.panel(frontal_crop(enrolled, view), "enrolled, winning view"),
            _BOTH_SIDES[alike],
            _BOTH_SIDES[alike],
        )
        return Explanation(
            lines,
            f"{alike.sum()} of {len(alike)} points are clearly alike in the best view, which turns the head "
            f"{np.degrees(view.yaw):+.0f}° across and {np.degrees(view.pitch):+.0f}° down.",
        )


class RelaxedGridMatcher(Matcher[Floats]):
    """Each point may match anywhere in a small window; its neighbours decide which matches to believe."""

    visit_costs = VISIT_COSTS

    def __init__(self, settings: Relaxation) -> None:
        self._settings = settings
        steps = np.linspace(-1, 1, 5) * settings.window * SIDE_PX
        self._shifts = tuple((x, y) for y in steps.tolist() for x in steps.tolist())
        self._neighbours = find_neighbours(dense.POINTS, min(settings.neighbours, len(dense.POINTS) - 1))

    def describe(self, face: Face) -> Template:
        return {"descriptors": dense.descriptors(face, frontal_crop(face), "edges", self._shifts)}

    def enrol(self, face: Face) -> Template:
        return {"descriptors": _packed(_described(face))}

    def index(self, templates: Sequence[Template]) -> Floats:
        packed = np.stack([template["descriptors"] for template in templates], axis=1)
        return np.asarray(packed / np.float32(_LEVELS))

    def _matched(self, probe: Template, index: Floats) -> list[Floats]:
        """Before and after each round, (templates, points): the chance of having a match."""
        distance = np.maximum(2 - 2 * (index @ probe["descriptors"].swapaxes(1, 2)).swapaxes(0, 1), 0)
        labels = smallest(distance, self._settings.candidates)
        start = initial_probabilities(np.take_along_axis(distance, labels, axis=2), self._settings.sharpness)
        moves = np.array(self._shifts, np.float32)[labels] / SIDE_PX
        return [1 - none for _, none in relax(start, moves, self._neighbours, self._settings)]

    def score(self, probe: Template, index: Floats) -> Floats:
        return np.asarray(self._matched(probe, index)[-1].mean(axis=1))

    def explain(self, probe: Face, enrolled: Face) -> Explanation:
        rounds = self._matched(self.describe(probe), self.index([self.enrol(enrolled)]))
        return draw_rounds(frontal_crop(probe), _BOTH_SIDES, [np.tile(matched[0], 2) for matched in rounds])
