"""Frames from FFmpeg's decoders, through PyAV."""

import threading
import time
from collections.abc import Iterator
from functools import partial

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from edged.api import Frame, Pixels, Unavailable
from edged_plugins.sources._limits import MAX_FRAME_PIXELS

PIXEL_LIMIT = {"max_pixels": str(MAX_FRAME_PIXELS)}
_LUMA_FIRST = {"gray", "nv12", "nv21", *(f"yuv{j}{s}p" for j in ("", "j") for s in (420, 422, 444))}
_ONE_CORE_PIXELS = 1920 * 1088


class Converter:
    """Makes `Frame`s that turn into colour only when someone looks, which may be in another thread."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._lock = threading.Lock()

    def frame(self, picture: av.VideoFrame, monotonic_s: float, index: int, turns: int = 0) -> Frame:
        """`turns` are quarter turns anticlockwise."""
        luma = None
        if picture.format.name in _LUMA_FIRST:
            plane = picture.planes[0]
            luma = np.frombuffer(plane, np.uint8)  # type: ignore[call-overload]
            luma = luma.reshape(-1, plane.line_size)[:, : picture.width]
            luma = np.rot90(luma, turns) if turns else luma
        return Frame(partial(self._bgr, picture, turns), monotonic_s, index, luma)

    def _bgr(self, picture: av.VideoFrame, turns: int) -> Pixels:
        with self._lock:
            bgr = self._reformatter.reformat(picture, format="bgr24", threads=1).to_ndarray()
        return np.ascontiguousarray(np.rot90(bgr, turns))


def pictures(container: InputContainer, patience_s: float | None = None) -> Iterator[av.VideoFrame | None]:
    """The video's pictures, with None for each damaged packet. Gives up after `patience_s` without one."""
    if not container.streams.video or not container.streams.video[0].codec_context:
        raise Unavailable("it has no video that can be decoded")
    stream = container.streams.video[0]
    decoder = stream.codec_context
    too_large = f"its pictures are larger than the limit of {MAX_FRAME_PIXELS // 10**6} megapixels"
    if decoder.width * decoder.height > MAX_FRAME_PIXELS:
        raise Unavailable(too_large)
    decoder.options = dict(PIXEL_LIMIT)
    # Threads cost CPU and delay each frame, so they are only for pictures that one core cannot keep up with.
    decoder.thread_type = "AUTO"
    decoder.thread_count = 1 if decoder.width * decoder.height <= _ONE_CORE_PIXELS else 0
    heard_s = time.monotonic()
    for packet in container.demux(stream):
        try:
            decoded = packet.decode()
        except (av.InvalidDataError, ValueError):
            decoded = []
            yield None
        for picture in decoded:
            yield picture
            heard_s = time.monotonic()
        if patience_s and time.monotonic() - heard_s > patience_s:
            raise Unavailable(f"it sends data but no picture that can be used, or {too_large}")


def live_frames(container: InputContainer, patience_s: float, paced: bool = False) -> Iterator[Frame]:
    """`paced` is for a stream that arrives in bursts: its pictures then keep to their own times."""
    converter, due_s, previous_s = Converter(), time.monotonic(), None
    for index, picture in enumerate(filter(None, pictures(container, patience_s))):
        if paced and picture.time is not None:
            gap_s = 0 if previous_s is None else min(max(picture.time - previous_s, 0), 1)
            due_s, previous_s = max(due_s + gap_s, time.monotonic() - 1), picture.time
            time.sleep(max(0, due_s - time.monotonic()))
        yield converter.frame(picture, time.monotonic(), index)
