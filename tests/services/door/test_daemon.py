"""Doors in the running daemon."""

import json
import os
import subprocess
import sys
from itertools import groupby

import cv2
import pytest
from typer.testing import CliRunner

from benchmarks import datasets, staging
from edged.api import Box, RelayOptions
from edged.cli import build_app
from edged.config import load_config
from edged.runtime import Node
from edged.services.audit import AuditLog
from support.scenes import STRANGER, configured, enrol, jpeg, view, visit
from support.servers import Broker, Daemon, HttpCamera, Subscriber, until, write_video

TOPIC = "edged/porch/door/main/event"
DOOR = """
[sink.stdout]
[door.main]
camera = "front"
allow = ["Ada"]
relay = { use = "fake", file = "relay.log" }
"""


def edged(config, *arguments):
    command = [sys.executable, "-m", "edged", "-c", config, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def decisions(events):
    return [(event["event_type"], event["reason"]) for event in events if "door" in event]


def test_only_a_face_opens_it_through_outages_replays_and_a_kill(tmp_path):
    def relay():
        return [state for state, _ in groupby((tmp_path / "relay.log").read_text().split()[1::2])]

    def show(who):
        before = len(decisions(daemon.events()))
        camera.picture = lambda: jpeg(view(who))
        until(lambda: len(decisions(daemon.events())) > before)
        camera.picture = lambda: jpeg(view())

    broker, config = Broker(tmp_path), tmp_path / "edged.toml"
    with HttpCamera(lambda: jpeg(view())) as camera:
        config.write_text(
            f'node = "porch"\n[visit]\nunknown_after_s = 0.5\n[camera.front]\nurl = "{camera.url}/mjpeg"\n'
            f"{broker.table}{DOOR}without_liveness = true\nunlock_s = 60\ncooldown_s = 0\n"
        )
        enrol(load_config(config), "Ada", photo=4)
        with Daemon(config) as daemon:
            daemon.ready()
            until((load_config(config).data_dir / "scene-main.bin").exists)
            show("Ada")  # The broker is down.
            granted = next(event for event in daemon.events() if event["event_type"] == "granted")
            daemon.kill()
            assert relay() == ["locked", "unlocked"]
            edged(config, "door", "release")
            assert relay() == ["locked", "unlocked", "locked"]

            with broker, Subscriber(broker.port) as listener:
                listener.publish(TOPIC, json.dumps(granted), retain=True)
                daemon.start()
                until(lambda: listener.events())  # What waited in the outbox arrives, and no grant with it.
                assert listener.events(TOPIC) == [granted], "only the copy that this test left"
                broker.kill()  # It loses what was retained, so whatever is heard next is the daemon's.
                until(lambda: not listener.client.is_connected())
                listener.messages.clear()
                broker.start()
                until(lambda: listener.latest("edged/porch/status") == b"online")
                listener.publish(TOPIC, json.dumps(granted))
                show(STRANGER)
                denied = until(
                    lambda: [m for m in listener.messages if b'"denied"' in m.payload and m.topic == TOPIC]
                )
                assert (denied[0].qos, denied[0].retained) == (0, False)
                assert relay() == ["locked", "unlocked", "locked"]

                show("Ada")
                assert daemon.stop() == 0
    assert relay() == ["locked", "unlocked"] * 2 + ["locked"]
    assert [kind for kind, _ in decisions(daemon.events())] == ["granted", "denied", "granted"]
    assert edged(config, "audit").count("granted") == 2


class WiredRelay(RelayOptions):
    use = "wired"

    def build(self, context):
        raise AssertionError("a recording reached the hardware")


def test_a_recording_gives_test_events_on_its_own_clock_and_reaches_no_real_relay_topic_or_log(tmp_path):
    waiting = [view() for _ in range(100)]
    clip = write_video(
        tmp_path / "clip.mp4", waiting[:45] + visit("Ada") * 2 + waiting + visit("Ada") + visit(STRANGER)
    )
    door = {"camera": "front", "allow": ["Ada"], "without_liveness": True, "relay": WiredRelay()}
    with Broker(tmp_path) as broker, Subscriber(broker.port) as listener:
        mqtt = {"host": "127.0.0.1", "port": broker.port}
        config = configured(tmp_path, camera={"front": {"url": str(clip)}}, door={"main": door}, mqtt=mqtt)
        enrol(config, "Ada", photo=4)
        with Node(config) as node:
            assert node.wait(120)
            assert [entry for entry in AuditLog(node.gallery).entries() if entry.door] == []
        until(lambda: listener.latest("edged/porch/status") == b"offline")
    events = listener.events("edged/porch/door/main/test")
    assert decisions(events) == [("granted", "allowed")] * 2 + [("denied", "unknown")]
    assert ([event["test"] for event in events], listener.events(TOPIC)) == ([True] * 3, [])


@pytest.mark.skipif(not os.environ.get("EDGED_NUAA"), reason="needs $EDGED_NUAA")
@pytest.mark.parametrize(
    ("live", "decision"), [(True, ("granted", "allowed")), (False, ("denied", "not live"))]
)
def test_a_person_opens_it_and_their_printed_photo_does_not(tmp_path, models, live, decision):
    config, frames = tmp_path / "edged.toml", tmp_path / "frames"
    config.write_text(
        f'[detector]\nuse = "yunet"\n[matcher.sface]\n[liveness]\n[camera.front]\nurl = "frames"\n{DOOR}'
    )
    frames.mkdir()
    shown = [cv2.imread(str(sample.path)) for sample in datasets.nuaa(1, live)[10:30]]
    empty = staging.emptied(cv2.imread(str(datasets.nuaa(1)[0].path)), Box(240, 130, 190, 240))
    for n, bgr in enumerate([empty] * 40 + shown):
        cv2.imwrite(str(frames / f"{n:02}.jpg"), bgr)
    edged(config, "enroll", "Ada", datasets.nuaa(1)[0].path)
    assert decisions(map(json.loads, edged(config, "run").splitlines())) == [decision]
    assert ("unlocked" in (tmp_path / "relay.log").read_text()) == live


def test_a_follower_that_has_never_heard_its_authority_keeps_its_door_shut(tmp_path):
    def fleet(config, *arguments, typed=None):
        arguments = ["-c", str(config), "fleet", *arguments]
        return CliRunner().invoke(build_app(), arguments, input=typed, catch_exceptions=False).stdout

    office, porch, table = tmp_path / "office.toml", tmp_path / "porch.toml", Broker(tmp_path).table
    office.write_text(f'node = "office"\ndata_dir = "office"\n[detector]\n{table}')
    write_video(tmp_path / "clip.mp4", [view()])
    porch.write_text(
        f'node = "porch"\n{table}[detector]\n[camera.front]\nurl = "clip.mp4"\n{DOOR}without_liveness = true'
    )
    fleet(office, "init")
    fleet(porch, "join", "-", typed=fleet(office, "invite"))
    with Node(load_config(porch)) as node:
        assert "denies everyone" in node.health().troubles["door main"]
