"""What a door's kiosk shows."""

from typing import Literal, NamedTuple

from edged.api import Identity
from edged.door.reasons import Reason

State = Literal["idle", "looking", "hint", "pin", "granted", "denied"]
_HINTS = {
    "too small": "Come closer",
    "too dark": "More light, please",
    "too bright": "Too much light on your face",
    "blurred": "Hold still",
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
