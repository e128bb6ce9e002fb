"""The makers' programs need their hardware, so a script stands in for them."""

import re

import psutil
import pytest

from edged.api import Unavailable
from support.scenes import jpeg, view


@pytest.fixture
def program(tmp_path):
    def program(script, listing=""):
        (tmp_path / "listing").write_text(listing)
        (tmp_path / "picture").write_bytes(jpeg(view("Ada")))
        path = tmp_path / "program"
        lists = '[ "$1" = --list-cameras ] && exec cat listing'
        path.write_text(
            f'#!/bin/sh\ncd "{tmp_path}"\n{lists}\necho $$ >pid\necho "$@" >arguments\n{script}\n'
        )
        path.chmod(0o755)
        return str(path)

    return program


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("rpicam:1", ["--camera 1 --width 640 --height 720", "-t 0 -n --codec mjpeg", "--flush -o - extra"]),
        ("nvargus:1", ["nvarguscamerasrc sensor-id=1 extra !", "width=640,height=720,framerate=15/1"]),
    ],
)
def test_pictures_are_read_past_the_chatter_and_the_program_is_ended(read, program, tmp_path, url, expected):
    chatty = program("trap '' TERM\nwhile :; do echo ARGUS; seq 30000 >&2; cat picture; sleep 0.06; done")
    frames = read(url, program=chatty, width=640, arguments=["extra"])
    assert [frame.bgr.shape for frame in frames] == [(240, 320, 3)] * 2
    assert all(part in (tmp_path / "arguments").read_text() for part in expected)
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


LISTING = """Available cameras
-----------------
0 : imx219 [3280x2464 10-bit RGGB] (/base/soc/i2c0mux/i2c@1/imx219@10)
    Modes: 'SRGGB10_CSI2P' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
                             1640x1232 [41.85 fps - (0, 0)/3280x2464 crop]
                             1920x1080 [47.57 fps - (680, 692)/1920x1080 crop]
                             3280x2464 [21.19 fps - (0, 0)/3280x2464 crop]

1 : imx708 [4608x2592 10-bit RGGB] (/base/soc/i2c0mux/i2c@1/imx708@1a)
    Modes: 'SRGGB10_CSI2P' : 1536x864 [120.13 fps - (768, 432)/3072x1728 crop]
                             2304x1296 [56.03 fps - (0, 0)/4608x2592 crop]
                             4608x2592 [14.35 fps - (0, 0)/4608x2592 crop]
"""


@pytest.mark.parametrize(
    ("url", "options", "mode"),
    [
        ("rpicam:0", {}, "1640:1232"),
        ("rpicam:1", {}, "2304:1296"),
        ("rpicam:0", {"width": 1920, "height": 1080}, "3280:2464"),
        ("rpicam:0", {"width": 1920, "height": 1080, "fps": 30}, "1640:1232"),
        ("rpicam:1", {"fps": 100}, "1536:864"),
        ("rpicam:1", {"arguments": ["--mode", "1536:864"]}, "1536:864"),
    ],
)
def test_a_pi_camera_shows_its_whole_view(read, program, tmp_path, url, options, mode):
    read(url, 1, program=program("cat picture", LISTING), **options)
    assert re.findall(r"--mode (\S+)", (tmp_path / "arguments").read_text()) == [mode]


def test_the_programs_last_words_explain_its_failure(read, program):
    with pytest.raises(Unavailable, match=r"stopped: ERROR: \*\*\* no cameras available"):
        read("rpicam:0", program=program("echo INFO >&2; echo 'ERROR: *** no cameras available' >&2"))


def test_a_program_that_stalls_is_given_up(read, program):
    with pytest.raises(Unavailable, match="sends no pictures"):
        read("rpicam:0", program=program("exec sleep 60"), timeout_s=0.05)


def test_a_missing_program_is_named(read, tmp_path):
    with pytest.raises(Unavailable, match=r"cannot run .*absent: No such file"):
        read("nvargus:0", program=str(tmp_path / "absent"))


def test_a_jetson_cameras_own_complaint_explains_its_failure(read, program):
    complaint = "ARGUS_ERROR: Error generated. execute: 947 Frame Rate specified is greater than supported"
    script = f"echo '{complaint}'; echo 'ARGUS_ERROR: InvalidState.'; echo 'NvBufSurfaceFromFd Failed.' >&2"
    with pytest.raises(Unavailable, match=r"Frame Rate specified is greater than supported$"):
        read("nvargus:0", program=program(script))
