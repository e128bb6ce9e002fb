import threading
import time
from contextlib import contextmanager
from itertools import count

import numpy as np
import pytest

from edged.api import Frame, Unavailable
from edged.health import Faults
from edged.runtime.feeds import FrozenFrameDetector, Live
from edged_plugins.sources.file import FileOptions
from support.scenes import Scripted, ScriptedView, view
from support.servers import until, write_video


@contextmanager
def live(script, **options):
    source, faults = Scripted(script=script, **options), Faults()
    feed = Live("front", source, source, faults)
    feed.start()
    try:
        yield feed, faults
    finally:
        feed.close()


def test_frames_that_queue_behind_slow_recognition_give_way_to_the_newest():
    done = threading.Event()

    def script():
        yield from (Frame(view(), time.monotonic()) for _ in range(50))
        done.wait()

    with live(script) as (feed, _):
        until(lambda: feed.frames == 50)
        assert (feed.take(1).index, feed.take(0), feed.skipped) == (49, None, 49)
    done.set()


def test_a_repeated_picture_is_offline_and_reopened_until_it_moves_again():
    stuck, opened, moving = view(), [], threading.Event()

    def script():
        opened.append(True)
        for index in count():
            yield Frame(view() if moving.is_set() else stuck, time.monotonic(), index)
            time.sleep(0.01)

    with live(script, frozen_after_s=0.1) as (feed, faults):
        until(lambda: len(opened) >= 3)
        assert (feed.online, feed.outages) == (False, 1)
        assert faults.current() == {"camera front": "its picture is frozen"}
        moving.set()
        until(lambda: feed.online and not faults.current())


def test_a_dead_camera_is_retried_ever_more_slowly_and_its_password_is_not_logged(caplog):
    tried_s = []

    def script():
        tried_s.append(time.monotonic())
        raise OSError("cannot open rtsp://admin:hunter2@camera/stream?token=hunter2")

    with live(script) as (feed, _):
        until(lambda: len(tried_s) >= 3)
    assert (np.diff(tried_s[:3]) >= [0.5, 1]).all()
    assert feed.online is False
    assert [line for line in caplog.messages if "OSError" in line] == [
        "camera front: OSError: cannot open rtsp://camera"
    ]


def test_a_driver_that_blocks_for_good_is_reported_and_replaced():
    stage, done = ScriptedView(), threading.Event()

    def script():
        frames = stage()
        yield next(frames)
        if stage.opened == 1:
            done.wait()
            raise Unavailable("far too late")
        yield from frames

    with live(script, timeout_s=0.22) as (feed, faults):
        until(lambda: feed.check() or feed.outages)
        until(lambda: feed.check() or feed.frames > 2)
        done.set()
        until(lambda: feed.frames > 5)
        assert feed.online and not faults.current()


def longest_staleness_s(frames):
    freeze = FrozenFrameDetector()
    return max(freeze.stale_for_s(frame) for frame in frames)


def test_a_frozen_picture_is_noticed_through_a_codec_and_a_still_scene_is_not(tmp_path):
    def played(name, frames):
        return FileOptions(url=str(write_video(tmp_path / name, frames))).build(None).frames()

    assert longest_staleness_s(played("frozen.mp4", [view("Ada")] * 100)) > 6
    assert longest_staleness_s(played("still.mp4", [view("Ada") for _ in range(100)])) < 1.5


@pytest.mark.long
@pytest.mark.parametrize("name", ["cars", "people-from-behind", "man-alone"])
def test_real_footage_is_never_taken_for_frozen(data_sets, name):
    frames = FileOptions(url=str(data_sets / "video" / f"{name}.mp4")).build(None).frames()
    assert longest_staleness_s(frames) < 5
