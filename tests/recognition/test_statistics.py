"""The promises about strangers, checked on simulated scores whose true distribution is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.api import Matcher, VisitCosts
from edged.calibration.curve import fit_curve
from edged.recognition.decision import log_gallery, threshold
from edged.recognition.fusion import any_correlation

DRAWS = {
    "normal": lambda random, size: random.normal(0.1, 0.08, size),
    "exponential": lambda random, size: random.exponential(3, size),
    "counts": lambda random, size: random.poisson(2, size).astype(float),
    "mostly zero": lambda random, size: random.poisson(0.02, size).astype(float),
}


@pytest.mark.parametrize("kind", DRAWS)
def test_fresh_strangers_reach_each_level_no_more_often_than_it_says(kind):
    random = np.random.default_rng(1)
    curve = fit_curve([DRAWS[kind](random, 50_000)])
    fresh = curve(DRAWS[kind](random, 1_000_000))
    for level in (1, 2, 3, 4):
        assert (fresh >= level).mean() <= 1.5 * 10.0**-level


def test_the_curve_is_tight_where_its_model_is_right():
    curve = fit_curve([np.random.default_rng(2).exponential(1, 200_000)])
    assert curve(np.log(10) * np.array([1, 3, 5, 12])) == pytest.approx([1, 3, 5, 12], rel=0.1)


def test_the_worst_set_decides():
    easy, hard = np.random.default_rng(3).normal([[0], [2]], 1, (2, 5000))
    raw = np.linspace(-3, 12, 50)
    assert fit_curve([easy, hard])(raw) == pytest.approx(fit_curve([hard])(raw), rel=0.1, abs=0.05)
    assert (fit_curve([easy, hard])(raw) <= fit_curve([easy])(raw) + 1e-3).all()


@pytest.mark.parametrize("shared", [0, 0.5, 1])
def test_fusion_holds_however_the_matchers_are_correlated(shared):
    random = np.random.default_rng(4)
    own, common = -np.log10(random.random((3, 500_000))), -np.log10(random.random(500_000))
    scores = np.where(random.random(own.shape) < shared, common, own)
    fused = any_correlation(scores, np.array([0.4, 0.3, 0.3]))
    for level in (1, 2, 3):
        assert (fused >= level).mean() <= 1.05 * 10.0**-level


@given(st.floats(0, 30), st.floats(0, 8))
def test_a_weak_matcher_costs_the_strong_one_almost_nothing_and_cannot_overrule_it(strong, weak):
    fused = any_correlation(np.array([[weak], [strong]]), np.array([0.1, 0.9]))[0]
    assert strong - 0.05 <= fused <= strong + 1e-9


@pytest.mark.parametrize("people", [1, 10, 30, 400])
@pytest.mark.parametrize("likeness", [0, 2])
def test_any_calibrated_matcher_keeps_the_rate_in_any_gallery(people, likeness):
    """`likeness` raises everyone's score alike, as a shared camera does. Six people are needed to see it."""
    rate, random = 0.01, np.random.default_rng(people)
    scores = -np.log10(random.random((30_000, people), np.float32) + 1e-12) + likeness * (people > 5)
    needed = threshold(log_gallery(scores, Matcher.runners_up_line), rate)
    named = (scores.max(axis=1) >= needed).mean()
    assert (rate / 2 if people >= 30 else 0) < named < rate * 1.15


def test_by_default_a_stranger_who_stays_for_ever_gets_one_allowance_in_all():
    costs = VisitCosts()
    assert 0.99 < sum(10 ** -costs.of_look(n) + 10 ** -costs.of_pool(n) for n in range(1, 5000)) <= 1


def test_scores_below_every_stranger_s_still_rank():
    curve = fit_curve([np.random.default_rng(5).normal(0, 1, 5000)])
    assert (np.diff(curve(np.linspace(-100, 100, 2000)), prepend=0) > 0).all()
