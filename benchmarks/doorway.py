"""A real node with one door on default settings, before whose camera a benchmark plays visits."""

import itertools
import queue
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from benchmarks import datasets
from benchmarks.staging import noisy
from edged.api import Event, Frame, FrameResult, Pixels, RelayOptions, SinkOptions, SourceOptions
from edged.config import parse_config
from edged.enrolment.enroller import Enroller, EnrolmentRequest
from edged.enrolment.images import InputImage
from edged.runtime import Node
from support.scenes import PROFILES, subscribe

FPS = 5
"""NUAA was filmed at 20 frames a second, and the copy in use keeps about every fourth."""
GAP_FRAMES = 8
"""Of an empty scene after each visit: long enough to end it."""


class Outcome(NamedTuple):
    reason: str
    name: str | None = None
    """Whom the door let in."""
    took_s: float | None = None
    """From the taking of the first good look's frame to the relay. Means something only in real time."""


class Doorway:
    """The node's camera, relay and sink in one."""

    def __init__(self, real_time: bool) -> None:
        self._real_time = real_time
        self._visits: queue.Queue[Iterable[Pixels] | None] = queue.Queue()
        self._over = threading.Event()
        self._events: list[Event] = []
        self.first_look_s = self._unlocked_s = None
        self.node: Node

    def frames(self) -> Iterator[Frame]:
        count = itertools.count()

        def frame(bgr: Pixels) -> Frame:
            index = next(count)
            if self._real_time:
                time.sleep(-time.monotonic() % (1 / FPS))
            return Frame(bgr, time.monotonic() if self._real_time else index / FPS, index)

        while (pictures := self._visits.get()) is not None:
            for bgr in itertools.takewhile(lambda _: self._unlocked_s is None, pictures):
                yield frame(bgr)
            for _ in range(GAP_FRAMES):
                yield frame(np.full_like(bgr, 90))
            self._over.set()

    def set(self, unlocked: bool) -> None:
        if unlocked:
            self._unlocked_s = time.monotonic()

    def send(self, event: Event) -> None:
        """Keeps the events off stdout."""

    def close(self) -> None:
        self._visits.put(None)

    def see(self, step: FrameResult) -> None:
        if self.first_look_s is None and any(look.verdict.refusal is None for look in step.looks):
            self.first_look_s = step.frame.monotonic_s

    def hear(self, event: Event) -> None:
        if event.door:
            self._events.append(event)

    def enrol(self, people: Mapping[str, Sequence[Path]]) -> None:
        """In place of whoever was enrolled. Everyone is allowed."""
        for person in self.node.gallery.people():
            self.node.gallery.remove(person.id)
        requests = (
            EnrolmentRequest(name, [InputImage("", path) for path in photos], details={"groups": ["all"]})
            for name, photos in people.items()
        )
        list(Enroller(self.node.gallery_index).enrol_all(requests, force=True))
        self.node.gallery_index.refresh()

    def play(self, pictures: Iterable[Pixels], empty: Pixels | None = None) -> Outcome:
        """The door first forgets its scene, and is shown `empty` for 4 s."""
        if empty is not None and (scene := self.node.doors.doors["main"].scene):
            scene.forget()
            pictures = itertools.chain(noisy([empty] * 4 * FPS), pictures)
        self._events, self.first_look_s, self._unlocked_s = [], None, None
        self._over.clear()
        self._visits.put(pictures)
        if not self._over.wait(600) or self.node.failed:
            raise SystemExit(f"The node has failed: {self.node.faults.current()}")
        if self._unlocked_s is not None:
            granted = next(event for event in self._events if event.event_type == "granted")
            return Outcome("allowed", granted.person.name, self._unlocked_s - self.first_look_s)
        reasons = [event.reason for event in self._events] or ["no good look"]
        return Outcome("not live" if "not live" in reasons else reasons[-1])


class _Played(SourceOptions):
    use = "doorway"
    live = False
    doorway: Any

    def build(self, context):
        return self.doorway


class _Watched(_Played):
    live = True


class _Relay(RelayOptions):
    use = "doorway"
    real = False
    doorway: Any

    def build(self, context):
        return self.doorway


class _Sink(SinkOptions):
    use = "doorway"
    doorway: Any

    def build(self, context):
        return self.doorway


@contextmanager
def doorway(
    profile: str,
    *,
    real_time: bool = False,
    liveness: bool = True,
    scene: bool = False,
    keypad: bool = False,
    **more: object,
) -> Iterator[Doorway]:
    """The cool-down is off, since the same person comes again and again.

    Without `scene`, the other checks are measured alone. With it, each visit needs its `empty` scene.
    """
    parts = Doorway(real_time)
    camera = (_Watched if real_time else _Played)(url="doorway", doorway=parts, timeout_s=600)
    door = {"camera": "front", "allow": ["all"], "cooldown_s": 0, "without_liveness": not liveness}
    with TemporaryDirectory() as folder:
        tables = {
            "data_dir": folder,
            "camera": {"front": camera},
            "door": {"main": door | {"scene": scene, "keypad": keypad, "relay": _Relay(doorway=parts)}},
            "sink": {"none": _Sink(doorway=parts)},
        } | ({"liveness": {}} if liveness else {})
        with Node(parse_config(PROFILES[profile] | tables | more, datasets.CACHE)) as parts.node:
            subscribe(parts.node, on_frame=parts.see)
            subscribe(parts.node, parts.hear)
            try:
                yield parts
            finally:
                parts.close()
