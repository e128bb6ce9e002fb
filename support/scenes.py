"""What test cameras show, and a node that knows two of the people in it."""

import time
from contextlib import closing
from functools import cache
from itertools import count
from typing import Any

import cv2
import numpy as np

from edged import samples
from edged.api import Frame, Service, SinkOptions, SourceOptions
from edged.config import parse_config
from edged.enrolment.enroller import Enroller, EnrolmentRequest
from edged.enrolment.images import InputImage
from edged.gallery import Gallery, GalleryIndex
from edged.recognition import Recogniser
from edged.registry import installed
from edged.services.door.backdrop import Backdrop, shrink
from edged.services.door.scene import SceneFile

PEOPLE = {"Ada": "s5", "Ben": "s22"}
PROFILES = installed().profiles()
STRANGER = "s40"
_noise = np.random.default_rng(0)


@cache
def _clean(who, photo=1):
    if who is None:
        return samples.blank()[:240, :320]
    return samples.frame(PEOPLE.get(who, who), photo, (160, 120), 1.5, _clean(None))


def view(who=None):
    """A 320x240 picture of someone, or of nobody, with a sensor's noise."""
    return cv2.add(_clean(who), _noise.integers(0, 4, (240, 320, 3), np.uint8))


def visit(who, frames=8):
    """At 10 frames a second: they come, and stay away for long enough to have left."""
    return [view(who) for _ in range(frames)] + [view() for _ in range(14)]


def jpeg(bgr):
    return cv2.imencode(".jpg", bgr)[1].tobytes()


def huge_jpeg(side=20_000):
    """A few kB that claim to be a vast picture."""
    small = jpeg(view())
    at = small.index(b"\xff\xc0") + 5
    return small[:at] + 2 * side.to_bytes(2, "big") + small[at + 4 :]


def doorway(seed=0):
    """A 640x480 scene with nobody in it: blank in the middle, and patterned at the sides."""
    bgr, pattern = samples.blank(), np.random.default_rng(seed).integers(30, 70, (60, 80), np.uint8)
    pattern = cv2.resize(pattern, (640, 480), interpolation=cv2.INTER_CUBIC)[..., None]
    bgr[:, :120], bgr[:, -120:] = pattern[:, :120], pattern[:, -120:]
    return bgr


def learned(config, empty):
    """Spares a test the seconds in which its live doors would learn their empty scene. Returns `config`."""
    config.data_dir.mkdir(mode=0o700, exist_ok=True)
    for door in config.door:
        SceneFile(config.data_dir, door).write([Backdrop.of(shrink(empty[..., 1]))])
    return config


def configured(folder, **tables):
    """Under `classic` unless the tables say otherwise, whichever models are at hand."""
    return parse_config({"node": "porch", **PROFILES["classic"], **tables}, folder)


def enrol(config, name, who=None, photo=1):
    """Cameras show photo 1, which is thus a clear case for any matcher. Returns the id."""
    with closing(Gallery(config.data_dir)) as gallery:
        gallery_index = GalleryIndex(gallery, Recogniser(config, config.context()))
        shot = InputImage("photo", jpeg(_clean(who or name, photo)))
        (done,) = Enroller(gallery_index).enrol_all([EnrolmentRequest(name, [shot])])
        return done.person.id


def said(events):
    """Events or their payloads, as (type, name)."""
    payloads = [event if isinstance(event, dict) else event.payload() for event in list(events)]
    return [(event["event_type"], event["person"] and event["person"]["name"]) for event in payloads]


class Scripted(SourceOptions):
    """A live camera that calls `script()` for its frames."""

    use = "scripted"
    url: str = "scripted:"
    script: Any

    def build(self, context):
        return self

    def frames(self):
        yield from self.script()


class ScriptedView:
    """A camera's script that shows `who`, until the test changes that."""

    def __init__(self, who=None):
        self.who, self.opened = who, 0

    def __call__(self):
        self.opened += 1
        for index in count():
            yield Frame(view(self.who), time.monotonic(), index)
            time.sleep(0.05)


def detector_that(before_detecting):
    """The default detector, with a fault."""
    default = installed().find("detector", "haar")

    class Faulty(default):
        def build(self, context):
            detector = super().build(context)
            detect = detector.detect
            detector.detect = lambda *given: before_detecting() or detect(*given)
            return detector

    return Faulty()


def sink_that(act):
    class Acting(SinkOptions):
        use = "acting"

        def build(self, context):
            return self

        def send(self, event):
            act(event)

        def close(self):
            pass

    return Acting()


def subscribe(node, on_event=None, on_frame=None):
    """Have these functions called with a node's events and frames."""
    service = Service()
    service.on_event, service.on_frame = on_event or service.on_event, on_frame or service.on_frame
    node.bus.subscribe(f"follower {id(service)}", service)
