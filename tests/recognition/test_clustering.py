import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from edged.recognition.clustering import average_linkage


@pytest.mark.parametrize("seed", range(20))
def test_average_linkage_gives_scipys_groups(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(6, 3))[rng.integers(6, size=40)] + rng.normal(0, 0.5, (40, 3))
    distances = np.linalg.norm(points[:, None] - points, axis=2).astype(np.float32)
    cut = rng.uniform(0.5, 3)
    labels = fcluster(linkage(squareform(distances), "average"), cut, "distance")
    expected = {frozenset(np.flatnonzero(labels == label).tolist()) for label in labels}
    assert set(map(frozenset, average_linkage(-distances, -cut))) == expected


def test_ties_end_and_lose_nobody():
    assert [sorted(group) for group in average_linkage(np.ones((7, 7), np.float16), 1)] == [list(range(7))]
    assert average_linkage(np.ones((1, 1), np.float16), 0) == [[0]]
