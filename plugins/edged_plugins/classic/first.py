"""Matchers on the registered crop."""

from collections.abc import Sequence

import numpy as np

from edged.api import Face, Floats, Matcher, Template
from edged_plugins.classic import dense, relaxation
from edged_plugins.classic.crops import even_light, registered_crop


class GridMatcher(Matcher[Floats]):
    def describe(self, face: Face) -> Template:
        return {
            "grid": face.once("grid", lambda: dense.descriptors(face, dense.POINTS[:, None] + dense.SHIFTS))
        }

    def enrol(self, face: Face) -> Template:
        return {"grid": dense.descriptors(face, dense.POINTS).astype(np.float16)}

    def index(self, templates: Sequence[Template]) -> Floats:
        return np.stack([template["grid"] for template in templates], axis=1).astype(np.float32)

    def score(self, probe: Template, index: Floats) -> Floats:
        best = np.sort(dense.likeness(probe["grid"], index).max(axis=2), axis=0)
        return np.asarray(best[len(best) // 2 :].mean(axis=0))


class RelaxedGridMatcher(GridMatcher):
    def score(self, probe: Template, index: Floats) -> Floats:
        squared = np.maximum(2 - 2 * dense.likeness(probe["grid"], index).transpose(1, 0, 2), 0)
        labels = relaxation.smallest(squared, 3)
        start = relaxation.initial_probabilities(np.take_along_axis(squared, labels, axis=2), 8)
        neighbours = relaxation.find_neighbours(dense.POINTS, 4)
        history = relaxation.relax(
            start, dense.SHIFTS[labels], neighbours, tolerance_px=6, no_match_support=0.4, rounds=2
        )
        return np.asarray(1 - history[-1][1].mean(axis=1))


class PatchMatcher(Matcher[Floats]):
    def describe(self, face: Face) -> Template:
        picture = even_light(registered_crop(face, 64), 0.5)[8:56, 8:56]
        return {"patches": picture.reshape(6, 8, 6, 8).transpose(0, 2, 1, 3).reshape(36, 64)}

    def index(self, templates: Sequence[Template]) -> Floats:
        return np.stack([template["patches"] for template in templates])

    def score(self, probe: Template, index: Floats) -> Floats:
        return np.asarray(-np.log(((index - probe["patches"]) ** 2).mean(axis=2) + 0.05).mean(axis=1))
