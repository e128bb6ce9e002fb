"""A door's answers: the `reason` of its events, and what its kiosk shows."""

from enum import Enum
from typing import Literal, NamedTuple

from edged.api import Identity

State = Literal["idle", "looking", "hint", "pin", "granted", "denied"]
_HINTS = {
    "too small": "Come closer",
    "too dark": "More light, please",
    "too bright": "Too much light on your face",
    "blurred": "Hold still",
}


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
    LATE = "too late"
    ERROR = "error"

    @property
    def message(self) -> str:
        """A photo gets the same answer as a stranger, so that the screen does not coach whoever holds it."""
        return _MESSAGES.get(self, "Not recognised")


_OUT_OF_SERVICE = "This door is out of service"
_MESSAGES = {
    Reason.TOO_CLOSE: "Step back a little",
    Reason.NO_SCENE: "Step out of view for a few seconds, then try again",
    Reason.NOT_ALLOWED: "You have no access to this door",
    Reason.DISABLED: "Your access is paused",
    Reason.NOT_STARTED: "Your access has not begun yet",
    Reason.EXPIRED: "Your access has ended",
    Reason.OUTSIDE_HOURS: "You have no access at this time",
    Reason.NO_PIN: "This door needs a PIN, and you have none",
    Reason.WRONG_PIN: "Wrong PIN",
    Reason.PIN_TIMEOUT: "No PIN was entered",
    Reason.LOCKED_OUT: "Too many wrong PINs. Try again later",
    Reason.CLOCK: _OUT_OF_SERVICE,
    Reason.STALE: _OUT_OF_SERVICE,
    Reason.LATE: _OUT_OF_SERVICE,
    Reason.ERROR: _OUT_OF_SERVICE,
}


class Screen(NamedTuple):
    state: State
    text: str
    challenge: str | None = None
    """Sent back with the PIN, so that it cannot be taken for someone else's."""


IDLE = Screen("idle", "Look at the camera")
LOOKING = Screen("looking", "Checking…")
COOLING = Screen("hint", "To open it again, step away for a while")
SETTLED = Screen("idle", "Step away and return to try again")


def hint(refusal: str) -> Screen:
    return Screen("hint", _HINTS.get(refusal, "Look straight at the camera"))


def outcome(reason: Reason, person: Identity | None) -> Screen:
    if reason is Reason.ALLOWED and person:
        return Screen("granted", f"Welcome, {person.name}")
    return Screen("denied", reason.message)
