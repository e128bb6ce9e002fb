"""Follows the visits and writes them down, in a thread of its own so that no camera waits for the disk."""

import hashlib
import json
import math
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from edged.api import (
    UNCLEAR,
    Event,
    Face,
    FrameResult,
    Look,
    Service,
    UserError,
    Verdict,
    VisitUpdate,
    assess,
    rounded,
)
from edged.clock import utc_now
from edged.gallery import Photo
from edged.history import HistoryStore, VisitRecord
from edged.history.record import milliseconds
from edged.history.store import FILE
from edged.parallel import every
from edged.services.context import NodeContext
from edged.services.history.options import HistoryOptions
from edged.services.history.suggestion import likely

if TYPE_CHECKING:
    from edged.services.door.door import Door
from edged.services.door.screen import Reason

WRITE_EVERY_S = 0.5
OPEN_AFTER_MS = 5000
"""A shorter visit is written only once, when it has ended."""
LATE_ANSWER_MS = 10_000
"""A building's controller may answer for a door after the visitor has gone."""
SWEEP_EVERY_S, PRUNE_EVERY_S = 30.0, 3600.0
"""Or ten times in the time for which things are kept, if that is more often."""
MOST_WAITING = 2000
"""While the file cannot be written."""
MOST_IN_MEMORY, KEEP_KNOWN_MS = 200, 86_400_000
"""For the pictures of recognised visitors, which never reach the disk."""
DISTANT_PX, DISTANT_SHARE = 40, 1 / 16
"""A face stays in the background if it never reaches this size, or this share of the picture's height."""
_PIN_NOT_PROVED = {Reason.WRONG_PIN.value, Reason.NO_PIN.value, Reason.LOCKED_OUT.value}
_OF_A_DOOR = ("door", "event_type", "reason", "score", "threshold")


def source_of(visit_id: str) -> str:
    """The `source` of a photo that was cut from this visit."""
    return hashlib.sha256(visit_id.encode()).hexdigest()


@dataclass
class _Recent:
    """A visit that lasts, has just ended, or waits to be written."""

    record: VisitRecord
    verdict: Verdict | None = None
    face: Face | None = None
    """Its best, until that has been cut from its frame."""
    changed: bool = False
    """Only an event changes it: until the first, it may be a detector's passing false hit."""
    stored: bool = False

    def done(self, now_ms: int) -> bool:
        return not (self.changed or self.record.open or abs(now_ms - self.record.ended_ms) < LATE_ANSWER_MS)


def _scores(verdict: Verdict) -> dict[str, Any]:
    return {
        "reason": verdict.reason,
        "score": rounded(verdict.score),
        "threshold": rounded(verdict.threshold),
        "scores": {name: rounded(score) for name, score in verdict.scores.items()},
        "candidates": [(each.identity.id, rounded(each.score)) for each in verdict.candidates[:3]],
    }


class History(Service):
    def __init__(
        self,
        node: NodeContext,
        options: HistoryOptions,
        keep_unknown_h: float | None = None,
        doors: Collection["Door"] = (),
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        """`keep_unknown_h` is the config's. It is None without a console: then no picture is kept."""
        self.options, self._node, self._doors, self._clock = options, node, doors, clock
        live = {name for name, camera in node.cameras.items() if camera.live}
        self._cameras = live if options.enabled else set()
        self.store = HistoryStore(node.data_dir, create=bool(self._cameras))
        self._configured_h, self.keep_unknown_h = keep_unknown_h, keep_unknown_h or 0.0
        self._visits: dict[str, _Recent] = {}
        self._pictures: dict[str, Photo] = {}
        self._lock = threading.Lock()
        """Guards `_visits`. Cameras take it, so it is never held while the disk is used."""
        self._writing = threading.RLock()
        self._recovered, self._sweep_s, self._prune_s = False, -math.inf, -math.inf
        self._swept_for: object = None
        self._stop: Callable[[], None] = lambda: None
        self.owns_file = bool(live or not node.cameras)
        """A recording may be played beside the daemon, and leaves the history to it."""
        if self.owns_file:
            self._maintain()
            self._stop = every(WRITE_EVERY_S, self._maintain, "history")

    def close(self) -> None:
        self._stop()
        try:
            self._flush(0)
        finally:
            self.store.close()

    def _now_ms(self) -> int:
        return milliseconds(self._clock())

    def _begin(self, visit_id: str, camera: str) -> _Recent:
        details = {**_scores(Verdict({}, refusal=UNCLEAR)), "looks": 0, "doors": []}
        now_ms = self._now_ms()
        record = VisitRecord(visit_id, camera, now_ms, now_ms, open=True, distant=True, details=details)
        visit = self._visits[visit_id] = _Recent(record)
        if len(self._visits) > MOST_WAITING:
            del self._visits[next(iter(self._visits))]
        return visit

    def on_visit(self, update: VisitUpdate) -> None:
        if update.camera not in self._cameras:
            return
        with self._lock:
            if update.kind == "started":
                self._begin(update.visit, update.camera)
            elif update.kind == "ended" and not update.events:
                self._visits.pop(update.visit, None)
            elif visit := self._visits.get(update.visit):
                if update.kind == "look" and update.look:
                    self._look(visit.record, update.look.face)
                if update.best and update.best.verdict is not visit.verdict:
                    self._improve(visit, update.best)

    def _look(self, record: VisitRecord, face: Face) -> None:
        record.details["looks"] += 1
        record.distant &= face.box.side < max(DISTANT_PX, DISTANT_SHARE * face.bgr.shape[0])

    def _improve(self, visit: _Recent, best: Look) -> None:
        """The picture is of the look that the decision rests on, so that a correction enrols that face."""
        verdict = visit.verdict = best.verdict
        visit.record.likely_id = likely(
            verdict, len(self._node.gallery_index.index.people), self._node.recogniser
        )
        visit.record.details |= _scores(verdict) | {"weight": rounded(assess(best.face).weight)}
        if (verdict.person or self.keep_unknown_h) and not verdict.refusal:
            visit.face = best.face

    def on_frame(self, result: FrameResult) -> None:
        """The doors have seen this frame. Their events would not tell: a stranger's photo is `unknown`."""
        for look in result.looks:
            if any(door.failed_liveness(look.visit) for door in self._doors):
                with self._lock:
                    if visit := self._visits.get(look.visit):
                        visit.record.details["failed_liveness"] = True

    def on_event(self, event: Event) -> None:
        if event.camera not in self._cameras or event.test:
            return
        person = event.person if event.event_type != "denied" or self._proved_by_pin(event) else None
        with self._lock:
            if (visit := self._visits.get(event.visit)) is None:
                if event.via != "keypad" and (event.event_type != "granted" or person is None):
                    return
                visit = self._begin(event.visit, event.camera)  # They used the keypad.
                visit.record.open, visit.record.details["reason"] = False, None
            record, visit.changed = visit.record, True
            if record.open:
                record.ended_ms = max(record.started_ms, self._now_ms())
            if event.door:
                payload = event.payload()
                record.details["doors"] = [*record.details["doors"], {k: payload[k] for k in _OF_A_DOOR}]
            # A door spends its allowance on near looks only, so it may know someone whom the camera does not.
            if person:
                record.named_id = person.id
            record.open &= event.event_type != "left"

    def _proved_by_pin(self, denial: Event) -> bool:
        """Anyone can type someone's number, so only the right PIN makes it a visit of theirs."""
        right_pin = denial.via == "keypad" and denial.reason not in _PIN_NOT_PROVED
        return right_pin and denial.person is not None and not self._opted_out(denial.person.id)

    def flush(self) -> None:
        """Call it before reading. If the disk is full, what is stored can still be read."""
        with suppress(UserError):
            self._flush(0)

    def _flush(self, open_after_ms: int) -> None:
        """Write what has changed, in one transaction."""
        with self._writing:
            with self._lock:
                now_ms = self._now_ms()
                old_ms = now_ms - open_after_ms
                self._visits = {key: visit for key, visit in self._visits.items() if not visit.done(now_ms)}
                due = [
                    (visit, replace(visit.record, details=dict(visit.record.details)), visit.face)
                    for visit in self._visits.values()
                    if visit.changed
                    and (not visit.record.open or not old_ms < visit.record.started_ms <= now_ms)
                ]
                for visit, _, _ in due:
                    visit.changed, visit.face = False, None
            if not due:
                return
            try:
                for _, record, face in due:
                    self._hold_picture(record, face)
                with self.store.database.write():
                    for visit, record, _ in due:
                        self._write(record, visit.stored)
            except BaseException:
                for visit, _, _ in due:
                    visit.changed = True
                raise
            for visit, record, _ in due:
                visit.stored = True
                if not (record.open or record.named_id):
                    self._pictures.pop(record.id, None)

    def _hold_picture(self, record: VisitRecord, face: Face | None) -> None:
        if face:
            detector = self._node.recogniser.detector_fingerprint
            self._pictures[record.id] = Photo.cut(face, source_of(record.id), detector)
        if len(self._pictures) > MOST_IN_MEMORY:
            del self._pictures[next(iter(self._pictures))]

    def _write(self, record: VisitRecord, stored: bool) -> None:
        """A removal reaches the gallery before the history, so one that comes now erases this row too."""
        photo, earlier = self._pictures.get(record.id), self.store.get(record.id)
        if record.named_id:
            record.likely_id = None
        record.distant &= not (record.named_id or record.likely_id or record.details["doors"])
        if earlier is None and (stored or self._removed(record.named_id)):
            self._pictures.pop(record.id, None)
            return
        if earlier and self._removed(record.named_id):
            record.named_id, record.details, photo = None, earlier.details, None
        if self._removed(record.likely_id):
            record.likely_id, photo = None, None
        if earlier:  # It may have been corrected while it lasted.
            kept = ("has_file", "correction", "answer", "corrected_id", "created", "photo_key")
            record = replace(record, **{name: getattr(earlier, name) for name in kept})
        if photo and self.keep_unknown_h and not (record.open or record.named_id or record.distant):
            self.store.put_with_picture(record, json.dumps(photo.record()).encode() + b"\n" + photo.jpeg)
        else:
            self.store.put(record)

    def _removed(self, person_id: str | None) -> bool:
        with suppress(UserError):  # A damaged gallery is reported elsewhere, and is no removal.
            return person_id is not None and self._node.gallery.get(person_id) is None
        return False

    def _opted_out(self, person_id: str | None) -> bool:
        with suppress(UserError):
            return person_id is not None and (not (p := self._node.gallery.get(person_id)) or p.withdrawn)
        return False

    def _expired(self, visit: VisitRecord) -> bool:
        """Whether its picture has to go. One dated far ahead was taken under a wrong clock."""
        known = visit.named_id and visit.person_id
        keep_ms = KEEP_KNOWN_MS if known else self.keep_unknown_h * 3_600_000
        age_ms = 0 if visit.open else self._now_ms() - visit.ended_ms
        young = keep_ms and -3_600_000 < age_ms < keep_ms
        return not young or self._opted_out(visit.person_id or visit.likely_id)

    def has_picture(self, visit: VisitRecord) -> bool:
        """A picture that was called a stranger's is kept only for the case that this is undone."""
        held = visit.has_file or visit.id in self._pictures
        return bool(held) and visit.answer != "stranger" and not self._expired(visit)

    def picture(self, visit: VisitRecord) -> Photo | None:
        if not self.has_picture(visit):
            return None
        if (stored := self.store.picture(visit)) is None:
            return self._pictures.get(visit.id)
        record, _, jpeg = stored.partition(b"\n")
        with suppress(ValueError, TypeError, KeyError):  # A damaged picture is as good as none.
            return Photo.from_record(visit.id, jpeg, json.loads(record))
        return None

    def _read_switch(self) -> None:
        """The console's choice holds until the config's value is changed."""
        if stored := self.store.setting("keep_unknown_h"):
            configured_h, chosen_h = stored
            if configured_h == self._configured_h:
                self.keep_unknown_h = chosen_h
            else:
                self.store.store_setting("keep_unknown_h", None)

    def keep_unknown(self, hours: float) -> None:
        """With 0, the pictures that were kept are deleted at once."""
        self.store.store_setting("keep_unknown_h", (self._configured_h, hours))
        self.keep_unknown_h = hours
        self.sweep()

    def sweep(self) -> None:
        """Delete expired pictures, and those of people who were removed or opted out."""
        with self._writing:
            self._sweep_s = time.monotonic() + min(SWEEP_EVERY_S, self.keep_unknown_h * 360 or math.inf)
            for visit_id in list(self._pictures):
                if (visit := self.store.get(visit_id)) is None or self._expired(visit):
                    del self._pictures[visit_id]
            self.store.drop_pictures(self._expired)

    def _prune(self) -> None:
        keep_s = self.options.keep_days * 86400
        # A history that was restored from a backup may hold people who have been removed since.
        if removed := list(filter(self._removed, self.store.people())):
            self.store.erase(removed)
        if self.store.prune(self._clock().timestamp(), keep_s):
            self._prune_s = time.monotonic() + min(PRUNE_EVERY_S, keep_s / 10)

    @contextmanager
    def _reported(self) -> Iterator[None]:
        """The storage monitor does not watch this file, since damage to one that it watches shuts doors."""
        faults, database = self._node.faults, self.store.database
        with faults.contained("history"):
            try:
                yield
                if database.fault:
                    database.retry()
            except UserError as error:
                faults.report(FILE, f"Visits are not being remembered. {error}")
                if database.damage:  # Nothing could say any more when they expire.
                    self.store.drop_all_pictures()
            else:
                faults.clear(FILE)

    def _maintain(self) -> None:
        with self._reported():
            self.store.database.require()
            if not self._recovered:
                self._read_switch()
                self.store.recover()
                self._recovered = True
            try:
                self._flush(OPEN_AFTER_MS)
            finally:  # On a full disk, this is what makes room.
                index = self._node.gallery_index.index  # A withdrawal or a removal makes a new one.
                if time.monotonic() >= self._sweep_s or index is not self._swept_for:
                    self._swept_for = index
                    self.sweep()
                if time.monotonic() >= self._prune_s:
                    self._prune()
