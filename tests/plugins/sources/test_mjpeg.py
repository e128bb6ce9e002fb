import time
from itertools import islice

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged_plugins.sources._mjpeg import Splitter, mjpeg_frames
from edged_plugins.sources.usb import Usb, UsbOptions
from support.scenes import jpeg, view

SMALL = view("Ada")[100:124, 140:164]
PLAIN = jpeg(SMALL)
WITH_THUMBNAIL = PLAIN[:2] + b"\xff\xe1" + (len(PLAIN) + 2).to_bytes(2, "big") + PLAIN + PLAIN[2:]
PROGRESSIVE = cv2.imencode(".jpg", SMALL, [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])[1].tobytes()
between = st.sampled_from([b"", b"\r\n--frame\r\n\r\n", b"GST_ARGUS: Running\n", b"\xff", b"\0\xff\xd9"])


@given(
    st.lists(st.tuples(between, st.sampled_from([PLAIN, WITH_THUMBNAIL, PROGRESSIVE])), max_size=4),
    st.integers(1, 3000),
)
def test_pictures_come_out_whole_however_the_stream_is_cut(parts, size):
    stream, splitter = b"".join(junk + picture for junk, picture in parts), Splitter()
    found = [one for at in range(0, len(stream), size) for one in splitter.feed(stream[at : at + size])]
    assert found == [picture for _, picture in parts]


@given(st.integers(0, len(PLAIN)))
def test_the_stream_recovers_from_a_picture_that_was_cut_short(length):
    assert list(Splitter().feed(PLAIN[:length] + PLAIN * 120))[-1] == PLAIN


def test_of_pictures_that_piled_up_only_the_newest_is_decoded():
    (frame,) = mjpeg_frames([PLAIN * 5 + jpeg(view())], 5)
    assert frame.bgr.shape == (240, 320, 3)


def test_a_torn_picture_is_left_out_and_does_not_take_the_next_with_it():
    whole = jpeg(view("Ada"))
    (frame,) = mjpeg_frames([whole[:4000], whole[:100], whole[100:]], 5)
    assert frame.damaged and cv2.absdiff(frame.bgr, view("Ada")).mean() < 4


def test_skipping_pictures_does_not_miss_all_that_an_infrared_lamp_lights():
    def at_30_a_second():
        for picture in [jpeg(SMALL // 8), PLAIN] * 6:
            yield picture
            time.sleep(1 / 30)

    assert {frame.bgr.mean() > 40 for frame in mjpeg_frames(at_30_a_second(), 5)} == {True, False}


class Webcam:
    """Reads as OpenCV's V4L2 back end does. Like Logitech's C270, it puts stray bytes before its markers."""

    def __init__(self, fourcc):
        self.settings, self.fourcc, self.reads = {cv2.CAP_PROP_CONVERT_RGB: 1}, fourcc, 0
        self.isOpened, self.getBackendName, self.release = lambda: True, lambda: "V4L2", lambda: None

    def set(self, key, value):
        self.settings[key] = value
        return True

    def get(self, key):
        return float(cv2.VideoWriter.fourcc(*self.fourcc))

    def read(self):
        self.reads += 1
        if self.reads == 2 or self.fourcc != "MJPG":
            return self.reads != 2, view("Ada")
        data = cv2.imencode(".jpg", view("Ada"), [cv2.IMWRITE_JPEG_RST_INTERVAL, 20])[1].tobytes()
        data = np.frombuffer(data.replace(b"\xff\xd3", bytes(12) + b"\xff\xd3") + bytes(9), np.uint8)[None]
        return True, cv2.imdecode(data, cv2.IMREAD_COLOR) if self.settings[cv2.CAP_PROP_CONVERT_RGB] else data


@pytest.mark.parametrize("fourcc", ["MJPG", "YUYV"])
def test_a_webcam_with_stray_bytes_and_a_failed_read_is_read_in_silence(capfd, fourcc):
    Webcam("MJPG").read()
    assert "extraneous bytes" in capfd.readouterr().err
    for frame in islice(Usb(UsbOptions(url="0"), lambda url: Webcam(fourcc)).frames(), 2):
        assert cv2.absdiff(frame.bgr, view("Ada")).mean() < 4
    assert capfd.readouterr().err == ""
