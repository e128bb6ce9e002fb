"""A door with a real gallery and audit log, fed with scripted looks."""

import itertools
from datetime import datetime, timedelta, timezone

import numpy as np

from edged.api import (
    Box,
    Candidate,
    Face,
    Frame,
    FrameResult,
    Look,
    Quality,
    ReaderOptions,
    SourceOptions,
    TrackedFace,
    Verdict,
    VisitCosts,
    VisitUpdate,
)
from edged.clock import Clock
from edged.gallery import Gallery
from edged.health import Faults
from edged.services.audit import AuditLog
from edged.services.door.door import Door
from edged.services.door.entrance import DoorContext
from edged.services.door.options import DoorOptions
from edged.services.door.store import DoorStore

CAMERA_THRESHOLD = 4.5
LOG_GALLERY = 1.0
MONDAY_NOON = datetime(2027, 1, 4, 12, tzinfo=timezone.utc)


class FakeClock(Clock):
    def __init__(self):
        self.start, self.seconds, self.set = MONDAY_NOON, 0.0, True

    def now(self):
        return self.start + timedelta(seconds=self.seconds)

    def monotonic_s(self):
        return self.seconds

    def synchronised(self):
        return self.set


class Camera(SourceOptions):
    use = "bench"

    def build(self, context):
        raise AssertionError("the bench makes its own frames")


class Recording(Camera):
    live = False


class Wired(ReaderOptions):
    use = "bench"

    def build(self, context):
        raise AssertionError("the bench is given its reader")


class Bench:
    def __init__(self, data_dir, live=True, start=MONDAY_NOON, reader=None, **options):
        self.gallery, self.store, self.clock = Gallery(data_dir), DoorStore(data_dir), FakeClock()
        self.clock.start = start
        self.audit = AuditLog(self.gallery, self.clock.now)
        self.events, self.unlocks, self.stale, self.visits = [], [], False, 0
        self.relay_fails, self.offered = False, []
        self.faults = Faults(self.clock.monotonic_s, logged=False)
        site = DoorContext(
            node="node",
            gallery=self.gallery,
            store=self.store,
            audit=self.audit,
            publish=self.events.append,
            visit_costs=VisitCosts(),
            is_live=lambda face: face.memo["live"](),
            camera_rate=0.001,
            deny_after_s=3,
            stale=lambda clock_trusted: self.stale,
            clock=self.clock,
            faults=self.faults,
            learn_by_pin=lambda camera, look, person_id: self.offered.append(person_id),
        )
        wired = {"reader": Wired()} if reader else {}
        options = DoorOptions.model_validate(
            {"camera": "front", "allow": ["staff"], "scene": False, **wired, **options}
        )
        self.door = Door("main", options, (Camera if live else Recording)(url="bench"), site, self, reader)
        self.pictures = (np.full((48, 64, 3), n % 256, np.uint8) for n in itertools.count())

    def unlock(self, hold_s):
        """Stands in for the strike, and notes what the log held at that moment."""
        self.unlocks.append(self.audit.entries(1, kind="unconfirmed"))
        if self.relay_fails:
            raise OSError("the line is busy")

    def enrol(self, name="Ada", **details):
        return self.gallery.add(name=name, **{"groups": ["staff"], **details})

    def face(
        self, person, score=9.0, *, own=None, live=True, side=100, visit=None, refusal=None, yaw=0, tracklet=0
    ):
        face = Face(next(self.pictures), Box(0, 0, side, side))
        face.memo["live"] = live if callable(live) else lambda: live
        face.memo["quality"] = Quality(1, refusal, yaw)
        own = score if own is None else own

        def scoring(pooled, **more):
            candidate = Candidate(person.identity, pooled, own, {})
            return Verdict(
                {"m": pooled}, (candidate,), CAMERA_THRESHOLD, refusal, log_gallery=LOG_GALLERY, **more
            )

        verdict = scoring(score, alone=scoring(own))
        return Look(visit or f"v{self.visits}", face, verdict, tracklet)

    def show(self, *looks, age_s=0):
        """One frame with these faces in it."""
        self.clock.seconds += 0.1
        frame = Frame(looks[0].face.bgr if looks else next(self.pictures), self.clock.seconds - age_s)
        faces = [
            TrackedFace(look.visit, look.face.box, None, look.verdict.score, look.verdict.refusal)
            for look in looks
        ]
        updates = [VisitUpdate("look", "front", look.visit, None, look, look, ()) for look in looks]
        self.door.see(FrameResult("front", frame, updates, faces))

    def look(self, *arguments, age_s=0, **options):
        self.show(self.face(*arguments, **options), age_s=age_s)

    def looks(self, count, *arguments, **options):
        for _ in range(count):
            self.look(*arguments, **options)

    def leave(self):
        self.door.left(f"v{self.visits}")
        self.visits += 1

    def visit(self, *arguments, **options):
        """The reasons of the events that a visit of five looks causes."""
        before = len(self.events)
        self.looks(5, *arguments, **options)
        self.leave()
        return self.reasons[before:]

    @property
    def reasons(self):
        return [event.reason for event in self.events]

    @property
    def logged(self):
        return [(entry.kind, entry.what) for entry in reversed(self.audit.entries()) if entry.door]

    def close(self):
        for part in (self.audit, self.store, self.gallery):
            part.close()
