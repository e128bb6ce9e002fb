import itertools
import sqlite3
from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest

from edged.api import Frame, FrameResult


def test_the_third_live_look_opens_the_door_once_and_after_the_record(bench):
    b = bench()
    ada = b.enrol()
    b.looks(2, ada)
    assert (b.events, b.door.full_rate("v0")) == ([], True)
    b.looks(200, ada)
    b.leave()
    [event] = (event.payload() for event in b.events)
    assert (event["event_type"], event["door"], event["reason"]) == ("granted", "main", "allowed")
    assert (event["person"]["name"], event["threshold"]) == ("Ada", 5.52)
    assert (event["time"], event["expires"]) == ("2027-01-04T12:00:00.300Z", "2027-01-04T12:00:03.300Z")
    [[recorded]] = b.unlocks
    assert (recorded.person, recorded.door, recorded.kind) == ("Ada", "main", "unconfirmed")
    assert (b.logged, "test" in event) == ([("granted", "allowed")], False)


def test_someone_far_behind_is_looked_at_often_only_while_they_approach(bench):
    b = bench()
    ada = b.enrol()
    b.looks(5, ada, side=45)
    assert not b.door.full_rate("v0")
    b.look(ada, side=56)
    assert (b.events, b.door.full_rate("v0")) == ([], True)
    b.looks(12, ada, side=58)
    assert not b.door.full_rate("v0")
    b.looks(3, ada, side=64)
    assert b.reasons == ["allowed"]


def test_a_score_that_names_someone_on_a_camera_is_not_enough_for_a_door(bench):
    b = bench()
    assert b.visit(b.enrol(), 5.4) == ["unknown"]
    assert b.events[0].person is None
    assert bench(false_match_rate=0.001).visit(b.gallery.people()[0], 5.4) == ["allowed"]


def test_a_stranger_who_stays_is_denied_once(bench):
    b = bench()
    ada = b.enrol()
    b.looks(29, ada, 1.0)
    assert b.reasons == []
    b.looks(100, ada, 1.0)
    b.leave()
    assert (b.reasons, b.unlocks) == (["unknown"], [])


def test_a_photo_is_denied_and_the_screen_does_not_say_why(bench):
    b = bench()
    assert b.visit(b.enrol(), live=False) == ["not live"]
    assert (b.door.screen()[:2], b.unlocks) == (("denied", "Not recognised"), [])


@pytest.mark.parametrize(("photo_px", "reason"), [(120, "not live"), (80, "unknown")])
def test_a_photo_beside_a_live_stranger_opens_nothing(bench, photo_px, reason):
    b = bench()
    ada = b.enrol()
    for _ in range(50):
        b.show(b.face(ada, live=False, visit="photo", side=photo_px), b.face(ada, 1.0, visit="stranger"))
    assert (b.reasons, b.unlocks) == ([reason], [])


@pytest.mark.parametrize("in_front", [{}, {"refusal": "blurred"}, {"yaw": 0.9}])
@pytest.mark.parametrize("behind_px", [69, 160])
def test_someone_behind_opens_nothing_until_they_are_nearest(bench, in_front, behind_px):
    b = bench()
    ada = b.enrol()
    for _ in range(10):
        b.show(b.face(ada, side=behind_px), b.face(ada, 1.0, visit="stranger", side=168, **in_front))
    b.looks(2, ada, side=behind_px)
    assert b.events == []
    b.look(ada, side=behind_px)
    assert b.reasons == ["allowed"]


def test_two_people_side_by_side_do_not_keep_each_other_out(bench):
    b = bench()
    ada, bob = b.enrol(), b.enrol("Bob")
    for jitter in (4, -4, 4):
        b.show(b.face(ada, side=100 + jitter), b.face(bob, visit="bob"))
    assert [event.person.name for event in b.events] == ["Ada"]


@pytest.mark.parametrize("yaw", [-0.7, 0.7])
def test_someone_who_walks_past_without_facing_the_door_opens_nothing(bench, yaw):
    b = bench()
    ada = b.enrol()
    assert (b.visit(ada, yaw=yaw), b.door.screen().text) == ([], "Look straight at the camera")
    assert b.visit(ada, yaw=yaw / 2) == ["allowed"]


@pytest.mark.parametrize("photo_first", [True, False])
def test_a_photo_swapped_with_a_live_lookalike_opens_nothing(bench, photo_first):
    b = bench()
    ada = b.enrol()
    for is_photo in (photo_first, not photo_first) * 3:
        # Once the photo is in the pool, the visit's score stays high.
        pooled = 9.0 if is_photo or b.clock.seconds > 1 else 5.4
        b.looks(10, ada, pooled, own=9.0 if is_photo else 5.4, live=not is_photo)
    assert (b.unlocks, b.reasons) == ([], ["not live"])


def test_a_photo_too_small_to_be_checked_lends_nothing_to_the_face_that_follows(bench):
    b = bench()
    ada = b.enrol()
    b.looks(5, ada, side=50, live=False)
    assert b.visit(ada, 9.0, own=5.4) == ["unknown"]


def test_someone_who_turns_to_the_camera_late_is_denied_once_and_then_let_in(bench):
    b = bench()
    ada = b.enrol()
    b.looks(40, ada, 2.0)
    b.visit(ada)
    assert b.reasons == ["unknown", "allowed"]


def test_a_camera_that_is_stuck_on_a_face_opens_nothing(bench):
    b = bench()
    b.pictures = itertools.repeat(next(b.pictures))
    assert (b.visit(b.enrol()), b.unlocks) == (["too few looks"], [])


@pytest.mark.parametrize(
    ("look", "hint"), [({"side": 63}, "Come closer"), ({"refusal": "too dark"}, "More light, please")]
)
def test_a_poor_look_gets_a_hint_and_no_decision(bench, look, hint):
    b = bench()
    assert b.visit(b.enrol(), **look) == []
    assert b.door.screen()[:2] == ("hint", hint)


def test_the_cool_down_is_per_person_and_ends_only_for_someone_who_was_away(bench):
    b = bench()
    ada, bob = b.enrol(), b.enrol("Bob")
    assert [b.visit(ada), b.visit(ada), b.visit(bob)] == [["allowed"], [], ["allowed"]]
    for _ in range(5):  # She lingers, and the camera loses her whenever she turns round.
        b.looks(120, ada)
        b.leave()
        b.clock.seconds += 8
    assert (b.visit(ada), b.door.screen().text) == ([], "To open it again, step away for a while")
    b.clock.seconds += 10
    assert b.visit(ada) == ["allowed"]


@pytest.mark.parametrize(
    ("lingered_s", "restart_s", "then"), [(0, 2, []), (30, 9, []), (0, 13, ["allowed"]), (0, -3600, [])]
)
def test_the_cool_down_outlasts_a_restart(bench, lingered_s, restart_s, then):
    before = bench()
    ada = before.enrol()
    before.looks(3 + 10 * lingered_s, ada)
    b = bench(start=before.clock.now() + timedelta(seconds=restart_s))
    assert b.visit(ada) == then
    b.clock.seconds += 10
    assert b.visit(ada) == ["allowed"]


@pytest.mark.parametrize("content", [b"", b"\xff\0", b"[1]", b'{"a": "b"}', b'{"a": NaN}'])
def test_a_damaged_cool_down_file_stops_nobody(bench, tmp_path, content):
    (tmp_path / "cooldown").mkdir()
    (tmp_path / "cooldown" / "main.json").write_bytes(content)
    b = bench()
    assert b.visit(b.enrol()) == ["allowed"]


def test_a_recording_is_marked_and_leaves_no_trace(bench):
    played = bench(live=False)
    ada = played.enrol()
    assert played.visit(ada) + played.visit(ada, 1.0) == ["allowed", "unknown"]
    assert ([event.payload()["test"] for event in played.events], played.logged) == ([True, True], [])
    assert bench().visit(ada) == ["allowed"], "it started no cool-down at the real door"


def test_the_person_is_read_again_before_the_grant(bench):
    b = bench()
    ada = b.enrol()
    b.looks(2, ada)
    b.gallery.remove(ada.id)
    b.looks(5, ada)
    assert (b.reasons, b.events[0].person, b.unlocks) == (["removed"], None, [])


def test_a_late_look_opens_nothing_unless_it_is_a_recordings(bench):
    b = bench()
    ada = b.enrol()
    assert (b.visit(ada, age_s=3.5), b.unlocks) == (["too late"], [])
    assert bench(live=False).visit(ada, age_s=1000) == ["allowed"]


@pytest.mark.parametrize("score", [float("nan"), float("-inf")])
def test_a_score_that_is_no_number_opens_nothing(bench, score):
    b = bench()
    assert b.visit(b.enrol(), score) == ["unknown"]


@pytest.mark.parametrize(
    ("fault", "reason", "cause"),
    [({"live": lambda: 1 / 0}, "error", "ZeroDivisionError"), ({"age_s": 4}, "too late", "more than 3 s")],
)
def test_a_fault_denies_and_is_in_health_until_the_door_works_again(bench, fault, reason, cause):
    b = bench()
    ada = b.enrol()
    assert (b.visit(ada, **fault), b.unlocks) == ([reason], [])
    b.clock.seconds += 3600
    b.door.check()
    [trouble] = b.faults.current().values()
    assert cause in trouble
    assert (b.visit(ada), b.faults.current()) == (["allowed"], {})


def test_rules_that_cannot_be_read_deny_and_are_in_health(bench):
    b = bench()
    ada = b.enrol()
    b.store.close()
    assert (b.visit(ada), b.unlocks, list(b.faults.current())) == (["error"], [], ["door main rules"])


def test_a_log_that_cannot_be_written_denies_and_is_in_health_before_anyone_comes(bench, tmp_path):
    b = bench()
    ada = b.enrol()
    with closing(sqlite3.connect(tmp_path / "audit.db")) as db:
        db.execute("CREATE TRIGGER fault BEFORE INSERT ON entries BEGIN SELECT json('full'); END")
        b.door.check()
        assert list(b.faults.current()) == ["door main audit log"]
        assert (b.visit(ada), b.unlocks) == (["error"], [])
        db.execute("DROP TRIGGER fault")
    b.door.check()
    assert (b.faults.current(), b.logged, b.visit(ada)) == ({}, [], ["allowed"])


def test_a_relay_that_fails_is_never_called_granted_and_starts_no_cool_down(bench):
    b = bench()
    ada, b.relay_fails = b.enrol(), True
    assert (b.visit(ada), b.logged, b.unlocks[0][0].kind) == (["error"], [("denied", "error")], "unconfirmed")
    b.relay_fails = False
    assert b.visit(ada) == ["allowed"]


@pytest.mark.parametrize(("brightness", "text"), [(15, "More light, please"), (90, "Look at the camera")])
def test_a_scene_too_dark_to_find_a_face_in_asks_for_light(bench, brightness, text):
    b = bench()
    b.door.see(FrameResult("front", Frame(np.full((48, 64, 3), brightness, np.uint8), 0), [], []))
    assert b.door.screen().text == text
