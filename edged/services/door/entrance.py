"""What every way in passes through: the rules, the record, and then the relay or the reader."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta

from edged.api import (
    Box,
    Event,
    Face,
    Identity,
    Look,
    Reader,
    Unavailable,
    UserError,
    Verdict,
    Via,
    VisitCosts,
    new_id,
)
from edged.clock import Clock
from edged.gallery import Gallery, Person
from edged.health import Faults
from edged.services.audit import AuditLog
from edged.services.door.cooldown import Cooldown
from edged.services.door.options import DoorOptions
from edged.services.door.relay import Strike
from edged.services.door.rules import Rules
from edged.services.door.screen import Display, Reason, Screen, Words
from edged.services.door.store import DoorStore

log = logging.getLogger(__name__)

LATE_S = 3.0
"""A look or a request older than this opens nothing, and an event expires after as long."""
CHECK_LOG_EVERY_S = 60.0
_ANSWERS = {True: Reason.ALLOWED, False: Reason.CONTROLLER_REFUSED, None: Reason.NO_ANSWER}


@dataclass(frozen=True, kw_only=True)
class DoorContext:
    """What the doors of a node share."""

    node: str
    gallery: Gallery
    store: DoorStore
    audit: AuditLog
    publish: Callable[[Event], None]
    is_live: Callable[[Face], bool] | None
    visit_costs: VisitCosts
    camera_rate: float
    deny_after_s: float
    stale: Callable[[bool], bool]
    """Given whether the clock can be trusted: whether a fleet's follower may have missed a removal."""
    clock: Clock
    faults: Faults
    learn: Callable[[Look], None] = lambda look: None
    """Takes a look that has proved someone to be at the door in person."""
    learn_by_pin: Callable[[str, Look, str], None] = lambda camera, look, person_id: None
    """Takes a live look at whoever has just typed this person's number and PIN."""


@dataclass(kw_only=True)
class Attempt:
    """One try to get in: a face's visit, an entry at the keypad, or a request to open."""

    via: Via
    id: str = field(default_factory=new_id)
    actor: str | None = None
    frame: int = 0
    look: Look | None = None
    verdict: Verdict | None = None
    told: set[Reason] = field(default_factory=set)
    """The denials that it has had. None is sent twice."""
    settled: bool = False
    shown: Screen | None = None
    """Its latest outcome."""
    event: Event | None = None


class Entrance:
    """Its callers hold `lock`."""

    def __init__(
        self,
        name: str,
        options: DoorOptions,
        live: bool,
        context: DoorContext,
        strike: Strike | None,
        reader: Reader | None,
    ) -> None:
        self.name, self.options, self.live, self.context = name, options, live, context
        self._strike, self._reader = strike, reader
        self.lock = threading.RLock()
        self.rules = Rules(name, options, context.gallery, context.store, context.clock, context.stale)
        self.words = Words(options)
        self.display = Display(self.words, context.clock, options.unlock_s)
        kept_in = context.gallery.path.parent / "cooldown" / f"{name}.json" if live else None
        self.cooldown = Cooldown(options.cooldown_s, context.clock, kept_in)
        self.source_s = 0.0
        """The time of the camera's newest frame."""
        self.presenting: list[threading.Thread] = []
        """One for each card number that awaits the controller's answer."""
        self._check_log_s = 0.0

    def now_s(self) -> float:
        """A recording has its own time."""
        return self.context.clock.monotonic_s() if self.live else self.source_s

    def cooling(self, person_id: str) -> bool:
        return self.cooldown.holds(person_id, self.now_s())

    @contextmanager
    def reported(self, part: str) -> Iterator[None]:
        """An error in here stays in the node's health until the same part has worked again."""
        key = f"door {self.name} {part}"
        try:
            yield
        except Exception as error:
            why = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
            self.context.faults.report(key, f"Door {self.name} stays shut. {why}", error=error)
            raise
        self.context.faults.clear(key)

    def check(self) -> None:
        """Finds a full disk or a silent controller before a visitor does. It needs no lock."""
        if self._reader:
            trouble = self._reader.trouble()
            self.context.faults.update(f"door {self.name} reader", trouble and f"Door {self.name}: {trouble}")
        if self.live and (now_s := self.context.clock.monotonic_s()) >= self._check_log_s:
            with suppress(UserError), self.reported("audit log"):
                self.context.audit.check_writable()
                self._check_log_s = now_s + CHECK_LOG_EVERY_S

    def in_service(self, attempt: Attempt) -> bool:
        """The part of the rules that holds for everyone. If it fails, the attempt is denied."""
        with self.reported("rules"):
            stale = self.context.stale(self.rules.clock_trusted())
        if stale:
            self.deny(attempt, Reason.STALE, None)
        return not stale

    def allowed(self, attempt: Attempt, identity: Identity) -> Person | None:
        """The person as the gallery has them at this moment, if they may enter; else they are denied."""
        with self.reported("rules"):
            person = self.context.gallery.get(identity.id)
            refusal = self.rules.refusal(person) if person else Reason.REMOVED
            wait_s = self.locked_out_s(person) if person and refusal is Reason.LOCKED_OUT else 0
        if refusal is None:
            return person
        attempt.settled = True
        self.deny(
            attempt, refusal, person.identity if person else None, self.words.refusal(refusal, wait_s=wait_s)
        )
        return None

    def locked_out_s(self, person: Person) -> float:
        return self.context.store.locked_out_s(person, self.context.clock.now())

    def count_wrong_pin(self, person: Person) -> None:
        """Call it before the PIN is checked, so that pulling the plug wins no free guess."""
        now, options = self.context.clock.now(), self.options
        self.context.store.count_wrong_pin(person, now, options.pin_attempts, options.pin_lockout_s)

    def grant(self, attempt: Attempt, person: Person | None, asked_s: float) -> None:
        """Nothing opens without a record, and nothing is called granted before the lock has obeyed."""

        def left_s() -> float:
            return asked_s + LATE_S - self.context.clock.monotonic_s()

        identity, too_slow = person.identity if person else None, f"door {self.name} speed"
        event = self._event(attempt, Reason.ALLOWED, identity)
        if left_s() >= 0:
            self._record(event, confirmed=False)
            attempt.told.clear()  # Each unconfirmed entry needs its outcome.
        if left_s() < 0:  # asked again, since a failing card can stall the write
            why = f"Door {self.name} stays shut. The node took more than {LATE_S:g} s to decide."
            self.context.faults.report(too_slow, why)
            return self.deny(attempt, Reason.LATE, identity)
        self.context.faults.clear(too_slow)
        attempt.settled = True
        if self._reader and person:
            self._show(attempt, self.words.checking)
            # The answer may take seconds, for which the camera must not wait.
            arguments = (self._reader, attempt, person, left_s)
            self.presenting.append(threading.Thread(target=self._present, args=arguments, daemon=True))
            return self.presenting[-1].start()
        if self._strike:
            self._strike.unlock(self.options.unlock_s)
        return self._opened(attempt, event)

    def _present(self, reader: Reader, attempt: Attempt, person: Person, left_s: Callable[[], float]) -> None:
        try:
            reason = _ANSWERS[reader.present(person.card or "", left_s())]
        except Unavailable:
            reason = Reason.CONTROLLER_OFFLINE
        except UserError as error:
            log.warning("Door %s cannot present a card number: %s", self.name, error)
            reason = Reason.BAD_CARD
        except Exception:
            log.exception("Door %s denies after an error in its reader", self.name)
            reason = Reason.ERROR
        with self.lock:
            try:
                if reason is Reason.ALLOWED:
                    self._opened(attempt, self._event(attempt, reason, person.identity))
                else:
                    self.deny(attempt, reason, person.identity)
            finally:
                self.presenting.remove(threading.current_thread())

    def _opened(self, attempt: Attempt, event: Event) -> None:
        if event.person:
            self.cooldown.start(event.person.id, self.now_s())
        self._conclude(attempt, event, self.words.welcome(event.person))
        self.cooldown.update((), self.now_s())  # This saves it, even while the camera is offline.

    def deny(
        self, attempt: Attempt, reason: Reason, person: Identity | None, shown: Screen | None = None
    ) -> None:
        attempt.shown = shown or self.words.refusal(reason)
        if reason not in attempt.told:
            attempt.told.add(reason)
            self._conclude(attempt, self._event(attempt, reason, person), attempt.shown)

    def fail(self, attempt: Attempt, error: Exception, person: Identity | None = None) -> None:
        if Reason.ERROR not in attempt.told:
            log.error("Door %s denies after an error", self.name, exc_info=error)
        self.deny(attempt, Reason.ERROR, person)

    def _record(self, event: Event, *, confirmed: bool = True) -> None:
        if not event.test:
            self._check_log_s = 0.0  # If this fails, `check` notices at once when it works again.
            with self.reported("audit log"):
                detail = "keypad" if event.via == "keypad" else None
                self.context.audit.decision(event, confirmed=confirmed, actor=event.actor, detail=detail)

    def _show(self, attempt: Attempt, shown: Screen) -> None:
        attempt.shown = shown
        self.display.show(shown, attempt.id if attempt.via == "face" else None)

    def _conclude(self, attempt: Attempt, event: Event, shown: Screen) -> None:
        with suppress(Exception):  # It is in health. A full disk must not also hide what happened.
            self._record(event)
        attempt.event = event
        self._show(attempt, shown)
        self.context.publish(event)

    def _event(self, attempt: Attempt, reason: Reason, person: Identity | None) -> Event:
        now, verdict = self.context.clock.now(), attempt.verdict
        return Event(
            event_type="granted" if reason is Reason.ALLOWED else "denied",
            time=now,
            node=self.context.node,
            camera=self.options.camera,
            visit=attempt.id,
            frame=attempt.frame,
            person=person,
            score=verdict.score if verdict else None,
            threshold=verdict.threshold if verdict else None,
            scores=verdict.scores if verdict else {},
            box=attempt.look.face.box if attempt.look else Box(0, 0, 0, 0),
            door=self.name,
            reason=reason.value,
            expires=now + timedelta(seconds=LATE_S),
            via=attempt.via,
            actor=attempt.actor,
            test=not self.live,
        )
