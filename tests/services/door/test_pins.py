import pytest

from edged.storage.passwords import hash_pin

PIN_HASH = hash_pin("2468")


def arrive(b, person):
    """A new visit, which stays."""
    b.leave()
    b.looks(5, person)
    return b.door.screen().challenge


def type_pin(b, pin):
    b.door.enter_pin(b.door.screen().challenge or "none", pin)


def test_the_door_waits_for_the_right_pin_and_takes_it_once(bench):
    b = bench(pin=True, cooldown_s=0)
    challenge = arrive(b, b.enrol(pin_hash=PIN_HASH))
    b.door.enter_pin("someone else's", "2468")
    type_pin(b, "1111")
    assert (b.door.screen().text, b.unlocks) == ("Wrong PIN. Try again", [])
    for _ in range(2):
        b.door.enter_pin(challenge, "2468")
    assert (b.reasons, len(b.unlocks)) == (["wrong PIN", "allowed"], 1)


def test_a_pin_needs_a_face_and_a_face_needs_a_pin(bench):
    b = bench(pin=True)
    b.visit(b.enrol(pin_hash=PIN_HASH), live=False)
    type_pin(b, "2468")
    assert (b.visit(b.enrol("Bob")), b.unlocks) == (["no PIN set"], [])


@pytest.mark.parametrize("meanwhile", ["PIN not entered", "removed"])
def test_the_right_pin_opens_nothing_once_the_moment_has_passed(bench, meanwhile):
    b = bench(pin=True)
    ada = b.enrol(pin_hash=PIN_HASH)
    challenge = arrive(b, ada)
    if meanwhile == "removed":
        b.gallery.remove(ada.id)
    else:
        b.looks(205, ada)
    b.door.enter_pin(challenge, "2468")
    assert (b.reasons, b.unlocks) == ([meanwhile], [])


def stop_the_camera(b, ada):
    b.clock.seconds += 7


DEPARTURES = {
    "they leave": lambda b, ada: b.leave(),
    "their track is lost": lambda b, ada: b.show(),
    "another face is nearer": lambda b, ada: b.show(b.face(ada), b.face(ada, 1.0, visit="other", side=115)),
    "the track jumps to a look-alike": lambda b, ada: b.look(ada, own=2.9, tracklet=1),
    "the track jumps to a hidden face": lambda b, ada: b.look(ada, refusal="blurred", tracklet=1),
    "another face slides into the track": lambda b, ada: b.looks(3, ada, own=1.9),
    "the camera stops": stop_the_camera,
}


@pytest.mark.parametrize("departure", DEPARTURES)
@pytest.mark.parametrize("pin", ["2468", "1357"])
def test_a_prompt_ends_with_its_owner_and_no_pin_then_counts(bench, departure, pin):
    b = bench(pin=True, pin_attempts=1)
    ada = b.enrol(pin_hash=PIN_HASH)
    challenge = arrive(b, ada)
    DEPARTURES[departure](b, ada)
    b.door.enter_pin(challenge, pin)
    assert (b.reasons, b.unlocks, b.door.screen().challenge) == (["PIN not entered"], [], None)
    b.looks(3, ada)
    assert b.door.screen().challenge not in (None, challenge), "she is asked anew, and is not locked out"


def test_a_prompt_lasts_while_its_owner_looks_down_and_others_pass_behind(bench):
    b = bench(pin=True)
    ada = b.enrol(pin_hash=PIN_HASH)
    challenge = arrive(b, ada)
    assert b.door.full_rate("v1")
    b.looks(40, ada, refusal="unclear")
    b.looks(10, ada, own=0.5, yaw=0.8)
    b.look(ada, own=3.1, tracklet=1)
    for _ in range(100):
        b.show(b.face(ada, own=2.1, tracklet=1), b.face(ada, 1.0, visit="other", side=90))
    b.door.enter_pin(challenge, "2468")
    assert b.reasons == ["allowed"]


def test_someone_behind_waits_their_turn(bench):
    b = bench(pin=True)
    ada, bob = b.enrol(pin_hash=PIN_HASH), b.enrol("Bob", pin_hash=hash_pin("1357"))
    for _ in range(5):
        b.show(b.face(ada, visit="a"), b.face(bob, visit="b", side=80))
    type_pin(b, "2468")
    b.looks(3, bob, visit="b")
    type_pin(b, "1357")
    assert [(event.reason, event.person.name) for event in b.events] == [
        ("allowed", "Ada"),
        ("allowed", "Bob"),
    ]


def test_a_lock_out_survives_a_restart_doubles_and_ends_with_a_new_pin(bench):
    options = {"pin": True, "pin_attempts": 2, "pin_lockout_s": 100}
    b = bench(**options)
    ada = b.enrol(pin_hash=PIN_HASH)

    def guess_twice():
        arrive(b, ada)
        for pin in ("0000", "0001", "2468"):
            type_pin(b, pin)
        assert (b.reasons[-3:], b.unlocks) == (["wrong PIN", "wrong PIN", "locked out"], [])

    guess_twice()
    b = bench(**options)
    assert b.visit(ada) == ["locked out"]
    b.clock.seconds += 101
    guess_twice()
    b.leave()
    b.clock.seconds += 150
    assert b.visit(ada) == ["locked out"]
    arrive(b, b.gallery.update(ada.id, pin_hash=hash_pin("9999")))
    type_pin(b, "9999")
    assert b.reasons[-1] == "allowed"


@pytest.mark.parametrize("unseen", [{"refusal": "unclear"}, {"own": 0.5, "yaw": 0.8}, None])
@pytest.mark.parametrize(("returns", "reason"), [(True, "allowed"), (False, "PIN not entered")])
def test_ok_counts_only_once_its_owner_is_seen_again(bench, unseen, returns, reason):
    b = bench(pin=True)
    ada = b.enrol(pin_hash=PIN_HASH)
    challenge = arrive(b, ada)
    if unseen:
        b.look(ada, **unseen)
    else:  # The camera stalls.
        b.clock.seconds += 0.7
    b.door.enter_pin(challenge, "2468")
    assert (b.unlocks, b.door.screen()[:3]) == ([], ("hint", "Look straight at the camera", None))
    b.looks(5 if returns else 70, ada, refusal=None if returns else "unclear")
    assert (b.reasons, len(b.unlocks)) == ([reason], returns)


def test_the_pad_shows_time_and_tries_and_then_how_long_the_lock_out_lasts(bench):
    b = bench(pin=True, pin_attempts=2)
    ada = b.enrol(pin_hash=PIN_HASH)
    arrive(b, ada)
    b.looks(150, ada)
    assert (b.door.screen().detail, b.door.screen().seconds_left) == ("Tries left: 2", 5)
    type_pin(b, "0000")
    assert (b.door.screen().detail, b.door.screen().seconds_left) == ("Tries left: 1", 20)
    b.looks(150, ada)
    type_pin(b, "0000")
    assert (b.door.screen().text, b.door.screen().detail) == ("Too many wrong PINs", "Try again in 15 min")
