"""One camera's pipeline thread, and what happens when a plugin in it throws or hangs."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timezone

from edged.api import Event, Frame, SourceOptions, new_id
from edged.pipeline import CameraPipeline, Step
from edged.runtime.feeds import Feed
from edged.runtime.health import CameraHealth
from edged.troubles import SHOWN_S, Troubles

_IDLE_S = 0.25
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
        on_step: Callable[[Step], None],
        on_event: Callable[[Event], None],
        troubles: Troubles,
        hang_s: float,
    ) -> None:
        """`on_step` gets a frame's events with it; `on_event` gets those that no frame caused."""
        self.options, self.feed = options, feed
        self._part, self._troubles, self._hang_s = f"pipeline {name}", troubles, hang_s
        self._view_part = f"view {name}"
        self._build, self._on_step, self._on_event = build, on_step, on_event
        self._threads: list[threading.Thread] = []
        self._thread: threading.Thread | None = None
        self._open: dict[str, Event] = {}
        self._busy_since_s: float | None = None
        self._busy_s = 0.0
        self.newest: Step | None = None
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
        self._troubles.report(self._part, text, for_s=SHOWN_S)
        self.failed = True
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        self.abandon()
        if len(self._threads) < _MOST_STUCK_THREADS:
            self.start()
        elif not self.options.live:
            self.feed.close()
            self.done.set()

    def abandon(self) -> None:
        """Ignore the thread from now on, and end the visits that it had announced."""
        self._thread = None
        self._end_visits()

    def health(self) -> CameraHealth:
        feed, step = self.feed, self.newest
        in_view = len(step.sightings) if step and self.options.continuous else 0
        return CameraHealth(bool(feed.online), feed.frames, feed.skipped, feed.outages, self._busy_s, in_view)

    def _wanted(self) -> bool:
        return threading.current_thread() is self._thread

    def _work(self) -> None:
        pipeline: CameraPipeline | None = None
        outages = self.feed.outages
        while self._wanted() and not self.feed.ended:
            frame = self.feed.take(_IDLE_S)
            if outages != self.feed.outages:
                outages = self.feed.outages
                self._close(pipeline)
            if frame is not None:
                pipeline = self._step(pipeline, frame)
            self.progress_s = time.monotonic()
        if self._wanted():
            self._close(pipeline)
            self.done.set()

    def _step(self, pipeline: CameraPipeline | None, frame: Frame) -> CameraPipeline | None:
        """Returns the pipeline for the next frame: none after a fault, which may have left it half done."""
        began_s = self._busy_since_s = time.monotonic()
        sound = None
        with self._troubles.contained(self._part):
            pipeline = pipeline or self._build()
            step = pipeline.step(frame) if self.options.continuous else pipeline.still(frame)
            if self._wanted():
                self.newest = step
                if len(step.sightings) >= CROWD and self.options.continuous:
                    self._troubles.report(self._view_part, CROWDED, for_s=SHOWN_S)
                self._note(step.events)
                self._on_step(step)
            sound = pipeline
        if self._wanted():
            self._busy_since_s = None
            self._busy_s += time.monotonic() - began_s
            if sound is None:
                self.failed = True
                self._end_visits()
        return sound

    def _note(self, events: list[Event]) -> None:
        for event in events:
            if event.event_type == "left":
                self._open.pop(event.visit, None)
            else:
                self._open[event.visit] = event

    def _close(self, pipeline: CameraPipeline | None) -> None:
        self.newest = None
        events = pipeline.close() if pipeline else []
        self._note(events)
        for event in events:
            self._on_event(event)

    def _end_visits(self) -> None:
        self.newest = None
        visits, self._open = self._open, {}
        for last in list(visits.values()):
            self._on_event(replace(last, event_type="left", id=new_id(), time=datetime.now(timezone.utc)))
