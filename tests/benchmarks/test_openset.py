from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.openset import ScoreMatrix
from edged.evaluation.figures import Rate
from edged.recognition.decision import threshold


@pytest.mark.parametrize("gallery", [1, 3, 6])
def test_strangers_named_equals_trying_every_gallery(gallery):
    scores = np.random.default_rng(gallery).uniform(0, 5, (7, 7))
    reach = ScoreMatrix(scores, np.eye(7, dtype=bool), np.array(list("abcdefg")))
    tried = [
        scores[visitor, list(enrolled)].max() >= threshold(gallery, 0.001)
        for visitor in range(7)
        for enrolled in combinations(set(range(7)) - {visitor}, gallery)
    ]
    assert 0 < np.mean(tried) == pytest.approx(reach.strangers_named(gallery, 0.001).share)


@pytest.mark.parametrize(("hits", "total"), [(0, 20), (3, 50), (20, 20)])
def test_intervals_agree_with_scipy(hits, total):
    assert Rate(hits, total).interval() == pytest.approx(tuple(binomtest(hits, total).proportion_ci()))
