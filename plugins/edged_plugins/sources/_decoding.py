"""Frames from FFmpeg's decoders, through PyAV."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from edged.api import Frame, Pixels, Unavailable
from edged_plugins.sources._options import MAX_FRAME_PIXELS, TOO_MANY_PIXELS

PIXEL_LIMIT = {"max_pixels": str(MAX_FRAME_PIXELS)}
_LUMA_FIRST = {"gray", "nv12", "nv21", *(f"yuv{j}{s}p" for j in ("", "j") for s in (420, 422, 444))}
_ONE_CORE_PIXELS = 1920 * 1088
# The last PyAV for Python 3.10 fails on a title that is not UTF-8 without this; later ones lack it.
_ANY_TITLE: dict[str, Any] = (
    {"metadata_errors": "ignore"} if hasattr(InputContainer, "metadata_errors") else {}
)


class Converter:
    """Makes `Frame`s that turn into colour only when someone looks, which may be in another thread."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._lock = threading.Lock()

    def frame(self, picture: av.VideoFrame, monotonic_s: float, index: int, quarter_turns: int = 0) -> Frame:
        """`quarter_turns` are quarter turns anticlockwise."""
        luma: Pixels | None = None
        if picture.format.name in _LUMA_FIRST:
            plane = picture.planes[0]
            samples = np.frombuffer(memoryview(plane), np.uint8)
            luma = samples.reshape(-1, plane.line_size)[:, : picture.width]
            luma = np.rot90(luma, quarter_turns) if quarter_turns else luma
        return Frame(partial(self._bgr, picture, quarter_turns), monotonic_s, index, luma)

    def _bgr(self, picture: av.VideoFrame, quarter_turns: int) -> Pixels:
        with self._lock:
            bgr = self._reformatter.reformat(picture, format="bgr24", threads=1).to_ndarray()
        return np.ascontiguousarray(np.rot90(bgr, quarter_turns))


def open_video(url: str, settings: dict[str, str], timeout_s: float | None = None) -> InputContainer:
    """`settings` are FFmpeg's."""
    opened = av.open(url, "r", options=PIXEL_LIMIT | settings, timeout=timeout_s, **_ANY_TITLE)
    return cast(InputContainer, opened)


def pictures(container: InputContainer) -> Iterator[av.VideoFrame | None]:
    """The video's pictures, with None for each damaged packet."""
    for packet in container.demux(video_of(container)):
        yield from decoded(packet)


def decoded(packet: "av.Packet[av.VideoStream]") -> Sequence[av.VideoFrame | None]:
    try:
        return packet.decode()
    except (av.InvalidDataError, av.ArgumentError):
        return [None]


def video_of(container: InputContainer) -> av.VideoStream:
    """The first video stream, set up for decoding."""
    if not container.streams.video or not container.streams.video[0].codec_context:
        raise Unavailable("it has no video that can be decoded")
    stream = container.streams.video[0]
    decoder = stream.codec_context
    if decoder.width * decoder.height > MAX_FRAME_PIXELS:
        raise Unavailable(f"its pictures are {TOO_MANY_PIXELS}")
    decoder.options = dict(PIXEL_LIMIT)
    # Threads cost CPU and delay each frame, so they are only for pictures that one core cannot keep up with.
    decoder.thread_type = "AUTO"
    decoder.thread_count = 1 if decoder.width * decoder.height <= _ONE_CORE_PIXELS else 0
    return stream
