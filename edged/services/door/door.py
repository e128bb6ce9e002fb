"""One door: looks in; grants and denials out. It listens to no message, so none can open it."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np

from edged.api import (
    Event,
    Face,
    Frame,
    FrameResult,
    Identity,
    Look,
    SourceOptions,
    TrackedFace,
    UserError,
    Verdict,
    VisitCosts,
    assess,
)
from edged.clock import Clock
from edged.gallery import Gallery, Person
from edged.health import Faults
from edged.services.audit import AuditLog
from edged.services.door import screen
from edged.services.door.cooldown import Cooldown
from edged.services.door.options import DoorOptions
from edged.services.door.proof import PinPrompt, Proof
from edged.services.door.relay import Strike
from edged.services.door.rules import Rules
from edged.services.door.scene import Scene, SceneFile, Surroundings
from edged.services.door.screen import Reason, Screen
from edged.services.door.store import DoorStore

log = logging.getLogger(__name__)

LATE_S = 3.0
"""A look older than this opens nothing, and an event expires after as long."""
SHOW_S = 3.0
DARK = 40
NEARER = 1.1
"""A face must be this much wider to take the nearest one's place: boxes jitter by nearly as much."""
MAX_YAW = 0.6
"""As `Quality.yaw`: about 40 degrees. Whoever looks further aside is passing by, or talking to someone."""
UNDETECTED_S = 0.5
"""A track outlives its face. While another face is in view, a PIN prompt outlives it only this long."""
CHECK_LOG_EVERY_S = 60.0
_CANNOT_TELL = {
    Surroundings.HIDDEN: Reason.TOO_CLOSE,
    Surroundings.UNKNOWN: Reason.NO_SCENE,
    Surroundings.DAMAGED: Reason.ERROR,
}


@dataclass(frozen=True, kw_only=True)
class DoorContext:
    """What the doors of a node share."""

    node: str
    gallery: Gallery
    store: DoorStore
    audit: AuditLog
    publish: Callable[[Event], None]
    visit_costs: VisitCosts
    is_live: Callable[[Face], bool] | None
    """How many people each look is compared with."""
    camera_rate: float
    deny_after_s: float
    stale: Callable[[bool], bool]
    """Given whether the clock can be trusted: whether a fleet's follower may have missed a removal."""
    clock: Clock
    faults: Faults
    learn: Callable[[Look], None] = lambda look: None
    """Takes a look that has proved someone to be at the door in person."""


@dataclass
class _Attempt:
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
    cannot_tell: Reason | None = None
    """Why the last look could not be compared with the door's scene."""


@dataclass
class _Challenge:
    visit: _Attempt
    prompt: PinPrompt


def _facing(face: Face) -> bool:
    return abs(assess(face).yaw) <= MAX_YAW


class Door:
    def __init__(
        self,
        name: str,
        options: DoorOptions,
        camera: SourceOptions,
        context: DoorContext,
        strike: Strike | None,
    ) -> None:
        self.name, self.options, self.store = name, options, context.store
        self.has_liveness = context.is_live is not None
        self.rules = Rules(name, options, context.gallery, context.store, context.clock, context.stale)
        self.rate = options.false_match_rate or context.camera_rate / 10
        self._camera, self._context, self._strike = camera, context, strike
        self._lock = threading.RLock()
        self._attempts: dict[str, _Attempt] = {}
        kept_in = context.gallery.path.parent / "cooldown" / f"{name}.json" if camera.live else None
        self._cooldown = Cooldown(options.cooldown_s, context.clock, kept_in)
        scene_file = SceneFile(context.gallery.path.parent, name) if camera.live else None
        self.scene = Scene(name, scene_file) if options.scene else None
        self._challenge: _Challenge | None = None
        self._nearest: TrackedFace | None = None
        self._turned_away: str | None = None
        self._source_s = self._check_log_s = 0.0
        self._status = self._outcome = (screen.IDLE, 0.0)

    def full_rate(self, visit: str) -> bool:
        nearest, known, challenge = self._nearest, self._attempts.get(visit), self._challenge
        if nearest and nearest.visit != visit:
            return False
        return known is None or not known.settled or (challenge is not None and challenge.visit is known)

    def failed_liveness(self, visit: str) -> bool:
        """Whether the latest look of this visit seemed to be of a photo or a screen."""
        known = self._attempts.get(visit)
        return known is not None and known.proof.failed_liveness

    def see(self, step: FrameResult) -> None:
        with self._lock:
            self._source_s = step.frame.monotonic_s
            self._find_nearest(step.faces)
            if self.scene:
                near = any(self._at_the_door(seen, step.frame) for seen in step.faces)
                self.scene.watch(step.frame, [seen.box for seen in step.faces], near)
            ended = {update.visit for update in step.updates if update.kind == "ended"}
            for look in step.looks:
                if self._nearest and look.visit == self._nearest.visit and look.visit not in ended:
                    self._look_at_nearest(look, step.frame)
            challenge, crowded = self._challenge, len(step.faces) > 1
            if challenge and crowded and self._source_s - challenge.visit.last_s > UNDETECTED_S:
                self._interrupt(challenge.visit)
            self._expire_challenge()
            self._cooldown.update(self._present(step.faces), self._now_s())
            self._status = (self._describe(step), self._context.clock.monotonic_s() + LATE_S)

    def left(self, visit_id: str, was_a_visit: bool = True) -> None:
        """A face that was too fleeting to be a visit is not denied."""
        with self._lock:
            if visit := self._attempts.pop(visit_id, None):
                self._interrupt(visit)
                if was_a_visit and not visit.told:
                    self._refuse(visit)

    def check(self) -> None:
        """Call it every few seconds. It finds a full disk before a visitor does, and needs no frames."""
        with self._lock:
            self._expire_challenge()
        if self.scene and (trouble := self.scene.trouble()):
            self._context.faults.report(f"door {self.name} scene", f"Door {self.name}: {trouble}.")
        else:
            self._context.faults.clear(f"door {self.name} scene")
        if self._camera.live and (now_s := self._context.clock.monotonic_s()) >= self._check_log_s:
            with suppress(UserError), self._reported("audit log"):
                self._context.audit.check_writable()
                self._check_log_s = now_s + CHECK_LOG_EVERY_S

    @contextmanager
    def _reported(self, part: str) -> Iterator[None]:
        """An error in here stays in the node's health until the same part has worked again."""
        key = f"door {self.name} {part}"
        try:
            yield
        except Exception as error:
            why = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
            self._context.faults.report(key, f"Door {self.name} stays shut. {why}", error=error)
            raise
        self._context.faults.clear(key)

    def _now_s(self) -> float:
        """A recording has its own time."""
        return self._context.clock.monotonic_s() if self._camera.live else self._source_s

    def _at_the_door(self, seen: TrackedFace, frame: Frame) -> bool:
        """A stranger who sits at the edge of the view does not keep the door from learning its scene."""
        aside = abs(seen.box.centre[0] / frame.luma.shape[1] - 0.5) > 0.25
        return seen.box.side >= self.options.min_face_px and (seen.person is not None or not aside)

    def _find_nearest(self, faces: list[TrackedFace]) -> None:
        """Even a face that cannot be recognised, or that looks away, keeps those behind it waiting."""
        before = self._nearest.visit if self._nearest else ""
        self._nearest = max(
            faces, key=lambda seen: seen.box.side * (NEARER if seen.visit == before else 1), default=None
        )
        if (visit := self._attempts.get(before)) and not (self._nearest and self._nearest.visit == before):
            self._interrupt(visit)

    def _interrupt(self, visit: _Attempt) -> None:
        """They have gone or fallen behind, so they begin again: with their face, and then their PIN."""
        visit.proof.restart()
        if self._challenge and self._challenge.visit is visit:
            visit.settled = False
            self.cancel_pin(self._challenge.prompt.id)

    def _present(self, faces: list[TrackedFace]) -> Iterator[str]:
        """The ids of those who are near enough to open the door."""
        for seen in faces:
            visit = self._attempts.get(seen.visit)
            person = seen.person or (visit and visit.proven)
            if person and seen.box.side >= self.options.min_face_px:
                yield person.id

    def _look_at_nearest(self, look: Look, frame: Frame) -> None:
        facing = _facing(look.face)
        self._turned_away = None if facing else look.visit
        if self._challenge:
            self._challenge.visit.last_s = self._source_s
            self._challenge.prompt.see(look, facing, self._context.clock.monotonic_s())
        elif facing and look.face.box.side >= self.options.min_face_px:
            self._consider(look, frame)

    def _consider(self, look: Look, frame: Frame) -> None:
        if look.verdict.refusal or not self.full_rate(look.visit):
            return
        now_s = self._source_s
        if (visit := self._attempts.get(look.visit)) is None:
            proof = Proof(self.options.looks, self.rate, self._context.visit_costs)
            visit = _Attempt(look.visit, proof, now_s, now_s, frame.index, look, look.verdict)
            self._attempts[visit.id] = visit
        elif self._frozen(visit.look.face, look.face):
            return
        try:
            with self._reported("looks"):
                verdict = visit.proof.identify(look.verdict)
                visit.last_s, visit.frame, visit.look, visit.verdict = now_s, frame.index, look, verdict
                around = self.scene.around(frame, look.face.box) if self.scene else Surroundings.OWN
                is_live = self._context.is_live
                live = around is not Surroundings.OTHER and (is_live is None or is_live(look.face))
            visit.cannot_tell = _CANNOT_TELL.get(around)
            person = visit.proof.add(verdict.person, live, now_s)
            if visit.cannot_tell:
                visit.proof.restart()
                person, live = None, False
            if person:
                visit.proven = person
                self._context.learn(look)
                self._admit(visit, person)
            elif now_s - visit.first_s >= self._context.deny_after_s and not (live and verdict.person):
                self._refuse(visit)
        except Exception as error:  # noqa: BLE001 - any error denies
            self._fail(visit, error)

    def _frozen(self, last: Face, face: Face) -> bool:
        """A camera that is stuck on someone's face shows the past. It is reported only after a while."""
        watched = self._camera.live and self._camera.frozen_after_s > 0
        return watched and np.array_equal(last.bgr, face.bgr)

    def _refuse(self, visit: _Attempt) -> None:
        if not visit.proven:
            reason = visit.proof.lacking()
            if reason is Reason.UNSURE and visit.cannot_tell:
                reason = visit.cannot_tell
            self._deny(visit, reason, visit.proof.named)

    def _read_again(self, visit: _Attempt, identity: Identity) -> Person | None:
        """The person as the gallery has them at this moment, if they may enter; else the visit is denied."""
        with self._reported("rules"):
            person = self._context.gallery.get(identity.id)
            refusal = self.rules.refusal(person) if person else Reason.REMOVED
        if refusal is None:
            return person
        visit.settled = True
        self._deny(visit, refusal, person.identity if person else None)
        return None

    def _admit(self, visit: _Attempt, identity: Identity) -> None:
        if self._cooldown.holds(identity.id, self._now_s()):
            visit.settled = True
            return
        if not (person := self._read_again(visit, identity)):
            return
        now_s = self._context.clock.monotonic_s()
        if self.options.pin:
            visit.settled = True
            self._challenge = _Challenge(visit, PinPrompt(person.identity, visit.look, now_s))
            self._outcome = (screen.IDLE, 0.0)
        else:
            self._grant(visit, person, visit.last_s if self._camera.live else now_s)

    def _grant(self, visit: _Attempt, person: Person, asked_s: float) -> None:
        """Nothing opens without a record, and nothing is called granted before the relay has moved."""

        def late() -> bool:
            return self._context.clock.monotonic_s() - asked_s > LATE_S

        event, too_slow = self._event(visit, Reason.ALLOWED, person.identity), f"door {self.name} speed"
        if not late():
            self._record(event, confirmed=False)
            visit.told -= {Reason.LATE, Reason.ERROR}  # Each unconfirmed entry needs its outcome.
        if late():  # asked again, since a failing card can stall the write
            why = f"Door {self.name} stays shut. The node took more than {LATE_S:g} s to decide."
            self._context.faults.report(too_slow, why)
            return self._deny(visit, Reason.LATE, person.identity)
        self._context.faults.clear(too_slow)
        visit.settled = True
        if self._strike:
            self._strike.unlock(self.options.unlock_s)
        self._cooldown.start(person.id, self._now_s())
        return self._conclude(event, Reason.ALLOWED)

    def _deny(self, visit: _Attempt, reason: Reason, person: Identity | None) -> None:
        if reason not in visit.told:
            visit.told.add(reason)
            self._conclude(self._event(visit, reason, person), reason)

    def _fail(self, visit: _Attempt, error: Exception) -> None:
        if Reason.ERROR not in visit.told:
            log.error("Door %s denies after an error", self.name, exc_info=error)
        visit.proof.restart()
        self._deny(visit, Reason.ERROR, visit.proven)

    def _record(self, event: Event, *, confirmed: bool = True) -> None:
        if not event.test:
            self._check_log_s = 0.0  # If this fails, `check` notices at once when it works again.
            with self._reported("audit log"):
                self._context.audit.decision(event, confirmed=confirmed)

    def _conclude(self, event: Event, reason: Reason) -> None:
        with suppress(Exception):  # It is in health. A full disk must not also hide what happened.
            self._record(event)
        self._outcome = (screen.outcome(reason, event.person), self._context.clock.monotonic_s() + SHOW_S)
        self._context.publish(event)

    def _event(self, visit: _Attempt, reason: Reason, person: Identity | None) -> Event:
        now = self._context.clock.now()
        return Event(
            event_type="granted" if reason is Reason.ALLOWED else "denied",
            time=now,
            node=self._context.node,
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
            test=not self._camera.live,
        )

    def enter_pin(self, challenge_id: str, pin: str) -> None:
        context, options, asked_s = self._context, self.options, self._context.clock.monotonic_s()
        with self._lock:
            self._expire_challenge()
            challenge = self._challenge
            if challenge is None or challenge.prompt.id != challenge_id:
                return
            visit, owner = challenge.visit, challenge.prompt.owner
            if challenge.prompt.in_doubt:
                self._interrupt(visit)
                return
            self._challenge = None
            visit.told.clear()
            try:
                if not (person := self._read_again(visit, owner)):
                    return
                with self._reported("PINs"):
                    # Counted first, so that pulling the plug wins no free guess.
                    context.store.count_wrong_pin(
                        person, context.clock.now(), options.pin_attempts, options.pin_lockout_s
                    )
                    if right := person.check_pin(pin):
                        context.store.forgive(person.id)
                if right:
                    self._grant(visit, person, asked_s)
                    return
                self._deny(visit, Reason.WRONG_PIN, person.identity)
                if self._read_again(visit, owner):
                    self._challenge = challenge
            except Exception as error:  # noqa: BLE001 - any error denies
                self._fail(visit, error)

    def cancel_pin(self, challenge_id: str) -> None:
        with self._lock:
            if (challenge := self._challenge) and challenge.prompt.id == challenge_id:
                self._challenge = None
                self._deny(challenge.visit, Reason.PIN_TIMEOUT, challenge.prompt.owner)

    def _expire_challenge(self) -> None:
        if challenge := self._challenge:
            now_s = self._context.clock.monotonic_s()
            if challenge.prompt.timed_out(now_s):
                self.cancel_pin(challenge.prompt.id)
            elif challenge.prompt.abandoned(now_s):
                self._interrupt(challenge.visit)

    def _describe(self, step: FrameResult) -> Screen:
        nearest = self._nearest
        if nearest is None:  # In the dark no face is found that could be called too dark.
            return screen.hint("too dark") if step.frame.luma[::32, ::32].max() < DARK else screen.IDLE
        visit = self._attempts.get(nearest.visit)
        if visit and visit.settled:
            cooling = visit.proven and self._cooldown.holds(visit.proven.id, self._now_s())
            return screen.COOLING if cooling else screen.SETTLED
        if refusal := "too small" if nearest.box.side < self.options.min_face_px else nearest.refusal:
            return screen.hint(refusal)
        if nearest.visit == self._turned_away:
            return screen.hint("turned away")
        if visit and visit.cannot_tell:
            return Screen("hint", visit.cannot_tell.message)
        refused = visit and visit.told and not visit.proven
        return screen.outcome(Reason.UNKNOWN, None) if refused else screen.LOOKING

    def screen(self) -> Screen:
        with self._lock:
            self._expire_challenge()
            now_s = self._context.clock.monotonic_s()
            shown = next((s for s, until_s in (self._outcome, self._status) if now_s < until_s), screen.IDLE)
            if self._challenge:
                again = shown.text == Reason.WRONG_PIN.message
                return Screen(
                    "pin", "Wrong PIN. Try again" if again else "Enter your PIN", self._challenge.prompt.id
                )
            return shown
