import cv2
import numpy as np
import pytest

from edged_plugins.classic.frontal import resample
from edged_plugins.classic.lucas_kanade import fit_warps, identity, sampling_map

SIDE = 60
INNER = np.s_[10:-10, 10:-10]


@pytest.fixture(scope="module")
def probes(faces):
    photos = (faces.photo(person, 1)[..., 0] for person in faces.people)
    return np.array([cv2.resize(p, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for p in photos], np.float32)


def error_px(probes, truth, grid):
    positions = sampling_map(truth, SIDE)
    templates = np.array([resample(probe, positions) for probe in probes])
    found = sampling_map(fit_warps(templates, probes, grid), SIDE)
    return np.linalg.norm(found - positions, axis=2)[INNER]


def test_the_identity_leaves_a_picture_as_it_is(probes):
    np.testing.assert_allclose(resample(probes[0], sampling_map(identity(6), SIDE)), probes[0], atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_a_known_affine_warp_is_recovered(probes, seed):
    change = np.random.default_rng(seed).uniform(-0.08, 0.08, (2, 3))
    truth = identity(1) + change
    assert np.abs(sampling_map(truth, SIDE) - sampling_map(identity(1), SIDE)).max() > 3
    assert error_px(probes, truth, grid=6).mean() < 0.15


def test_patches_recover_what_one_warp_cannot(probes):
    truth = identity(2)
    truth[0, :, 0, 2], truth[1, 0, 1, 2], truth[1, 1, 0, 2] = 0.04, 0.03, -0.04
    assert error_px(probes, truth, grid=1).mean() > 0.8
    assert np.median(error_px(probes, truth, grid=6)) < 0.3
