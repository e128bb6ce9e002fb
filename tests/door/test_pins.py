import pytest

from edged.gallery import hash_pin

PIN_HASH = hash_pin("2468")


def type_pin(b, pin):
    b.door.enter_pin(b.door.screen().challenge or "none", pin)


def test_the_door_waits_for_the_right_pin_and_takes_it_once(bench):
    b = bench(pin=True, cooldown_s=0)
    assert b.visit(b.enrol(pin_hash=PIN_HASH)) == []
    challenge = b.door.screen().challenge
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
    b.visit(ada)
    challenge = b.door.screen().challenge
    if meanwhile == "removed":
        b.gallery.remove(ada.id)
    else:
        b.clock.seconds += 21
    b.door.enter_pin(challenge, "2468")
    assert (b.reasons, b.unlocks) == ([meanwhile], [])


def test_someone_behind_waits_their_turn(bench):
    b = bench(pin=True)
    ada, bob = b.enrol(pin_hash=PIN_HASH), b.enrol("Bob", pin_hash=hash_pin("1357"))
    b.looks(3, ada, visit="a")
    b.looks(5, bob, visit="b")
    type_pin(b, "2468")
    b.look(bob, visit="b")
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
        b.visit(ada)
        for pin in ("0000", "0001", "2468"):
            type_pin(b, pin)
        assert (b.reasons[-3:], b.unlocks) == (["wrong PIN", "wrong PIN", "locked out"], [])

    guess_twice()
    b = bench(**options)
    assert b.visit(ada) == ["locked out"]
    b.clock.seconds += 101
    guess_twice()
    b.clock.seconds += 150
    assert b.visit(ada) == ["locked out"]
    b.visit(b.gallery.update(ada.id, pin_hash=hash_pin("9999")))
    type_pin(b, "9999")
    assert b.reasons[-1] == "allowed"
