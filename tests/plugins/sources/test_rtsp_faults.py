from contextlib import closing, suppress
from itertools import islice

import av
import numpy as np
import pytest

from edged.api import Unavailable
from edged.health import Faults
from edged.runtime.feeds import Live, LossMeter
from edged_plugins.sources._decoding import Decoder
from edged_plugins.sources._streaming import WAITING, Stream, digest_algorithm
from edged_plugins.sources.network import RtspOptions
from support.rtsp import ScriptedRtspCamera, access_units
from support.scenes import view
from support.servers import until, write_video


@pytest.fixture(scope="module")
def units(tmp_path_factory):
    """A key frame, and then 19 that depend on it."""
    path = tmp_path_factory.mktemp("units") / "ada.h264"
    return access_units(write_video(path, [view("Ada") for _ in range(20)], key_frame_every=20))


def stream(url, clock, **options):
    return Stream(RtspOptions(url=url, **options), {"rtsp_transport": "tcp", "probesize": "32"}, clock)


@pytest.mark.parametrize("password", ["wrong", "wr%41ng"])
def test_a_refused_password_never_reaches_the_five_tries_that_lock_a_camera(units, password):
    now_s, refused_s = 0, []
    with ScriptedRtspCamera(units, password="right") as camera:
        source = stream(camera.url.replace("://", f"://admin:{password}@"), lambda: now_s)
        for now_s in range(0, 2 * 3600, 5):
            with suppress(Unavailable):
                next(source.frames())
            refused_s += [now_s] * (camera.refusals - len(refused_s))
    assert len(refused_s) >= 6, "it never gives up"
    assert np.subtract(refused_s[4:], refused_s[:-4]).min() > 30 * 60


def test_a_corrected_password_file_is_tried_at_once(units, tmp_path):
    (file := tmp_path / "password").write_text("wrong")
    with ScriptedRtspCamera(units, password="right") as camera:
        source = RtspOptions(url=camera.url, username="admin", password_file=str(file)).build(None)
        with pytest.raises(Unavailable, match="refused"):
            next(source.frames())
        file.write_text("right")
        with closing(source.frames()) as frames:
            assert next(frames).luma.shape == (240, 320)


@pytest.mark.parametrize("offered", [["SHA-256"], ["MD5", "SHA-256"]])
def test_sha_256_digest_works_or_is_named_as_the_cause(read, units, offered):
    with ScriptedRtspCamera(units, password="right", algorithms=offered) as camera:
        assert digest_algorithm(RtspOptions(url=camera.url)) == "SHA-256"
        if int(av.__version__.split(".")[0]) >= 19:
            assert len(read(camera.url, username="admin", password="right")) == 2
        else:
            with pytest.raises(Unavailable, match="asks for SHA-256 Digest"):
                read(camera.url, username="admin", password="right")
    assert camera.refusals == 0


@pytest.mark.parametrize("lost", [0, 0.1])
def test_heavy_packet_loss_is_noticed(read, units, lost):
    random, meter = np.random.default_rng(0), LossMeter()
    with ScriptedRtspCamera(units * 6, 300, lambda number: number > 30 and random.random() < lost) as camera:
        frames = read(camera.url, 60)
    for frame in frames:
        frame.monotonic_s = frame.index / 5
    assert any(map(meter.is_heavy, frames)) == bool(lost)


def test_a_long_wait_for_a_key_frame_is_called_that_and_waited_out(units):
    with ScriptedRtspCamera(units[1:] * 10 + units * 30, fps=100) as camera:
        options, faults = RtspOptions(url=camera.url, timeout_s=0.3), Faults()
        feed = Live("front", options, options.build(None), faults)
        feed.start()
        with closing(feed):
            until(lambda: feed.check() or faults.current() == {"camera front": WAITING}, 10)
            until(lambda: feed.check() or (feed.online and not faults.current()), 10)
            assert camera.plays == 1


def test_a_large_stream_joined_between_key_frames_gets_threads(tmp_path):
    large = access_units(write_video(tmp_path / "a.h264", [np.zeros((1440, 2560, 3), np.uint8)] * 3))
    with ScriptedRtspCamera(large[1:] * 3 + large * 20, fps=100) as camera:
        settings = {"rtsp_transport": "tcp", "probesize": "32", "fpsprobesize": "0"}
        with av.open(camera.url, options=settings, timeout=20) as container:
            decoder = Decoder(container)
            assert not decoder.threaded
            pictures = list(islice(filter(None, decoder.pictures(container)), 3))
            assert decoder.threaded and decoder.codec.thread_type.name == "AUTO"
    assert [picture.key_frame for picture in pictures] == [True, False, False]
