"""A whole node before real faces, in both profiles. The camera never sees the photo that was enrolled."""

from contextlib import closing

import cv2
import numpy as np
import pytest

from edged import samples
from edged.api import Frame
from edged.config.files import PROFILES
from edged.gallery import Applicant, Enroller, Gallery, Shot, Watchlist, hash_pin
from edged.recognition import Recogniser
from edged.runtime import Node
from tests.scenes import STRANGER, Scripted, configured, jpeg

FPS = 10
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
        self.events, self.prompts, self.best_score = [], [], 0.0

    def play(self, pictures, at_frame=lambda door, index: None, **options):
        """Returns the door's reasons. Ada is enrolled from photo 1, and allowed."""
        noise = np.random.default_rng(0).integers(0, 4, (3, 300, 480, 3), np.uint8)
        empty = scene(4.5)

        def script():
            for index, bgr in enumerate(empty + pictures + scene(1.5)):
                yield Frame(cv2.add(bgr, noise[index % 3]), index / FPS, index)

        def see(camera, step):
            door = node.services["door"].doors["main"]
            self.prompts.append(door.screen().challenge)
            at_frame(door, step.frame.index - len(empty))

        door = {"camera": "front", "allow": ["Ada"], "without_liveness": True, **options}
        tables = {"camera": {"front": Recorded(script=script)}, "door": {"main": door}}
        if options.get("pin"):
            tables["web"] = {"port": 0}
        config = configured(self._folder, **self._profile, **tables)
        with closing(Gallery(config.data_dir)) as gallery:
            enroller = Enroller(Watchlist(gallery, Recogniser(config, config.context())))
            shot = Shot("photo", jpeg(scene(1, near(ADA, 1))[0]))
            list(enroller.enrol_all([Applicant("Ada", [shot], details={"pin_hash": PIN_HASH})]))
        node = Node(config)
        node.listen(lambda event: event.door and self.events.append(event))
        node.observe(see)
        with node:
            assert node.wait(120)
            assert not node.failed
        return [event.reason for event in self.events]
