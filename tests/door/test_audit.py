import csv
import io
from datetime import timedelta

import pytest

from edged.door.audit import AuditLog
from edged.door.clock import utc_now
from edged.gallery import Gallery


def test_another_process_s_changes_appear_once(bench, tmp_path):
    b = bench()
    other = Gallery(tmp_path)
    other.update(other.add(name="Ada", actor="cli:root").id, groups=["staff"], actor="cli:root")
    for log in (b.audit, b.audit, AuditLog(other)):
        found = [(e.what, e.person, e.actor, e.detail) for e in log.entries()]
        assert found == [("changed", "Ada", "cli:root", "groups"), ("enrolled", "Ada", "cli:root", "")]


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
