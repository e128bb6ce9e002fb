"""Memory, threads and file descriptors stay flat. Run with `-s` to see the figures."""

import logging
import random
import signal
import threading
import time
from contextlib import closing
from itertools import cycle
from statistics import median

import psutil
import pytest

from edged.api import Frame
from edged.gallery import Gallery
from edged.runtime import Node
from edged.runtime.daemon import share_memory_among_threads
from edged.runtime.frame_server import camera_frames
from support.scenes import (
    STRANGER,
    Scripted,
    configured,
    detector_that,
    enrol,
    huge_jpeg,
    jpeg,
    sink_that,
    view,
    visit,
)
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

pytestmark = [pytest.mark.long, pytest.mark.timeout(3600), needs_mosquitto, needs_rtsp]
ROUNDS, FRAMES_EACH = 20, 5000


def usage(process):
    """MB, threads and descriptors: the least over a second, since some come and go."""
    samples = []
    for _ in range(10):
        samples.append((process.memory_info().rss >> 20, process.num_threads(), process.num_fds()))
        time.sleep(0.1)
    return tuple(map(min, zip(*samples, strict=True)))


def assert_flat(history):
    """The last quarter against the second: the first is for warming up."""
    print("MB, threads, descriptors:", *history)
    quarter = len(history) // 4
    for figures, slack in zip(zip(*history, strict=True), (12, 1, 1), strict=True):
        assert median(figures[-quarter:]) <= median(figures[quarter : 2 * quarter]) + slack


class Recorded(Scripted):
    live = False


def test_a_hundred_thousand_frames_with_faults(tmp_path):
    """One camera puts every one of those frames through the pipeline, beside three live ones that fail."""
    logging.getLogger("edged").propagate = False  # pytest would keep each record, and its traceback's frames
    share_memory_among_threads()  # as the daemon does
    chance, allowed, history = random.Random(0), threading.Semaphore(0), []
    film = [frame for who in ("Ada", STRANGER, "Ben") for frame in visit(who, 20) + [view()] * 66]

    def recording():
        for index, bgr in enumerate(cycle(film)):
            if index % FRAMES_EACH == 0:
                allowed.acquire()
            yield Frame(bgr, index / 10, index)

    def sometimes_broken():
        whole = jpeg(view("Ben"))
        return chance.choice([whole] * 20 + [whole[:900], whole[:700] + chance.randbytes(999), huge_jpeg()])

    def online(*cameras):
        return [node.health().cameras[camera].online for camera in cameras]

    with (
        Broker(tmp_path) as broker,
        RtspCamera(tmp_path, write_video(tmp_path / "a.mp4", visit("Ada", 16))) as rtsp,
        HttpCamera(sometimes_broken) as http,
    ):
        cameras = {
            "film": Recorded(script=recording),
            "rtsp": {"url": rtsp.url, "timeout_s": 2},
            "http": {"url": f"{http.url}/mjpeg", "timeout_s": 2},
            "bell": {"url": "mqtt:bell"},
            "dead": {"url": f"rtsp://127.0.0.1:{free_port()}/"},
        }
        config = configured(
            tmp_path,
            camera=cameras,
            mqtt={"host": "127.0.0.1", "port": broker.port, "scores": True, "snapshots": True},
            detector=detector_that(lambda: chance.random() < 0.005 and 1 / 0),
            sink={"throws": sink_that(lambda _: 1 / 0)},
        )
        enrol(config, "Ada")
        with Node(config, hang_s=120) as node, closing(Gallery(config.data_dir)) as gallery:
            until(lambda: all(online("rtsp", "http")))
            for number in range(1, ROUNDS + 1):
                ben = enrol(config, "Ben")
                allowed.release()
                with Subscriber(broker.port, "nothing") as bell:
                    for payload in (jpeg(view("Ada")), b"ding", huge_jpeg(), bytes(2**20)):
                        bell.publish("bell", payload)
                broker.kill()
                rtsp.stall() if number % 2 else rtsp.kill()
                http.picture = lambda: b""
                until(lambda: not any(online("rtsp", "http")))
                rtsp.resume() if number % 2 else rtsp.start()
                http.picture = sometimes_broken
                broker.start()
                gallery.remove(ben)
                until(lambda: node.health().cameras["film"].frames == number * FRAMES_EACH, 600)  # noqa: B023
                until(
                    lambda: all(online("rtsp", "http")) and node.health().broker and not node.health().outbox
                )
                next(camera_frames(config, "http"))
                history.append(usage(psutil.Process()))
            health, counts = node.health(), node.bus.counts
    logging.getLogger("edged").propagate = True
    print(f"{sum(camera.frames for camera in health.cameras.values())} frames, {counts.total()} events")
    assert min(health.cameras[name].reconnects for name in ("rtsp", "http")) >= ROUNDS
    assert counts["film", "recognized"] > 300 and health.dropped == pytest.approx(
        counts.total(), abs=9
    )  # the sink's
    assert_flat(history)


def test_forty_reloads(tmp_path):
    enrol(configured(tmp_path), "Ada")
    path, history = tmp_path / "edged.toml", []
    with (
        Broker(tmp_path) as broker,
        RtspCamera(tmp_path, write_video(tmp_path / "a.mp4", visit("Ada"))) as rtsp,
    ):
        cameras = f'[camera.front]\nurl = "{rtsp.url}"\n[camera.bell]\nurl = "mqtt:bell"\n'
        path.write_text(f"{cameras}{broker.table}[metrics]\nport = {free_port()}\n[sink.stdout]")
        with Daemon(path) as daemon:
            daemon.ready()
            for number in range(1, 41):
                daemon.signal(signal.SIGHUP)
                until(lambda: daemon.log.count("Reloaded as") == number)  # noqa: B023
                before = len(daemon.events())
                until(lambda: len(daemon.events()) > before)  # noqa: B023
                history.append(usage(psutil.Process(daemon.process.pid)))
            began_s = time.monotonic()
            assert daemon.stop() == 0
            print(f"stopped in {time.monotonic() - began_s:.2f} s")
    assert_flat(history)
