"""Are the correspondences geometrically right? The Oxford affine pairs come with their true homographies."""

import cv2
import numpy as np
import pytest

from edged_plugins.classic.keypoints import (
    FIFTEEN,
    PLAIN,
    AffineView,
    find_keypoints,
    full_sampling,
    ratio_matches,
    simulate,
)
from edged_plugins.classic.relaxation import Relaxation, find_neighbours, match_keypoints
from edged_plugins.matchers.keypoints import BayesOptions

WIDTH_PX = 320


def oxford(data_sets, scene, number):
    """The first picture, another, and a function that says which pairs of their points truly correspond."""
    folder = data_sets / "oxford" / scene
    pictures = [cv2.imread(str(folder / f"img{n}.jpg"), cv2.IMREAD_GRAYSCALE) for n in (1, number)]
    scale, homography = WIDTH_PX / pictures[0].shape[1], np.loadtxt(folder / f"H1to{number}p")

    def right(first_xy, other_xy):
        expected = cv2.perspectiveTransform(first_xy[None] / scale, homography)[0] * scale
        return np.linalg.norm(expected - other_xy, axis=1) < 3

    return *(cv2.resize(p, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for p in pictures), right


def by_ratio(first, other, right, views):
    gallery, probe = find_keypoints(first, views), find_keypoints(other)
    here, there = ratio_matches(probe, gallery, ratio=0.7).T
    return right(gallery.xy[there], probe.xy[here])


def test_full_sampling_follows_the_paper():
    views = full_sampling(2)
    np.testing.assert_allclose([view.tilt for view in views], [1] + [2**0.5] * 4 + [2] * 5)
    np.testing.assert_allclose([view.longitude_deg for view in views[5:]], [0, 36, 72, 108, 144])
    assert len(set(FIFTEEN)) == 15


@pytest.mark.parametrize(
    "view", [AffineView(2, 0), AffineView(2**0.5, 51), AffineView(2, 144), AffineView(1.5, 0, 2)]
)
def test_a_simulated_view_says_where_points_go(view):
    picture = cv2.circle(np.zeros((100, 140), np.uint8), (95, 30), 6, 255, -1)
    simulated, matrix = simulate(picture, view)
    moments = cv2.moments(simulated)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    np.testing.assert_allclose(centre, matrix @ (95, 30, 1), atol=0.3)


def test_copies_in_other_views_do_not_spoil_the_ratio_test(faces):
    grey = faces.photo("s5", 1)[..., 0]
    probe = find_keypoints(grey)
    matches = ratio_matches(probe, find_keypoints(grey, PLAIN * 2))
    assert matches[:, 0].tolist() == list(range(len(probe.xy))) != []


@pytest.mark.parametrize(("scene", "number"), [("graf", 5), ("graf", 6), ("wall", 6)])
def test_asift_beats_sift_at_wide_angles(data_sets, scene, number):
    pair = oxford(data_sets, scene, number)
    sift, asift = by_ratio(*pair, PLAIN), by_ratio(*pair, full_sampling(3))
    assert asift.sum() >= max(50, 5 * sift.sum())
    assert asift.mean() > 0.5


@pytest.mark.parametrize(("scene", "number"), [("leuven", 4), ("wall", 2), ("graf", 2)])
def test_relaxation_keeps_the_correspondences_that_the_homography_confirms(data_sets, scene, number):
    first, other, right = oxford(data_sets, scene, number)
    paper = BayesOptions(preset="paper")
    settings = Relaxation(*(getattr(paper, name) for name in Relaxation._fields))._replace(window=0.3)
    gallery, probe = (find_keypoints(p, FIFTEEN[:3], most_per_view=400) for p in (first, other))
    found, history = match_keypoints(probe, gallery, find_neighbours(probe.xy, 8), WIDTH_PX, settings)
    (start, _), *_, (end, none) = history

    def right_under(match):
        return right(gallery.xy[found.partner[np.arange(len(match)), match.argmax(axis=1)]], probe.xy)

    kept = right_under(end)[none < 0.5]
    assert kept.sum() > 200
    assert kept.mean() > max(0.7, right_under(start).mean() + 0.1)
