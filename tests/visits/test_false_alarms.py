"""Bursts of snapshots, a portrait on the wall, a flickering lamp and a stretched picture."""

import cv2
import numpy as np
import pytest

from edged.api import Frame, UserError
from edged.evaluation.player import clip
from tests.visits.test_camera import KNOWN, STRANGER, named, seen, told

WALL = (320, 150)


def burst(player, faces, *shots):
    """Each shot is a time, a person and a photo. Returns (time, event) until all have left."""
    pipeline, due, timed = player.pipeline(), {round(10 * at_s): shot for at_s, *shot in shots}, []
    for tick in range(max(due) + 60):
        if tick in due:
            picture = faces.frame(*due[tick], centre=(200 + 7 * (tick % 30), 240))
            updates = pipeline.still(Frame(picture, tick / 10)).updates
        else:
            updates = pipeline.wait(tick / 10)
        timed += [(tick / 10, event) for update in updates for event in update.events]
    assert not pipeline.close()
    return [at_s for at_s, _ in timed], told(event for _, event in timed)


def test_a_burst_of_snapshots_is_one_visit(player, faces):
    assert burst(player, faces, *((0.5 * n, "s40", n + 1) for n in range(5))) == ([3, 7], STRANGER)
    assert burst(player, faces, (0, "s5", 4), (1, "s5", 6), (5, "s5", 4)) == ([0, 10], KNOWN)


def test_snapshots_far_apart_are_two_visits(player, faces):
    assert burst(player, faces, (0, "s5", 4), (6, "s5", 4))[1] == KNOWN * 2


def test_each_person_in_a_burst_has_a_visit_of_their_own(player, faces):
    _, events = burst(player, faces, (0, "s5", 4), (0.5, "s40", 2), (1, "s10", 4), (1.5, "s5", 4))
    assert sorted(events, key=str) == sorted(KNOWN + STRANGER + named("s10"), key=str)


@pytest.fixture(scope="module")
def hall(faces):
    return faces.frame("s40", 2, centre=WALL, scale=1)


def passing(hall):
    """Someone in a striped coat, seen from behind, hides the portrait for over a second."""
    coat = np.repeat(np.random.default_rng(0).integers(60, 140, 20, np.uint8), 20)[None, :, None]
    for left in range(-400, 660, 25):
        picture = np.pad(hall, ((0, 0), (400, 420), (0, 0)))
        picture[:, left + 400 : left + 800] = coat
        yield picture[:, 400:-420]


def noisy(pictures):
    noise = np.random.default_rng(0).integers(0, 8, (520, 640, 3), np.uint8)
    return (cv2.add(picture, noise[n % 40 :][:480]) for n, picture in enumerate(pictures))


def test_a_portrait_is_one_stranger_however_often_someone_passes(player, hall):
    assert told(player.play(clip(noisy(([hall] * 20 + [*passing(hall)]) * 3)))) == STRANGER


@pytest.mark.parametrize(("who", "expected"), [("s5", KNOWN), ("s22", STRANGER)])
def test_someone_who_stands_still_where_the_portrait_hangs_gets_their_event(
    player, faces, hall, who, expected
):
    standing = seen(faces, who, 15, centre=WALL, scale=1)
    pictures = [hall] * 20 + [*passing(hall)] + standing + [hall] * 20
    assert told(player.play(clip(noisy(pictures)))) == STRANGER + expected


def test_a_portrait_is_known_again_when_the_light_comes_back(player, hall):
    assert told(player.play(clip([hall] * 35 + [hall * 0] * 3 + [hall] * 4, fps=0.5))) == STRANGER


def test_someone_who_stands_still_and_leaves_is_reported_again_in_the_same_pose(player, faces, hall):
    leaving = [faces.frame("s40", 2, centre=(x, 150), scale=1) for x in range(320, 420, 10)]
    assert told(player.play(clip(([hall] * 20 + leaving + [faces.blank()] * 15) * 2))) == STRANGER * 2


@pytest.mark.parametrize(("fps", "lit_first"), [(15, False), (30, False), (30, True)])
def test_a_lamp_that_lights_every_second_frame_gives_the_same_events(player, faces, fps, lit_first):
    lit = [faces.blank()] * (fps // 2) + seen(faces, "s5", fps) + seen(faces, "s40", fps)
    pictures = [picture if n % 2 != lit_first else picture // 25 for n, picture in enumerate(lit)]
    assert told(player.play(clip(pictures, fps))) == KNOWN + STRANGER


@pytest.mark.parametrize(("aspect", "degrees"), [("4:3", 0), (" 3 / 4 ", 90), (4 / 3, 0)])
def test_aspect_undoes_a_stretch_before_the_picture_is_turned(player, faces, aspect, degrees):
    squeezed = np.rot90(cv2.resize(faces.frame("s5", 4), (280, 480)), degrees // 90).copy()
    assert told(player.play(clip([squeezed] * 3), aspect=aspect, rotate=degrees)) == KNOWN
    assert player.steps[0].frame.bgr.shape == (480, 640, 3)


@pytest.mark.parametrize("aspect", ["wide", "16:0", "0:9", "16:9:1", "169", -1, True])
def test_an_aspect_that_is_no_shape_is_refused(player, aspect):
    with pytest.raises(UserError, match="aspect"):
        player.pipeline(aspect=aspect)
