"""A running node with a door and a console, whose camera shows whatever a test puts before it."""

import itertools
import threading
import time
from contextlib import ExitStack, contextmanager
from typing import Any

import cv2
import httpx

from edged import samples
from edged.api import Frame, LivenessOptions, SourceOptions
from edged.config import parse_config
from edged.runtime import Node
from support.scenes import doorway, learned, subscribe
from support.servers import until

PASSWORD = "correct horse battery"


class Scene:
    """Both the camera and the liveness check: the bundled faces are all photos."""

    def __init__(self):
        self.bgr, self.is_live = doorway(), True
        self.turn = threading.Lock()
        """Whoever holds it stalls the camera."""

    def frames(self):
        for index in itertools.count():
            with self.turn:
                frame = Frame(self.bgr, time.monotonic(), index)
            yield frame
            time.sleep(0.07)

    def live(self, face):
        return float(self.is_live)


class SceneCamera(SourceOptions):
    use = "scene"
    scene: Any

    def build(self, context):
        return self.scene


class SceneLiveness(LivenessOptions):
    use = "scene"
    scene: Any

    def build(self, context):
        return self.scene


def png(bgr):
    return cv2.imencode(".png", bgr)[1].tobytes()


class WebNode:
    def __init__(self, node, scene, api):
        self.node, self.scene, self.api = node, scene, api
        self.url, self.console = node.web.url, node.web.console
        self.events = []
        subscribe(node, self.events.append)

    def enrol(self, name, face, **details):
        person = self.api.post("/people", json={"name": name, "groups": ["staff"], **details}).json()
        self.api.post(
            f"/people/{person['id']}/photos", content=png(samples.frame(face, 1))
        ).raise_for_status()
        until(lambda: person["id"] in self.node.gallery_index.index.row_of)
        return person["id"]

    def show(self, face, number=1, **placement):
        self.scene.bgr = samples.frame(face, number, scene=doorway(), **placement)

    def clear(self):
        self.scene.bgr = doorway()
        until(lambda: (step := self.node.newest("front")) and not step.faces)

    def visit(self, face, event_type):
        """Shows a face until the event comes, then takes it away."""
        before = len(self.events)
        self.show(face)
        event = until(lambda: next((e for e in self.events[before:] if e.event_type == event_type), None))
        self.clear()
        return event


@contextmanager
def running(folder, web=(), door=(), signed_in=True, **tables):
    scene = Scene()
    defaults = {
        "node": "porch",
        "camera": {"front": SceneCamera(url="scene", scene=scene, min_face_px=60, frozen_after_s=0)},
        "visit": {"unknown_after_s": 0.5, "left_after_s": 0.3},
        "liveness": SceneLiveness(scene=scene),
        "door": {"main": {"camera": "front", "allow": ["staff"], "cooldown_s": 0, **dict(door or ())}},
        "web": {"port": 0, **dict(web)},
    }
    if door is None:
        defaults["door"] = {}
    with ExitStack() as stack:
        node = stack.enter_context(Node(learned(parse_config(defaults | tables, folder), doorway())))
        service = node.web
        if not signed_in:
            yield WebNode(node, scene, None)
            return
        service.console.accounts.set_password("admin", PASSWORD)
        token = service.console.accounts.issue("api", "tests")
        headers = {"Authorization": f"Bearer {token}"}
        api = httpx.Client(base_url=f"{service.url}/api", headers=headers, timeout=60, trust_env=False)
        yield WebNode(node, scene, stack.enter_context(api))
