"""Which face goes to which body. Bright squares stand for faces, since nobody is recognised here."""

import cv2
import numpy as np
import pytest

from edged.api import Body, Box, Detector, Face, Frame
from edged.tracking.bodies import BodyTracker
from edged.tracking.region import RegionOfInterest
from edged.tracking.tracker import Tracker
from support.scenes import Scripted

FACE = cv2.resize(np.random.default_rng(0).integers(130, 255, (8, 8), np.uint8), (60, 60))[..., None]


class Squares(Detector):
    def detect(self, bgr, min_face_px):
        _, _, stats, _ = cv2.connectedComponentsWithStats((bgr[..., 0] > 100).astype(np.uint8))
        return [Face(bgr, Box(*map(int, each[:4]))) for each in stats[1:] if each[4] == 60 * 60]


class View:
    def __init__(self, rotate=0):
        source = Scripted(script=None)
        self.tracker, self.now = (
            BodyTracker(Tracker(Squares(), source, RegionOfInterest(source), 1), rotate),
            0,
        )

    def show(self, faces, *bodies, frames=1):
        """Faces at these x. Returns the x of each body's face."""
        bgr = np.zeros((480, 640, 3), np.uint8)
        for x in faces:
            bgr[90:150, x - 30 : x + 30] = FACE
        for _ in range(frames):
            self.now += 0.2
            self.tracker.update(Frame(bgr, self.now, bodies=bodies), lambda track: True)
        return {track.source_id: track.box.centre[0] for track in self.tracker.tracks}


def body(name, x):
    return Body(name, (x - 70) / 640, 0.1, (x + 70) / 640, 0.9)


def test_a_face_that_walks_into_a_neighbours_box_stays_with_its_own_body():
    view, bodies = View(), (body("a", 100), body("turned away", 400))
    for x in range(100, 401, 15):
        assert view.show([x], *bodies) == {"a": x}


def test_a_face_between_two_bodies_goes_to_neither_until_they_part():
    view = View()
    assert view.show([300], body("a", 290), body("b", 315), frames=3) == {}
    assert view.show([300], body("a", 290), body("b", 450)) == {"a": 300}


def test_a_portrait_is_not_given_to_someone_who_walks_up_to_it():
    view = View()
    assert view.show([400], body("turned away", 100), frames=8) == {}
    assert view.show([400], body("turned away", 390), frames=3) == {}


def test_a_new_box_that_lacks_the_face_gives_it_up():
    view = View()
    view.show([100], body("a", 100))
    (track,) = view.tracker.tracks
    assert view.show([100, 400], body("a", 400), body("b", 100), frames=4) == {"a": 400, "b": 100}
    assert track in view.tracker.tracks
    assert (track.source_id, track.tracklet > 0) == ("a", True), "Its visit must check the face again."


@pytest.mark.parametrize(
    ("rotate", "edges"),
    [(90, (0.1, 0.7, 0.9, 0.95)), (180, (0.7, 0.1, 0.95, 0.9)), (270, (0.1, 0.05, 0.9, 0.3))],
)
def test_boxes_turn_with_the_picture(rotate, edges):
    assert View(rotate).show([100, 540], Body("a", *edges), frames=3) == {"a": 100}
