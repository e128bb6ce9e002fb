from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from edged.services.door.store import GroupAccess
from tests.services.door.bench import MONDAY_NOON

OFFICE = {"schedule": {"staff": ["daily 08:00-18:00"]}, "timezone": "Europe/London"}


@pytest.mark.parametrize(
    ("details", "reason"),
    [
        ({"groups": ["STAFF"]}, "allowed"),
        ({"groups": ["guests"]}, "not allowed"),
        ({"enabled": False}, "disabled"),
        ({"starts": MONDAY_NOON + timedelta(seconds=1)}, "before first day"),
        ({"starts": MONDAY_NOON}, "allowed"),
        ({"expires": MONDAY_NOON}, "expired"),
        ({"expires": MONDAY_NOON + timedelta(seconds=1)}, "allowed"),
    ],
)
def test_a_persons_record_decides(bench, details, reason):
    b = bench()
    assert b.visit(b.enrol(**details)) == [reason]
    assert len(b.unlocks) == (reason == "allowed")


def test_a_withdrawal_that_the_first_release_stored_as_a_note_closes_the_door(bench):
    b = bench()
    person = replace(b.enrol(), consent="Withdrawn 3 May")
    b.gallery.mirror([person])
    assert person.enabled and b.visit(person) == ["disabled"]


def test_a_name_counts_only_while_it_means_one_person(bench):
    b = bench(allow=["zoe\u0308", "B-7"], cooldown_s=0)
    zoe = b.enrol("Zoë", external_id="1", groups=[])
    assert b.visit(zoe) == ["allowed"]
    namesake = b.enrol("Zoë", external_id="2", groups=[])
    assert b.visit(namesake) == b.visit(zoe) == ["not allowed"]
    assert b.visit(b.gallery.update(zoe.id, external_id="B-7")) == ["allowed"]


def test_being_named_after_a_group_gives_no_access(bench):
    b = bench()
    b.enrol()
    b.store.set_access("main", GroupAccess("cleaners", None, None))
    assert b.visit(b.enrol("Staff", groups=[])) == b.visit(b.enrol("Cleaners", groups=[])) == ["not allowed"]


@pytest.mark.parametrize(
    ("moment", "reason"),
    [
        ("2027-03-27T17:59:59", "allowed"),
        ("2027-03-27T18:00:00", "outside hours"),
        ("2027-03-28T17:00:00", "outside hours"),
        ("2027-10-30T07:00:00", "allowed"),
        ("2027-10-31T07:59:59", "outside hours"),
    ],
)
def test_hours_hold_at_their_edges_and_across_daylight_saving(bench, moment, reason):
    b = bench(**OFFICE)
    b.clock.start = datetime.fromisoformat(f"{moment}+00:00")
    assert b.visit(b.enrol()) == [reason]


def test_only_time_rules_wait_for_the_clock(bench):
    b = bench(allow=["staff", "owners"], **OFFICE)
    b.clock.set = False
    timed, owner = b.enrol(), b.enrol("Bob", groups=["staff", "owners"])
    guest = b.enrol("Cy", groups=["owners"], expires=MONDAY_NOON + timedelta(days=1))
    starter = b.enrol("Di", groups=["owners"], starts=MONDAY_NOON - timedelta(days=1))
    assert b.visit(timed) == b.visit(guest) == b.visit(starter) == ["clock not synchronised"]
    assert b.visit(owner) == ["allowed"]
    assert "trust_clock" in b.door.rules.trouble()
    trusting = bench(trust_clock=True, **OFFICE)
    trusting.clock.set = False
    assert trusting.visit(timed) == ["allowed"]


def test_the_console_narrows_and_adds_but_the_configs_hours_win(bench):
    b = bench(allow=["staff", "owners"], cooldown_s=0, **OFFICE)
    people = [b.enrol(group.title() + " member", groups=[group]) for group in ("staff", "owners", "cleaners")]
    for access in (("staff", ()), ("Owners", ()), ("cleaners", ("mon 11:00-13:00",))):
        b.store.set_access("main", GroupAccess(*access, "UTC"))
    assert [b.visit(person) for person in people] == [["allowed"], ["outside hours"], ["allowed"]]
    b.store.drop_access("main", "CLEANERS")
    assert b.visit(people[2]) == ["not allowed"]


def test_a_stale_gallery_denies_everyone(bench):
    b = bench()
    b.stale = True
    assert b.visit(b.enrol()) == ["gallery stale"]
    assert "denies everyone" in b.door.rules.trouble()
