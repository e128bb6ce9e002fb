"""A stream of JPEGs, one after another, with anything at all between them."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

import av

from edged.api import Frame, Unavailable
from edged_plugins.sources._decoding import PIXEL_LIMIT, Converter
from edged_plugins.sources._options import MAX_PICTURE_BYTES, TOO_MANY_BYTES, TOO_MANY_PIXELS

_START, _END, _SCAN = b"\xff\xd8\xff", b"\xff\xd9", 0xDA
_LEAST_GAP_S = 0.05


class Splitter:
    """Hands a picture over at its last byte. FFmpeg's parser waits for the next one, a frame later."""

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
        if (end := data.find(_END, self._at)) < 0:
            self._at = max(self._at, len(data) - 1)
            return None
        return end + 2


def mjpeg_frames(chunks: Iterable[bytes], patience_s: float) -> Iterator[Frame]:
    """A JPEG needs no other, so those that come faster than they can be used are not even decoded."""
    decoder = av.CodecContext.create("mjpeg", "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.options, decoder.thread_count = dict(PIXEL_LIMIT), 1
    splitter, converter, index, heard_s, next_s = Splitter(), Converter(), 0, None, 0.0
    for chunk in chunks:
        jpegs, now = list(splitter.feed(chunk)), time.monotonic()
        heard_s = heard_s or now
        if jpegs and now >= next_s:
            with suppress(av.FFmpegError):
                for picture in decoder.decode(av.Packet(jpegs[-1])):
                    next_s = now + max(_LEAST_GAP_S, 2 * (time.monotonic() - now))
                    yield converter.frame(picture, now, index)
                    index, heard_s = index + 1, time.monotonic()
        if now - heard_s > patience_s:
            raise Unavailable(f"its pictures are not JPEG, are damaged, or are {TOO_MANY_PIXELS}")
