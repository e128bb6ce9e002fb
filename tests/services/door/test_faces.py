"""A whole node before real faces, in both profiles. The camera never sees the photo that was enrolled."""

from contextlib import closing

import cv2
import numpy as np
import pytest

from edged import samples
from edged.api import Frame
from edged.enrolment.enroller import Enroller, EnrolmentRequest
from edged.enrolment.images import InputImage
from edged.gallery import Gallery, GalleryIndex
from edged.recognition import Recogniser
from edged.runtime import Node
from edged.storage.passwords import hash_pin
from support.scenes import PROFILES, STRANGER, Scripted, configured, doorway, jpeg, subscribe

FPS = 10
EMPTY_S = 4.5
ADA = "s5"
PIN_HASH = hash_pin("2468")


class Recorded(Scripted):
    live = False


def scene(seconds, *faces):
    """Each face is (person, photo, centre, scale); the last is in front."""
    bgr = samples.blank()[:300, :480]
    for face in faces:
        bgr = samples.frame(*face, bgr)
    return [bgr] * round(seconds * FPS)


def near(person, photo):
    return person, photo, (160, 150), 1.5


def far(person, photo):
    return person, photo, (380, 150), 1.1


class Porch:
    def __init__(self, folder, profile):
        self._folder, self._profile = folder, PROFILES[profile]
        self.events, self.prompts = [], []

    def play(self, pictures, at_frame=lambda door, index: None, **options):
        """Returns the door's reasons. Ada is enrolled from photo 1, and allowed."""
        self.events, self.prompts = [], []
        noise = np.random.default_rng(0).integers(0, 4, (3, 300, 480, 3), np.uint8)
        empty = scene(EMPTY_S)

        def script():
            for index, bgr in enumerate(empty + pictures + scene(1.5)):
                yield Frame(cv2.add(bgr, noise[index % 3]), index / FPS, index)

        self.scores = []

        def see(step):
            self.scores += [each.look_score for look in step.looks for each in look.verdict.candidates]
            door = node.doors.doors["main"]
            self.prompts.append(door.screen().challenge)
            at_frame(door, step.frame.index - len(empty))

        door = {"camera": "front", "allow": ["Ada"], "without_liveness": True, **options}
        tables = {"camera": {"front": Recorded(script=script)}, "door": {"main": door}}
        if options.get("pin"):
            tables["web"] = {"port": 0}
        config = configured(self._folder, **self._profile, **tables)
        with closing(Gallery(config.data_dir)) as gallery:
            if not gallery.people():
                enroller = Enroller(GalleryIndex(gallery, Recogniser(config, config.context())))
                shot = InputImage("photo", jpeg(scene(1, near(ADA, 1))[0]))
                list(enroller.enrol_all([EnrolmentRequest("Ada", [shot], details={"pin_hash": PIN_HASH})]))
        node = Node(config)
        subscribe(node, lambda event: event.door and self.events.append(event))
        subscribe(node, on_frame=see)
        with node:
            assert node.wait(120)
            assert not node.failed
        return [event.reason for event in self.events]


@pytest.fixture(params=PROFILES)
def porch(request, tmp_path):
    if request.param == "neural":
        request.getfixturevalue("models")
    return Porch(tmp_path, request.param)


def test_half_a_point_decides_at_the_threshold(porch):
    pictures = scene(0.6, near(ADA, 2))
    assert porch.play(pictures, false_match_rate=1e-4) == ["allowed"]
    [granted] = porch.events
    # The threshold rises by one for each tenth of the rate.
    weakest, strongest = (1e-4 * 10 ** (granted.threshold - pick(porch.scores)) for pick in (min, max))
    assert porch.play(pictures, false_match_rate=weakest * 10**0.5) == ["allowed"]
    assert porch.play(pictures, false_match_rate=strongest / 10**0.5) == ["unknown"]


def test_a_stranger_whose_place_is_taken_at_once_is_denied_all_the_same(porch):
    pictures = scene(0.8, near("s22", 2)) + scene(0.3) + scene(1, near(ADA, 2))
    assert porch.play(pictures) == ["unknown", "allowed"]


def test_crossing_behind_a_stranger_opens_nothing_and_coming_to_the_door_does(porch):
    stranger = near(STRANGER, 2)
    crossing = scene(0.5, stranger) + scene(1, far(ADA, 4), stranger)
    assert sorted(porch.play(crossing + scene(1.5, far(ADA, 4)))) == ["allowed", "unknown"]
    granted = next(event for event in porch.events if event.person)
    assert granted.frame >= len(scene(EMPTY_S) + crossing)


@pytest.mark.parametrize(
    ("then", "reason"),
    [
        ([near(ADA, 2)], "allowed"),
        ([far(STRANGER, 2), near(ADA, 2)], "allowed"),
        ([], "PIN not entered"),
        ([near(STRANGER, 2)], "PIN not entered"),
        ([far(STRANGER, 2)], "PIN not entered"),
    ],
    ids=["stays", "stays before a queue", "leaves", "is replaced", "leaves a stranger behind"],
)
@pytest.mark.long
def test_the_right_pin_counts_only_while_its_owner_is_there(porch, then, reason):
    before, after = scene(0.8, near(ADA, 4)), scene(0.8 if then else 1.2, *then)

    def press_ok(door, index):
        if index == len(before + after) - 1:
            door.enter_pin(next(filter(None, porch.prompts)), "2468")

    porch.play(before + after, press_ok, pin=True)
    assert [event.reason for event in porch.events if event.person] == [reason]


def test_a_picture_that_fills_the_view_opens_nothing_and_a_recording_stores_no_scene(porch, tmp_path):
    elsewhere = np.tile(doorway()[:300, :120], (1, 4, 1))
    replay = [elsewhere] * 3 * FPS + [samples.frame(*near(ADA, 2), elsewhere)] * 6
    assert porch.play(replay + scene(1.5) + scene(0.6, near(ADA, 2))) == ["not live", "allowed"]
    assert not list(tmp_path.rglob("scene-*"))


def test_nobody_is_let_in_before_the_scene_is_known(porch):
    def forget(door, index):
        if index == 0:
            door.scene.forget()

    visit = scene(0.8, near(ADA, 2))
    assert porch.play(visit + scene(4) + visit, forget) == ["scene not learned", "allowed"]
