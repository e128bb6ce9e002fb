"""The real process: its exit statuses, signals, and what survives its death."""

import json
import random
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from edged.gallery import Gallery
from support.scenes import STRANGER, configured, enrol, huge_jpeg, jpeg, said, view, visit
from support.servers import (
    Broker,
    Daemon,
    HttpCamera,
    RtspCamera,
    Subscriber,
    free_port,
    needs_mosquitto,
    needs_rtsp,
    until,
    write_video,
)

STATUS = "edged/porch/status"
ECHOING_NODE = """
import dataclasses, pathlib, sys, time
from edged.api import Service, new_id
from edged.config import load_config
from edged.runtime import Node

class Echo(Service):
    def on_frame(self, result):
        for event in result.events * 50:
            node.bus.event(dataclasses.replace(event, id=new_id()))
            time.sleep(0.002)

node = Node(load_config(pathlib.Path(sys.argv[1])))
node.bus.subscribe("echo", Echo())
with node:
    node.wait()
"""


@pytest.fixture
def config(tmp_path):
    """Writes the config of a node that knows Ada."""
    enrol(configured(tmp_path), "Ada")

    def config(text="", **cameras):
        tables = "".join(f'[camera.{name}]\nurl = "{url}"\n' for name, url in cameras.items())
        (tmp_path / "edged.toml").write_text(f'node = "porch"\n{tables}{text}')
        return tmp_path / "edged.toml"

    return config


def edged(path, *arguments):
    command = [sys.executable, "-m", "edged", "-c", path, *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=path.parent)


def test_exit_statuses(config, tmp_path):
    write_video(tmp_path / "ada.mp4", visit("Ada"))
    (tmp_path / "broken.mp4").write_bytes(b"no video")
    done = edged(config(front="missing.mp4"), "run", "--source", "ada.mp4")
    partly = edged(config(front="ada.mp4", back="broken.mp4"), "run")
    refused = edged(config(front="missing.mp4"), "run")
    assert [done.returncode, partly.returncode, refused.returncode] == [0, 1, 2]
    for run in (done, partly):
        events = [json.loads(line) for line in run.stdout.splitlines()]
        assert said(events) == [("recognized", "Ada"), ("left", "Ada")]
        assert events[0]["camera"] == "front"
    assert "broken.mp4: cannot be read as a video" in partly.stderr
    assert re.fullmatch(r"edged: camera\.front: .*missing\.mp4: No such file or directory\n", refused.stderr)


def test_life_under_systemd(config, tmp_path):
    """No camera at first, then a bad config, a port that is taken, a good config, and SIGTERM."""
    (tmp_path / "credentials").mkdir()
    (tmp_path / "credentials" / "camera").write_text("hunter2\n")
    camera = HttpCamera(lambda: jpeg(view("Ada")), login=("admin", "hunter2"))
    address = f"edged-test-{free_port()}"
    environment = {"NOTIFY_SOCKET": f"@{address}", "WATCHDOG_USEC": "1000000"}
    environment["CREDENTIALS_DIRECTORY"] = str(tmp_path / "credentials")
    with socket.socket(type=socket.SOCK_DGRAM, family=socket.AF_UNIX) as systemd, camera:
        systemd.bind(f"\0{address}")
        systemd.settimeout(60)

        def told(word):
            while word not in (message := systemd.recv(4096).decode()):
                pass
            return message

        def reload(*given, **cameras):
            config(*given, **cameras)
            daemon.signal(signal.SIGHUP)
            told("RELOADING=1")
            return told("READY=1")

        with Daemon(config(), environment=environment) as daemon:
            assert "Cameras: none" in told("READY=1")
            told("WATCHDOG=1")
            assert "old config" in reload("[decison]")
            assert "did you mean 'decision'" in daemon.log
            assert "old config" in reload(f"[metrics]\nport = {camera.url.rpartition(':')[2]}")
            login = 'username = "admin"\npassword_file = "camera"'
            assert "Cameras: front" in reload(login, front=f"{camera.url}/mjpeg")
            until(lambda: ("recognized", "Ada") in said(daemon.events()))
            told("WATCHDOG=1")
            daemon.signal(signal.SIGTERM)
            told("STOPPING=1")
            assert daemon.wait() == 0
    assert said(daemon.events())[-1] == ("left", "Ada")
    assert "Traceback" not in daemon.log


@needs_rtsp
def test_a_stream_that_stalls_with_its_socket_open_goes_offline_and_comes_back(config, tmp_path):
    stall(config, tmp_path, "timeout_s = 1.5\n")


@needs_rtsp
@pytest.mark.long
def test_by_default_a_stall_is_reported_within_ten_seconds(config, tmp_path):
    took_s = stall(config, tmp_path, "")
    print(f"offline after {took_s:.1f} s")
    assert took_s < 10


def stall(config, tmp_path, settings):
    video, status = (
        write_video(tmp_path / "a.mp4", [view("Ada") for _ in range(50)]),
        "edged/porch/front/status",
    )
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        RtspCamera(tmp_path, video) as camera,
        Daemon(config(settings + broker.table, front=camera.url)),
    ):
        until(lambda: said(heard.events())[-1:] == [("recognized", "Ada")])
        camera.stall()
        began_s = time.monotonic()
        until(lambda: heard.latest(status) == b"offline")
        took_s = time.monotonic() - began_s
        until(lambda: said(heard.events())[-1] == ("left", "Ada"))
        camera.resume()
        until(lambda: heard.latest(status) == b"online" and said(heard.events())[-1] == ("recognized", "Ada"))
    return took_s


def test_a_password_on_the_command_line_leaves_the_process_list_and_a_kill_sends_the_will(config, tmp_path):
    url = f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/stream"
    with Broker(tmp_path) as broker, Subscriber(broker.port) as heard:
        with Daemon(config(broker.table), "--source", url) as daemon:
            until(lambda: b"Connection refused" in (heard.latest("edged/porch/health") or b""))
            assert "hunter2" not in " ".join(psutil.Process(daemon.process.pid).cmdline()) + daemon.log
            sent = edged(tmp_path / "edged.toml", "test-event", "Zoë")
            assert sent.returncode == 0, sent.stderr
            until(lambda: said(heard.events()) == [("recognized", "Zoë"), ("left", "Zoë")])
            assert heard.payloads(STATUS) == [b"online"]
        until(lambda: heard.latest(STATUS) == b"offline")
    assert not any(b"hunter2" in message.payload for message in heard.messages)
    assert edged(tmp_path / "edged.toml", "test-event").returncode == 1


def assert_all_arrived(daemon, heard):
    """Every event on stdout reached the subscriber in order, and any repeat is the same message."""
    decided = daemon.events()
    until(lambda: {event["id"] for event in decided} <= {event["id"] for event in heard.events()}, 120)
    first = {}
    for event in heard.events():
        assert first.setdefault(event["id"], event) == event
    ids = {event["id"] for event in decided}
    assert [event for event in first.values() if event["id"] in ids] == decided
    return len(decided), len(heard.events()) - len(first)


@needs_mosquitto
def test_every_event_arrives_after_the_broker_was_down_and_the_daemon_killed(config, tmp_path):
    write_video(tmp_path / "a.mp4", visit("Ada") + visit(STRANGER))
    with Broker(tmp_path) as broker, Subscriber(broker.port) as heard:
        broker.stop()
        with Daemon(config(broker.table + "[sink.stdout]"), "--source", tmp_path / "a.mp4") as daemon:
            until(lambda: len(daemon.events()) == 4)
        with Daemon(config(broker.table)) as restarted:
            broker.start()
            assert assert_all_arrived(daemon, heard)[0] == 4
            until(lambda: not list(tmp_path.glob("data/outbox/porch/*")))
            assert restarted.process.poll() is None


@needs_mosquitto
@pytest.mark.long
@pytest.mark.timeout(1800)
def test_a_hundred_kills_while_publishing_lose_no_event(config, tmp_path):
    """Each event is published fifty times more, under new ids, so that kills fall inside the work."""
    write_video(tmp_path / "a.mp4", (visit("Ada", 4) + visit(STRANGER, 4)) * 40)
    chance, up, output = random.Random(0), True, tmp_path / "edged.out"
    with Broker(tmp_path) as broker, Subscriber(broker.port) as heard:
        path = config(broker.table + "outbox_events = 100000\n[sink.stdout]", front="a.mp4")
        daemon = Daemon(path, wrapper=[sys.executable, "-c", ECHOING_NODE, path])
        for _ in range(100):
            if chance.random() < 0.2:
                up = not up
                broker.start() if up else broker.stop()
            with daemon:
                before = output.stat().st_size
                until(lambda: output.stat().st_size > before)  # noqa: B023
                time.sleep(chance.random() * 0.1)
        if not up:
            broker.start()
        with Daemon(config(broker.table)):
            print("{} events, {} repeats".format(*assert_all_arrived(daemon, heard)))
    assert "Traceback" not in daemon.log
    assert "Ada" in edged(tmp_path / "edged.toml", "people", "list").stdout


@pytest.mark.parametrize("full_at_start", [False, True])
def test_a_full_disk_is_explained_and_recognition_goes_on(config, tmp_path, full_at_start):
    if subprocess.run("unshare -Urm true", shell=True, capture_output=True).returncode:
        pytest.skip("needs a mount namespace of its own")
    fill = "cat /dev/zero >data/filler 2>/dev/null" if full_at_start else "true"
    small = f'cd "{tmp_path}"; mv data old; mkdir data; mount -t tmpfs -o size=8m none data; cp -a old/. data'
    wrapper = ["unshare", "-Urm", "sh", "-c", f'{small}; {fill}; exec "$@"', "sh"]
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        Daemon(config(broker.table, bell="mqtt:bell"), wrapper=wrapper) as daemon,
    ):
        daemon.ready()
        until(lambda: heard.latest("edged/porch/bell/status") == b"online")
        filler = Path(f"/proc/{daemon.process.pid}/root{tmp_path}/data/filler")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(9 * 2**20))
        heard.publish("bell", jpeg(view("Ada")))
        until(lambda: said(heard.events()) == [("recognized", "Ada"), ("left", "Ada")])
        until(lambda: b"No space left on device" in heard.latest("edged/porch/health"))
        assert "No space left on device. Recognition goes on" in daemon.log
        filler.unlink()
        heard.publish("bell", jpeg(view("Ada")))
        until(lambda: json.loads(heard.latest("edged/porch/health"))["ok"])


@needs_mosquitto
@pytest.mark.long
def test_oversized_messages_never_take_the_daemons_memory(config, tmp_path):
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port, "edged/#") as heard,
        Daemon(config(broker.table, bell="mqtt:bell")) as daemon,
    ):

        def peak_mb_after(*payloads):
            before = len(heard.events())
            for payload in (*payloads, jpeg(view("Ada"))):
                heard.publish("bell", payload)
            until(lambda: len(heard.events()) == before + 2)
            status = Path(f"/proc/{daemon.process.pid}/status").read_text()
            return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024

        until(lambda: heard.latest("edged/porch/bell/status") == b"online")
        usual_mb = peak_mb_after()
        assert peak_mb_after(bytes(120 * 2**20), huge_jpeg(), huge_jpeg(9000)) < usual_mb + 40


@needs_rtsp
@pytest.mark.long
def test_the_gallery_is_followed_in_two_seconds_and_sigterm_obeyed_in_three(config, tmp_path):
    """When it is told to stop, a visit is open and both the camera and the broker have stalled."""
    video, took_s = write_video(tmp_path / "a.mp4", [view("Ada") for _ in range(50)]), []
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        RtspCamera(tmp_path, video) as camera,
        Daemon(config(broker.table + "[sink.stdout]", front=camera.url)) as daemon,
        closing(Gallery(tmp_path / "data")) as gallery,
    ):

        def noticed(people):
            began_s = time.monotonic()
            until(lambda: heard.events("edged/porch/health")[-1]["people"] == people)
            took_s.append(time.monotonic() - began_s)

        until(heard.events)
        for _ in range(5):
            ben = enrol(configured(tmp_path), "Ben")
            noticed(2)
            gallery.remove(ben)
            noticed(1)
        camera.stall()
        broker.signal(signal.SIGSTOP)
        began_s = time.monotonic()
        assert daemon.stop() == 0
        stopped_s = time.monotonic() - began_s
    print(f"followed within {max(took_s):.2f} s, stopped in {stopped_s:.2f} s")
    assert said(daemon.events())[-1] == ("left", "Ada")
    assert len(list(tmp_path.glob("data/outbox/porch/*"))) == 1
    assert max(took_s) < 2 and stopped_s < 3
