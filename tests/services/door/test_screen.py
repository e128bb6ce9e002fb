"""What the kiosk says, and to whom."""

import pytest

from edged.services.door.options import PLACEHOLDER, DoorOptions, phrases
from edged.services.door.screen import Reason, Words
from edged.storage.passwords import hash_pin


def options(**more):
    return DoorOptions.model_validate({"camera": "front", "allow": [], **more})


def test_every_language_has_every_phrase_with_its_blanks():
    blanks = [{key: PLACEHOLDER.findall(text) for key, text in own.items()} for own in phrases().values()]
    assert all(own == blanks[0] for own in blanks)


@pytest.mark.parametrize("reason", [reason for reason in Reason if reason is not Reason.ALLOWED])
def test_every_refusal_has_the_owners_line(reason):
    shown = Words(options(language="de", help="Bitte am Empfang melden")).refusal(reason)
    assert (shown.state, shown.help) == ("denied", "Bitte am Empfang melden")
    assert shown.text in phrases()["de"].values()


@pytest.mark.parametrize(
    ("words", "problem"),
    [({"welcom": "Hej"}, "did you mean 'welcome'"), ({"welcome": "{namn}"}, "has no {namn}")],
)
def test_a_mistaken_phrase_is_refused(words, problem):
    with pytest.raises(ValueError, match=problem):
        options(words=words)


def test_a_name_stays_text_in_the_owners_phrase(bench):
    b = bench(words={"welcome": "Hej, {name}!"})
    b.visit(b.enrol("{time} \\1"))
    assert b.door.screen().text == "Hej, {time} \\1!"


def test_a_welcome_lasts_while_the_door_is_open_and_a_refusal_while_its_visitor_stays(bench):
    b = bench(unlock_s=8)
    ada = b.enrol()
    b.looks(75, ada)
    assert b.door.screen()[:2] == ("granted", "Welcome, Ada")
    b.looks(20, ada)
    assert b.door.screen()[:2] == ("idle", "The door has locked again")
    b.leave()
    b.looks(200, b.enrol("Bob", enabled=False))
    assert b.door.screen()[:2] == ("denied", "Your access is paused")


def test_the_next_person_sees_no_name_and_is_refused_only_once_the_door_has_locked(bench):
    b = bench(unlock_s=8)
    ada = b.enrol()
    b.visit(ada)
    seen = []
    for _ in range(100):
        b.look(ada, 1.0)
        seen.append(b.door.screen().text)
    assert (b.reasons, seen[-1]) == (["allowed", "unknown"], "Not recognised")
    assert set(seen[:75]) == {"The door is open"}


def test_the_next_person_does_not_inherit_a_refusal(bench):
    b = bench()
    b.visit(b.enrol("Bob", enabled=False))
    b.look(b.enrol())
    assert b.door.screen().text == "Checking…"


def test_someone_who_came_in_by_keypad_is_not_then_told_that_they_are_not_recognised(bench):
    b = bench(keypad=True)
    ada = b.enrol(external_id="17", pin_hash=hash_pin("2468"))
    b.looks(40, ada, 1.0)
    assert b.door.screen().detail == "Try again, or use your number and PIN"
    assert b.door.enter_number("17", "2468").text == "Welcome, Ada"
    b.looks(40, ada, 1.0)
    assert b.door.screen().text == "The door has locked again"
