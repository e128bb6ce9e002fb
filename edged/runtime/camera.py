"""One camera's pipeline thread, and what happens when a plugin in it throws or hangs."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from edged.api import Frame, FrameResult, SourceOptions, VisitUpdate
from edged.health import SHOWN_S, CameraHealth, Faults
from edged.runtime.bus import EventBus
from edged.runtime.feeds import Feed
from edged.visits.pipeline import CameraPipeline

_IDLE_S = 0.25
BRIDGED_S = 2.0
"""A camera that is back this soon, as after one dropped connection, keeps its visits."""
_MOST_STUCK_THREADS = 3
CROWD = 32
CROWDED = (
    f"{CROWD} or more faces are in view, so the smaller ones are looked at late or not at all; "
    "if they are pictures, cover them with the camera's `ignore`"
)


class Camera:
    def __init__(
        self,
        name: str,
        options: SourceOptions,
        feed: Feed,
        *,
        build: Callable[[], CameraPipeline],
        bus: EventBus,
        faults: Faults,
        hang_s: float,
    ) -> None:
        self.options, self.feed = options, feed
        self._tracks = options.continuous or options.follows_people
        """Whether faces are followed from frame to frame."""
        self._part, self._faults, self._hang_s = f"pipeline {name}", faults, hang_s
        self._view_part = f"view {name}"
        self._build, self._bus = build, bus
        self._threads: list[threading.Thread] = []
        self._thread: threading.Thread | None = None
        self._pipeline: CameraPipeline | None = None
        self._busy_since_s: float | None = None
        self._busy_s = 0.0
        self.newest: FrameResult | None = None
        self.progress_s = time.monotonic()
        """When the pipeline last finished a frame, or found none waiting."""
        self.done = threading.Event()
        self.failed = False

    def start(self) -> None:
        self._busy_since_s = None
        self._thread = threading.Thread(target=self._work, name=self._part, daemon=True)
        self._threads.append(self._thread)
        self._thread.start()

    def check(self) -> None:
        """A thread cannot be killed, so one that hangs is left behind and another takes over."""
        self.feed.check()
        since_s = self._busy_since_s
        if since_s is None or time.monotonic() - since_s < self._hang_s:
            return
        text = f"a plugin has not returned for {self._hang_s:g} s"
        self._faults.report(self._part, text, for_s=SHOWN_S)
        self.failed = True
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        self.abandon()
        if len(self._threads) < _MOST_STUCK_THREADS:
            self.start()
        elif not self.options.live:
            self.feed.close()
            self.done.set()

    def abandon(self) -> None:
        """Ignore the thread from now on, and end its visits."""
        self._thread = None
        self._end_visits()

    def health(self) -> CameraHealth:
        feed, step = self.feed, self.newest
        in_view = len(step.faces) if step and self._tracks else 0
        return CameraHealth(
            bool(feed.online), feed.frames, feed.skipped, feed.outages, self._busy_s, in_view, feed.asleep
        )

    def _wanted(self) -> bool:
        return threading.current_thread() is self._thread

    def _work(self) -> None:
        outages, taken_s = self.feed.outages, time.monotonic()
        while self._wanted() and not self.feed.ended:
            frame = self.feed.take(_IDLE_S)
            now, pipeline = time.monotonic(), self._pipeline
            if outages != self.feed.outages:
                if pipeline is None:
                    outages = self.feed.outages
                elif now - taken_s >= BRIDGED_S:
                    outages, self.newest = self.feed.outages, None
                    self._publish(pipeline.close())
                elif frame is not None:
                    outages = self.feed.outages
                    pipeline.interrupt()
            if frame is not None:
                self._step(frame)
                taken_s = now
            elif pipeline and not self._tracks:
                self._publish(pipeline.wait(now))
            self.feed.stillness.faces_in_view = bool(self.newest and self.newest.faces)
            self.progress_s = time.monotonic()
        if self._wanted():
            self._end_visits()
            self.done.set()

    def _step(self, frame: Frame) -> None:
        began_s = self._busy_since_s = time.monotonic()
        sound = False
        with self._faults.contained(self._part):
            pipeline = self._pipeline or self._build()
            if self._wanted():
                self._pipeline = pipeline
            result = pipeline.step(frame) if self._tracks else pipeline.still(frame)
            repeated = self.newest and self.newest.frame is result.frame and result.frame is not frame
            if self._wanted() and not repeated:
                self.newest = result
                if len(result.faces) >= CROWD and self.options.continuous:
                    self._faults.report(self._view_part, CROWDED, for_s=SHOWN_S)
                self._bus.frame(result)
            sound = True
        if self._wanted():
            self._busy_since_s = None
            self._busy_s += time.monotonic() - began_s
            if not sound:
                self.failed = True
                self._end_visits()

    def _end_visits(self) -> None:
        """The next frame gets a new pipeline, since a fault may have left this one half-way."""
        pipeline, self._pipeline, self.newest = self._pipeline, None, None
        self._publish(pipeline.close() if pipeline else [])

    def _publish(self, updates: list[VisitUpdate]) -> None:
        for update in updates:
            self._bus.update(update)


class InferenceSlots:
    """A door's camera never waits. The others wait for a free core, though not for a plugin that hangs."""

    def __init__(self, cores: int, longest_wait_s: float = 1.0) -> None:
        self._free, self._longest_wait_s = cores, longest_wait_s
        self._changed = threading.Condition()

    @contextmanager
    def take(self, urgent: bool) -> Iterator[None]:
        with self._changed:
            if not urgent:
                self._changed.wait_for(lambda: self._free > 0, self._longest_wait_s)
            self._free -= 1
        try:
            yield
        finally:
            with self._changed:
                self._free += 1
                self._changed.notify()
