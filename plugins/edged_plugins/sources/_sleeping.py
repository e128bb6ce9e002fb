"""Decodes as little of a quiet H.264 or H.265 stream as will still show every visitor.

A packet that is too small to hold a face need not be decoded. Any other may hold one: at a constant bit rate,
or where the encoder spends its bits on noise, a face changes no packet's size. So a picture from within a
second of each such packet is examined. That is the next key frame if it comes in time, which costs nothing
more; otherwise the packets are decoded. When a picture has changed, all that was kept is decoded.
"""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.frame import PictureType

from edged.api import Sleep
from edged_plugins.sources._decoding import Converter, Decoder

_CODECS = ("h264", "hevc")
SHORTEST_VISIT_S = 0.99
"""A face that shows for a second is in some picture that is examined."""
MOST_PACKETS, MOST_BYTES = 150, 8 * 2**20
"""What may be kept. This many take a few tenths of a second to decode at 1080p."""
_STILL_FACTOR, _STILL_BYTES = 1.5, 100
"""How far over the median a still scene's packets go. The smallest face adds 240 bytes or more."""
_JUMP_FACTOR = 2
"""A packet this much larger than any lately is decoded at once. Rate control alone reaches 1.7."""
_PIXELS_PER_STILL_BYTE = 4000
"""Packets that only say "as before" are smaller than this allows: 600 bytes at 1080p."""
_LONGEST_GAP_S = 2
"""Between the times of two packets. More is a jump of the camera's clock."""

Decoded = tuple[av.VideoFrame | None, float]
"""A picture, or None for a damaged one, and when the packet that brought it out arrived."""


class _Kept(NamedTuple):
    packet: "av.Packet[av.VideoStream]"
    arrived_s: float
    size: int


class _Suspect(NamedTuple):
    """A packet that may hold a face. The times are the stream's."""

    shown_s: float
    examine_by_s: float


def _shown_s(video: "av.Packet[av.VideoStream] | av.VideoFrame") -> float:
    """One formula for both, so that a picture's time equals its packet's to the last bit."""
    return math.nan if video.pts is None else video.pts * float(video.time_base or 0)


def _unpadded_size(packet: "av.Packet[av.VideoStream]") -> int:
    """Some encoders reach their constant rate with filler at the end, which is 0xFF up to a stop bit."""
    if bytes(memoryview(packet)[-3:]) != b"\xff\xff\x80":
        return packet.size
    return len(bytes(packet)[:-1].rstrip(b"\xff"))


class SleepingDecoder:
    def __init__(self, decoder: Decoder, sleep: Sleep) -> None:
        self._decoder, self._sleep, self._converter = decoder, sleep, Converter()
        self._kept: list[_Kept] = []
        """From the last key frame on. It is empty if sleep has to wait for the next one."""
        self._kept_bytes = 0
        self._fed = 0
        """How many of them the decoder has had."""
        self._suspects: list[_Suspect] = []
        self._usual_sizes: list[int] = []
        """Between the last two key frames."""
        self._still_size = 0.0
        self._stream_s = self._key_s = -math.inf
        self._next_key_s = math.inf
        self._arrived_s = self._examined_s = self._damaged_s = -math.inf
        self._whole_keys = False
        """Whether a key frame is a whole picture. With intra refresh it is not."""
        self.slept = False
        """Whether the last packet found the camera asleep."""

    def decode(
        self, packet: "av.Packet[av.VideoStream]", now_s: float, just_arrived: bool
    ) -> Iterator[Decoded]:
        """The pictures that the pipeline needs: key frames while it sleeps, and otherwise all."""
        shown_s = _shown_s(packet)
        gap_s = shown_s - self._stream_s
        steady = abs(gap_s) <= _LONGEST_GAP_S
        if steady and not just_arrived:  # It waited in the socket, perhaps while we caught up.
            now_s = min(now_s, self._arrived_s + gap_s)
        self._arrived_s = max(self._arrived_s + 1e-4, now_s)
        self._stream_s = max(self._stream_s, shown_s) if steady else shown_s
        new = _Kept(packet, self._arrived_s, _unpadded_size(packet) if packet.size else 0)
        if packet.is_corrupt:
            self._damaged_s = new.arrived_s
        self.slept = steady and bool(self._kept) and self._may_sleep(new.arrived_s)
        if packet.is_keyframe:
            yield from self._key_frame(new, shown_s)
            return
        self._kept_bytes += packet.size
        if not (self._kept and steady) or len(self._kept) >= MOST_PACKETS or self._kept_bytes > MOST_BYTES:
            yield from self._catch_up()
            self._kept, self._fed, self.slept = [], 0, False
            yield from self._examine(self._decoder.decode(packet), new.arrived_s)
            return
        self._kept.append(new)
        if new.size > self._still_size:
            self._suspects.append(
                _Suspect(shown_s, shown_s + (0 if self._stands_out(new) else SHORTEST_VISIT_S))
            )
        if not self.slept or self._overdue(max(self._next_key_s, self._stream_s)):
            yield from self._catch_up()
        if self.slept and not self.woke:
            self._sleep.held()

    def pictures(self, container: InputContainer) -> Iterator[av.VideoFrame | None]:
        """Of a recording, as if it were live. What is held back at its end is never decoded."""
        for packet in container.demux(self._decoder.stream):
            if packet.size:
                yield from (picture for picture, _ in self.decode(packet, _shown_s(packet), True))

    @property
    def woke(self) -> bool:
        return self.slept and not self._may_sleep(self._arrived_s)

    def _may_sleep(self, now_s: float) -> bool:
        """Damage lasts until the next key frame, and only decoding tells whether more follows."""
        sound = not self._kept or self._damaged_s < self._kept[0].arrived_s
        return self._whole_keys and sound and self._sleep.allowed(now_s)

    def _stands_out(self, new: _Kept) -> bool:
        """Those just after a key frame are often the largest, so they are no measure for later ones."""
        usual = self._usual_sizes[min(len(self._kept) - 2, len(self._usual_sizes) // 2) :]
        return new.size > _JUMP_FACTOR * max(usual, default=0)

    def _overdue(self, examined_s: float) -> bool:
        return any(suspect.examine_by_s <= examined_s for suspect in self._suspects)

    def _key_frame(self, key: _Kept, shown_s: float) -> Iterator[Decoded]:
        if self.slept and self._fed < len(self._kept) and not self._overdue(shown_s):
            self._decoder.restart()
            pictures = self._decoder.decode(key.packet)
            fed = bool(pictures)  # With B-frames or threads, it comes out only if the decoder is emptied.
            pictures = pictures or self._decoder.restart()
            if len(pictures) == 1 and (picture := pictures[0]) and not self._changed(picture, key.arrived_s):
                self._begin(key, shown_s, fed)
                self._examined_s = key.arrived_s
                self._suspects.clear()
                yield picture, key.arrived_s
                return
            self._decoder.restart()
            self._fed, self._whole_keys = 0, False  # It is awake until this one is decoded in its turn.
        yield from self._catch_up()
        self._begin(key, shown_s, fed=False)
        self._suspects.append(_Suspect(shown_s, shown_s))  # Later packets may be needed to bring it out.
        yield from self._catch_up()

    def _begin(self, key: _Kept, shown_s: float, fed: bool) -> None:
        codec, interval_s = self._decoder.codec, shown_s - self._key_s
        self._usual_sizes = [kept.size for kept in self._kept[1:]]
        usual = statistics.median_low(self._usual_sizes or [0])
        if not self._sleep.allowed(key.arrived_s):  # Most of these sizes may be those of movement.
            self._usual_sizes, usual = [], min(self._usual_sizes, default=0)
        most = _STILL_BYTES + codec.width * codec.height / _PIXELS_PER_STILL_BYTE
        # Where most are large, a small one may only mean that the encoder was short of bits.
        self._still_size = _STILL_FACTOR * usual + _STILL_BYTES if usual <= most else 0
        self._key_s, self._next_key_s = shown_s, shown_s + interval_s if interval_s > 0 else math.inf
        self._kept, self._kept_bytes, self._fed = [key], key.packet.size, int(fed)
        # A jump of the camera's clock may have left some that no picture would ever settle.
        self._suspects = [suspect for suspect in self._suspects if suspect.shown_s < shown_s]

    def _catch_up(self) -> Iterator[Decoded]:
        while self._fed < len(self._kept):
            kept, self._fed = self._kept[self._fed], self._fed + 1
            yield from self._examine(self._decoder.decode(kept.packet), kept.arrived_s)

    def _examine(self, pictures: Sequence[av.VideoFrame | None], arrived_s: float) -> Iterator[Decoded]:
        if arrived_s <= self._examined_s:  # It is decoded again only for the sake of those after it.
            return
        self._examined_s = arrived_s
        for picture in pictures:
            if picture is None:
                self._damaged_s = arrived_s
                yield None, arrived_s
                continue
            if picture.key_frame:
                self._whole_keys = picture.pict_type == PictureType.I and self._decoder.codec.name in _CODECS
            shown_s = _shown_s(picture) if picture.time_base else math.inf
            self._suspects = [suspect for suspect in self._suspects if suspect.shown_s > shown_s]
            changed = self._changed(picture, arrived_s)
            if changed or picture.key_frame or not (self.slept and self._may_sleep(arrived_s)):
                yield picture, arrived_s

    def _changed(self, picture: av.VideoFrame, arrived_s: float) -> bool:
        if picture.is_corrupt:
            self._damaged_s = arrived_s
            return True
        return self._sleep.moved(self._converter.frame(picture, arrived_s, 0, self._decoder.pixel_aspect))
