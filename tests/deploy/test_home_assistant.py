"""The real daemon, Mosquitto and Home Assistant. EDGED_HASS_PYTHON: see docs/home-assistant.md."""

import json
import os
import re
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from uuid import uuid4

import cv2
import pytest

from edged.api import Box, Event, Identity
from edged.config import load_config
from edged.engine import Engine
from edged.runtime import Node
from edged.runtime.made_up import made_up_visit
from edged.services.mqtt.options import encoded
from support.scenes import enrol
from support.servers import Daemon, Subscriber, free_port, until

PYTHON = os.environ.get("EDGED_HASS_PYTHON")
pytestmark = [
    pytest.mark.long,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not PYTHON, reason="needs $EDGED_HASS_PYTHON"),
]
VISIT = "event.porch_front_visit"
CONFIG = """
node = "porch"
camera.front.url = "/dev/v4l/by-id/unplugged"
door.main = {{ camera = "front", allow = ["Ada"], without_liveness = true }}
[mqtt]
host = "127.0.0.1"
port = {port}
username = "porch"
password = "secret"
snapshots = true
people = true
"""


class HomeAssistant:
    """It stands in for the phones' push service too."""

    def __init__(self, folder, broker):
        self._folder, self._log = folder / "hass", folder / "hass.log"
        pushed = self.pushed = []

        class Push(BaseHTTPRequestHandler):
            def do_POST(self):
                pushed.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(201)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(b"{}")

        self._server = HTTPServer(("127.0.0.1", 0), Push)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        push_url = f"http://127.0.0.1:{self._server.server_port}/"
        arguments = [self._folder, str(broker.port), str(free_port()), push_url, VISIT]
        with self._log.open("w") as log:
            script = Path(__file__).with_name("home_assistant.py")
            self._process = subprocess.Popen([PYTHON, "-I", script, *arguments], stderr=log)

    def close(self):
        self._process.kill()
        self._process.wait()
        self._server.shutdown()
        print(self._log.read_text(), self._states())

    def _states(self):
        path = self._folder / "states.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def state(self, entity):
        assert self._process.poll() is None
        return self._states().get(entity)

    def complaints(self):
        return re.findall(
            r"(?m)^(?:ERROR|WARNING) \S+(?:mqtt|automation|template|entity|image|event).*",
            self._log.read_text(),
        )

    def messages(self):
        return [push["message"] for push in self.pushed]


@pytest.fixture
def config(tmp_path, shipped_broker):
    (path := tmp_path / "edged.toml").write_text(CONFIG.format(port=shipped_broker.port))
    return path


@pytest.fixture
def hass(tmp_path, shipped_broker, config):
    """It has discovered the node, which has since stopped."""
    hass = HomeAssistant(tmp_path, shipped_broker)
    try:
        with Daemon(config) as daemon:
            until(lambda: hass.state("automation.visitors") == "on", 600)
            until(lambda: hass.state("binary_sensor.porch_health") == "on")  # the camera is unplugged
            until(lambda: hass.state("binary_sensor.porch_front_online") == "off")
            assert hass.state("binary_sensor.porch_front_occupancy") == "unavailable"
            for entity in (VISIT, "event.porch_main_door", "image.porch_front_snapshot"):
                until(lambda entity=entity: hass.state(entity) == "unknown")
            daemon.kill()
        until(lambda: hass.state(VISIT) == "unavailable")  # by the last will
        yield hass
        assert hass.complaints() == []
    finally:
        hass.close()


def test_faces_at_the_camera_end_as_sentences_on_the_phone(hass, config, faces, tmp_path):
    (clip := tmp_path / "clip").mkdir()
    visits = [[faces.frame(person, 1)] * 30 + [faces.blank()] * 20 for person in ("s5", "s40")]
    for number, frame in enumerate(visits[0] + visits[1]):
        cv2.imwrite(str(clip / f"{number}.png"), frame)
    subprocess.run([sys.executable, "-m", "edged", "-c", config, "enroll", "Ada", clip / "0.png"], check=True)
    with Daemon(config, "--source", clip) as daemon:
        assert daemon.wait() == 0
    until(lambda: len(hass.pushed) >= 2)
    assert hass.messages() == ["Ada is at the door", "Someone unknown is at the door"]
    for push in hass.pushed:
        assert push["data"]["image"].startswith("/api/image_proxy/image.porch_front_snapshot?")


def test_a_person_has_entities_until_they_are_removed(hass, config, shipped_broker):
    person_id = enrol(load_config(config), "Ada")
    sensors = "sensor.porch_ada_last_camera", "sensor.porch_ada_last_seen"
    with Node(load_config(config)) as node:
        until(lambda: [hass.state(sensor) for sensor in sensors] == ["unknown"] * 2)
        (event, _) = made_up_visit(node.config, "front", "Ada")
        node.bus.event(replace(event, person=Identity(person_id, "Ada"), test=False))
        until(lambda: hass.state(sensors[0]) == "front" and hass.state(sensors[1]) != "unknown")
        assert abs(datetime.fromisoformat(hass.state(sensors[1])) - event.time) < timedelta(seconds=1)
    with Engine(config) as engine:
        engine.remove(person_id)
    with Node(load_config(config)):
        until(lambda: [hass.state(sensor) for sensor in sensors] == [None] * 2)


def test_the_phone_hears_of_each_fresh_event_once(hass, config, shipped_broker):
    def event(kind, name=None, visit=None, age_s=0):
        return Event(
            event_type=kind,
            time=datetime.now(timezone.utc) - timedelta(seconds=age_s),
            node="porch",
            camera="front",
            visit=visit or uuid4().hex,
            frame=0,
            person=name and Identity("1", name),
            score=None,
            threshold=None,
            scores={},
            box=Box(0, 0, 80, 80),
        )

    with Subscriber(shipped_broker.port, login=("porch", "secret")) as node:

        def send(*events):
            for one in events:
                node.publish("edged/porch/front/event", encoded(one.payload()))

        def go(status):
            node.publish("edged/porch/status", status, retain=True)
            until(lambda: (hass.state(VISIT) == "unavailable") == (status == "offline"))

        go("online")
        late_name = event("recognized", "Zoë {{ 1 + 1 }}", visit="v1")
        send(event("unknown", visit="v1"), late_name, late_name)
        until(lambda: hass.state("sensor.porch_front_last_person") == late_name.person.name)
        go("offline")
        go("online")
        send(event("left", "Ada"), event("recognized", "Ada", age_s=3600))
        subprocess.run([sys.executable, "-m", "edged", "-c", config, "test-event", "Last"], check=True)
        until(lambda: "Last is at the door" in hass.messages())
    assert hass.messages() == [
        "Someone unknown is at the door",
        "Zoë {{ 1 + 1 }} is at the door",
        "Last is at the door",
    ]
    first, second, third = (push["data"]["tag"] for push in hass.pushed)
    assert first == second != third
    assert ["image" in push["data"] for push in hass.pushed] == [False, False, True]
