"""Between a source and its pipeline: every frame of a recording, or the newest of a live camera."""

import math
import threading
import time
import zlib
from abc import ABC, abstractmethod
from collections import deque
from contextlib import closing

import cv2
import numpy as np

from edged.api import Frame, Pixels, Source, SourceOptions, Unavailable, UserError, without_secrets
from edged.health import SHOWN_S, Faults
from edged.tracking.motion import CHECK_EVERY_S
from edged.tracking.stillness import Stillness

_SAMPLES_ACROSS = 160
_CODEC_RIPPLE = 24
_REMEMBERED = 1024
_LONGEST_PAUSE_S = 5
_MOST_STUCK_READERS = 3
_WATCHED_S = 10
"""A camera stays awake this long after someone asked for its picture."""
_CATCH_UP_S = 2.5
"""The longest that a camera which has woken waits for its pipeline. Meanwhile its video queues."""
_LOSS_WINDOW_S, HEAVY_LOSS = 20, 0.25
LOSS_FIX = 'check its cable or Wi-Fi, lower its bit rate and, for RTSP, use transport = "tcp"'
LOSSY = f"data is lost in a quarter or more of its pictures, so people will be missed; {LOSS_FIX}"


class FrozenFrameDetector:
    """A sensor's noise never repeats exactly, however still the scene.

    An encoder that is fed one picture cycles through a few versions of it between key frames, so a frame is
    stale if it equals any earlier one, back to the last visible change.
    """

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._scene: Pixels | None = None
        self._fresh_s = 0.0

    def stale_for_s(self, frame: Frame) -> float:
        luma = frame.luma
        stride = max(1, luma.shape[1] // _SAMPLES_ACROSS)
        sample = np.ascontiguousarray(luma[::stride, ::stride])
        scene = self._scene
        if (
            scene is None
            or scene.shape != sample.shape
            or len(self._seen) >= _REMEMBERED
            or cv2.norm(scene, sample, cv2.NORM_INF) > _CODEC_RIPPLE
        ):
            self._scene, self._seen = sample, set()
        if (checksum := zlib.crc32(sample.data)) not in self._seen:
            self._seen.add(checksum)
            self._fresh_s = frame.monotonic_s
        return frame.monotonic_s - self._fresh_s


class LossMeter:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, bool]] = deque()
        self._damaged = 0

    def is_heavy(self, frame: Frame) -> bool:
        """With this frame added. Over less than half the window, one lost packet would look heavy."""
        self.add(frame.monotonic_s, frame.damaged)
        span_s = frame.monotonic_s - self._recent[0][0]
        return span_s >= _LOSS_WINDOW_S / 2 and self._damaged >= HEAVY_LOSS * len(self._recent)

    def add(self, now_s: float, damaged: bool) -> None:
        self._recent.append((now_s, damaged))
        self._damaged += damaged
        while now_s - self._recent[0][0] > _LOSS_WINDOW_S:
            self._damaged -= self._recent.popleft()[1]


class Feed(ABC):
    def __init__(self, name: str, options: SourceOptions, source: Source, faults: Faults) -> None:
        self._part, self._options, self._source, self._faults = f"camera {name}", options, source, faults
        self.online: bool | None = None
        """None until the first attempt to open it has an outcome."""
        self.ended = self.failed = False
        self.frames = self.skipped = self.outages = 0
        self.asleep = False
        self.stillness = Stillness(options)

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def take(self, wait_s: float) -> Frame | None:
        """The next frame to work on, if one comes in time."""

    def check(self) -> None:  # noqa: B027 - only a live camera has deadlines
        """Enforce deadlines. Called a few times a second."""

    def watched(self) -> None:  # noqa: B027 - only a live camera sleeps
        """Someone is looking at its pictures."""

    def close(self) -> None:
        self.ended, self.online = True, False

    def _report(self, error: Exception, for_s: float = math.inf) -> None:
        # No traceback: a source's own exceptions may quote its URL.
        text = (
            str(error) if isinstance(error, Unavailable | UserError) else f"{type(error).__name__}: {error}"
        )
        self._faults.report(self._part, without_secrets(text), for_s=for_s)


class Recording(Feed):
    """Read in the pipeline's own thread, so nothing is dropped."""

    def start(self) -> None:
        self.online = True
        self._frames = (frame for source in [self._source] for frame in source.frames())

    def take(self, wait_s: float) -> Frame | None:
        try:
            frame = next(self._frames, None)
        except Exception as error:  # noqa: BLE001 - a plugin's fault ends only its own camera
            self._report(error)
            frame, self.failed = None, True
        if frame is None:
            self.close()
        else:
            self.frames += 1
        return frame


class Live(Feed):
    """A reader thread keeps the newest frame, and reopens the source for ever. It is the source's `Sleep`."""

    def __init__(
        self, name: str, options: SourceOptions, source: Source, faults: Faults, may_sleep: bool = True
    ) -> None:
        super().__init__(name, options, source, faults)
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._waiting: Frame | None = None
        self._readers: list[threading.Thread] = []
        self._reader: threading.Thread | None = None
        self._heard_s = time.monotonic()
        self._frozen, self._loss = FrozenFrameDetector(), LossMeter()
        self._loss_part = f"stream {name}"
        self._watched_s = self._slept_s = self._taken_s = -math.inf
        if may_sleep and options.sleep and (sleep_when := getattr(source, "sleep_when", None)):
            sleep_when(self)

    def allowed(self, now_s: float) -> bool:
        return now_s - self._watched_s >= _WATCHED_S and self.stillness.allowed(now_s)

    def moved(self, frame: Frame) -> bool:
        return self.stillness.moved(frame)

    def held(self) -> None:
        if not self._wanted():
            return
        self._heard_s = self._slept_s = time.monotonic()
        self._loss.add(self._heard_s, damaged=False)
        self.asleep = bool(self.online)

    def watched(self) -> None:
        self._watched_s = time.monotonic()

    def start(self) -> None:
        self.online = self.online if self._options.continuous else True
        self._heard_s = time.monotonic()
        self._reader = threading.Thread(target=self._read_for_ever, name=f"read {self._part}", daemon=True)
        self._readers.append(self._reader)
        self._reader.start()

    def take(self, wait_s: float) -> Frame | None:
        with self._changed:
            if self._waiting is None and not self.ended:
                self._changed.wait(wait_s)
            frame, self._waiting = self._waiting, None
            if frame is not None:
                self._taken_s = frame.monotonic_s
                self._changed.notify_all()
            return frame

    def peek(self, wait_s: float) -> Frame | None:
        """The next frame to arrive, without taking it from the pipeline."""
        with self._changed:
            old = self._newest
            since_s = time.monotonic() if self.asleep else -math.inf  # What it has held back is old.
            self.watched()

            def arrived() -> bool:
                return (
                    self._newest is not None
                    and self._newest is not old
                    and self._newest.monotonic_s >= since_s
                )

            came = self._changed.wait_for(lambda: arrived() or self.ended, wait_s)
            return self._newest if came and not self.ended else None

    def check(self) -> None:
        """Our own sources keep their deadlines; this is for a plugin or driver that blocks for good."""
        silent_s, limit_s = time.monotonic() - self._heard_s, self._options.timeout_s
        if not self._options.continuous or self.ended:
            return
        if silent_s > limit_s and (waiting := getattr(self._source, "waiting", None)):
            self._heard_s = time.monotonic()
            self._go_offline(Unavailable(waiting))
            return
        if silent_s > limit_s + 1 and self.online is not False:
            self._go_offline(Unavailable(f"no picture for {limit_s:g} s"))
        if silent_s > 6 * limit_s:
            self._readers = [reader for reader in self._readers if reader.is_alive()]
            if len(self._readers) < _MOST_STUCK_READERS:
                self.start()

    def close(self) -> None:
        with self._changed:
            super().close()
            self._changed.notify_all()

    def join(self, within_s: float) -> None:
        """Wait for the device to be let go."""
        if self._reader:
            self._reader.join(within_s)

    def _wanted(self) -> bool:
        return not self.ended and threading.current_thread() is self._reader

    def _read_for_ever(self) -> None:
        pause_s = 0.25
        while self._wanted():
            frames_before = self.frames
            self._heard_s = time.monotonic()
            try:
                self._read()
                if not self._options.continuous:  # It may be long before a picture shows that it is back.
                    if not self.online and self._wanted():
                        self.online = True
                        self._faults.clear(self._part)
                    time.sleep(0.02)
                    continue
                raise Unavailable("the stream ended")
            except Exception as error:  # noqa: BLE001 - a plugin's fault touches only its own camera
                if isinstance(error, UserError) and not self._options.continuous:  # one bad picture
                    self._report(error, SHOWN_S)
                    time.sleep(0.02)
                    continue
                if self._wanted():
                    self._go_offline(error)
            pause_s = 0.5 if self.frames > frames_before else min(2 * pause_s, _LONGEST_PAUSE_S)
            self._heard_s = time.monotonic() + pause_s
            with self._changed:
                self._changed.wait_for(lambda: self.ended, pause_s)

    def _read(self) -> None:
        limit_s = self._options.frozen_after_s if self._options.continuous else 0
        opened_s = time.monotonic()
        with closing(self._source.frames()) as frames:
            for frame in frames:
                if not self._wanted():
                    return
                self._heard_s = time.monotonic()
                if self._loss.is_heavy(frame):
                    self._faults.report(self._loss_part, LOSSY, for_s=_LOSS_WINDOW_S)
                if not limit_s or self._frozen.stale_for_s(frame) < limit_s:
                    self._offer(frame)
                elif self.online or self._heard_s - opened_s > limit_s:
                    raise Unavailable("its picture is frozen")

    def _offer(self, frame: Frame) -> None:
        with self._changed:
            if not self._options.continuous:  # Each of these pictures is a visit, so none gives way.
                self._changed.wait_for(lambda: self._waiting is None or self.ended)
            left_s = self._slept_s + min(_CATCH_UP_S, self._options.timeout_s / 2) - time.monotonic()
            if left_s <= 0 or self.allowed(frame.monotonic_s):
                self.skipped += self._waiting is not None
            elif self._waiting and self._waiting.monotonic_s - self._taken_s >= CHECK_EVERY_S:
                # What was held back comes in a rush. The pipeline gets as much of it as it looks at live.
                self._changed.wait_for(lambda: self._waiting is None or self.ended, left_s)
            if self.ended:
                return
            self.asleep = self.asleep and self.allowed(frame.monotonic_s)
            frame.index, self.frames = self.frames, self.frames + 1  # The count runs on through outages.
            self._newest = self._waiting = frame
            returned, self.online = not self.online, True
            self._changed.notify_all()
        if returned:
            self._faults.clear(self._part)

    def _go_offline(self, error: Exception) -> None:
        self._report(error)
        with self._changed:
            self.outages += bool(self.online)
            self.online, self._newest, self._waiting = False, None, None
            self.asleep = False
            self._changed.notify_all()
