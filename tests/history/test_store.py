"""The history's file, and what a removal does to it."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.history import Filter, HistoryStore, VisitRecord
from edged.history.record import moment
from tests.gallery.harm import HARMS

DAY_S = 86400
FACE = b"the picture of a face"


def visit(visit_id, at_ms=0, **fields):
    return VisitRecord(visit_id, fields.pop("camera", "front"), at_ms, at_ms + 1, **fields)


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def store(gallery):
    with closing(HistoryStore(gallery.path.parent)) as store:
        yield store


PEOPLE, CAMERAS, TIMES = st.sampled_from([None, "a", "b"]), st.sampled_from("xy"), st.integers(1, 4)
MOMENTS = st.none() | TIMES.map(moment)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(TIMES, CAMERAS, PEOPLE, st.booleans()), max_size=20),
    st.builds(Filter, MOMENTS, MOMENTS, PEOPLE, st.none() | CAMERAS, st.booleans(), st.booleans()),
)
def test_pages_give_each_matching_visit_once_and_newest_first(tmp_path_factory, rows, wanted):
    visits = [
        visit(f"v{n}", at, camera=c, named_id=who, distant=far) for n, (at, c, who, far) in enumerate(rows)
    ]
    expected = [
        each
        for each in sorted(visits, key=lambda each: (each.started_ms, each.id), reverse=True)
        if (wanted.since or moment(0)) <= moment(each.started_ms) < (wanted.until or moment(9))
        and wanted.person_id in (None, each.named_id)
        and wanted.camera in (None, each.camera)
        and not (wanted.unknown and each.named_id)
        and (wanted.distant or not each.distant)
    ]
    with closing(HistoryStore(tmp_path_factory.getbasetemp() / "none", create=False)) as store:
        store.put(*visits)
        found = []
        while page := store.page(wanted, 2, found[-1] if found else None):
            found += page
    assert found == expected


@pytest.mark.parametrize("on_a_follower", [False, True])
def test_a_removal_erases_their_visits_and_near_misses_with_no_daemon(gallery, store, on_a_follower):
    ada, bo = gallery.add(name="Ada").id, gallery.add(name="Bo").id
    store.put(visit("hers", named_id=ada), visit("his", named_id=bo))
    store.put(visit("taken for her", named_id=ada, correction=1, answer="person", corrected_id=bo))
    store.put_with_picture(visit("confirmed", correction=2, answer="person", corrected_id=ada), FACE)
    store.put_with_picture(visit("nearly", likely_id=ada), FACE)
    store.put_with_picture(visit("a little like her", details={"candidates": [(ada, 1.2)]}), FACE)
    store.put_with_picture(visit("stranger", details={"candidates": [(ada, 0.4)]}), b"someone else")
    if on_a_follower:
        gallery.mirror(removed=[ada])
    else:
        gallery.remove(ada)
    assert {each.id: (each.named_id, each.likely_id, each.has_file) for each in store.all(Filter())} == {
        "his": (bo, None, False),
        "taken for her": (None, None, False),
        "nearly": (None, None, False),
        "a little like her": (None, None, False),
        "stranger": (None, None, True),
    }
    left = stored_bytes(gallery.path.parent)
    assert FACE not in left and b"someone else" in left
    assert store.people() == {bo}


def test_a_dry_run_erases_no_visit(gallery, store):
    ada = gallery.add(name="Ada").id
    store.put(visit("hers", named_id=ada))
    gallery.dry_run()
    gallery.remove(ada)
    assert store.get("hers")


def test_a_removal_goes_through_a_damaged_history_and_leaves_no_face(gallery, store):
    ada = gallery.add(name="Ada").id
    store.put_with_picture(visit("nearly", likely_id=ada), FACE)
    store.close()
    HARMS["overwritten"](store.database.path)
    gallery.remove(ada)
    assert FACE not in stored_bytes(gallery.path.parent)


def test_old_visits_go_with_their_pictures_but_not_because_the_clock_leapt(gallery, store):
    start_s, keep_s = 1000 * DAY_S, 3 * 3600
    store.put_with_picture(visit("old", start_s * 1000), FACE)
    for now_s in (start_s, start_s + 400 * DAY_S, start_s + 400 * DAY_S + 7000):
        store.prune(now_s, keep_s)
    assert store.get("old")
    store.put(visit("new", now_s * 1000))
    store.prune(now_s + 7000, keep_s)
    assert [each.id for each in store.all(Filter())] == ["new"]
    assert FACE not in stored_bytes(gallery.path.parent)


def test_after_a_kill_no_visit_stays_open_and_no_picture_is_left_without_one(gallery, store):
    store.put(visit("open", open=True))
    with pytest.raises(sqlite3.InterfaceError), store.database.write():
        store.put_with_picture(visit("cut short"), FACE)
        raise sqlite3.InterfaceError
    assert FACE in stored_bytes(gallery.path.parent)
    store.recover()
    assert not store.get("open").open and FACE not in stored_bytes(gallery.path.parent)
