"""The makers' programs need their hardware, so a script stands in for them."""

import psutil
import pytest

from edged.api import Unavailable
from support.scenes import jpeg, view


@pytest.fixture
def program(tmp_path):
    def program(script):
        (tmp_path / "picture").write_bytes(jpeg(view("Ada")))
        path = tmp_path / "program"
        path.write_text(f'#!/bin/sh\ncd "{tmp_path}"\necho $$ >pid\necho "$@" >arguments\n{script}\n')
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


def test_the_programs_last_words_explain_its_failure(read, program):
    with pytest.raises(Unavailable, match=r"stopped: ERROR: \*\*\* no cameras available"):
        read("rpicam:0", program=program("echo INFO >&2; echo 'ERROR: *** no cameras available' >&2"))


def test_a_program_that_stalls_is_given_up(read, program):
    with pytest.raises(Unavailable, match="sends no pictures"):
        read("rpicam:0", program=program("exec sleep 60"), timeout_s=0.05)


def test_a_missing_program_is_named(read, tmp_path):
    with pytest.raises(Unavailable, match=r"cannot run .*absent: No such file"):
        read("nvargus:0", program=str(tmp_path / "absent"))
