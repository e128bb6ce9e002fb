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
_MOST_STRETCH = 4
"""An aspect flag that claims more is junk."""
# The last PyAV for Python 3.10 fails on a title that is not UTF-8 without this; later ones lack it.
_ANY_TITLE: dict[str, Any] = (
    {"metadata_errors": "ignore"} if hasattr(InputContainer, "metadata_errors") else {}
)


class Converter:
    """Makes `Frame`s that turn into colour only when someone looks, which may be in another thread."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._lock = threading.Lock()

    def frame(
        self,
        picture: av.VideoFrame,
        monotonic_s: float,
        index: int,
        pixel_aspect: float,
        quarter_turns: int = 0,
    ) -> Frame:
        """`pixel_aspect` is a pixel's width over its height, or 0. `quarter_turns` are anticlockwise."""
        luma: Pixels | None = None
        if picture.format.name in _LUMA_FIRST:
            plane = picture.planes[0]
            samples = np.frombuffer(memoryview(plane), np.uint8)
            luma = samples.reshape(-1, plane.line_size)[:, : picture.width]
            luma = np.rot90(luma, quarter_turns) if quarter_turns else luma
        frame = Frame(partial(self._bgr, picture, quarter_turns), monotonic_s, index, luma)
        if pixel_aspect == 1 or not 1 / _MOST_STRETCH <= pixel_aspect <= _MOST_STRETCH:
            return frame
        aspect = pixel_aspect * picture.width / picture.height
        return frame.with_aspect(1 / aspect if quarter_turns % 2 else aspect)

    def _bgr(self, picture: av.VideoFrame, quarter_turns: int) -> Pixels:
        with self._lock:
            bgr = self._reformatter.reformat(picture, format="bgr24", threads=1).to_ndarray()
        return np.ascontiguousarray(np.rot90(bgr, quarter_turns))


def open_video(url: str, settings: dict[str, str], timeout_s: float | None = None) -> InputContainer:
    """`settings` are FFmpeg's."""
    opened = av.open(url, "r", options=PIXEL_LIMIT | settings, timeout=timeout_s, **_ANY_TITLE)
    return cast(InputContainer, opened)


class Decoder:
    """Decodes a container's first video stream."""

    def __init__(self, container: InputContainer) -> None:
        if not container.streams.video or not container.streams.video[0].codec_context:
            raise Unavailable("it has no video that can be decoded")
        self.stream = container.streams.video[0]
        self.codec = self.stream.codec_context
        if self.codec.width * self.codec.height > MAX_FRAME_PIXELS:
            raise Unavailable(f"its pictures are {TOO_MANY_PIXELS}")
        flagged = self.stream.sample_aspect_ratio
        self._container_aspect = None if flagged == self.codec.sample_aspect_ratio else flagged
        self._set_up(self._large)

    @property
    def pixel_aspect(self) -> float:
        """The container's flag overrules the video's own, which may come or change at any key frame."""
        return float(self._container_aspect or self.codec.sample_aspect_ratio or 0)

    @property
    def _large(self) -> bool:
        return self.codec.width * self.codec.height > _ONE_CORE_PIXELS

    def _set_up(self, threaded: bool) -> None:
        """Threads cost CPU and delay each frame, so they are only for what one core cannot keep up with."""
        self.threaded = threaded
        self.codec.options = dict(PIXEL_LIMIT)
        self.codec.thread_type, self.codec.thread_count = "AUTO", 0 if threaded else 1

    def decode(self, packet: "av.Packet[av.VideoStream]") -> Sequence[av.VideoFrame | None]:
        """With None for a damaged packet."""
        try:
            pictures = self.codec.decode(packet)
            if packet.is_keyframe and not self.threaded and self._large:
                # A stream that is joined between key frames tells its size only now.
                single = self.codec
                self.codec = cast(av.VideoCodecContext, av.CodecContext.create(single.codec, "r"))
                self.codec.extradata = single.extradata
                self._set_up(threaded=True)
                return self.codec.decode(packet)
        except (av.InvalidDataError, av.ArgumentError):
            return [None]
        return pictures

    def pictures(self, container: InputContainer) -> Iterator[av.VideoFrame | None]:
        for packet in container.demux(self.stream):
            yield from self.decode(packet)

    def restart(self) -> Sequence[av.VideoFrame]:
        """Forget earlier pictures, so that any key frame may come next. Returns those not yet handed out."""
        try:
            return self.codec.decode(None)
        except (av.InvalidDataError, av.EOFError):
            return []
        finally:
            self.codec.flush_buffers()
