import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edged_plugins.classic.relaxation import Relaxation, find_neighbours, initial_probabilities, relax

SETTINGS = Relaxation(
    rounds=5, candidates=3, neighbours=6, window=0.3, tolerance=0.03, sharpness=8, no_match_support=0.12
)
GRID = np.indices((7, 7)).reshape(2, -1).T * 10.0


def relaxed(distance, displacement):
    start = initial_probabilities(distance, SETTINGS.sharpness)
    return relax(start, displacement, find_neighbours(GRID, SETTINGS.neighbours), SETTINGS)


def test_equations_1_to_4_by_hand():
    match, none = initial_probabilities(np.array([[1.0, 3.0, np.inf]]), sharpness=1)
    np.testing.assert_allclose(match, [[1 / 3, 1 / 6, 0]])
    np.testing.assert_allclose(none, [1 / 2])


@given(st.integers(0, 10**6), st.floats(0, 1), st.floats(0.001, 0.3))
def test_probabilities_stay_normalised(seed, missing, spread):
    random = np.random.default_rng(seed)
    distance = np.where(random.random((49, 3)) < missing, np.inf, random.uniform(0, 1.4, (49, 3)))
    for match, none in relaxed(distance, random.normal(0, spread, (49, 3, 2))):
        assert (match >= 0).all() and (none >= 0).all()
        np.testing.assert_allclose(match.sum(axis=1) + none, 1, atol=1e-5)


def test_a_coherent_displacement_wins_over_closer_descriptors():
    displacement = np.random.default_rng(0).uniform(-0.3, 0.3, (49, 3, 2))
    displacement[:, 2] = (0.1, -0.05)
    (first, _), *_, (last, _) = relaxed(np.tile([0.15, 0.15, 0.25], (49, 1)), displacement)
    assert (first.argmax(axis=1) != 2).all()
    assert (last.argmax(axis=1) == 2).mean() > 0.95
    assert np.median(last[:, 2]) > 0.9


def test_scattered_displacements_end_with_no_match():
    displacement = np.random.default_rng(0).uniform(-0.3, 0.3, (49, 3, 2))
    assert relaxed(np.full((49, 3), 0.15), displacement)[-1][1].min() > 0.99


def test_pairs_relaxed_together_end_as_they_do_alone():
    random = np.random.default_rng(0)
    distance, displacement = random.uniform(0, 1, (4, 49, 3)), random.normal(0, 0.02, (4, 49, 3, 2))
    alone = [relaxed(*pair)[-1][0] for pair in zip(distance, displacement, strict=True)]
    np.testing.assert_allclose(relaxed(distance, displacement)[-1][0], alone, atol=1e-6)
