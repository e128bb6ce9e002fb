import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edged.api import Candidate, Identity, Verdict, VisitCosts
from edged.services.door.proof import Proof

ADA, BOB = Identity("a", "Ada"), Identity("b", "Bob")
LOWEST_THRESHOLD = 5.47


def look(proof, own, pooled=None, live=True, at_s=0.0, threshold=4.5, veto=None, log_gallery=1):
    verdict = Verdict({}, (Candidate(ADA, own, own, {}),), threshold, veto=veto, log_gallery=log_gallery)
    if pooled:
        verdict = Verdict({}, (Candidate(ADA, pooled, own, {}),), threshold, log_gallery=1, alone=verdict)
    return proof.add(proof.identify(verdict).person, live, at_s)


@given(st.lists(st.tuples(st.booleans(), st.floats(0, LOWEST_THRESHOLD)), max_size=60))
def test_no_mix_of_a_photo_and_a_stranger_proves_anyone(looks):
    proof, pool_has_photo = Proof(3, 0.0001, VisitCosts()), False
    for is_photo, strangers_score in looks:
        pool_has_photo |= is_photo
        own = 20.0 if is_photo else strangers_score
        assert look(proof, own, 20.0 if pool_has_photo else own, live=not is_photo) is None


def test_strangers_who_stay_keep_within_the_rate_even_if_their_scores_come_in_the_worst_runs():
    rate, visits, rng = 0.2, 1000, np.random.default_rng(0)

    def opens():
        proof = Proof(3, rate, VisitCosts())
        best_of_ten = -np.log10(rng.random((15, 10)).min(axis=1))
        return any(look(proof, score) for score in np.repeat(best_of_ten, 3))

    assert rate / 3 < sum(opens() for _ in range(visits)) / visits < rate


def test_a_look_that_the_camera_would_not_name_proves_nobody():
    for doubt in ({"threshold": None}, {"veto": "too close"}, {"pooled": 12, "log_gallery": 5}):
        proof = Proof(3, 0.0001, VisitCosts())
        assert not any(look(proof, 9, **doubt) for _ in range(20))


def test_looks_at_two_people_or_far_apart_in_time_do_not_add_up():
    proof = Proof(3, 0.0001, VisitCosts())
    assert not any(proof.add(person, True, 0) for person in [ADA, ADA, BOB, BOB, None, BOB] * 5)
    assert not any(proof.add(ADA, True, n * 2.5) for n in range(20))


def test_a_picture_that_passes_a_few_times_in_a_row_by_luck_proves_nobody_but_a_person_recovers():
    proof = Proof(3, 0.0001, VisitCosts())
    lucky = ([False] * 12 + [True] * 8) * 3
    assert not any(proof.add(ADA, live, 0) for live in lucky)
    assert proof.add(ADA, True, 0) == ADA
