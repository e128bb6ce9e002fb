"""A door's answers: the `reason` of its events, and what its kiosk shows."""

import math
from enum import Enum
from typing import Literal, NamedTuple

from edged.api import Identity
from edged.clock import Clock
from edged.services.door.options import PLACEHOLDER, DoorOptions, phrases

SHOW_S = 4.0
"""Long enough to read a refusal and its next step."""


class Reason(str, Enum):
    ALLOWED = "allowed"
    UNKNOWN = "unknown"
    NOT_LIVE = "not live"
    TOO_CLOSE = "too close"
    NO_SCENE = "scene not learned"
    UNSURE = "too few looks"
    NOT_ALLOWED = "not allowed"
    DISABLED = "disabled"
    NOT_STARTED = "before first day"
    EXPIRED = "expired"
    REMOVED = "removed"
    OUTSIDE_HOURS = "outside hours"
    CLOCK = "clock not synchronised"
    STALE = "gallery stale"
    NO_PIN = "no PIN set"
    WRONG_PIN = "wrong PIN"
    PIN_TIMEOUT = "PIN not entered"
    LOCKED_OUT = "locked out"
    UNKNOWN_NUMBER = "unknown number"
    KEYPAD_BLOCKED = "keypad blocked"
    NO_CARD = "no card number"
    BAD_CARD = "card number does not fit"
    CONTROLLER_REFUSED = "refused by controller"
    CONTROLLER_OFFLINE = "controller offline"
    NO_ANSWER = "no answer from controller"
    LATE = "too late"
    ERROR = "error"


_REFUSALS = {
    # A photo gets the same answer as a stranger, so that the screen does not coach whoever holds it.
    "not_recognised": (Reason.UNKNOWN, Reason.NOT_LIVE, Reason.UNSURE, Reason.REMOVED),
    "step_back": (Reason.TOO_CLOSE,),
    "step_aside": (Reason.NO_SCENE,),
    "not_allowed": (Reason.NOT_ALLOWED, Reason.CONTROLLER_REFUSED),
    "paused": (Reason.DISABLED,),
    "not_yet": (Reason.NOT_STARTED,),
    "expired": (Reason.EXPIRED,),
    "outside_hours": (Reason.OUTSIDE_HOURS,),
    "no_pin": (Reason.NO_PIN,),
    "no_card": (Reason.NO_CARD, Reason.BAD_CARD),
    "wrong_entry": (Reason.WRONG_PIN, Reason.UNKNOWN_NUMBER),
    "pin_not_entered": (Reason.PIN_TIMEOUT,),
    "locked_out": (Reason.LOCKED_OUT, Reason.KEYPAD_BLOCKED),
}
_PHRASE_OF = {reason: phrase for phrase, reasons in _REFUSALS.items() for reason in reasons}
_HINTS = {
    "too small": "come_closer",
    "too dark": "too_dark",
    "too bright": "too_bright",
    "blurred": "hold_still",
}


class Screen(NamedTuple):
    state: Literal["idle", "looking", "hint", "pin", "granted", "denied"]
    text: str
    challenge: str | None = None
    """Sent back with the PIN, so that it cannot be taken for someone else's."""
    detail: str = ""
    """The next step, or how many tries are left."""
    help: str = ""
    """The owner's line, under a refusal."""
    seconds_left: int | None = None


def _duration(seconds: float) -> str:
    """Rounded up, in symbols that need no translation."""
    unit_s, symbol = (1, "s") if seconds < 60 else (60, "min") if seconds <= 7200 else (3600, "h")
    return f"{math.ceil(seconds / unit_s)} {symbol}"


class Words:
    """Makes a door's screens, in its owner's language."""

    def __init__(self, options: DoorOptions) -> None:
        self._keypad = options.keypad
        self._phrases = phrases()[options.language] | options.words
        if options.help is not None:
            self._phrases["help"] = options.help
        self.idle = Screen("idle", self.say("idle"))
        self.checking = Screen("looking", self.say("checking"))
        self.open = Screen("granted", self.say("open"))
        self.cooling = Screen("hint", self.say("step_away"))
        self.locked_again = Screen("idle", self.say("locked_again"), detail=self.say("step_away"))

    def say(self, phrase: str, **values: object) -> str:
        return PLACEHOLDER.sub(lambda match: str(values[match[1]]), self._phrases[phrase])

    def hint(self, cause: str | Reason) -> Screen:
        """For a look's refusal, or for the reason that the visitor is heading for."""
        if isinstance(cause, Reason):
            return Screen("hint", self.refusal(cause).text)
        return Screen("hint", self.say(_HINTS.get(cause, "look_straight")))

    def welcome(self, person: Identity | None) -> Screen:
        return Screen("granted", self.say("welcome", name=person.name)) if person else self.open

    def refusal(self, reason: Reason, *, wait_s: float = 0, tries: int = 0) -> Screen:
        phrase, detail = _PHRASE_OF.get(reason, "out_of_service"), ""
        if wait_s:
            detail = self.say("wait", time=_duration(wait_s))
        elif tries:
            detail = self.say("tries_left", tries=tries)
        elif phrase == "not_recognised":
            detail = self.say("use_keypad" if self._keypad else "look_straight")
        elif phrase == "pin_not_entered":
            detail = self.say("try_again")
        return Screen("denied", self.say(phrase), detail=detail, help=self.say("help"))

    def prompt(self, challenge: str, again: bool, tries: int, left_s: float) -> Screen:
        text, detail = self.say("wrong_pin" if again else "enter_pin"), self.say("tries_left", tries=tries)
        return Screen("pin", text, challenge, detail, seconds_left=math.ceil(left_s))


class Display:
    """Keeps the latest outcome on the screen for a while, and from those whom it is not for."""

    def __init__(self, words: Words, clock: Clock, unlock_s: float) -> None:
        self._words, self._clock, self._unlock_s = words, clock, unlock_s
        self._outcome: Screen | None = None
        self._since_s = 0.0
        self._for: str | None = None
        self._nearest: str | None = None

    def show(self, outcome: Screen, visit: str | None) -> None:
        """`visit` is None for an outcome that no face led to."""
        current = self.current()
        if visit and outcome.state == "denied" and current and current.state == "granted":
            return  # The door is open. A bystander who stays reads their refusal afterwards.
        self._outcome, self._since_s = outcome, self._clock.monotonic_s()
        self._for = self._nearest if visit is None and outcome.state == "granted" else visit
        self.faced_by(self._nearest)

    def clear(self) -> None:
        self._outcome = None

    def faced_by(self, visit: str | None) -> None:
        """Call it with the nearest face's visit, at each frame."""
        self._nearest = visit
        if not self._outcome:
            return
        someone_else = visit not in (None, self._for)
        if self._outcome.state != "granted":
            if someone_else and self._for:
                self.clear()
        elif someone_else or (visit is None and self._clock.monotonic_s() - self._since_s > SHOW_S):
            self._outcome = self._words.open

    def current(self) -> Screen | None:
        if self._outcome is None:
            return None
        lasts_s = max(self._unlock_s, 3) if self._outcome.state == "granted" else SHOW_S
        return self._outcome if self._clock.monotonic_s() - self._since_s < lasts_s else None
