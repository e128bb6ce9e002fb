"""All that a kiosk can do: watch its own door, and pass on a PIN."""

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


@router.get("/kiosk")
def kiosk(console: Shared, door: OwnDoor, after: int | None = None) -> dict[str, Any]:
    """What the door's screen shows, with its camera's view."""
    step = console.node.newest(door.options.camera)
    view = step and console.live.view(door.options.camera, step, after, names=False)
    return {"door": door.name, **door.screen()._asdict(), "view": view}


@router.post("/kiosk/pin")
def enter_pin(body: Pin, door: OwnDoor) -> dict[str, Any]:
    """Answer the door's request for a PIN. Returns what the screen then shows."""
    if body.pin is None:
        door.cancel_pin(body.challenge)
    else:
        door.enter_pin(body.challenge, body.pin)
    return door.screen()._asdict()
