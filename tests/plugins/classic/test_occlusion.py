from dataclasses import replace

import cv2
import numpy as np
import pytest

from edged.testing import sample_face
from edged_plugins.classic.occlusion import visible, visible_share
from tests.plugins.classic.test_matchers import TUNED, scores

COVERS = {
    "hood": lambda x, y: np.where((x / 0.92) ** 2 + ((y - 0.55) / 1.2) ** 2 > 1, 25, np.nan),
    "white margin": lambda x, y: np.where((abs(x) > 0.9) | (abs(y - 0.5) > 1.1), 255, np.nan),
    "checked scarf": lambda x, y: np.where(
        y > 0.7, 110 + 50 * np.sign(np.sin(9 * x) * np.sin(9 * y)), np.nan
    ),
    "sunglasses": lambda x, y: np.where((abs(x) - 0.5) ** 2 + 1.6 * y**2 < 0.18, 20, np.nan),
}
"""Grey levels, by the distance from between the eyes in eye distances."""


def covered(face, kind):
    left, right = face.landmarks[:2]
    y, x = (np.indices(face.bgr.shape[:2]).T - (left + right)[::-1] / 2).T / np.linalg.norm(right - left)
    cover = COVERS[kind](x, y)[..., None]
    return replace(face, bgr=np.where(np.isnan(cover), face.bgr, cover).astype(np.uint8))


@pytest.fixture(scope="module")
def sittings(faces):
    """Two photos of everyone, bare and under each cover."""
    bare = [[sample_face(person, number) for person in faces.people] for number in (1, 3)]
    return {None: bare} | {kind: [[covered(face, kind) for face in own] for own in bare] for kind in COVERS}


@TUNED
def test_a_shared_cover_does_not_raise_strangers_scores_and_keeps_the_person_first(options, sittings):
    found = {kind: scores(options, *photos) for kind, photos in sittings.items()}
    strangers = {kind: own[~np.eye(13, dtype=bool)] for kind, own in found.items()}
    limit = np.quantile(strangers[None], 0.95) + 1.5 * strangers[None].std()
    assert [kind for kind, own in strangers.items() if np.quantile(own, 0.95) > limit] == []
    assert (found["hood"].argmax(axis=1) == np.arange(13)).sum() >= 11


def test_only_the_covered_cells_are_doubted(sittings):
    bare, scarf = (
        np.mean([visible(face) for face in sittings[kind][0]], 0) for kind in (None, "checked scarf")
    )
    assert scarf[16:].mean() < 0.1 < 0.6 < bare[16:20, 4:-4].mean()
    assert scarf[3:11, 4:-4].mean() > 0.6


def test_nothing_outside_the_picture_is_visible():
    face = sample_face("s5", 1)
    half = replace(face, bgr=face.bgr[:, : round(face.landmarks[2, 0])].copy())
    assert visible(half)[:, 12:].max() < 0.01
    assert visible_share(half) > 0.5


@pytest.mark.parametrize("gain", [0.3, 0.6])
def test_a_darker_face_is_as_visible(gain):
    face = sample_face("s5", 1)
    darker = replace(face, bgr=cv2.convertScaleAbs(face.bgr, alpha=gain))
    assert visible_share(darker) > visible_share(face) - 0.1
