import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edged.api import FIVE_POINTS_112, Box, similarity, warp

boxes = st.builds(Box, st.integers(-50, 50), st.integers(-50, 50), st.integers(1, 80), st.integers(1, 80))


@given(st.floats(-3, 3), st.floats(0.1, 10), st.floats(-500, 500), st.floats(-500, 500))
def test_similarity_recovers_a_known_transform(angle, scale, x, y):
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    matrix = np.array([[cos, -sin, x], [sin, cos, y]])
    moved = FIVE_POINTS_112 @ matrix[:, :2].T + matrix[:, 2]
    assert np.allclose(similarity(FIVE_POINTS_112, moved), matrix, atol=1e-3)


def test_shrinking_averages_fine_stripes_instead_of_sampling_them():
    stripes = np.tile(np.array([0, 255], np.uint8), (400, 200))
    small = warp(stripes, np.array([[0.25, 0, 0], [0, 0.25, 0]]), (90, 90))
    assert np.abs(small[5:, 5:].astype(int) - 127).max() <= 2


@given(boxes, boxes)
def test_overlap_is_the_share_of_common_pixels(one, other):
    masks = np.zeros((2, 200, 200), bool)
    for mask, box in zip(masks, (one, other), strict=True):
        box.shifted(50, 50).cut(mask)[:] = True
    assert one.overlap(other) == masks.all(axis=0).sum() / masks.any(axis=0).sum()
