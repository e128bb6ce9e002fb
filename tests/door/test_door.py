import itertools

import numpy as np
import pytest

from edged.api import Frame
from edged.pipeline import Step


def test_the_third_live_look_opens_the_door_once_and_after_the_record(bench):
    b = bench()
    ada = b.enrol()
    b.looks(2, ada)
    assert (b.events, b.door.eager("v0")) == ([], True)
    b.looks(200, ada)
    b.leave()
    [event] = (event.payload() for event in b.events)
    assert (event["event_type"], event["door"], event["reason"]) == ("granted", "main", "allowed")
    assert (event["person"]["name"], event["threshold"]) == ("Ada", 5.48)
    assert (event["time"], event["expires"]) == ("2027-01-04T12:00:00.300Z", "2027-01-04T12:00:03.300Z")
    [[recorded]] = b.unlocks
    assert (recorded.person, recorded.door) == ("Ada", "main")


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


def test_a_photo_beside_a_live_stranger_opens_nothing(bench):
    b = bench()
    ada = b.enrol()
    for _ in range(50):
        b.look(ada, live=False, visit="photo")
        b.look(ada, 1.0, visit="stranger")
    assert (sorted(b.reasons), b.unlocks) == (["not live", "unknown"], [])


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


def test_the_cool_down_is_per_person_and_ends_while_they_wait(bench):
    b = bench()
    ada, bob = b.enrol(), b.enrol("Bob")
    assert [b.visit(ada), b.visit(ada), b.visit(bob)] == [["allowed"], [], ["allowed"]]
    b.looks(100, ada)
    assert len(b.unlocks) == 3
    assert (b.events[2].time - b.events[0].time).total_seconds() == pytest.approx(10, abs=0.11)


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


def test_a_failing_liveness_check_denies(bench):
    b = bench()
    assert (b.visit(b.enrol(), live=lambda: 1 / 0), b.unlocks) == (["error"], [])


def test_a_grant_that_cannot_be_recorded_is_a_denial(bench):
    b = bench()
    ada = b.enrol()
    b.audit.close()
    assert (b.visit(ada), b.unlocks) == (["error"], [])


@pytest.mark.parametrize(("brightness", "text"), [(15, "More light, please"), (90, "Look at the camera")])
def test_a_scene_too_dark_to_find_a_face_in_asks_for_light(bench, brightness, text):
    b = bench()
    b.door.see(Step(Frame(np.full((48, 64, 3), brightness, np.uint8), 0), [], [], []))
    assert b.door.screen().text == text
