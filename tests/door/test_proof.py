from hypothesis import given
from hypothesis import strategies as st

from edged.api import Identity
from edged.door.proof import Proof
from edged.recognition import Candidate, Verdict

ADA = Identity("a", "Ada")
THRESHOLD = 6.0


def verdict(pooled, own):
    return Verdict({}, (Candidate(ADA, pooled, own, {}),), THRESHOLD, 0.0001)


@given(
    st.lists(st.tuples(st.booleans(), st.floats(0, THRESHOLD, exclude_max=True), st.booleans()), max_size=60)
)
def test_no_mix_of_a_photo_and_a_stranger_proves_anyone(looks):
    proof, stretch, pool_has_photo = Proof(3), 0, False
    for number, (is_photo, strangers_score, jump) in enumerate(looks):
        stretch += jump
        pool_has_photo |= is_photo
        own = 20.0 if is_photo else strangers_score
        assert (
            proof.add(verdict(20.0 if pool_has_photo else own, own), not is_photo, stretch, number / 10)
            is None
        )


def test_pooled_looks_that_each_fall_a_little_short_prove_a_live_person():
    proof = Proof(3)
    assert [proof.add(verdict(6.5, 5.5), True, 0, n / 10) for n in range(3)] == [None, None, ADA]


def test_a_pool_cannot_carry_looks_that_show_someone_else():
    proof = Proof(3)
    assert not any(proof.add(verdict(9, 3), True, 0, n / 10) for n in range(20))


def test_looks_far_apart_in_time_do_not_add_up():
    proof = Proof(3)
    assert not any(proof.add(verdict(9, 9), True, 0, n * 2.5) for n in range(20))


def test_a_picture_that_passes_a_few_times_in_a_row_by_luck_proves_nobody_but_a_person_recovers():
    proof = Proof(3)
    lucky = ([False] * 12 + [True] * 8) * 3
    assert not any(proof.add(verdict(9, 9), live, 0, 0) for live in lucky)
    assert proof.add(verdict(9, 9), True, 0, 0) == ADA
