"""Recent visits and why each was decided. They stay in memory: no visitor's picture reaches the disk."""

import hashlib
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from edged.api import UNCLEAR, Event, Face, FrameResult, Service, Verdict, VisitUpdate, rounded, timestamp
from edged.gallery import Photo
from edged.parallel import every
from edged.services.audit import REMOVED
from edged.services.context import NodeContext
from edged.services.door.door import Door

MAX_VISITS = 200
SWEEP_EVERY_S = 10.0
KEEP_KNOWN_S = 86400.0
_OF_A_DOOR = ("door", "event_type", "reason", "score", "threshold")


class Enrolled(NamedTuple):
    """What a correction put in the gallery."""

    person_id: str
    photo_keys: tuple[str, ...]
    created_at: int | None
    """The person's revision, if the correction made them."""


@dataclass
class VisitRecord:
    id: str
    camera: str
    seen_s: float
    time: datetime | None = None
    """Of its first event. Until there is one it may be a detector's passing false hit."""
    person_id: str | None = None
    verdict: Verdict | None = None
    looks: int = 0
    doors: list[dict[str, Any]] = field(default_factory=list)
    best: Face | None = None
    """While it lasts: its best face, which holds a whole frame."""
    photo: Photo | None = None
    open: bool = True
    corrected: bool = False
    failed_liveness: bool = False
    enrolled: Enrolled | None = None


class RecentVisits(Service):
    def __init__(
        self,
        node: NodeContext,
        keep_unknown_s: float,
        doors: Collection[Door] = (),
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._gallery, self._detector, self._clock = node.gallery, node.recogniser.detector_fingerprint, clock
        self._keep_unknown_s, self._doors = keep_unknown_s, doors
        self._visits: dict[str, VisitRecord] = {}
        self._lock = threading.RLock()

        def sweep() -> None:
            with node.faults.contained("recent visits"):
                self.sweep()

        self._stop = every(SWEEP_EVERY_S, sweep, "history")

    def close(self) -> None:
        self._stop()

    def _visit(self, visit_id: str, camera: str) -> VisitRecord:
        if visit_id not in self._visits:
            self._visits[visit_id] = VisitRecord(visit_id, camera, self._clock())
            if len(self._visits) > MAX_VISITS:
                del self._visits[next(iter(self._visits))]
        return self._visits[visit_id]

    def on_visit(self, update: VisitUpdate) -> None:
        if (best := update.best) is None:
            return
        with self._lock:
            visit = self._visit(update.visit, update.camera)
            visit.looks += update.kind == "look"
            if best.verdict is not visit.verdict:
                visit.verdict = best.verdict
                # The picture is of the look that the decision rests on, so a correction enrols that face.
                wanted = best.verdict.person or self._keep_unknown_s
                if wanted and not visit.corrected and not best.verdict.refusal:
                    visit.best, visit.photo = best.face, None
            if update.kind == "ended" and not update.events:
                del self._visits[visit.id]

    def on_frame(self, result: FrameResult) -> None:
        """The doors have seen this frame. Their events would not tell: a stranger's photo is `unknown`."""
        for look in result.looks:
            if visit := self._visits.get(look.visit):
                visit.failed_liveness |= any(door.failed_liveness(visit.id) for door in self._doors)

    def on_event(self, event: Event) -> None:
        with self._lock:
            visit = self._visit(event.visit, event.camera)
            visit.time = visit.time or event.time
            if event.door:
                payload = event.payload()
                visit.doors.append({key: payload[key] for key in _OF_A_DOOR})
            # A door spends its allowance on near looks only, so it may know someone whom the camera does not.
            if event.person and event.event_type != "denied" and not visit.corrected:
                visit.person_id = event.person.id
            if event.event_type == "left":
                visit.open = False
                self._cut(visit)

    def _cut(self, visit: VisitRecord) -> None:
        if visit.best:
            source = hashlib.sha256(visit.id.encode()).hexdigest()
            visit.photo, visit.best = Photo.cut(visit.best, source, self._detector), None

    def sweep(self) -> None:
        """Forget expired pictures, and those of people who opted out."""
        with self._lock:
            for visit in self._visits.values():
                if visit.time:
                    self._forget_picture(visit)

    def _forget_picture(self, visit: VisitRecord) -> None:
        keep_s = KEEP_KNOWN_S if visit.person_id else self._keep_unknown_s
        expired = self._clock() - visit.seen_s >= keep_s
        if (visit.best or visit.photo) and (
            expired or (visit.person_id and self._opted_out(visit.person_id))
        ):
            visit.best = visit.photo = None

    def _opted_out(self, person_id: str) -> bool:
        person = self._gallery.get(person_id)
        return person is None or person.withdrawn

    def find(self, visit_id: str) -> VisitRecord | None:
        with self._lock:
            visit = self._visits.get(visit_id)
            if visit is None or visit.time is None:
                return None
            self._forget_picture(visit)
            self._cut(visit)
            return visit

    def correct(self, visit: VisitRecord, enrolled: Enrolled | None, keep_picture: bool) -> None:
        with self._lock:
            visit.person_id, visit.corrected = enrolled.person_id if enrolled else None, True
            visit.enrolled = enrolled
            if not keep_picture:
                visit.best = visit.photo = None

    def listed(self, limit: int = MAX_VISITS) -> list[dict[str, Any]]:
        """Newest first."""
        with self._lock:
            self.sweep()
            newest = [(visit, visit.time) for visit in reversed(self._visits.values()) if visit.time]
            names = {person.id: person.name for person in self._gallery.people()}
            return [_public(visit, time, names) for visit, time in newest[:limit]]


def _public(visit: VisitRecord, time: datetime, names: dict[str, str]) -> dict[str, Any]:
    def person(person_id: str) -> dict[str, Any]:
        return {"id": person_id, "name": names.get(person_id, REMOVED)}

    verdict = visit.verdict or Verdict({}, refusal=UNCLEAR)
    return {
        "id": visit.id,
        "time": timestamp(time),
        "camera": visit.camera,
        "person": visit.person_id and person(visit.person_id),
        "reason": verdict.reason,
        "score": rounded(verdict.score),
        "threshold": rounded(verdict.threshold),
        "scores": {name: rounded(score) for name, score in verdict.scores.items()},
        "candidates": [person(c.identity.id) | {"score": rounded(c.score)} for c in verdict.candidates[:3]],
        "looks": visit.looks,
        "doors": list(visit.doors),
        "open": visit.open,
        "corrected": visit.corrected,
        "enrolled": bool(visit.enrolled and visit.enrolled.photo_keys),
        "failed_liveness": visit.failed_liveness,
        "has_picture": bool(visit.best or visit.photo),
    }
