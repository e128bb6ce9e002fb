"""The baseline of Rajasekhar et al.: SIFT, one k-d tree over the whole gallery, a vote for each keypoint."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from edged.api import Face, Floats, Matcher, Template
from edged_plugins.classic.crops import box_crop
from edged_plugins.classic.keypoints import find_keypoints


class Ballot(NamedTuple):
    tree: KDTree
    photo_of_keypoint: NDArray[np.intp]
    photos: int


class VoteMatcher(Matcher[Ballot]):
    def __init__(self, side_px: int) -> None:
        self._side_px = side_px

    def describe(self, face: Face) -> Template | None:
        descriptors = find_keypoints(box_crop(face, self._side_px)).descriptors
        return {"descriptors": descriptors} if len(descriptors) else None

    def index(self, templates: Sequence[Template]) -> Ballot:
        descriptors = [template["descriptors"] for template in templates]
        photos = np.repeat(np.arange(len(templates)), [len(own) for own in descriptors])
        # In 128 dimensions a search opens most leaves, so large ones are quicker.
        return Ballot(KDTree(np.concatenate(descriptors), leafsize=256), photos, len(templates))

    def score(self, probe: Template, index: Ballot) -> Floats:
        """The share of the probe's keypoints whose nearest neighbour is in each photo."""
        _, nearest = index.tree.query(probe["descriptors"])
        return np.asarray(
            np.bincount(index.photo_of_keypoint[nearest], minlength=index.photos) / len(nearest)
        )
