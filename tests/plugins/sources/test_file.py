import subprocess

import cv2
import numpy as np
import pytest

from edged import testing
from edged.api import Unavailable, UserError
from edged_plugins.sources.file import FileOptions
from support.scenes import huge_jpeg, view
from support.servers import needs_rtsp, write_video


class TestContract(testing.SourceContract):
    @pytest.fixture(scope="class")
    @classmethod
    def options(cls, tmp_path_factory):
        return FileOptions(url=str(write_video(tmp_path_factory.mktemp("video") / "a.mp4", [view()] * 3)))


@pytest.mark.parametrize("name", ["a.mp4", "Зоя 10:30 #1 100%.mkv", "raw.h264"])
def test_a_video_gives_every_frame_in_bgr_on_its_own_clock(read, tmp_path, name):
    red = np.full((90, 150, 3), (0, 0, 255), np.uint8)
    frames = read(write_video(tmp_path / name, [red] * 6, fps=5), most=None)
    assert [frame.index for frame in frames] == list(range(6))
    assert [frame.monotonic_s for frame in frames] == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 1])
    assert frames[0].luma.shape == (90, 150)
    assert frames[0].bgr[40, 40] == pytest.approx([0, 0, 255], abs=6)


@needs_rtsp
def test_a_phone_video_stored_sideways_is_upright(read, tmp_path):
    upright = view("Ada")
    stored = write_video(tmp_path / "stored.mp4", [cv2.rotate(upright, cv2.ROTATE_90_CLOCKWISE)] * 2)
    tagged = ["-metadata:s:v", "rotate=90", "-metadata", b"title=caf\xe9", tmp_path / "phone.mp4"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", stored, "-c", "copy", *tagged], check=True)
    frame = read("phone.mp4")[0]
    if frame.bgr.shape != upright.shape and b"rotat" not in _probed(tmp_path / "phone.mp4"):
        pytest.skip("this ffmpeg has dropped the `rotate` tag")
    assert cv2.absdiff(frame.bgr, upright).mean() < 4
    assert np.corrcoef(frame.luma.ravel(), upright[..., 1].ravel())[0, 1] > 0.99


def _probed(path):
    return subprocess.run(["ffmpeg", "-i", path], capture_output=True).stderr


def test_a_folder_plays_in_natural_order_and_reports_what_it_could_not_read(tmp_path):
    for number in (1, 2, 10):
        cv2.imwrite(str(tmp_path / f"frame{number}.png"), np.full((8, 8, 3), number, np.uint8))
    for clutter in (".DS_Store", "Thumbs.db", "frame3.jpg"):
        (tmp_path / clutter).write_bytes(b"no picture")
    seen = []
    with pytest.raises(UserError, match="1 of 4 files"):
        for frame in FileOptions(url=str(tmp_path)).build(None).frames():
            seen.append((frame.index, frame.bgr[0, 0, 0]))
    assert seen == [(0, 1), (1, 2), (3, 10)]


@pytest.mark.parametrize("content", [b"", b"hello" * 1000, huge_jpeg()], ids=["empty", "text", "vast"])
def test_what_is_no_usable_video_is_refused_by_name(read, tmp_path, content):
    (tmp_path / "clip").write_bytes(content)
    with pytest.raises(UserError, match="clip: "):
        read("clip")


def test_an_address_without_its_scheme_keeps_its_password_out_of_the_error(read):
    with pytest.raises(UserError, match="starts with rtsp://") as caught:
        read("cam_user:hunter2@camera/stream")
    assert "hunter2" not in str(caught.value)


def test_an_unplugged_usb_camera_may_come_back(read):
    with pytest.raises(Unavailable, match="does not exist"):
        read("/dev/v4l/by-id/not-plugged-in")


@needs_rtsp
@pytest.mark.parametrize(
    ("size", "flag", "name"),
    [
        ((160, 240), "-vf setsar=2/1 -preset ultrafast", "video.ts"),
        ((320, 120), "-c copy -aspect 4:3", "container.mkv"),
        ((160, 240), "-vf setsar=2/1 -q:v 2", "jpeg.avi"),
    ],
)
def test_a_stream_that_says_it_is_stretched_gets_square_pixels(read, tmp_path, size, flag, name):
    squeezed = write_video(
        tmp_path / "a.mp4", [cv2.resize(view("Ada"), size, interpolation=cv2.INTER_AREA)] * 2
    )
    subprocess.run(["ffmpeg", "-v", "error", "-i", squeezed, *flag.split(), tmp_path / name], check=True)
    frame = read(name)[0]
    assert frame.luma.shape == (240, 320)
    assert cv2.absdiff(frame.bgr, view("Ada")).mean() < 4
