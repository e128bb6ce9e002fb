import csv
import io
import itertools
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from edged.clock import utc_now
from edged.enrolment.expiry import parse_expiry, parse_span, parse_start
from edged.gallery import Gallery
from edged.services.audit import AuditLog


def test_another_process_s_changes_appear_once(bench, tmp_path):
    b = bench()
    other = Gallery(tmp_path)
    other.update(other.add(name="Ada", actor="cli:root").id, groups=["staff"], actor="cli:root")
    for log in (b.audit, b.audit, AuditLog(other)):
        found = [(e.what, e.person, e.actor, e.detail) for e in log.entries()]
        assert found == [("changed", "Ada", "cli:root", "Put in staff"), ("enrolled", "Ada", "cli:root", "")]


def test_a_removed_persons_name_is_in_no_file_and_their_entries_stay(bench, tmp_path):
    b = bench()
    ada = b.enrol("Ada Quillfeather")
    b.visit(ada)
    b.audit.entries()
    b.gallery.remove(ada.id)
    assert [(e.kind, e.person) for e in b.audit.entries(kind="granted")] == [("granted", "(removed)")]
    assert not [path for path in tmp_path.rglob("*.db*") if b"Quillfeather" in path.read_bytes()]


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-2", "@SUM(A1)"])
def test_a_formula_in_a_name_stays_text_in_the_export(bench, name):
    b = bench()
    b.enrol(name)
    b.enrol('Zoë, "Z"')
    rows = list(csv.DictReader(io.StringIO("".join(b.audit.csv()).encode().decode("utf-8-sig"))))
    assert [row["person"] for row in rows] == ['Zoë, "Z"', f"'{name}"]


def test_pages_cover_entries_of_one_moment_exactly_once(bench):
    b = bench()
    for number in range(7):
        b.audit.change("web:ada", "signed in", str(number))
    seen, before = [], None
    while page := b.audit.entries(3, before=before):
        seen, before = seen + [entry.detail for entry in page], page[-1].id
    assert seen == list("6543210")


def test_old_entries_are_dropped_and_do_not_come_back(bench):
    b = bench()
    b.clock.start = utc_now()
    b.visit(b.enrol())
    b.clock.start += timedelta(days=91)
    b.audit.change("web:ada", "signed in")
    b.audit.prune(keep_days=90)
    for log in (b.audit, AuditLog(b.gallery)):
        assert [entry.what for entry in log.entries()] == ["signed in"]


def kept(log):
    return [entry.detail for entry in log.entries(1000)]


def pass_days(b, days):
    for _ in range(days):
        b.clock.start += timedelta(days=1)
        b.audit.prune(keep_days=90)


@pytest.mark.parametrize("pruned_before", [True, False])
@pytest.mark.parametrize("wrong_by_days", [365, 30, -9000])
def test_a_wrong_clock_erases_nothing(bench, wrong_by_days, pruned_before):
    b = bench()
    for day in ("first", "last"):
        b.clock.start += timedelta(days=80)
        b.audit.change("web:ada", "signed in", day)
    if pruned_before:
        b.audit.prune(keep_days=90)
    b.clock.start += timedelta(days=wrong_by_days)
    for _ in range(2):
        b.audit.prune(keep_days=90)
        b.audit.change("web:ada", "signed in", "meanwhile")
    b.clock.start -= timedelta(days=wrong_by_days)
    b.audit.prune(keep_days=90)
    assert sorted(kept(b.audit)) == ["first", "last", "meanwhile", "meanwhile"]


def test_entries_expire_by_the_time_that_the_node_has_seen_pass(bench):
    b = bench()
    b.audit.change("web:ada", "signed in", "before")
    pass_days(b, 50)
    b.clock.start += timedelta(days=365)
    b.audit.prune(keep_days=90)
    b.audit.change("web:ada", "signed in", "after")
    for days, left in [(39, ["after", "before"]), (2, ["after"]), (48, ["after"]), (2, [])]:
        pass_days(b, days)
        assert kept(b.audit) == left


def test_a_lockout_that_began_under_a_wrong_clock_ends_within_a_day(bench):
    b = bench()
    ada, now = b.enrol(), b.clock.now()
    b.store.count_wrong_pin(ada, now + timedelta(days=365), attempts=1, first_s=60)
    assert b.store.locked_out(ada, now)
    assert not b.store.locked_out(ada, now + timedelta(hours=25))


def test_each_change_says_what_happened_and_gives_no_name_number_or_note(bench):
    b = bench()
    ada, last = b.enrol(groups=["staff", "night"]), parse_expiry("2030-06-30")
    for details, text in [
        ({"enabled": False}, "Paused"),
        ({"enabled": True}, "Resumed"),
        ({"groups": ["night", "vault"]}, "Put in vault; Taken out of staff"),
        (
            {"starts": parse_start("2030-06-01"), "expires": last},
            "First day set to 2030-06-01; Last day set to 2030-06-30",
        ),
        ({"expires": None}, "Last day removed (was 2030-06-30)"),
        (
            {"name": "Ada King", "external_id": "7", "card": "12"},
            "Renamed; Staff number set; Card number set",
        ),
        ({"consent": "Ada withdrew"}, "Consent withdrawn; Paused"),
    ]:
        b.gallery.update(ada.id, **details)
        assert b.audit.entries(1)[0].text == text


def test_the_export_holds_what_is_filtered_in_local_time_with_staff_number_and_node(bench):
    b = bench()
    log, berlin = AuditLog(b.gallery, b.clock.now, node="porch"), ZoneInfo("Europe/Berlin")
    sams = [b.enrol("Sam", external_id=number) for number in ("1", "2")]
    for hours in (10.9, 11, 34.9, 35):  # Berlin's Tuesday runs from 11 to 35 hours after noon on Monday.
        b.clock.seconds = hours * 3600
        for sam, door in itertools.product(sams, ("main", "side")):
            log.change("web:ada", "lock-out ended", person_id=sam.id, door=door)
    span = parse_span("2027-01-05", "2027-01-05", zone=berlin)
    text = "".join(log.csv(berlin, person_id=sams[1].id, door="side", node="porch", **span))
    rows = csv.DictReader(io.StringIO(text[1:]))
    assert [(row["local_time"], row["external_id"], row["node"], row["time"][11:16]) for row in rows] == [
        ("2027-01-05 23:54:00", "2", "porch", "22:54"),
        ("2027-01-05 00:00:00", "2", "porch", "23:00"),
    ]
