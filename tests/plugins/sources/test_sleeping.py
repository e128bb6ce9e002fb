import time
from contextlib import closing
from functools import cache

import av
import numpy as np
import pytest

from edged.evaluation.player import camera_options
from edged.health import Faults
from edged.runtime import Node
from edged.runtime.feeds import Live
from edged.runtime.frame_server import camera_frames
from edged.tracking.stillness import Stillness
from edged.video import write_h264
from edged_plugins.sources._decoding import Decoder
from edged_plugins.sources._sleeping import MOST_PACKETS, SleepingDecoder
from edged_plugins.sources.network import RtspOptions
from support.scenes import configured, enrol, said, subscribe, view
from support.servers import RtspCamera, needs_rtsp, until

FPS = 10
long = pytest.mark.long
CONSTANT = {"b": "300k", "maxrate": "300k", "bufsize": "100k"}
VARIABLE = {"crf": "32"}
PADDED = {"b": "4M", "maxrate": "4M", "bufsize": "4M", "nal-hrd": "cbr"}


def encoded(path, pictures, settings, encoder="libx264", b_frames=False):
    own = "scenecut=0" + ":log-level=none:pools=none" * (encoder == "libx265")
    options = {"preset": "superfast", "g": str(2 * FPS), "threads": "1", f"{encoder[3:]}-params": own}
    options |= {} if b_frames else {"tune": "zerolatency"}
    return write_h264(path, pictures, FPS, options | settings, encoder=encoder)


@cache
def noisy(who, number):
    return view(who)


def script(length, *arrivals):
    """Ada shows for one second from each of these frames on."""
    return [
        noisy("Ada" if any(0 <= n - at < FPS for at in arrivals) else None, n % 23) for n in range(length)
    ]


class Counting(Decoder):
    decoded = 0

    def decode(self, packet):
        self.decoded += 1
        return super().decode(packet)


def slept_through(path):
    """For each picture that is passed on: its number, the packet that was read then, and its brightness."""
    passed, times = {}, []
    with av.open(str(path)) as container:
        decoder = Counting(container)
        sleeper = SleepingDecoder(decoder, Stillness(camera_options()))
        for read, packet in enumerate(packet for packet in container.demux() if packet.size):
            for picture, arrived_s in sleeper.decode(packet, read / FPS, True):
                passed[round(picture.time * FPS)] = read, picture.to_ndarray()
                times.append(arrived_s)
    assert times == sorted(times)
    return passed, decoder.decoded


@pytest.mark.parametrize(
    ("settings", "encoder", "b_frames", "latest"),
    [
        (VARIABLE, "libx264", False, 0),
        (CONSTANT, "libx264", False, FPS),
        pytest.param(VARIABLE, "libx264", True, 6, marks=long),
        pytest.param(CONSTANT, "libx264", True, FPS + 6, marks=long),
        pytest.param(VARIABLE, "libx265", False, 0, marks=long),
        pytest.param(CONSTANT, "libx265", False, FPS, marks=long),
        pytest.param(VARIABLE, "libx265", True, 6, marks=long),
        pytest.param(CONSTANT, "libx265", True, FPS + 6, marks=long),
    ],
)
def test_every_frame_of_a_brief_face_is_passed_on_intact(tmp_path, settings, encoder, b_frames, latest):
    arrivals = [62, 130, 194, 260]  # early, as late as fits between key frames, across one, and on one
    path = encoded(tmp_path / "a.mp4", script(290, *arrivals), settings, encoder, b_frames)
    passed, _ = slept_through(path)
    with av.open(str(path)) as container:
        whole = [picture.to_ndarray() for picture in container.decode()]
    for at in arrivals:
        sent = at - 4 * b_frames  # A picture is sent ahead of the B-frames that show before it.
        assert all(passed[n][0] >= sent for n in (at - 5, at - 6) if n in passed), "it was asleep"
        assert passed[at][0] - at <= latest
        assert all(np.array_equal(passed[n][1], whole[n]) for n in range(at, at + FPS))


def test_a_face_that_changes_no_packets_size_is_found_wherever_it_falls(tmp_path):
    """It is small, and the noise is coded. The arrivals go through every place between two key frames."""
    random, arrivals = np.random.default_rng(0), [60 + 61 * n for n in range(2 * FPS)]
    noise = random.integers(0, 24, (31, 64, 96, 3), np.uint8) + 100
    pictures = [noise[n % 31].copy() for n in range(arrivals[-1] + 30)]
    for at in arrivals:
        for picture in pictures[at : at + FPS]:
            picture[20:44, 30:54] += 20
    path = encoded(tmp_path / "a.mp4", pictures, {"qp": "20"})
    with av.open(str(path)) as container:
        sizes = [packet.size for packet in container.demux() if packet.size and not packet.is_keyframe]
    assert max(sizes) < 1.3 * np.median(sizes)
    passed, _ = slept_through(path)
    assert len(passed) < 0.8 * len(pictures)
    assert all(n in passed for at in arrivals for n in range(at, at + FPS))


@pytest.mark.parametrize(
    ("settings", "between_keys"),
    [(VARIABLE, 0), (CONSTANT, FPS), (CONSTANT | {"g": str(FPS)}, 0)],
)
def test_a_quiet_stream_is_decoded_no_further_than_a_second_before_its_key_frames(
    tmp_path, settings, between_keys
):
    short, longer = (slept_through(encoded(tmp_path / f"{n}.mp4", script(n), settings)) for n in (81, 121))
    keys = 40 // int(settings.get("g", 2 * FPS))
    assert len(longer[0]) - len(short[0]) == keys
    refining = 2 * (settings is VARIABLE)  # The first packets after a key frame may add detail to it.
    assert 0 <= (longer[1] - short[1]) / keys - (1 + between_keys) <= refining


def test_filler_is_not_taken_for_content(tmp_path):
    path = encoded(tmp_path / "a.ts", [view()] * 121, PADDED | {"qmin": "25"})
    assert path.stat().st_size > 4e6
    assert slept_through(path)[1] < 50


def test_no_more_than_the_limit_is_held_back(tmp_path):
    passed, decoded = slept_through(encoded(tmp_path / "a.mp4", [view()] * 170, VARIABLE | {"g": "1000"}))
    assert 100 not in passed and MOST_PACKETS in passed and decoded == 170


def test_a_stream_with_intra_refresh_stays_awake(tmp_path):
    passed, _ = slept_through(encoded(tmp_path / "a.mp4", script(100, 70), VARIABLE | {"intra-refresh": "1"}))
    assert set(range(45, 100)) <= set(passed)


def feed_of(camera, faults, **options):
    options = RtspOptions(url=camera.url, **options)
    feed = Live("front", options, options.build(None), faults)
    feed.start()
    return closing(feed)


@long
@needs_rtsp
@pytest.mark.parametrize("encoder", ["libx264", "libx265"])
@pytest.mark.parametrize("settings", [VARIABLE, CONSTANT])
def test_a_sleeping_node_names_a_brief_visitor_and_stays_healthy(tmp_path, settings, encoder):
    with RtspCamera(tmp_path, encoded(tmp_path / "a.mp4", script(100, 90), settings, encoder)) as camera:
        config, events = configured(tmp_path, camera={"front": {"url": camera.url}}), []
        enrol(config, "Ada")
        node = Node(config)
        subscribe(node, events.append)
        with node:
            until(lambda: node.health().cameras["front"].asleep, 30)
            events.clear()
            until(lambda: ("left", "Ada") in said(events), 30)
            assert said(events) == [("recognized", "Ada"), ("left", "Ada")]
            health = node.health()
    assert health.ok and health.cameras["front"].online and not health.cameras["front"].reconnects


@long
@needs_rtsp
def test_whoever_watches_wakes_a_camera_and_a_doors_never_sleeps(tmp_path):
    with RtspCamera(tmp_path, encoded(tmp_path / "a.mp4", script(60), VARIABLE)) as camera:
        cameras = {name: {"url": camera.url} for name in ("console", "command", "door", "off")}
        cameras["off"]["sleep"] = False
        config = configured(
            tmp_path,
            camera=cameras,
            door={"front": {"camera": "door", "allow": ["staff"], "without_liveness": True}},
        )

        def asleep():
            return {name for name, health in node.health().cameras.items() if health.asleep}

        with Node(config) as node:
            until(lambda: len(asleep()) >= 2, 30)
            time.sleep(2)
            assert asleep() == {"console", "command"}
            node.newest("console")
            asked_s = time.monotonic()
            with closing(camera_frames(config, "command")) as frames:
                times = [next(frames).monotonic_s for _ in range(5)]
            assert times[0] >= asked_s and times[-1] - times[0] < 4
            until(lambda: not asleep(), 2)


@long
@needs_rtsp
def test_a_camera_that_stalls_while_asleep_is_noticed(tmp_path):
    faults = Faults()
    with (
        RtspCamera(tmp_path, encoded(tmp_path / "a.mp4", script(60), VARIABLE)) as camera,
        feed_of(camera, faults, timeout_s=1.5) as feed,
    ):
        until(lambda: feed.asleep, 30)
        frames = feed.frames
        until(lambda: feed.check() or feed.frames >= frames + 2, 10)
        assert (feed.online, feed.outages, faults.current()) == (True, 0, {}), "key frames are 2 s apart"
        camera.stall()
        try:
            until(lambda: feed.check() or not feed.online, 5)
        finally:
            camera.resume()
        assert "1.5 s" in faults.current()["camera front"]


@long
@needs_rtsp
def test_a_camera_that_freezes_while_asleep_is_noticed(tmp_path):
    faults, frozen = Faults(), [view()] * 40
    with (
        RtspCamera(tmp_path, encoded(tmp_path / "a.mp4", frozen, VARIABLE)) as camera,
        feed_of(camera, faults, frozen_after_s=5) as feed,
    ):
        until(lambda: feed.asleep, 30)
        until(lambda: faults.current() == {"camera front": "its picture is frozen"}, 20)
