"""Real faces through both profiles. The camera never sees a photo that is enrolled."""

import cv2
import numpy as np
import pytest

from edged.api import Frame
from edged.evaluation.player import Player, clip


def told(events):
    return [(event.event_type, event.person and event.person.name) for event in events]


def seen(faces, person, frames=10, **place):
    return [faces.frame(person, 4, **place)] * frames


def named(person):
    return [("recognized", person), ("left", person)]


KNOWN = named("s5")
STRANGER = [("unknown", None), ("left", None)]


def test_a_visit_gets_one_name_and_leaves_a_second_after_the_face(player, faces):
    events = player.play(clip([faces.blank()] * 5 + seen(faces, "s5", 50) + [faces.blank()] * 20))
    assert told(events) == KNOWN
    assert events[0].frame <= 7
    assert events[1].frame == 54 + 10
    assert events[0].visit == events[1].visit
    assert events[0].score >= events[0].threshold
    assert list(events[0].scores) == list(player.config.matcher)


def test_a_stranger_is_unknown_after_three_seconds_or_on_leaving(player, faces):
    lingering = player.play(clip(seen(faces, "s40", 80)))
    assert told(lingering) == told(player.play(clip(seen(faces, "s40", 5)))) == STRANGER
    assert 30 <= lingering[0].frame <= 42


def test_a_face_like_nobody_s_is_seldom_matched_until_it_comes_closer(player, faces):
    player.play(clip(seen(faces, "s40", 50, scale=0.7) + seen(faces, "s40", 5, scale=0.95)))
    looked = [step.frame.index for step in player.steps if step.looks]
    assert len([frame for frame in looked if frame < 50]) <= 8
    assert {50, 51, 52} & set(looked)


def test_a_short_gap_is_one_visit_and_a_long_one_two(player, faces):
    def with_gap(frames):
        return told(player.play(clip(seen(faces, "s5") + [faces.blank()] * frames + seen(faces, "s5"))))

    assert with_gap(6) == KNOWN
    assert with_gap(15) == KNOWN * 2


def test_a_face_in_a_single_frame_is_no_visit(player, faces):
    assert player.play(clip(seen(faces, "s40", 1) + [faces.blank()] * 20)) == []


@pytest.mark.parametrize("stranger", ["s6", "s12", "s22", "s27", "s40"])
@pytest.mark.parametrize("gap", [0, 4])
def test_a_stranger_stepping_into_a_known_track_gets_no_name(player, faces, stranger, gap):
    events = player.play(clip(seen(faces, "s5") + [faces.blank()] * gap + seen(faces, stranger, 20)))
    assert told(events) == KNOWN + STRANGER
    later = [step for step in player.steps if step.frame.index >= 10 + gap]
    assert not any(tracked.person for step in later for tracked in step.faces)


def test_a_stranger_who_fades_in_is_found_out_by_the_recheck(player, faces):
    known, stranger = faces.frame("s5", 4), faces.frame("s40", 2)
    fade = [cv2.addWeighted(known, 1 - part, stranger, part, 0) for part in np.linspace(0, 1, 20)]
    assert told(player.play(clip([known] * 5 + fade + [stranger] * 100))) == KNOWN + STRANGER


def test_a_known_person_stepping_into_another_s_track_gets_their_own_name(player, faces):
    events = player.play(clip(seen(faces, "s5") + seen(faces, "s10")))
    assert told(events) == KNOWN + named("s10")


@pytest.mark.parametrize("gap", [0, 6])
@pytest.mark.parametrize(("first", "second"), [("s22", "s5"), ("s11", "s10"), ("s22", "s27")])
def test_a_stranger_whose_place_is_taken_has_a_visit_of_their_own(player, faces, first, second, gap):
    events = player.play(clip(seen(faces, first) + [faces.blank()] * gap + seen(faces, second)))
    assert told(events) == STRANGER + (STRANGER if second == "s27" else named(second))
    assert events[0].visit == events[1].visit != events[2].visit


def test_a_stranger_who_steps_in_for_half_a_second_is_reported(player, faces):
    events = player.play(clip(seen(faces, "s5") + seen(faces, "s22", 5) + seen(faces, "s5")))
    assert told(events) == KNOWN + STRANGER + KNOWN


def test_a_stranger_who_is_lost_for_a_moment_is_still_one_visit(player, faces):
    again = [faces.frame("s22", 7, centre=(350, 240))] * 10
    assert told(player.play(clip(seen(faces, "s22") + [faces.blank()] * 4 + again))) == STRANGER


@pytest.mark.parametrize("person", ["s10", "s26", "s35", "s40"])
def test_one_person_in_changing_poses_is_one_visit(player, faces, person):
    events = player.play(clip([faces.frame(person, n) for n in (4, 5, 6, 7) for _ in range(5)]))
    assert told(events) == (named(person) if person == "s10" else STRANGER)


@pytest.mark.parametrize(("over", "expected"), [(0.2, KNOWN), (-0.2, STRANGER)])
def test_a_borderline_face_is_named_only_above_the_threshold(player, faces, over, expected):
    frames = [faces.frame("s5", 6)] * 30
    player.play(clip(frames[:1]))
    verdict = player.steps[0].looks[0].verdict
    rate = player.config.decision.false_match_rate * 10 ** (verdict.threshold - verdict.score + over)
    decision = player.config.decision.model_copy(update={"false_match_rate": rate})
    strict = Player(player.config.model_copy(update={"decision": decision}))
    strict.index = player.index
    assert told(strict.play(clip(frames))) == expected
    first = strict.steps[0].looks[0].verdict
    assert first.score - first.threshold == pytest.approx(over)


def test_a_doorbell_s_picture_gets_the_threshold_of_identify(player, faces):
    [look] = player.pipeline().still(Frame(faces.frame("s5", 4), 0)).looks
    assert look.verdict.threshold == player.recogniser.identify(look.face, player.index).threshold
    player.play(clip(seen(faces, "s5", 1)))
    assert player.steps[0].looks[0].verdict.threshold > look.verdict.threshold


def test_a_walking_face_keeps_its_visit_and_is_matched_only_now_and_then(player, faces):
    walk = [faces.frame("s5", 4, centre=(130 + 6 * n, 240), scale=1.4 + n / 100) for n in range(60)]
    assert told(player.play(clip(walk))) == KNOWN
    assert sum(len(step.looks) for step in player.steps) < 10


def test_someone_who_arrives_beside_another_gets_a_visit_of_their_own(player, faces):
    one = faces.frame("s5", 4, centre=(180, 240))
    events = player.play(clip([one] * 10 + seen(faces, "s40", 20, centre=(450, 240), scene=one)))
    assert sorted(told(events), key=str) == sorted(KNOWN + STRANGER, key=str)


@pytest.mark.parametrize("key", ["zones", "ignore"])
@pytest.mark.parametrize("x", [150, 490])
def test_zones_and_masks_decide_where_faces_count(player, faces, key, x):
    left_half = [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]]
    events = player.play(clip(seen(faces, "s5", 3, centre=(x, 240))), **{key: left_half})
    assert told(events) == (KNOWN if (key == "zones") == (x < 320) else [])


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_camera_on_its_side_is_turned_clockwise(player, faces, degrees):
    lying = np.rot90(faces.frame("s5", 4, centre=(150, 200)), degrees // 90).copy()
    still = [np.full_like(lying, 45)] * 10
    assert told(player.play(clip(still + [lying] * 3), rotate=degrees)) == KNOWN


def test_faces_under_the_minimum_size_do_not_count(player, faces):
    assert player.play(clip(seen(faces, "s5", 3, scale=1)), min_face_px=150) == []


def test_dark_and_flashing_frames_give_no_wrong_name(player, faces):
    stranger = faces.frame("s40", 2)
    flashes = [
        cv2.convertScaleAbs(stranger, alpha=gain) for gain in (1, 0.08, 5, 0, 1, 0.05, 9, 0.1) for _ in "ab"
    ]
    assert told(player.play(clip(flashes * 2))) == STRANGER


def test_without_bursts_a_single_picture_is_a_whole_visit_for_each_face(player, faces):
    both = faces.frame("s40", 2, centre=(450, 240), scene=faces.frame("s5", 4, centre=(180, 240)))
    events = player.pipeline(burst_s=0).still(Frame(both, 0)).events
    assert told(sorted(events, key=lambda event: event.box.x)) == KNOWN + STRANGER


@pytest.mark.parametrize("fps", [0.5, 2, 60])
def test_any_frame_rate_gives_the_same_events(player, faces, fps):
    events = player.play(clip(seen(faces, "s5", 30) + [faces.blank()] * 70 + seen(faces, "s40", 30), fps))
    assert told(events) == KNOWN + STRANGER


def test_a_camera_may_change_its_resolution(player, faces):
    sizes = [(640, 480), (320, 240), (1280, 960), (3, 2)]
    frames = [cv2.resize(faces.frame("s5", 4), size) for size in sizes for _ in range(8)]
    assert set(told(player.play(clip(frames)))) == set(KNOWN)
