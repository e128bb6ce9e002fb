"""Learning in the running node."""

import json
import time
from itertools import repeat

import pytest

from benchmarks.staging import noisy
from edged import samples
from edged.api import Frame, LivenessOptions
from edged.runtime import Node
from support.nodes import NodeFolder
from support.scenes import Scripted, configured, doorway, learned, subscribe
from support.servers import until, write_video

NEURAL = {"detector": {"use": "yunet"}, "matcher": {"sface": {}}}


@pytest.fixture
def edged(tmp_path, faces, models):
    edged = NodeFolder(tmp_path, faces)
    edged.config.write_text('[detector]\nuse = "yunet"\n[matcher.sface]\n')
    assert edged("enroll", "Ada", edged.photo("s5", 1)).status == 0
    return edged


def photos(edged):
    return json.loads(edged("people", "photos", "Ada", "--json").out)


def liveness_that_says(score):
    class Fixed(LivenessOptions):
        use = "fixed"

        def build(self, context):
            return self

        def live(self, face):
            return score

    return Fixed()


def play(edged, scene, until_event="recognized", **tables):
    """Ada stands before a live camera until this event. Stopping the node ends her visit."""

    def script():
        for index, bgr in enumerate(noisy(repeat(samples.frame("s5", 10, scene=scene)))):
            yield Frame(bgr, time.monotonic(), index)
            time.sleep(0.05)

    camera, visit = {"front": Scripted(script=script)}, {"unknown_after_s": 0.5}
    node, events = (
        Node(learned(configured(edged.folder, camera=camera, visit=visit, **NEURAL, **tables), doorway())),
        [],
    )
    subscribe(node, events.append)
    with node:
        until(lambda: until_event in [event.event_type for event in events])
    return [photo["learned"] for photo in photos(edged)]


def test_a_live_camera_learns_unless_that_is_turned_off_and_the_photo_can_be_removed(edged):
    assert play(edged, doorway(), learning={"enabled": False}) == [False]
    assert play(edged, doorway()) == [False, True]
    assert edged("people", "photos", "Ada").out.count("learned") == 1
    assert edged("people", "photos", "Ada", "--remove", photos(edged)[1]["key"]).status == 0
    assert [photo["learned"] for photo in photos(edged)] == [False]


@pytest.mark.parametrize(
    ("liveness", "scene", "answer"),
    [(1, 0, "granted"), (0, 0, "denied"), (1, 1, "denied")],
    ids=["live", "a print", "another scene"],
)
def test_at_a_door_only_a_live_look_is_learned(edged, liveness, scene, answer):
    door = {"main": {"camera": "front", "allow": ["Ada"]}}
    marks = play(edged, doorway(scene), answer, door=door, liveness=liveness_that_says(liveness))
    assert any(marks) == (answer == "granted")


def test_a_recording_teaches_nothing(edged):
    clip = write_video(edged.folder / "clip.mp4", [samples.frame("s5", 10)] * 5)
    node, events = Node(configured(edged.folder, camera={"front": {"url": str(clip)}}, **NEURAL)), []
    subscribe(node, events.append)
    with node:
        assert node.wait(60)
    assert "recognized" in [event.event_type for event in events]
    assert len(photos(edged)) == 1
