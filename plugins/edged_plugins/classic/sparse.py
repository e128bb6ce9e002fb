"""SIFT, ASIFT and the Bayesian matcher on detected keypoints, as the papers have them."""

from collections.abc import Sequence

import numpy as np

from edged.api import Explanation, Face, Floats, Matcher, Template
from edged_plugins.classic import pictures
from edged_plugins.classic.crops import box_crop
from edged_plugins.classic.keypoints import (
    PLAIN,
    AffineView,
    Keypoints,
    find_keypoints,
    ratio_matches,
    simulate,
)
from edged_plugins.classic.relaxation import Relaxation, draw_rounds, find_neighbours, match_keypoints


def _template(face: Face, side_px: int, views: Sequence[AffineView]) -> Template | None:
    found = face.once(("keypoints", side_px, views), lambda: find_keypoints(box_crop(face, side_px), views))
    return found._asdict() if len(found.xy) > 1 else None


def _keypoints(template: Template) -> Keypoints:
    return Keypoints(*(template[name] for name in Keypoints._fields))


class RatioMatcher(Matcher[list[Keypoints]]):
    """Gao and Lee's M: how many of the probe's keypoints pass the ratio test in some view of the photo."""

    def __init__(self, side_px: int, views: Sequence[AffineView], ratio: float) -> None:
        self._side_px, self._views, self._ratio = side_px, views, ratio

    def describe(self, face: Face) -> Template | None:
        return _template(face, self._side_px, PLAIN)

    def enrol(self, face: Face) -> Template | None:
        return _template(face, self._side_px, self._views)

    def index(self, templates: Sequence[Template]) -> list[Keypoints]:
        return [_keypoints(template) for template in templates]

    def score(self, probe: Template, index: list[Keypoints]) -> Floats:
        return np.array([len(ratio_matches(_keypoints(probe), photo, self._ratio)) for photo in index], float)

    def explain(self, probe: Face, enrolled: Face) -> Explanation | None:
        seen, known = self.describe(probe), self.enrol(enrolled)
        if seen is None or known is None:
            return None
        here, there = ratio_matches(_keypoints(seen), _keypoints(known), self._ratio).T
        votes = np.bincount(known["view"][there], minlength=1)
        view, photo = self._views[int(votes.argmax())], box_crop(enrolled, self._side_px)
        simulated = simulate(photo, view)[0]
        square = np.pad(simulated, [(0, max(simulated.shape) - side) for side in simulated.shape])
        lines = pictures.correspondences(
            pictures.panel(box_crop(probe, self._side_px), "seen"),
            pictures.panel(photo, "enrolled"),
            seen["xy"][here] / self._side_px,
            known["xy"][there] / self._side_px,
        )
        return Explanation(
            np.hstack([lines, pictures.panel(square, "winning view")]),
            f"{len(here)} of {len(seen['xy'])} keypoints match, {votes.max()} of them in the view with tilts "
            f"{view.tilt:.2f} and {view.squeeze_y:.2f} at longitude {view.longitude_deg:.0f}°.",
        )


class RelaxationMatcher(Matcher[list[Keypoints]]):
    """Rajasekhar et al.: the share of probability that stays on matches, with ASIFT on both sides."""

    def __init__(self, side_px: int, views: Sequence[AffineView], settings: Relaxation) -> None:
        self._side_px, self._views, self._settings = side_px, views, settings

    def describe(self, face: Face) -> Template | None:
        found = _template(face, self._side_px, self._views)
        return found and {**found, "neighbours": find_neighbours(found["xy"], self._settings.neighbours)}

    def index(self, templates: Sequence[Template]) -> list[Keypoints]:
        return [_keypoints(template) for template in templates]

    def _matched(self, probe: Template, photo: Keypoints) -> list[Floats]:
        """Before and after each round, each keypoint's chance of having a match."""
        _, history = match_keypoints(
            _keypoints(probe), photo, probe["neighbours"], self._side_px, self._settings
        )
        return [1 - none for _, none in history]

    def score(self, probe: Template, index: list[Keypoints]) -> Floats:
        return np.array([self._matched(probe, photo)[-1].mean() for photo in index])

    def explain(self, probe: Face, enrolled: Face) -> Explanation | None:
        seen, known = self.describe(probe), self.enrol(enrolled)
        if seen is None or known is None:
            return None
        rounds = self._matched(seen, _keypoints(known))
        return draw_rounds(box_crop(probe, self._side_px), seen["xy"] / self._side_px, rounds)
