import base64
import hashlib
import time
from itertools import count
from urllib.parse import quote

import av
import cv2
import pytest

from edged.api import Unavailable
from edged_plugins.sources._streaming import Stream
from edged_plugins.sources.network import RtspOptions
from support.scenes import view
from support.servers import RtspCamera, certificate, free_port, needs_openssl, needs_rtsp, write_video

pytestmark = needs_rtsp
PASSWORD = "p@ss/word#?[1] +%41é"  # MediaMTX itself cannot take a colon.


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("rtsp") / "ada.mp4", [view("Ada") for _ in range(60)], 30, 3)


@pytest.fixture(scope="module")
def camera(video):
    hashed = base64.b64encode(hashlib.sha256(PASSWORD.encode()).digest()).decode()
    with RtspCamera(video.parent, video, ("admin", f"sha256:{hashed}")) as camera:
        yield camera


def with_login(camera, password):
    return camera.url.replace("://", f"://admin:{password}@")


@pytest.mark.parametrize("typed", [pytest.param(PASSWORD, marks=pytest.mark.long), quote(PASSWORD, safe="")])
def test_symbols_in_a_password_connect_raw_or_encoded(read, camera, typed):
    assert cv2.absdiff(read(with_login(camera, typed))[1].bgr, view("Ada")).mean() < 4


def test_the_login_may_be_given_apart(read, camera):
    assert read(camera.url, username="admin", password=PASSWORD)[0].luma.shape == (240, 320)


def test_each_fault_is_named_and_the_password_is_not(read, camera, capfd):
    right = with_login(camera, quote(PASSWORD, safe=""))
    for url, fault in {
        camera.url: "refused the user name or password",
        f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/": "Connection refused",
        right.replace("stream", "other"): "400 Bad Request|no stream at this path",
    }.items():
        with pytest.raises(Unavailable, match=fault) as caught:
            read(url)
        assert "admin" not in str(caught.value)
    assert capfd.readouterr() == ("", "")


def test_a_stall_gives_no_stale_frame(camera):
    options = RtspOptions(url=camera.url, username="admin", password=PASSWORD, timeout_s=1.5)
    frames = options.build(None).frames()
    next(frames)
    camera.stall()
    try:
        stalled_s = time.monotonic()
        with pytest.raises(Unavailable, match=r"no answer for 1\.5 s"):
            for frame in frames:
                assert frame.monotonic_s - stalled_s < 1.5
    finally:
        camera.resume()


@needs_openssl
def test_an_encrypted_stream_is_verified(read, video, tmp_path):
    (cert, key), port = certificate(tmp_path, "camera"), free_port()
    settings = {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{port}"}
    settings |= {"rtspServerCert": str(cert), "rtspServerKey": str(key)}
    url = f"rtsps://127.0.0.1:{port}/stream"
    with RtspCamera(tmp_path, video, settings=settings):
        with pytest.raises(Unavailable, match="ca_file"):
            read(url)
        assert read(url, ca_file=str(cert))
        assert read(url, verify_tls=False)


def played(container, clock, **options):
    return Stream(RtspOptions(url="rtsp://127.0.0.1/", **options), {}, clock).play(container)


def test_a_stream_that_is_never_caught_up_with_is_given_up(tmp_path):
    """Data is always waiting, as in a socket that fills faster than it is decoded."""
    ticks = count()
    with (
        av.open(str(write_video(tmp_path / "raw.h264", [view()] * 40))) as container,
        pytest.raises(Unavailable, match="substream"),
    ):
        list(played(container, lambda: next(ticks) / 1000, timeout_s=0.05))
