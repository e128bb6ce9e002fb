"""Entry by face: who is nearest, whether their looks prove who they are, and their PIN."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from edged.api import Face, Frame, FrameResult, Identity, Look, SourceOptions, TrackedFace, assess
from edged.gallery import Person
from edged.services.door.entrance import LATE_S, Attempt, Entrance
from edged.services.door.proof import PinPrompt, Proof
from edged.services.door.scene import Scene, Surroundings
from edged.services.door.screen import Reason, Screen

DARK = 40
PHOTO_BOARD = 8
"""So many faces at once are more likely pictures than a queue, and would never make way."""
NEARER = 1.1
"""A face must be this much wider to take the nearest one's place: boxes jitter by nearly as much."""
APPROACHING, APPROACH_S = 0.8, 1.0
"""From this share of `min_face_px`, a face is looked at often for this long after it came nearer: its tracked
size lags behind a walk."""
MAX_YAW = 0.6
"""As `Quality.yaw`: about 40 degrees. Whoever looks further aside is passing by, or talking to someone."""
UNDETECTED_S = 0.5
"""A track outlives its face. While another face is in view, a PIN prompt outlives it only this long."""
_CANNOT_TELL = {
    Surroundings.HIDDEN: Reason.TOO_CLOSE,
    Surroundings.UNKNOWN: Reason.NO_SCENE,
    Surroundings.DAMAGED: Reason.ERROR,
}


@dataclass(kw_only=True)
class _Visit(Attempt):
    look: Look
    proof: Proof
    first_s: float
    last_s: float
    proven: Identity | None = None
    live: bool = False
    """Whether the last look passed the liveness and scene checks."""
    cannot_tell: Reason | None = None
    """Why the last look could not be compared with the door's scene."""


@dataclass
class _Challenge:
    visit: _Visit
    prompt: PinPrompt
    tries: int
    again: bool
    typed: str | None = field(default=None, repr=False)
    """The PIN, from OK until its owner is seen."""
    behind_keypad: bool = False
    """The keypad has answered someone since, who must get to read it."""


def _facing(face: Face) -> bool:
    return abs(assess(face).yaw) <= MAX_YAW


class FaceEntry:
    """Its callers hold the entrance's lock, except to ask about a visit."""

    def __init__(self, entrance: Entrance, camera: SourceOptions, scene: Scene | None, rate: float) -> None:
        self._entrance, self._camera, self._scene, self._rate = entrance, camera, scene, rate
        self._options, self._context, self._words = entrance.options, entrance.context, entrance.words
        self._visits: dict[str, _Visit] = {}
        self._challenge: _Challenge | None = None
        self._nearest: TrackedFace | None = None
        self._nearest_px = self._came_nearer_s = 0.0
        """The nearest face's size when that last changed by `NEARER`, and when it last grew so."""
        self._turned_away: str | None = None
        self._status = (self._words.idle, 0.0)

    def full_rate(self, visit: str) -> bool:
        nearest, known, challenge = self._nearest, self._visits.get(visit), self._challenge
        if nearest and nearest.visit != visit:
            return False
        if challenge and challenge.visit is known:
            return True
        walking = self._entrance.source_s - self._came_nearer_s < APPROACH_S
        least_px = self._options.min_face_px * (APPROACHING if walking else 1)
        far = nearest is not None and nearest.box.side < least_px
        return not far and (known is None or not known.settled)

    def failed_liveness(self, visit: str) -> bool:
        known = self._visits.get(visit)
        return known is not None and known.proof.failed_liveness

    def see(self, step: FrameResult) -> None:
        entrance = self._entrance
        entrance.source_s = step.frame.monotonic_s
        self._find_nearest(step.faces)
        if self._challenge:
            self._challenge.prompt.next_frame()
        if self._scene:
            near = any(self._at_the_door(seen, step) for seen in step.faces)
            self._scene.watch(step.frame, [seen.box for seen in step.faces], near)
        ended = {update.visit for update in step.updates if update.kind == "ended"}
        for look in step.looks:
            if self._nearest and look.visit == self._nearest.visit and look.visit not in ended:
                self._look_at_nearest(look, step.frame)
        challenge, crowded = self._challenge, len(step.faces) > 1
        if challenge and crowded and entrance.source_s - challenge.visit.last_s > UNDETECTED_S:
            self._interrupt(challenge.visit)
        self.expire_prompt()
        entrance.cooldown.update(self._present(step.faces), entrance.now_s())
        self._status = (self._describe(step), self._context.clock.monotonic_s() + LATE_S)

    def left(self, visit_id: str, was_a_visit: bool) -> None:
        if visit := self._visits.pop(visit_id, None):
            self._interrupt(visit)
            if was_a_visit and not visit.told:
                self._refuse(visit)

    def keypad_answered(self, person: Person | None) -> None:
        """`person` is whom it allowed. The nearest face is probably theirs, so it is asked nothing more."""
        if challenge := self._challenge:
            if person and person.id == challenge.prompt.owner.id:
                self._challenge, challenge.visit.shown = None, self._words.open
            else:
                challenge.behind_keypad = True
                challenge.prompt.restart(self._context.clock.monotonic_s())
        visit = self._visits.get(self._nearest.visit) if self._nearest else None
        if person and visit and not visit.proven:
            if visit.live and self._entrance.now_s() - visit.last_s < LATE_S:
                self._context.learn_by_pin(self._options.camera, visit.look, person.id)
            visit.settled, visit.shown = True, self._words.open
            visit.told.add(Reason.UNKNOWN)

    def _at_the_door(self, seen: TrackedFace, step: FrameResult) -> bool:
        """Strangers at the edge of the view, or on a photo board, do not hold up learning the scene."""
        aside = abs(seen.box.centre[0] / step.frame.luma.shape[1] - 0.5) > 0.25
        in_the_way = not aside and len(step.faces) < PHOTO_BOARD
        return seen.box.side >= self._options.min_face_px and (seen.person is not None or in_the_way)

    def _find_nearest(self, faces: list[TrackedFace]) -> None:
        """Even a face that cannot be recognised, or that looks away, keeps those behind it waiting."""
        before = self._nearest.visit if self._nearest else ""
        self._nearest = max(
            faces, key=lambda seen: seen.box.side * (NEARER if seen.visit == before else 1), default=None
        )
        nearest = self._nearest.visit if self._nearest else None
        self._entrance.display.faced_by(nearest)
        side = self._nearest.box.side if self._nearest else 0.0
        if nearest != before or side > NEARER * self._nearest_px:
            self._nearest_px, self._came_nearer_s = side, self._entrance.source_s
        elif NEARER * side < self._nearest_px:
            self._nearest_px = side
        if nearest != before and (visit := self._visits.get(before)):
            self._interrupt(visit)

    def _interrupt(self, visit: _Visit) -> None:
        """They have gone or fallen behind, so they begin again: with their face, and then their PIN."""
        visit.proof.restart()
        if self._challenge and self._challenge.visit is visit:
            visit.settled = False
            self.cancel_pin(self._challenge.prompt.id)

    def _present(self, faces: list[TrackedFace]) -> Iterator[str]:
        """The ids of those who are near enough to open the door."""
        for seen in faces:
            visit = self._visits.get(seen.visit)
            person = seen.person or (visit and visit.proven)
            if person and seen.box.side >= self._options.min_face_px:
                yield person.id

    def _look_at_nearest(self, look: Look, frame: Frame) -> None:
        facing = _facing(look.face)
        self._turned_away = None if facing else look.visit
        if challenge := self._challenge:
            now_s, challenge.visit.last_s = self._context.clock.monotonic_s(), self._entrance.source_s
            challenge.prompt.see(look, facing, now_s)
            if challenge.typed is not None and challenge.prompt.in_view(now_s):
                self._check_pin(challenge, challenge.typed, frame.monotonic_s if self._camera.live else now_s)
        elif facing and look.face.box.side >= self._options.min_face_px and not self._entrance.presenting:
            self._consider(look, frame)

    def _consider(self, look: Look, frame: Frame) -> None:
        if look.verdict.refusal or not self.full_rate(look.visit):
            return
        now_s = self._entrance.source_s
        if (visit := self._visits.get(look.visit)) is None:
            proof = Proof(self._options.looks, self._rate, self._context.visit_costs)
            visit = _Visit(via="face", id=look.visit, look=look, proof=proof, first_s=now_s, last_s=now_s)
            self._visits[visit.id] = visit
        elif self._frozen(visit.look.face, look.face):
            return
        try:
            with self._entrance.reported("looks"):
                visit.last_s, visit.frame, visit.look, visit.live = now_s, frame.index, look, False
                verdict = visit.verdict = visit.proof.identify(look.verdict)
                around = self._scene.around(frame, look.face.box) if self._scene else Surroundings.OWN
                is_live = self._context.is_live
                live = around is not Surroundings.OTHER and (is_live is None or is_live(look.face))
            visit.cannot_tell = _CANNOT_TELL.get(around)
            person = visit.proof.add(verdict.person, live, now_s)
            if visit.cannot_tell:
                visit.proof.restart()
                person, live = None, False
            visit.live = live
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

    def _refuse(self, visit: _Visit) -> None:
        if not visit.proven:
            reason = visit.proof.lacking()
            if reason is Reason.UNSURE and visit.cannot_tell:
                reason = visit.cannot_tell
            self._entrance.deny(visit, reason, visit.proof.named)

    def _fail(self, visit: _Visit, error: Exception) -> None:
        visit.proof.restart()
        self._entrance.fail(visit, error, visit.proven)

    def _admit(self, visit: _Visit, identity: Identity) -> None:
        entrance, now_s = self._entrance, self._context.clock.monotonic_s()
        if entrance.cooling(identity.id):
            visit.settled, visit.shown = True, self._words.cooling
        elif person := entrance.allowed(visit, identity):
            if self._options.pin:
                self._ask_for_pin(visit, person, PinPrompt(person.identity, visit.look, now_s), again=False)
            else:
                entrance.grant(visit, person, visit.last_s if self._camera.live else now_s)

    def _ask_for_pin(self, visit: _Visit, person: Person, prompt: PinPrompt, *, again: bool) -> None:
        tries = self._context.store.tries_left(person, self._options.pin_attempts)
        visit.settled, self._challenge = True, _Challenge(visit, prompt, tries, again)
        self._entrance.display.clear()

    def enter_pin(self, challenge_id: str, pin: str, asked_s: float) -> None:
        self.expire_prompt()
        challenge = self._challenge
        if challenge is None or challenge.prompt.id != challenge_id or challenge.typed is not None:
            return
        if challenge.prompt.in_doubt:
            self._interrupt(challenge.visit)
        elif challenge.prompt.in_view(asked_s):
            self._check_pin(challenge, pin, asked_s)
        else:  # They may be looking down at the pad, or they may have gone.
            challenge.typed = pin
            challenge.prompt.restart(asked_s)
            challenge.prompt.next_frame()

    def _check_pin(self, challenge: _Challenge, pin: str, asked_s: float) -> None:
        entrance, visit, prompt = self._entrance, challenge.visit, challenge.prompt
        self._challenge = None
        visit.told.clear()
        try:
            if not (person := entrance.allowed(visit, prompt.owner)):
                return
            with entrance.reported("PINs"):
                entrance.count_wrong_pin(person)
                if right := person.check_pin(pin):
                    self._context.store.forgive(person.id)
            if right:
                entrance.grant(visit, person, asked_s)
                return
            entrance.deny(visit, Reason.WRONG_PIN, person.identity)
            if entrance.allowed(visit, prompt.owner):
                prompt.restart(self._context.clock.monotonic_s())
                self._ask_for_pin(visit, person, prompt, again=True)
        except Exception as error:  # noqa: BLE001 - any error denies
            self._fail(visit, error)

    def cancel_pin(self, challenge_id: str) -> None:
        if (challenge := self._challenge) and challenge.prompt.id == challenge_id:
            self._challenge = None
            self._entrance.deny(challenge.visit, Reason.PIN_TIMEOUT, challenge.prompt.owner)

    def expire_prompt(self) -> None:
        if challenge := self._challenge:
            now_s = self._context.clock.monotonic_s()
            if challenge.prompt.left_s(now_s) < 0:
                self.cancel_pin(challenge.prompt.id)
            elif challenge.prompt.abandoned(now_s):
                self._interrupt(challenge.visit)

    def _describe(self, step: FrameResult) -> Screen:
        nearest, words = self._nearest, self._words
        if nearest is None:  # In the dark no face is found that could be called too dark.
            return words.hint("too dark") if step.frame.luma[::32, ::32].max() < DARK else words.idle
        visit = self._visits.get(nearest.visit)
        if visit and visit.settled and visit.shown:
            return words.locked_again if visit.shown.state == "granted" else visit.shown
        if refusal := "too small" if nearest.box.side < self._options.min_face_px else nearest.refusal:
            return words.hint(refusal)
        if nearest.visit == self._turned_away:
            return words.hint("turned away")
        if visit and visit.cannot_tell:
            return words.hint(visit.cannot_tell)
        return visit.shown if visit and visit.shown and not visit.proven else words.checking

    def screen(self) -> Screen:
        self.expire_prompt()
        now_s, (status, until_s) = self._context.clock.monotonic_s(), self._status
        outcome = self._entrance.display.current()
        if (challenge := self._challenge) and not (challenge.behind_keypad and outcome):
            if challenge.typed is not None:
                return self._words.hint("turned away")
            left_s = challenge.prompt.left_s(now_s)
            return self._words.prompt(challenge.prompt.id, challenge.again, challenge.tries, left_s)
        return outcome or (status if now_s < until_s else self._words.idle)
