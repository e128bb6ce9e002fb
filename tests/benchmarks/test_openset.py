import pytest
from scipy.stats import binomtest

from edged.evaluation.figures import Rate


@pytest.mark.parametrize(("hits", "total"), [(0, 20), (3, 50), (20, 20)])
def test_intervals_agree_with_scipy(hits, total):
    assert Rate(hits, total).interval() == pytest.approx(tuple(binomtest(hits, total).proportion_ci()))
