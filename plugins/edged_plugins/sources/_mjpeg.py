"""A stream of JPEGs, one after another, with anything at all between them."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

import av

from edged.api import Frame, Unavailable, UserError
from edged_plugins.sources._decoding import PIXEL_LIMIT, Converter
from edged_plugins.sources._options import MAX_PICTURE_BYTES, TOO_MANY_BYTES, TOO_MANY_PIXELS, load_picture

_START, _END, _SCAN = b"\xff\xd8\xff", b"\xff\xd9", 0xDA
_END_OR_START = re.compile(b"\xff[\xd8\xd9]")
_BOUNDARY = re.compile(rb"(\r\n)?--[ -~]+\r\n([ -~]*\r\n)*\Z")
_LEAST_GAP_S = 0.05


class Splitter:
    """Hands a picture over at its last byte. FFmpeg's parser waits for the next one, a frame later.

    One that has no end marker, being torn or sloppily written, ends where the next begins.
    """

    def __init__(self) -> None:
        self._bytes = bytearray()
        self._at = 0
        """How far the picture at the front has been read; 0 while its start is being looked for."""
        self._in_scan = False

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        self._bytes += chunk
        while (end := self._end()) is not None:
            yield bytes(self._bytes[:end])
            self._discard(end)
        if len(self._bytes) > MAX_PICTURE_BYTES:
            raise Unavailable(f"its pictures are {TOO_MANY_BYTES}")

    def _discard(self, count: int) -> None:
        del self._bytes[:count]
        self._at, self._in_scan = 0, False

    def _end(self) -> int | None:
        data = self._bytes
        while not self._in_scan:  # Segments are skipped by their lengths: one may hold a whole thumbnail.
            if not self._at:
                start = data.find(_START)
                self._discard(start if start >= 0 else max(0, len(data) - 2))
                if start < 0:
                    return None
                self._at = 2
            if len(head := data[self._at : self._at + 4]) < 4:
                return None
            if head[0] != 0xFF:
                self._discard(2)
            elif head[1] == 0xFF:  # padding
                self._at += 1
            else:
                self._in_scan = head[1] == _SCAN
                self._at += 2 + int.from_bytes(head[2:], "big")
        if not (marker := _END_OR_START.search(data, self._at)):
            self._at = max(self._at, len(data) - 1)
            return None
        return marker.end() if marker[0] == _END else marker.start()


class JpegDecoder:
    """FFmpeg's, which unlike libjpeg does not print a warning for each stray byte of a webcam's."""

    def __init__(self) -> None:
        self._codec, self._converter = av.CodecContext.create("mjpeg", "r"), Converter()
        self._codec.options, self._codec.thread_count = dict(PIXEL_LIMIT), 1

    def frame(self, jpeg: bytes, now: float, index: int) -> Frame | None:
        with suppress(av.FFmpegError, UserError):
            if not jpeg.endswith(_END):  # FFmpeg would fill a torn picture up with an old one.
                boundary = _BOUNDARY.search(jpeg, max(0, len(jpeg) - 500))
                return Frame(load_picture(jpeg[: boundary.start()] if boundary else jpeg), now, index)
            for picture in self._codec.decode(av.Packet(jpeg)):
                return self._converter.frame(picture, now, index, float(self._codec.sample_aspect_ratio or 0))
        return None


def mjpeg_frames(chunks: Iterable[bytes], patience_s: float) -> Iterator[Frame]:
    """A JPEG needs no other, so those that come faster than they can be used are not even decoded."""
    splitter, decoder, index, heard_s, next_s = Splitter(), JpegDecoder(), 0, None, 0.0
    step, last_step, failed = 0, 1, False  # A step is how many pictures came since one was decoded.
    for chunk in chunks:
        jpegs, now = list(splitter.feed(chunk)), time.monotonic()
        heard_s, step = heard_s or now, step + len(jpegs)
        # With even steps alone, an infrared lamp that lights every second picture might never be seen.
        if jpegs and now >= next_s and (step % 2 or last_step % 2 or step > len(jpegs) > 1):
            frame = decoder.frame(jpegs[-1], now, index)
            if frame:
                next_s = now + max(_LEAST_GAP_S, 2 * (time.monotonic() - now))
                frame.damaged, step, last_step = failed, 0, step
                yield frame
                index, heard_s = index + 1, time.monotonic()
            failed = frame is None
        if now - heard_s > patience_s:
            raise Unavailable(f"its pictures are not JPEG, are damaged, or are {TOO_MANY_PIXELS}")
