"""A board of photos on the wall, and people in front of it."""

from itertools import cycle, islice, product

import cv2
import numpy as np
import pytest

from edged.api import Box, Detector, Face, Frame
from edged.config import parse_config
from edged.evaluation.player import clip
from edged.runtime import Node
from edged.runtime.camera import CROWDED
from edged.tracking.region import RegionOfInterest
from edged.tracking.tracker import Tracker
from edged.visits.pipeline import MOST_LOOKS
from support.scenes import PROFILES, configured, enrol, subscribe
from tests.services.door.test_faces import Recorded


@pytest.fixture(scope="module")
def board(faces):
    """Forty strangers, on the left of a wide view."""
    scene = np.full((480, 960, 3), 45, np.uint8)
    strangers = cycle(person for person in faces.people if person not in ("s5", "s10"))
    for x, y in product(range(45, 640, 80), range(50, 480, 95)):
        scene = faces.frame(next(strangers), 1, centre=(x, y), scale=0.8, scene=scene)
    return scene


@pytest.mark.long
@pytest.mark.parametrize("place", [(800, 240), (320, 240)], ids=["beside", "in front"])
def test_a_photo_board_does_not_blind_the_camera(player, faces, board, place):
    arrived = faces.frame("s5", 4, centre=place, scene=board)
    events = player.play(clip([board] * 40 + [arrived] * 5, fps=5))
    assert [
        (event.person.name, event.frame < 43) for event in events if event.event_type == "recognized"
    ] == [("s5", True)]
    assert len(player.steps[39].faces) > 32
    assert max(len(step.looks) for step in player.steps) <= MOST_LOOKS
    assert sum(len(step.looks) for step in player.steps[30:40]) < 20, (
        "pictures that never move are left alone"
    )


class Squares(Detector):
    """Finds every square of noise on a black picture."""

    def detect(self, bgr, min_face_px):
        return [
            Face(bgr, Box(*box)) for box in cv2.connectedComponentsWithStats(bgr[..., 0])[2][1:, :4].tolist()
        ]

    def follow(self, bgr, previous):
        return previous


@pytest.mark.parametrize(("side", "after_s"), [(90, 1), (45, 8)], ids=["nearer", "further"])
def test_a_newcomer_gets_a_track_when_there_is_none_to_spare(tmp_path, side, after_s):
    noise = np.random.default_rng(0).integers(1, 255, (480, 640, 3), np.uint8)
    scene, newcomer = np.zeros_like(noise), Box(500, 300, side, side)
    for x, y in islice(product(range(10, 400, 80), range(10, 400, 80)), 12):
        Box(x, y, 60, 60).cut(scene)[:] = Box(x, y, 60, 60).cut(noise)
    source = parse_config({"camera": {"c": {"url": "clip.mp4", "min_face_px": 30}}}, tmp_path).camera["c"]
    tracker = Tracker(Squares(), source, RegionOfInterest(source), 1, most_tracks=12)
    for n in range(4 * (after_s + 3)):
        if n == 4 * after_s:
            newcomer.cut(scene)[:] = newcomer.cut(noise)
        tracker.update(Frame(scene, n / 4), lambda track: False)
    assert len(tracker.tracks) == 12
    assert newcomer in [track.box for track in tracker.tracks]


@pytest.mark.parametrize("crowded", [True, False])
def test_health_reports_a_crowded_view(tmp_path, board, crowded):
    pictures = [board if crowded else board[:, :160]] * 2
    with Node(configured(tmp_path, camera={"hall": Recorded(script=lambda: clip(pictures))})) as node:
        assert node.wait(60)
        assert node.health().troubles == ({"view hall": CROWDED} if crowded else {})


@pytest.mark.long
@pytest.mark.parametrize("profile", PROFILES)
def test_a_door_opens_beside_a_photo_board(tmp_path, faces, models, board, profile):
    arrived = faces.frame("s5", 2, centre=(800, 240), scale=1.5, scene=board)
    camera = Recorded(script=lambda: clip([board] * 60 + [arrived] * 15))
    door = {"camera": "hall", "allow": ["Ada"], "without_liveness": True}
    config = configured(tmp_path, camera={"hall": camera}, door={"main": door}, **PROFILES[profile])
    enrol(config, "Ada", photo=1)
    node, events = Node(config), []
    subscribe(node, events.append)
    with node:
        assert node.wait(120)
    assert [event.person.name for event in events if event.event_type == "granted"] == ["Ada"]
