"""Who keeps a name, with scores that the test dictates."""

import math
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.api import Box, Face, Quality
from edged.recognition.decision import recheck_threshold
from edged.visits.visit import FAILED_CHECKS_WITHOUT_JUMP, Visit, VisitOptions
from tests.recognition.test_recogniser import index_of, recogniser_of

OWNER, STRANGER = 1, 2


def look(who, score, like_the_other=0.0):
    """Scores `score` against the enrolled photo, and 9 against any other look at the same face."""
    face = Face(np.zeros((1, 1, 3), np.uint8), Box(0, 0, 1, 1))
    scores = [score, *(9 if who == each else like_the_other for each in (OWNER, STRANGER))]
    face.memo.update(scores={"a": scores}, quality=Quality(1, None))
    return face, who


def looks_survived(looks, rate=0.001):
    """How many looks a visit that was named on the first of them lasts."""
    recogniser = recogniser_of({"a": 5}, decision={"false_match_rate": rate})
    index, visit, now = index_of(recogniser, 1), Visit(VisitOptions(), recogniser), count()
    for number, (face, who) in enumerate(looks):
        face.memo["enrolled", recogniser.stages[0].fingerprint] = {"number": np.array(who)}
        visit.look(face, index, next(now), 0)
        assert visit.person
        if visit.replaced:
            return number
    return len(looks)


@pytest.mark.parametrize("lucky", [3.1, 3.9, 4.4])
def test_one_lucky_look_does_not_pass_the_name_on(lucky):
    looks = [look(OWNER, 9), look(STRANGER, lucky), *(look(STRANGER, 0.5) for _ in range(49))]
    assert looks_survived(looks) <= 1 + FAILED_CHECKS_WITHOUT_JUMP


def test_one_lucky_likeness_to_the_anchor_does_not_either():
    looks = [look(OWNER, 9), look(STRANGER, 0.5, 6), *(look(STRANGER, 0.5) for _ in range(49))]
    assert looks_survived(looks) <= 1 + FAILED_CHECKS_WITHOUT_JUMP


@pytest.mark.parametrize(("rate", "keeps"), [(1e-3, True), (1e-5, False)])
def test_the_recheck_follows_the_configured_rate(rate, keeps):
    looks = [look(OWNER, 9), *(look(STRANGER, 4, 4) for _ in range(30))]
    assert (looks_survived(looks, rate) == len(looks)) == keeps


def test_someone_who_no_longer_looks_like_their_photo_keeps_their_name():
    assert looks_survived([look(OWNER, 4.6), *(look(OWNER, 0.5) for _ in range(49))]) == 50


@given(st.floats(1e-9, 0.1), st.integers(1, 200))
def test_all_checks_together_stay_within_the_rate(rate, checks):
    assert math.fsum(2 * 10 ** -recheck_threshold(rate, n + 1) for n in range(checks)) <= rate
