"""The keypad, a request and the reader pass the checks that a face does."""

import sqlite3
import threading
from contextlib import closing
from datetime import timedelta

import pytest

from edged.api import Unavailable, UserError
from edged.config import load_config
from edged.doctor.recognition import check_gallery
from edged.services.door.keypad import holder, keypad_number, shared_numbers
from edged.services.door.rules import Rules
from edged.services.door.screen import Reason
from edged.services.door.store import KEYPAD_FREE
from edged.storage.passwords import hash_pin
from edged_plugins.relays.osdp import OsdpOptions
from tests.services.door.bench import MONDAY_NOON

ADA = {"external_id": "17", "pin_hash": hash_pin("2468"), "card": "4711"}


class Reader:
    def __init__(self, answer=True):
        self.cards, self.answer, self.may_answer = [], answer, threading.Event()
        self.may_answer.set()

    def present(self, card, within_s):
        self.cards.append(card)
        self.may_answer.wait(60)
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer


WAYS = {
    "keypad": lambda b, ada: b.door.enter_number("17", "2468"),
    "request": lambda b, ada: b.door.open("web:desk"),
    "reader": lambda b, ada: b.visit(ada),
}


@pytest.fixture(params=WAYS)
def way(request, bench):
    """A bench, and a function that asks to come in and says whether the relay or the reader was used."""
    reader = Reader() if request.param == "reader" else None
    b = bench(keypad=True, reader=reader)
    ada = b.enrol(**ADA)

    def ask():
        WAYS[request.param](b, ada)
        b.door.finish()
        return bool(b.unlocks or (reader and reader.cards))

    return b, ask


def test_each_way_in_opens_and_is_logged(way):
    b, ask = way
    assert (ask(), b.reasons, b.logged) == (True, ["allowed"], [("granted", "allowed")])
    assert all(unconfirmed for unconfirmed in b.unlocks)


def test_a_stale_follower_opens_in_no_way(way):
    b, ask = way
    b.stale = True
    assert (ask(), b.logged) == (False, [("denied", "gallery stale")])


def test_nothing_opens_without_its_record(way, tmp_path):
    b, ask = way
    with closing(sqlite3.connect(tmp_path / "audit.db")) as db:
        db.execute("CREATE TRIGGER fault BEFORE INSERT ON entries BEGIN SELECT json('full'); END")
    assert (ask(), b.reasons, list(b.faults.current())) == (False, ["error"], ["door main audit log"])


def test_a_request_names_who_asked_and_opens_nothing_late(bench):
    b = bench()
    payload = b.door.open("web:desk").payload()
    assert (payload["event_type"], payload["via"], payload["person"]) == ("granted", "request", None)
    assert (b.audit.entries(1)[0].actor, b.door.screen()[:2]) == ("web:desk", ("granted", "The door is open"))
    assert (b.door.open("cli:root", asked_s=-4).reason, len(b.unlocks)) == ("too late", 1)


def test_a_request_needs_a_relay_where_a_controller_holds_the_door(bench):
    with pytest.raises(UserError, match="exit-button"):
        bench(reader=Reader()).door.open("web:desk")
    b = bench(reader=(reader := Reader()), relay={"use": "fake"})
    assert (b.door.open("web:desk").reason, len(b.unlocks), reader.cards) == ("allowed", 1, [])


def test_the_keypad_is_off_by_default(bench):
    b = bench()
    b.enrol(**ADA)
    with pytest.raises(UserError, match="keypad = true"):
        b.door.enter_number("17", "2468")


@pytest.mark.parametrize(
    ("details", "reason"),
    [
        ({"groups": []}, "not allowed"),
        ({"enabled": False}, "disabled"),
        ({"expires": MONDAY_NOON}, "expired"),
        ({"expires": MONDAY_NOON + timedelta(days=1)}, "clock not synchronised"),
    ],
)
def test_the_rules_hold_at_the_keypad_and_at_the_reader(bench, details, reason):
    b = bench(keypad=True, reader=(reader := Reader()))
    ada, b.clock.set = b.enrol(**ADA, **details), False
    assert b.door.enter_number("17", "0000").text == "Wrong number or PIN", "only the right PIN is told why"
    b.door.enter_number("17", "2468")
    b.visit(ada)
    assert (b.reasons, b.unlocks, reader.cards) == (["wrong PIN", reason, reason], [], [])


def test_an_entry_that_is_sent_twice_opens_once_even_across_a_restart(bench):
    b = bench(keypad=True)
    b.enrol(**ADA)
    assert [b.door.enter_number("17", "2468").state for _ in range(2)] == ["granted", "hint"]
    again = bench(keypad=True)
    again.door.enter_number("17", "2468")
    assert (len(b.unlocks), again.unlocks, b.audit.entries(kind="granted")[0].detail) == (1, [], "keypad")


def test_the_answers_do_not_show_which_numbers_exist(bench):
    b = bench(keypad=True, pin_attempts=2)
    b.enrol(**ADA)
    b.enrol("Bob", external_id="18")
    real, no_pin, nobodys = (
        [b.door.enter_number(n, pin) for pin in ("0", "1", "2468")] for n in ("17", "18", "19")
    )
    assert real == no_pin == nobodys
    assert [screen.detail for screen in real] == ["Tries left: 1", *["Try again in 15 min"] * 2]
    assert (b.reasons[:3], b.unlocks) == (["wrong PIN", "wrong PIN", "locked out"], [])
    restarted = bench(keypad=True, pin_attempts=2)
    assert restarted.door.enter_number("17", "2468") == restarted.door.enter_number("19", "2468")
    restarted.clock.seconds += 901
    assert restarted.door.enter_number("17", "2468").state == "granted"


def test_guessing_across_numbers_is_slowed_through_restarts_and_a_clock_set_back(bench):
    b = bench(keypad=True)
    ada = b.enrol(**ADA)
    for _ in range(KEYPAD_FREE - 1):
        b.store.count_at_keypad("main", b.clock.now(), 1)
    b.door.enter_number("100", "1234")
    b = bench(keypad=True, start=MONDAY_NOON - timedelta(days=400))
    assert {b.door.enter_number("17", "2468").detail for _ in range(20)} == {"Try again in 10 s"}
    assert (b.reasons, b.unlocks) == (["keypad blocked"], [])
    b.clock.seconds += 10
    assert b.door.enter_number("17", "2468").state == "granted"
    b.clock.seconds += 11
    b.door.enter_number("101", "1234")
    assert b.door.enter_number("17", "2468").detail == "Try again in 20 s", "getting in cleared nothing"
    assert b.visit(ada) == ["allowed"]


def test_a_patient_guesser_gets_about_twelve_tries_an_hour(bench):
    store, tries, now = bench().store, 0, MONDAY_NOON
    while now < MONDAY_NOON + timedelta(hours=10):
        store.count_at_keypad("main", now, 1)
        tries, now = tries + 1, now + timedelta(seconds=store.keypad_wait_s("main", now) + 1)
    assert 120 <= tries <= 120 + KEYPAD_FREE + 6


def test_a_number_with_letters_is_typed_without_them_unless_that_is_ambiguous(bench):
    b = bench()
    people = [b.enrol(number, external_id=number) for number in ("E-1042", "A7", "B7", "C9", "9", "Z")]
    found = (holder(typed, people) for typed in ("1042", "e-1042", "7", "9", "", "104"))
    assert [person and person.name for person in found] == ["E-1042", "E-1042", None, "9", None, None]


def test_everyone_with_a_pin_has_a_number_that_works_or_a_reason(bench):
    b = bench()
    with_pin = ("E-1042", "C-1042", "E-7", "7", "E-0077", "V-5", "05", "Z")
    people = [b.enrol(number, external_id=number, pin_hash=ADA["pin_hash"]) for number in with_pin]
    people += [b.enrol(number, external_id=number) for number in ("5", "C-0077")]
    working = {person.name: number for person in people if (number := keypad_number(person, people))}
    assert working == {"7": "7", "E-0077": "0077", "V-5": "5", "05": "05"}
    assert {holder(number, people).name: number for number in working.values()} == working
    assert (holder("77", people).name, holder("1042", people)) == ("E-0077", None)
    assert list(shared_numbers(people)) == [person.id for person in people[:3]]


def test_the_commands_and_doctor_say_when_two_ids_share_their_digits(edged):
    door = 'camera = "front"\nallow = ["staff"]\nwithout_liveness = true\nkeypad = true\n'
    edged.config.write_text(f'[web]\n[camera.front]\nurl = "/dev/video0"\n[door.main]\n{door}')
    (roster := edged.folder / "staff.csv").write_text("name,id,pin\nAda,E-42,2468\nCarl,C-42,1357\n")
    why = "Ada (E-42) cannot use the keypad, where 42 also means Carl (C-42)"
    assert why in edged("people", "import", roster).err
    assert why in check_gallery(load_config(edged.config)).text
    assert "keypad" not in edged("people", "set", "Carl", "--new-id", "C-43").err
    assert "42 also means Carl (42)" in edged("people", "set", "Carl", "--new-id", "42").err


def test_the_rules_know_a_card_that_cannot_be_presented(bench):
    b = bench(reader=Reader())
    wiegand26 = OsdpOptions(port="unused", key_file="unused", facility_code=12)
    options = b.door.options.model_copy(update={"reader": wiegand26})
    rules = Rules("main", options, b.gallery, b.store, b.clock, lambda trusted: False)
    refusals = [rules.refusal(b.enrol(str(card), card=card)) for card in ("65535", "65536", None)]
    assert refusals == [None, Reason.BAD_CARD, Reason.NO_CARD]


def test_the_keypads_answer_shows_before_a_bystanders_prompt(bench):
    b = bench(keypad=True, pin=True)
    ada = b.enrol(**ADA)
    b.enrol("Bob", external_id="18", pin_hash=ADA["pin_hash"])
    b.looks(5, ada)
    prompt = b.door.screen().challenge
    for pin, state in (("0000", "denied"), ("2468", "granted")):
        b.door.enter_number("18", pin)
        assert b.door.screen().state == state
    b.looks(60, ada)
    assert prompt and b.door.screen().challenge == prompt


def test_someone_who_came_in_by_the_keypad_is_not_also_asked_for_their_pin(bench):
    b = bench(keypad=True, pin=True)
    ada = b.enrol(**ADA)
    b.looks(5, ada)
    b.door.enter_number("17", "2468")
    assert b.door.screen().text == "Welcome, Ada"
    b.looks(300, ada)
    assert (b.reasons, b.door.screen().challenge) == (["allowed"], None)


@pytest.mark.parametrize(("live", "pin", "offered"), [(True, "2468", 1), (False, "2468", 0), (True, "1", 0)])
def test_only_a_live_face_with_the_right_pin_is_offered_for_learning(bench, live, pin, offered):
    b = bench(keypad=True)
    ada = b.enrol(**ADA)
    b.looks(5, ada, 3.5, live=live)
    b.door.enter_number("17", pin)
    assert b.offered == [ada.id] * offered


@pytest.mark.parametrize(
    ("answer", "reason", "text"),
    [
        (True, "allowed", "Welcome, Ada"),
        (False, "refused by controller", "You have no access to this door"),
        (None, "no answer from controller", "This door is out of service"),
        (Unavailable(), "controller offline", "This door is out of service"),
        (UserError(), "card number does not fit", "You have no card number for this door"),
        (ZeroDivisionError(), "error", "This door is out of service"),
    ],
)
def test_the_controller_decides_and_the_camera_does_not_wait_for_it(bench, answer, reason, text):
    b = bench(reader=(reader := Reader(answer)))
    ada = b.enrol(**ADA)
    reader.may_answer.clear()
    b.looks(60, ada)
    assert (b.door.screen().text, b.events, b.logged) == ("Checking…", [], [("unconfirmed", "allowed")])
    reader.may_answer.set()
    b.door.finish()
    b.looks(5, ada)
    assert (b.door.screen().text, reader.cards, b.unlocks) == (text, ["4711"], [])
    assert ([what for _, what in b.logged], b.reasons) == ([reason], [reason])


def test_no_number_is_presented_for_a_print_a_stranger_or_someone_without_one(bench):
    b = bench(reader=(reader := Reader()))
    ada = b.enrol(**ADA)
    reasons = b.visit(ada, live=False) + b.visit(ada, 1.0) + b.visit(b.enrol("Bob"))
    assert (reasons, reader.cards) == (["not live", "unknown", "no card number"], [])
