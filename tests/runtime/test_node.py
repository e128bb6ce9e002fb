import threading
import time
import urllib.request
from contextlib import closing
from itertools import islice

import cv2
import pytest

from edged.api import UserError
from edged.calibration.curve import LEVELS
from edged.calibration.store import OUTDATED, SITE_FILE, Calibration, Fit
from edged.gallery import Gallery
from edged.runtime import Node
from edged.runtime.frame_server import camera_frames, daemon_is_running
from support.scenes import (
    STRANGER,
    Scripted,
    ScriptedView,
    configured,
    detector_that,
    enrol,
    said,
    sink_that,
    subscribe,
    view,
    visit,
)
from support.servers import free_port, until, write_video


def heard_by(node):
    events = []
    subscribe(node, events.append)
    return events


def test_several_cameras_work_at_once_though_one_is_dead_at_boot(tmp_path):
    cameras = {"dead": {"url": f"rtsp://127.0.0.1:{free_port()}/"}}
    cameras |= {who: Scripted(script=ScriptedView(who)) for who in ("Ada", "Ben", STRANGER)}
    config = configured(tmp_path, camera=cameras, visit={"unknown_after_s": 0.3})
    for name in ("Ada", "Ben"):
        enrol(config, name)
    node = Node(config)
    events = heard_by(node)
    with node:
        until(lambda: {("recognized", "Ada"), ("recognized", "Ben"), ("unknown", None)} <= set(said(events)))
        until(lambda: STRANGER in {event.camera for event in events})
        assert until(lambda: node.health().troubles) == {"camera dead": "Connection refused"}
        assert [camera.online for camera in node.health().cameras.values()] == [False, True, True, True]
    assert all(event.person.name == event.camera for event in events if event.person)
    left = [event.visit for event in events if event.event_type == "left"]
    assert sorted(left) == sorted({event.visit for event in events})


def test_a_running_node_follows_the_gallery(tmp_path):
    config = configured(tmp_path, camera={"front": Scripted(script=(stage := ScriptedView()))})
    with Node(config) as node:
        events = heard_by(node)
        ada = enrol(config, "Ada")
        until(lambda: node.health().people == 1)
        stage.who = "Ada"
        until(lambda: ("recognized", "Ada") in said(events))
        with closing(Gallery(config.data_dir)) as gallery:
            gallery.remove(ada)
        until(lambda: node.health().people == 0)
        stage.who = None
        until(lambda: ("left", "Ada") in said(events))
        events.clear()
        stage.who = "Ada"
        until(lambda: node.newest("front").looks)
    assert not any(event.person for event in events)


def test_health_tells_of_a_calibration_from_another_version(tmp_path):
    config = configured(tmp_path, camera={"front": Scripted(script=ScriptedView())})
    with Node(config) as node:
        assert "calibration" not in node.health().troubles
        older = node.recogniser.stages[0].fingerprint[:-12] + "0" * 12
    Calibration(fits={older: Fit(label="site", knots=tuple(LEVELS))}).write(config.data_dir / SITE_FILE)
    with Node(config) as node:
        assert node.health().troubles["calibration"] == OUTDATED


def test_dark_and_flashing_frames_give_a_stranger_no_name(tmp_path):
    gains = [1, 0.06, 1, 6, 0.06, 6] * 6
    frames = [cv2.convertScaleAbs(view(STRANGER), alpha=gain) for gain in gains]
    config = configured(tmp_path, camera={"front": {"url": str(write_video(tmp_path / "a.mp4", frames))}})
    for name in ("Ada", "Ben"):
        enrol(config, name)
    node = Node(config)
    events = heard_by(node)
    with node:
        assert node.wait()
    assert set(said(events)) == {("unknown", None), ("left", None)}


@pytest.mark.parametrize("fault", ["throws", "hangs"])
def test_a_faulty_detector_is_reported_and_recognition_comes_back(tmp_path, fault):
    armed, done = threading.Event(), threading.Event()

    def misbehave():
        if armed.is_set():
            armed.clear()
            return done.wait() if fault == "hangs" else 1 / 0
        return None

    cameras = {"front": Scripted(script=(stage := ScriptedView()))}
    config = configured(tmp_path, camera=cameras, detector=detector_that(misbehave))
    enrol(config, "Ada")
    with Node(config, hang_s=1.5) as node:
        events = heard_by(node)
        armed.set()
        stage.who = "Ada"
        expected = "has not returned" if fault == "hangs" else "ZeroDivisionError"
        until(lambda: expected in node.health().troubles.get("pipeline front", ""))
        until(lambda: ("recognized", "Ada") in said(events))
    done.set()


def test_a_pipeline_that_hangs_again_and_again_shows_no_progress_and_the_node_still_closes(tmp_path):
    done, cameras = threading.Event(), {"front": Scripted(script=ScriptedView("Ada"))}
    stuck = []
    config = configured(
        tmp_path, camera=cameras, detector=detector_that(lambda: stuck.append(1) or done.wait())
    )
    with Node(config, hang_s=0.2) as node:
        until(lambda: len(stuck) == 3 or time.monotonic() - node.progress_s > 5)
        hung_s = time.monotonic()
        time.sleep(0.6)
        assert node.progress_s < hung_s and len(stuck) <= 3
    done.set()


def test_a_sink_that_throws_or_hangs_holds_up_no_other(tmp_path):
    good, done = [], threading.Event()
    sinks = {"throws": lambda _: 1 / 0, "hangs": lambda _: done.wait(), "good": good.append}
    cameras = {"front": Scripted(script=ScriptedView(STRANGER))}
    sinks = {name: sink_that(act) for name, act in sinks.items()}
    config = configured(tmp_path, camera=cameras, sink=sinks, visit={"unknown_after_s": 0.1})
    with Node(config, hang_s=1) as node:
        until(lambda: {"sink throws", "sink hangs"} <= set(node.health().troubles))
        until(lambda: good)
        for _ in range(1200):
            node.bus.event(good[0])
        assert node.health().dropped >= 200
        assert node.failed
    done.set()


def test_a_command_borrows_turned_frames_from_the_camera_that_the_node_holds(tmp_path):
    deep = tmp_path / ("deep" * 30)
    config = configured(deep, camera={"front": Scripted(script=(stage := ScriptedView("Ada")), rotate=90)})
    with Node(config), closing(camera_frames(config, "front")) as frames:
        assert daemon_is_running(config)
        first, second = islice(frames, 2)
        assert stage.opened == 1
    assert first.monotonic_s < second.monotonic_s
    assert cv2.absdiff(second.bgr, cv2.rotate(view("Ada"), cv2.ROTATE_90_CLOCKWISE)).max() < 4
    assert not daemon_is_running(config)
    assert next(camera_frames(config, "front")).bgr.shape == (320, 240, 3)
    assert stage.opened == 2
    with pytest.raises(UserError, match="did you mean 'front'"):
        next(camera_frames(config, "fornt"))


def test_metrics_count_on_loopback_and_name_nobody(tmp_path):
    cameras, port = {"front": {"url": str(write_video(tmp_path / "a.mp4", visit("Ada")))}}, free_port()
    config = configured(tmp_path, camera=cameras, metrics={"port": port})
    assert config.metrics.host == "127.0.0.1"
    enrol(config, "Ada")
    with Node(config) as node:
        node.wait()
        text = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        with Node(config) as second:
            assert second.wait(60) and second.health().cameras["front"].frames == 22
            assert "cannot listen" in second.health().troubles["metrics"]
    assert 'edged_events_total{camera="front",event_type="recognized"} 1.0' in text
    assert 'edged_frames_total{camera="front"} 22.0' in text
    assert "edged_people 1.0" in text and "Ada" not in text


def test_a_dropped_connection_does_not_end_the_visit(tmp_path):
    stage, events = ScriptedView("Ada"), []
    config = configured(tmp_path, camera={"front": Scripted(script=lambda: islice(stage(), 5))})
    enrol(config, "Ada")
    node = Node(config)
    subscribe(node, events.append)
    with node:
        until(lambda: events and stage.opened >= 4)
    assert said(events) == [("recognized", "Ada"), ("left", "Ada")]
