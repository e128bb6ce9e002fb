"""What the routes share, and who is asking."""

import threading
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from edged.config.web import WebOptions
from edged.door.door import Door
from edged.door.service import Doors
from edged.gallery import Person
from edged.pipeline import Step
from edged.runtime import Node
from edged.web.accounts import Accounts, Caller
from edged.web.live import LiveView
from edged.web.throttle import Throttle
from edged.web.visits import RecentVisits


@dataclass(frozen=True)
class Console:
    node: Node
    options: WebOptions
    doors: Doors
    accounts: Accounts
    visits: RecentVisits
    live: LiveView = field(default_factory=LiveView)
    by_address: Throttle = field(default_factory=lambda: Throttle(free=5))
    by_user: Throttle = field(default_factory=lambda: Throttle(free=20))
    editing: threading.Lock = field(default_factory=threading.Lock)
    """Held from reading a door's rule or a visit's correction until it is replaced."""

    @property
    def cookie(self) -> str:
        """Browsers share cookies between ports, so each node has its own."""
        return f"edged_{self.node.config.node}"

    def person(self, person_id: str) -> Person:
        if person := self.node.gallery.get(person_id):
            return person
        raise HTTPException(404, "There is no such person. They may have been removed.")

    def door(self, name: str) -> Door:
        if name in self.doors.doors:
            return self.doors.doors[name]
        raise HTTPException(404, "There is no such door.")

    def newest(self, camera: str) -> Step:
        if camera not in self.node.config.camera:
            raise HTTPException(404, "There is no such camera.")
        if step := self.node.newest(camera):
            return step
        raise HTTPException(503, "This camera is offline.")


async def _console(request: Request) -> Console:
    console: Console = request.app.state.console
    return console


Shared = Annotated[Console, Depends(_console)]


def token_of(request: Request, console: Console) -> str:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    return bearer if scheme == "Bearer" else request.cookies.get(console.cookie, "")


def signed_in(request: Request, console: Shared) -> Caller:
    if caller := console.accounts.caller(token_of(request, console)):
        return caller
    raise HTTPException(401, "Sign in first.", {"WWW-Authenticate": "Bearer"})


async def administrator(caller: Annotated[Caller, Depends(signed_in)]) -> Caller:
    if caller.kind == "kiosk":
        raise HTTPException(403, "A kiosk cannot do this.")
    return caller


Admin = Annotated[Caller, Depends(administrator)]
