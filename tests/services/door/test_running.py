"""The other ways in, in a daemon that is reloaded, stalled, damaged and killed."""

import signal
import time
from contextlib import closing
from itertools import groupby

import httpx
import pytest

from edged.config import load_config
from edged.gallery import Gallery
from edged.runtime import Node
from edged.services.web.accounts import Accounts
from edged.storage.passwords import hash_pin
from support.nodes import NodeFolder
from support.scenes import STRANGER, Scripted, ScriptedView, configured, enrol, jpeg, subscribe, view, visit
from support.servers import Daemon, HttpCamera, free_port, until, write_video

DOOR = {"camera": "front", "allow": ["Ada"], "without_liveness": True, "scene": False, "cooldown_s": 0}
DOOR_TABLE = """
[door.main]
camera = "front"
allow = ["Ada"]
without_liveness = true
scene = false
cooldown_s = 0
relay = { use = "fake", file = "relay.log" }
"""


def moves(folder):
    return [state for state, _ in groupby((folder / "relay.log").read_text().split()[1::2])]


def test_the_command_opens_a_running_door_without_a_console(tmp_path):
    edged = NodeFolder(tmp_path, None)
    with HttpCamera(lambda: jpeg(view())) as camera:
        edged.config.write_text(f'[camera.front]\nurl = "{camera.url}/mjpeg"\n{DOOR_TABLE}')
        assert "No daemon answers" in edged("door", "open", "main").err
        with Node(load_config(edged.config)):
            assert "did you mean 'main'" in edged("door", "open", "mian").err
            opened = edged("door", "open", "main")  # The node in this process prints its event there too.
            assert (opened.status, "Door main was opened." in opened.out) == (0, True)
            assert (edged.data / "doors.sock").stat().st_mode & 0o77 == 0
        assert edged("door", "open", "main").status == 1
    assert moves(tmp_path) == ["locked", "unlocked", "locked"]
    assert "cli:" in edged("audit").out


@pytest.mark.long
def test_the_keypad_and_requests_fail_closed_through_a_reload_a_stall_a_kill_and_damage(tmp_path):
    edged, port = NodeFolder(tmp_path, None), free_port()
    with HttpCamera(lambda: jpeg(view())) as camera:
        tables = f'[web]\nport = {port}\n[camera.front]\nurl = "{camera.url}/mjpeg"\n{DOOR_TABLE}'
        edged.config.write_text(f"{tables}keypad = true\nunlock_s = 60\npin_attempts = 2\n")
        with closing(Gallery(edged.data)) as gallery, closing(Accounts(edged.data)) as accounts:
            gallery.add(name="Ada", external_id="17", pin_hash=hash_pin("2468"))
            token = accounts.issue("api", "desk")

        def post(path, **body):
            headers = {"Authorization": f"Bearer {token}"}
            url = f"http://127.0.0.1:{port}/api{path}"
            return httpx.post(url, json=body, headers=headers, timeout=60, trust_env=False)

        def typed(pin):
            return post("/kiosk/keypad", number="17", pin=pin).json().get("state")

        with Daemon(edged.config) as daemon:
            daemon.ready()
            assert (typed("2468"), moves(tmp_path)[-1]) == ("granted", "unlocked")
            daemon.process.send_signal(signal.SIGHUP)
            until(lambda: "Reloaded" in daemon.log)
            assert moves(tmp_path) == ["locked", "unlocked", "locked"]

            daemon.process.send_signal(signal.SIGSTOP)
            try:
                assert "did not answer" in edged("door", "open", "main").err
            finally:
                daemon.process.send_signal(signal.SIGCONT)
            until(lambda: "too late" in [event.get("reason") for event in daemon.events()])

            assert post("/doors/main/open").json()["actor"] == "api:desk"
            assert [typed("0000"), typed("0001")] == ["denied"] * 2
            daemon.kill()
            assert edged("door", "open", "main").status == 1, "its socket is still there"
            assert edged("door", "release").status == 0
            daemon.start()
            daemon.ready(2)
            assert typed("2468") == "denied"
            until(lambda: daemon.events()[-1].get("reason") == "locked out")

            edged("people", "set", "Ada", "--pin", typed="1357\n1357\n")
            (edged.data / "doors.db").write_bytes(b"")
            assert post("/doors/main/open").status_code == 503
            assert (typed("1357"), edged("door", "open", "main").status) == ("denied", 1)
    assert moves(tmp_path) == ["locked", "unlocked"] * 2 + ["locked"]


@pytest.fixture
def controller(tmp_path):
    pytest.importorskip("osdp")
    from support.controller import Controller

    with Controller(tmp_path) as controller:
        yield controller


def enrol_with_card(config):
    ada = enrol(config, "Ada", photo=4)
    with closing(Gallery(config.data_dir)) as gallery:
        gallery.update(ada, card="4711")


@pytest.mark.long
def test_a_face_reaches_the_controller_but_not_late_nor_after_a_restart(tmp_path, controller):
    camera, events = ScriptedView(), []
    tables = {
        "camera": {"front": Scripted(script=camera)},
        "door": {"main": DOOR | {"reader": controller.table}},
    }
    config = configured(tmp_path, **tables, visit={"unknown_after_s": 0.5, "left_after_s": 0.3})
    enrol_with_card(config)

    def come(node, who, meanwhile=lambda: None):
        events.clear()
        camera.who = who
        reason = until(lambda: events)[0].reason
        meanwhile()
        camera.who = None
        until(lambda: not node.newest("front").faces)
        return reason

    def reconnect():
        controller.cut = False
        controller.start()
        until(lambda: controller.secure and "door main reader" not in node.health().troubles)
        time.sleep(1)

    for _ in range(2):  # The second node is what a restart makes.
        with Node(config) as node:
            subscribe(node, lambda event: event.door and events.append(event))
            assert not node.health().ok
            reconnect()
            assert (come(node, STRANGER), controller.cards) == ("unknown", [])
            assert (come(node, "Ada"), controller.cards.pop().number) == ("allowed", 4711)
            controller.cut = True
            assert (come(node, "Ada", reconnect), controller.cards) == ("controller offline", [])


@pytest.mark.long
def test_a_reload_keeps_the_controllers_link_unless_the_key_has_changed(tmp_path, controller):
    edged, port = NodeFolder(tmp_path, None), free_port()
    with HttpCamera(lambda: jpeg(view())) as camera:
        reader = "".join(f"{key} = {value!r}\n" for key, value in controller.table.items())
        tables = f'[web]\nport = {port}\n[camera.front]\nurl = "{camera.url}/mjpeg"\n{DOOR_TABLE}'
        edged.config.write_text(f"{tables}keypad = true\n[door.main.reader]\n{reader}")
        with closing(Gallery(edged.data)) as gallery, closing(Accounts(edged.data)) as accounts:
            gallery.add(name="Ada", external_id="17", pin_hash=hash_pin("2468"), card="4711")
            headers = {"Authorization": f"Bearer {accounts.issue('api', 'desk')}"}

        def reloaded_and_typed(reloads):
            daemon.signal(signal.SIGHUP)
            until(lambda: daemon.log.count("Reloaded") == reloads)
            url, body = f"http://127.0.0.1:{port}/api/kiosk/keypad", {"number": "17", "pin": "2468"}
            httpx.post(url, json=body, headers=headers, timeout=60, trust_env=False)
            return until(lambda: daemon.events()[reloads - 1 :])[0]["reason"]

        with Daemon(edged.config) as daemon:
            daemon.ready()
            controller.start()
            until(lambda: controller.secure)
            assert reloaded_and_typed(1) == "allowed"
            (tmp_path / "osdp.key").write_text("ab" * 16)
            assert reloaded_and_typed(2) == "controller offline"
            assert daemon.stop() == 0
    assert [card.number for card in controller.cards] == [4711]


@pytest.mark.long
def test_a_recording_never_speaks_to_the_controller(tmp_path, controller):
    clip, events = write_video(tmp_path / "clip.mp4", visit("Ada")), []
    door = DOOR | {"reader": controller.table}
    config = configured(tmp_path, camera={"front": {"url": str(clip)}}, door={"main": door})
    enrol_with_card(config)
    controller.start()
    node = Node(config)
    subscribe(node, lambda event: event.door and events.append((event.reason, event.test)))
    with node:
        assert node.wait(120)
    assert (events, controller.heard) == ([("allowed", True)], b"")
