from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from edged.api import Candidate, Identity, Verdict
from edged.evaluation.figures import RateWithInterval, cmc, figures, misses, threshold_at_fpir, trade_off
from edged.evaluation.samples import Sample
from edged.evaluation.trials import Trial


def verdict(person, score, refusal=None):
    return Verdict({}, (Candidate(Identity(person, person), score, score, {}),), 4.0, refusal=refusal)


def trial(person="a", own=5.0, stranger=1.0, refusal=None):
    first = person if own > stranger else "other"
    return Trial(
        Sample(person, Path()),
        True,
        verdict(first, max(own, stranger), refusal),
        verdict("other", stranger, refusal),
        1 if own > stranger else 2,
    )


UNDETECTED = Trial(Sample("a", Path()), True)


def test_each_outcome_is_counted_where_it_belongs():
    visitor = Trial(Sample("z", Path()), False, verdict("a", 4.5), verdict("a", 4.5))
    trials = [trial(), trial(own=3), trial(stranger=6), trial(refusal="blurred"), UNDETECTED, visitor]
    assert {key: figure.rate for key, figure in figures(trials).items()} == {
        "rank_1": (3, 5),
        "rank_5": (4, 5),
        "named": (1, 5),
        "misnamed": (1, 5),
        "strangers_named": (2, 4),
        "undetected": (1, 6),
        "refused": (1, 6),
    }
    assert cmc(trials, 3) == pytest.approx([0.6, 0.8, 0.8])


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=10, max_size=60))
def test_the_bar_is_the_lowest_that_keeps_strangers_within_their_share(scores):
    trials = [trial(own=own, stranger=stranger) for own, stranger in scores]
    own, strangers = np.transpose(scores)
    bar = threshold_at_fpir(trials, 0.1)
    assert (strangers > bar).mean() <= 0.1 < (strangers >= bar).mean()
    missed = ((own <= bar) | (own <= strangers)).mean()
    assert misses(trials, bar).rate.share == missed == trade_off(trials)[1][len(trials) // 10]


def test_too_few_strangers_give_no_bar():
    assert threshold_at_fpir([trial()] * 99 + [UNDETECTED], 0.01) is None
    assert threshold_at_fpir([trial()] * 100, 0.01) == 1


def test_one_photo_each_gives_the_exact_binomial_interval():
    figure = RateWithInterval.of((trial(str(number)), number < 7) for number in range(20))
    assert figure.interval == pytest.approx(tuple(binomtest(7, 20).proportion_ci()))


@pytest.mark.parametrize("hits", [0, 7])
def test_repeating_every_photo_does_not_narrow_the_interval(hits):
    outcomes = [(trial(str(number)), number < hits) for number in range(20)]
    assert RateWithInterval.of(outcomes * 10).interval == pytest.approx(
        RateWithInterval.of(outcomes).interval
    )


def test_no_trials_give_no_rate():
    assert RateWithInterval.of([]).payload() == {
        "count": 0,
        "of": 0,
        "people": 0,
        "rate": None,
        "interval": [0, 1],
    }
