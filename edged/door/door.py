"""One door: looks in; grants and denials out. It listens to no message, so none can open it."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np

from edged.api import Event, Face, Identity, SourceOptions, new_id
from edged.config.door import DoorOptions
from edged.door import screen
from edged.door.audit import AuditLog
from edged.door.clock import Clock
from edged.door.proof import Proof
from edged.door.reasons import Reason
from edged.door.rules import Rules
from edged.door.screen import Screen
from edged.door.store import DoorStore
from edged.door.strike import Strike
from edged.gallery import Gallery, Person
from edged.pipeline import Look, Step
from edged.recognition import Verdict

log = logging.getLogger(__name__)

LATE_S = 3.0
"""A look older than this opens nothing, and an event expires after as long."""
PIN_WAIT_S = 20.0
SHOW_S = 3.0
FORGET_S = 10.0
DARK = 40


@dataclass(frozen=True, kw_only=True)
class Site:
    """What the doors of a node share."""

    node: str
    gallery: Gallery
    store: DoorStore
    audit: AuditLog
    publish: Callable[[Event], None]
    is_live: Callable[[Face], bool]
    enrolled: Callable[[], int]
    """How many people each look is compared with."""
    camera_rate: float
    deny_after_s: float
    stale: Callable[[bool], bool]
    """Given whether the clock can be trusted: whether a fleet's follower may have missed a removal."""
    clock: Clock


@dataclass
class _Visit:
    id: str
    proof: Proof
    first_s: float
    last_s: float
    frame: int
    look: Look
    verdict: Verdict
    told: set[Reason] = field(default_factory=set)
    proven: Identity | None = None
    settled: bool = False


@dataclass
class _Challenge:
    visit: _Visit
    person: Identity
    until_s: float
    id: str = field(default_factory=new_id)


class Door:
    def __init__(
        self, name: str, options: DoorOptions, camera: SourceOptions, site: Site, strike: Strike | None
    ) -> None:
        self.name, self.options = name, options
        self.rules = Rules(name, options, site.gallery, site.store, site.clock, site.stale)
        self.rate = options.false_match_rate or site.camera_rate / 10
        self._camera, self._site, self._strike = camera, site, strike
        self._lock = threading.RLock()
        self._visits: dict[str, _Visit] = {}
        self._let_in_s: dict[str, float] = {}
        self._challenge: _Challenge | None = None
        self._source_s = 0.0
        self._scene = self._outcome = (screen.IDLE, 0.0)

    def eager(self, visit: str) -> bool:
        known = self._visits.get(visit)
        return known is None or not known.settled

    def see(self, step: Step) -> None:
        with self._lock:
            self._source_s = step.frame.monotonic_s
            self._expire_challenge()
            ended = {event.visit for event in step.events if event.event_type == "left"}
            for look in step.looks:
                if look.visit not in ended and look.face.box.side >= self.options.min_face_px:
                    self._consider(look, step.frame.index)
            # No `left` event comes for a face that was too fleeting to be a visit.
            for gone in self._visits.keys() - {sighting.visit for sighting in step.sightings}:
                if self._source_s - self._visits[gone].last_s > FORGET_S:
                    del self._visits[gone]
            self._scene = (self._describe(step), self._site.clock.monotonic_s() + LATE_S)

    def left(self, visit_id: str) -> None:
        with self._lock:
            visit = self._visits.pop(visit_id, None)
            if visit and not visit.told:
                self._refuse(visit)

    def _consider(self, look: Look, frame: int) -> None:
        if look.verdict.refusal or not self.eager(look.visit):
            return
        now_s = self._source_s
        if (visit := self._visits.get(look.visit)) is None:
            proof = Proof(self.options.looks, self.rate)
            visit = _Visit(look.visit, proof, now_s, now_s, frame, look, look.verdict)
            self._visits[visit.id] = visit
        elif self._frozen(visit.look.face, look.face):
            return
        try:
            verdict = visit.proof.judge(look.verdict, self._site.enrolled())
            visit.last_s, visit.frame, visit.look, visit.verdict = now_s, frame, look, verdict
            live = self._site.is_live(look.face)
            if person := visit.proof.add(verdict.person, live, now_s):
                visit.proven = person
                self._admit(visit, person)
            elif now_s - visit.first_s >= self._site.deny_after_s and not (live and verdict.person):
                self._refuse(visit)
        except Exception:  # noqa: BLE001 - any error denies
            visit.proof.restart()
            self._fail(visit)

    def _frozen(self, last: Face, face: Face) -> bool:
        """A camera that is stuck on someone's face shows the past. It is reported only after a while."""
        watched = self._camera.live and self._camera.frozen_after_s > 0
        return watched and np.array_equal(last.bgr, face.bgr)

    def _refuse(self, visit: _Visit) -> None:
        if not visit.proven:
            self._deny(visit, visit.proof.lacking(), visit.proof.named)

    def _read_again(self, visit: _Visit, identity: Identity) -> Person | None:
        """The person as the gallery has them at this moment, if they may enter; else the visit is denied."""
        person = self._site.gallery.get(identity.id)
        refusal = self.rules.refusal(person) if person else Reason.REMOVED
        if refusal is None:
            return person
        visit.settled = True
        self._deny(visit, refusal, person.identity if person else None)
        return None

    def _admit(self, visit: _Visit, identity: Identity) -> None:
        if self._cooling(identity) or not (person := self._read_again(visit, identity)):
            return
        now_s, waiting = self._site.clock.monotonic_s(), self._challenge
        if not self.options.pin:
            self._grant(visit, person, visit.last_s if self._camera.live else now_s)
        elif waiting and waiting.person.id == person.id:  # they looked down at the pad, and up again
            visit.settled, waiting.visit = True, visit
        elif waiting is None or waiting.visit.id not in self._visits:
            self.cancel_pin(waiting.id if waiting else "")
            visit.settled, self._challenge = True, _Challenge(visit, person.identity, now_s + PIN_WAIT_S)
            self._outcome = (screen.IDLE, 0.0)

    def _cooling(self, person: Identity) -> bool:
        last_s = self._let_in_s.get(person.id)
        return last_s is not None and 0 <= self._source_s - last_s < self.options.cooldown_s

    def _grant(self, visit: _Visit, person: Person, asked_s: float) -> None:
        def late() -> bool:
            return self._site.clock.monotonic_s() - asked_s > LATE_S

        event = self._event(visit, Reason.ALLOWED, person.identity)
        if not late():
            self._site.audit.decision(event)
        if late():  # asked again, since a failing card can stall the write
            return self._deny(visit, Reason.LATE, person.identity)
        visit.settled = True
        if self._strike:
            self._strike.unlock(self.options.unlock_s)
        self._let_in_s[person.id] = self._source_s
        return self._announce(event, Reason.ALLOWED)

    def _deny(self, visit: _Visit, reason: Reason, person: Identity | None) -> None:
        if reason in visit.told:
            return
        visit.told.add(reason)
        event = self._event(visit, reason, person)
        try:
            self._site.audit.decision(event)
        except Exception:  # a full disk must not hide the denial
            log.exception("Door %s cannot write its audit log", self.name)
        self._announce(event, reason)

    def _fail(self, visit: _Visit) -> None:
        if Reason.ERROR not in visit.told:
            log.exception("Door %s denies after an error", self.name)
        self._deny(visit, Reason.ERROR, visit.proven)

    def _announce(self, event: Event, reason: Reason) -> None:
        self._outcome = (screen.outcome(reason, event.person), self._site.clock.monotonic_s() + SHOW_S)
        self._site.publish(event)

    def _event(self, visit: _Visit, reason: Reason, person: Identity | None) -> Event:
        now = self._site.clock.now()
        return Event(
            event_type="granted" if reason is Reason.ALLOWED else "denied",
            time=now,
            node=self._site.node,
            camera=self.options.camera,
            visit=visit.id,
            frame=visit.frame,
            person=person,
            score=visit.verdict.score,
            threshold=visit.verdict.threshold,
            scores=visit.verdict.scores,
            box=visit.look.face.box,
            door=self.name,
            reason=reason.value,
            expires=now + timedelta(seconds=LATE_S),
        )

    def enter_pin(self, challenge_id: str, pin: str) -> None:
        site, options, asked_s = self._site, self.options, self._site.clock.monotonic_s()
        with self._lock:
            self._expire_challenge()
            challenge, self._challenge = self._challenge, None
            if challenge is None or challenge.id != challenge_id:
                self._challenge = challenge
                return
            visit = challenge.visit
            visit.told.clear()
            try:
                if not (person := self._read_again(visit, challenge.person)):
                    return
                # Counted first, so that pulling the plug wins no free guess.
                site.store.count_wrong_pin(
                    person, site.clock.now(), options.pin_attempts, options.pin_lockout_s
                )
                if person.check_pin(pin):
                    site.store.forgive(person.id)
                    self._grant(visit, person, asked_s)
                    return
                self._deny(visit, Reason.WRONG_PIN, person.identity)
                if self._read_again(visit, challenge.person):
                    self._challenge = challenge
            except Exception:  # noqa: BLE001 - any error denies
                self._fail(visit)

    def cancel_pin(self, challenge_id: str) -> None:
        with self._lock:
            if (challenge := self._challenge) and challenge.id == challenge_id:
                self._challenge = None
                self._deny(challenge.visit, Reason.PIN_TIMEOUT, challenge.person)

    def _expire_challenge(self) -> None:
        if self._challenge and self._site.clock.monotonic_s() > self._challenge.until_s:
            self.cancel_pin(self._challenge.id)

    def _describe(self, step: Step) -> Screen:
        nearest = max(step.sightings, key=lambda sighting: sighting.box.area, default=None)
        if nearest is None:  # In the dark no face is found that could be called too dark.
            return screen.hint("too dark") if step.frame.luma[::32, ::32].max() < DARK else screen.IDLE
        visit = self._visits.get(nearest.visit)
        if visit and visit.settled:
            return screen.SETTLED
        if refusal := "too small" if nearest.box.side < self.options.min_face_px else nearest.refusal:
            return screen.hint(refusal)
        if visit and visit.proven:
            return screen.COOLING
        return screen.outcome(Reason.UNKNOWN, None) if visit and visit.told else screen.LOOKING

    def screen(self) -> Screen:
        with self._lock:
            self._expire_challenge()
            now_s = self._site.clock.monotonic_s()
            shown = next((s for s, until_s in (self._outcome, self._scene) if now_s < until_s), screen.IDLE)
            if self._challenge:
                again = shown.text == Reason.WRONG_PIN.message
                return Screen(
                    "pin", "Wrong PIN. Try again" if again else "Enter your PIN", self._challenge.id
                )
            return shown
