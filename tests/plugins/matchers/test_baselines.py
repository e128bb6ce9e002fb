import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist

from edged.api import Box, Face
from edged.testing import sample_face
from edged_plugins.classic import oneshot, patterns, votes

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(1, 3))
def test_each_bit_compares_an_interpolated_point_with_the_centre(seed, radius):
    picture = np.random.default_rng(seed).random((9, 9))
    angles = np.arange(8) * np.pi / 4
    circle = [4 + radius * np.sin(angles), 4 + radius * np.cos(angles)]
    bits = ndimage.map_coordinates(picture, circle, order=1) >= picture[4, 4]
    assert patterns.binary_patterns(picture, radius)[4 - radius, 4 - radius] == bits @ 2 ** np.arange(8)


def test_uniform_patterns_get_a_bin_each_and_the_rest_share_one():
    counts = patterns.cell_histograms(np.arange(256, dtype=np.uint8).reshape(1, 16, 16), 16)
    assert counts.tolist() == [1] * 58 + [198]


@pytest.mark.parametrize("matcher", [patterns.LbpMatcher("box"), patterns.LgbpMatcher("box")])
def test_patterns_ignore_exposure(matcher):
    face = sample_face("s5", 1)
    dim, bright = (Face(face.bgr // 2 * gain, face.box) for gain in (1, 2))
    index = matcher.index([matcher.enrol(each) for each in (dim, bright, sample_face("s5", 2))])
    itself, brighter, other_photo = matcher.score(matcher.describe(dim), index)
    assert itself == 1
    assert 1 - brighter < (1 - other_photo) / 3


@given(seeds)
def test_the_one_shot_plane_is_that_of_ridge_lda(seed):
    random = np.random.default_rng(seed)
    background, x = random.normal(size=(6, 10)), random.normal(size=10)
    scatter = np.cov(background.T, bias=True)
    expected = np.linalg.solve(scatter + np.trace(scatter) / 6 * np.eye(10), x - background.mean(axis=0))
    normal, offset = oneshot.Background(background).model(x)
    assert normal == pytest.approx(expected / np.linalg.norm(expected), abs=1e-6)
    assert normal @ x - offset == pytest.approx(offset - normal @ background.mean(axis=0))


def test_each_keypoint_votes_for_the_photo_with_its_nearest_descriptor():
    matcher = votes.VoteMatcher(160)
    templates = [matcher.enrol(sample_face(person, 1)) for person in ("s5", "s6", "s22")]
    probe = matcher.describe(sample_face("s6", 2))
    nearest = [cdist(probe["descriptors"], each["descriptors"]).min(axis=1) for each in templates]
    expected = np.bincount(np.argmin(nearest, axis=0), minlength=3) / len(probe["descriptors"])
    assert matcher.score(probe, matcher.index(templates)) == pytest.approx(expected)


def test_a_face_without_keypoints_does_not_vote(faces):
    assert votes.VoteMatcher(160).describe(Face(faces.blank(), Box(100, 100, 160, 160))) is None
