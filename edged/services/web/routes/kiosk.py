"""All that a kiosk can do: watch its own door, and pass on what is typed."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException
from pydantic import Field

from edged.services.door.door import Door
from edged.services.web.accounts import Caller
from edged.services.web.console import Body, Shared, signed_in

router = APIRouter()


async def _door(console: Shared, caller: Annotated[Caller, Depends(signed_in)], door: str = "") -> Door:
    if caller.door and door not in ("", caller.door):
        raise HTTPException(403, "This kiosk belongs to another door.")
    return console.door(caller.door or door or next(iter(console.doors), ""))


OwnDoor = Annotated[Door, Depends(_door)]


class Pin(Body):
    challenge: str = Field(max_length=64)
    pin: str | None = Field(pattern=r"^[0-9]{1,12}$", description="Null cancels.")


class NumberAndPin(Body):
    number: str = Field(min_length=1, max_length=200, description="The person's external id.")
    pin: str = Field(pattern=r"^[0-9]{1,12}$")


_OWN_PHRASES = (
    "keypad",
    "enter_number",
    "enter_pin",
    "back",
    "ok",
    "camera_offline",
    "out_of_service",
    "help",
)


@router.get("/kiosk")
def kiosk(console: Shared, door: OwnDoor, after: int | None = None) -> dict[str, Any]:
    """What the door's screen shows, with its camera's view."""
    step = console.node.newest(door.options.camera)
    view = step and console.live.view(door.options.camera, step, after, names=False)
    words = {phrase: door.words.say(phrase) for phrase in _OWN_PHRASES}
    settings = {"keypad": door.options.keypad, "language": door.options.language, "words": words}
    return {"door": door.name, **door.screen()._asdict(), "view": view, **settings}


@router.post("/kiosk/pin")
def enter_pin(body: Pin, door: OwnDoor) -> dict[str, Any]:
    """Answer the door's request for a PIN. Returns what the screen then shows."""
    if body.pin is None:
        door.cancel_pin(body.challenge)
    else:
        door.enter_pin(body.challenge, body.pin)
    return door.screen()._asdict()


@router.post("/kiosk/keypad")
def enter_number(body: NumberAndPin, door: OwnDoor) -> dict[str, Any]:
    """Ask to enter by number and PIN, at a door with `keypad = true`. Returns what the screen then shows."""
    return door.enter_number(body.number, body.pin)._asdict()
