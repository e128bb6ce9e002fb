import cv2
from hypothesis import given
from hypothesis import strategies as st

from edged_plugins.sources._mjpeg import Splitter, mjpeg_frames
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
