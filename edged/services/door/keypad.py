"""Entry by number and PIN. What it answers, and how soon, is the same for a number that nobody has."""

import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from edged.gallery import Person
from edged.services.door.entrance import Attempt, Entrance
from edged.services.door.screen import Reason, Screen
from edged.services.door.store import lockout_s
from edged.storage.passwords import hash_secret
from edged.text import fold


def _digits(number: str) -> str:
    return re.sub(r"[^0-9]", "", fold(number))


def holder(number: str, people: Sequence[Person]) -> Person | None:
    """The pad has no letters, so E-0042 may be typed as 0042 or 42 where that can mean nobody else.

    Someone without a PIN cannot use the keypad, and so takes no number from someone who can.
    """
    key, numbered = fold(number), [(person.external_id, person) for person in people if person.external_id]
    for among in ([(own, person) for own, person in numbered if person.pin_hash], numbered):
        for typed in (fold, _digits, lambda own: _digits(own).lstrip("0")):
            if key and (found := [person for own, person in among if typed(own) == key]):
                return found[0] if len(found) == 1 else None
    return None


def shared_numbers(people: Sequence[Person]) -> dict[str, str]:
    """By id, why someone with a PIN cannot use the keypad: what they would type is also another's."""
    by_digits: dict[str, list[Person]] = defaultdict(list)
    for person in people:
        if person.pin_hash and (digits := _digits(person.external_id or "")):
            by_digits[digits].append(person)
    return {
        person.id: f"{person.label} cannot use the keypad, where {digits} also means {other.label}"
        for digits, sharing in by_digits.items()
        for person, other in zip(sharing, [*sharing[1:], sharing[0]], strict=True)
        if len(sharing) > 1 and fold(person.external_id or "") != digits
    }


def keypad_number(person: Person, people: Sequence[Person]) -> str | None:
    """What they type, if they can use the keypad."""
    digits = _digits(person.external_id or "")
    return digits if person.pin_hash and digits and person.id not in shared_numbers(people) else None


class _Misses(NamedTuple):
    wrong: int
    locked_until_s: float


class Keypad:
    def __init__(self, entrance: Entrance) -> None:
        self._entrance, self._context, self._options = entrance, entrance.context, entrance.options
        self._one_at_a_time = threading.Lock()
        self._misses: dict[str, _Misses] = {}
        """By typed number. The screen reports these: a person's own count would show that they exist."""
        self._blocked: Attempt | None = None

    def enter(self, number: str, pin: str, asked_s: float) -> tuple[Screen, Person | None]:
        """What to show, and the person if the PIN was theirs and the rules allow them."""
        attempt = Attempt(via="keypad")
        with self._one_at_a_time:
            try:
                attempt, person = self._enter(attempt, number, pin, asked_s)
            except Exception as error:  # noqa: BLE001 - any error denies
                with self._entrance.lock:
                    self._entrance.fail(attempt, error)
                person = None
        assert attempt.shown
        return attempt.shown, person

    def _enter(
        self, attempt: Attempt, number: str, pin: str, asked_s: float
    ) -> tuple[Attempt, Person | None]:
        entrance, store, now = self._entrance, self._context.store, self._context.clock.now()
        with entrance.lock:
            if not entrance.in_service(attempt):
                return attempt, None
            with entrance.reported("PINs"):
                wait_s = store.keypad_wait_s(entrance.name, now)
            if wait_s:  # One attempt for the whole wait, so that hammering the keys does not fill the log.
                self._blocked = attempt = self._blocked or attempt
                shown = entrance.words.refusal(Reason.KEYPAD_BLOCKED, wait_s=wait_s)
                entrance.deny(attempt, Reason.KEYPAD_BLOCKED, None, shown)
                entrance.display.show(shown, None)
                return attempt, None
        self._blocked = None
        with entrance.reported("PINs"):  # Without the lock: the camera need not wait for the hash.
            person = holder(number, self._context.gallery.people())
            reason = self._check(person, pin)
        with entrance.lock:
            if reason or not person:
                entrance.deny(
                    attempt, reason or Reason.ERROR, person.identity if person else None, self._missed(number)
                )
                return attempt, None
            self._misses.pop(fold(number), None)
            if not (person := entrance.allowed(attempt, person.identity)):
                return attempt, None
            if entrance.cooling(person.id):
                attempt.shown = entrance.words.cooling
                entrance.display.show(attempt.shown, None)
                return attempt, None
            entrance.grant(attempt, person, asked_s)
            return attempt, person

    def _check(self, person: Person | None, pin: str) -> Reason | None:
        """Whatever is wrong, it costs one write and one hash."""
        entrance, store, now = self._entrance, self._context.store, self._context.clock.now()
        reason = None
        if person is None:
            reason = Reason.UNKNOWN_NUMBER
        elif person.pin_hash is None:
            reason = Reason.NO_PIN
        elif entrance.locked_out_s(person):
            reason = Reason.LOCKED_OUT
        with store.database.write():
            store.count_at_keypad(entrance.name, now, 1)
            if person and not reason:
                entrance.count_wrong_pin(person)
        if reason or not person:
            hash_secret(pin)
            return reason
        if not person.check_pin(pin):
            return Reason.WRONG_PIN
        with store.database.write():
            store.count_at_keypad(entrance.name, now, -1)
            store.forgive(person.id)
        return None

    def _missed(self, number: str) -> Screen:
        """Counts as a person's wrong PINs are counted, but forgets them one lock-out's length later."""
        now_s, key = self._context.clock.monotonic_s(), fold(number)
        attempts, first_s = self._options.pin_attempts, self._options.pin_lockout_s
        self._misses = {n: m for n, m in self._misses.items() if now_s < m.locked_until_s + first_s}
        wrong, until_s = self._misses.get(key, (0, now_s))
        if now_s >= until_s:
            wrong += 1
            until_s = now_s + lockout_s(wrong, attempts, first_s)
        self._misses[key] = _Misses(wrong, until_s)
        if now_s < until_s:
            return self._entrance.words.refusal(Reason.LOCKED_OUT, wait_s=round(until_s - now_s, 3))
        return self._entrance.words.refusal(Reason.WRONG_PIN, tries=attempts - wrong % attempts)
