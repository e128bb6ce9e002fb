import subprocess
from functools import partial

import cv2
import pytest

from edged.api import Unavailable
from support.scenes import huge_jpeg, jpeg, view
from support.servers import HttpCamera, certificate, needs_openssl, needs_rtsp, write_video


def ada():
    return jpeg(view("Ada"))


def shows_ada(frames):
    return len(frames) == 2 and all(cv2.absdiff(frame.bgr, view("Ada")).mean() < 4 for frame in frames)


@pytest.mark.parametrize("path", ["mjpeg", "snapshot?channel=1", "clip.ts"])
@pytest.mark.parametrize("scheme", ["Basic", "Digest"])
def test_each_kind_of_address_works_with_each_kind_of_login(read, tmp_path, path, scheme):
    write_video(tmp_path / "clip.ts", [view("Ada")] * 5)
    with HttpCamera(ada, tmp_path, ("admin", "p@ss/w#rd%41"), scheme) as camera:
        assert shows_ada(read(camera.url.replace("://", "://admin:p@ss/w#rd%41@") + f"/{path}", fps=30))
    assert {given.split()[0] for given in camera.authorizations if given} == {scheme}


@needs_rtsp
def test_hls_plays_at_its_own_pace(read, tmp_path):
    video = write_video(tmp_path / "clip.mp4", [view("Ada")] * 10)
    subprocess.run(["ffmpeg", "-v", "error", "-i", video, "-c", "copy", tmp_path / "live.m3u8"], check=True)
    with HttpCamera(folder=tmp_path, login=("admin", "secret")) as camera:
        frames = read(f"{camera.url}/live.m3u8", 10, username="admin", password="secret")
    assert shows_ada(frames[:2])
    assert frames[-1].monotonic_s - frames[0].monotonic_s > 0.4


@pytest.mark.parametrize(
    ("path", "picture", "fault"),
    [
        ("nowhere", ada, "HTTP 404 Not Found"),
        ("index.html", ada, "web page"),
        ("silent", ada, "no answer for 0.3 s"),
        ("snapshot", lambda: b"Camera busy", "not a picture"),
        ("mjpeg", lambda: b"Camera busy", "not JPEG"),
        ("snapshot", huge_jpeg, "limit of 20 megapixels"),
        ("mjpeg", partial(huge_jpeg, 8000), "limit of 20 megapixels"),
    ],
)
def test_each_fault_is_named(read, tmp_path, path, picture, fault):
    (tmp_path / "index.html").write_text("<p>Log in")
    hurried = {"timeout_s": 0.3} if path in ("silent", "mjpeg") else {}
    with HttpCamera(picture, tmp_path) as camera, pytest.raises(Unavailable, match=fault):
        read(f"{camera.url}/{path}", **hurried)


@pytest.mark.parametrize("path", ["snapshot", "mjpeg"])
def test_a_picture_without_end_is_cut_off(read, path):
    with (
        HttpCamera(lambda: ada()[:-2] + bytes(30 * 2**20)) as camera,
        pytest.raises(Unavailable, match="limit of 10 MB"),
    ):
        read(f"{camera.url}/{path}", timeout_s=30)


def test_a_wrong_password_is_called_that(read):
    with (
        HttpCamera(ada, login=("admin", "right")) as camera,
        pytest.raises(Unavailable, match="refused the user name or password"),
    ):
        read(f"{camera.url}/mjpeg", username="admin", password="wrong")


@needs_openssl
@pytest.mark.parametrize("path", ["mjpeg", "clip.ts"])
def test_https_is_verified(read, tmp_path, path):
    write_video(tmp_path / "clip.ts", [view("Ada")] * 5)
    files = certificate(tmp_path, "camera")
    with HttpCamera(ada, tmp_path, tls=files) as camera:
        with pytest.raises(Unavailable, match="certificate"):
            read(f"{camera.url}/{path}")
        assert shows_ada(read(f"{camera.url}/{path}", ca_file=str(files[0])))
        assert shows_ada(read(f"{camera.url}/{path}", verify_tls=False))
