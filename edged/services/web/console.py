"""What the routes share, and who is asking."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel, ConfigDict

from edged.api import FrameResult, UserError
from edged.gallery import Person
from edged.services.audit import AuditLog
from edged.services.context import NodeContext
from edged.services.door.door import Door
from edged.services.fleet.service import Fleet
from edged.services.history.corrections import Corrections
from edged.services.history.review import Review
from edged.services.history.service import History
from edged.services.web.accounts import Accounts, Caller, Throttle
from edged.services.web.live import LiveView
from edged.services.web.options import WebOptions
from edged.text import printable


@dataclass(frozen=True)
class Console:
    node: NodeContext
    options: WebOptions
    doors: Mapping[str, Door]
    audit: AuditLog
    accounts: Accounts
    history: History
    review: Review
    corrections: Corrections
    fleet: Fleet
    live: LiveView = field(default_factory=LiveView)
    by_address: Throttle = field(default_factory=lambda: Throttle(free=5))
    by_user: Throttle = field(default_factory=lambda: Throttle(free=20))
    editing: threading.Lock = field(default_factory=threading.Lock)
    """Held from reading a door's rule until it is replaced."""

    @property
    def cookie(self) -> str:
        """Browsers share cookies between ports, so each node has its own."""
        return f"edged_{self.node.name}"

    def person(self, person_id: str) -> Person:
        if person := self.node.gallery.get(person_id):
            return person
        raise HTTPException(404, "There is no such person. They may have been removed.")

    def check_person_id(self, text: str | None) -> None:
        """Of a filter. The id may be a removed person's, but a name would give what reads as no entries."""
        if text and not (re.fullmatch("[0-9a-f]{32}", text) or self.node.gallery.get(text)):
            raise UserError("This is no person's id. The list of people gives each one's.")

    def door(self, name: str) -> Door:
        if name in self.doors:
            return self.doors[name]
        raise HTTPException(404, "There is no such door.")

    def newest(self, camera: str) -> FrameResult:
        if camera not in self.node.cameras:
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


async def receptionist(caller: Annotated[Caller, Depends(signed_in)]) -> Caller:
    """A receptionist or an administrator."""
    if caller.role is None:
        raise HTTPException(403, "A kiosk cannot do this.")
    return caller


Staff = Annotated[Caller, Depends(receptionist)]
RECEPTION = [Depends(receptionist)]
"""The `dependencies` of a route that is open to receptionists, and need not know who asks."""


async def administrator(caller: Staff) -> Caller:
    if caller.role != "administrator":
        raise HTTPException(403, "Only an administrator can do this.")
    return caller


Admin = Annotated[Caller, Depends(administrator)]


async def permitted(request: Request, caller: Staff) -> None:
    """A route is for administrators, unless it declares `Staff` or `RECEPTION` itself."""
    if not any(own.call is receptionist for own in request.scope["route"].dependant.dependencies):
        await administrator(caller)


class Body(BaseModel):
    """Unknown keys are refused, so that a misspelt one is not taken for a change that was made."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Overrulable(UserError):
    """With a `refusal`, the sender can insist, as by `force` or `face`. `shown` helps them decide."""

    def __init__(self, reason: str, refusal: str | None, **shown: Any) -> None:
        super().__init__(reason)
        self.why = {"refusal": refusal, **shown}


class Conflict(UserError):
    """The change would overwrite something that its sender has not seen, which is `current`."""

    def __init__(self, reason: str, current: dict[str, Any] | None) -> None:
        super().__init__(reason)
        self.current = current


def _declared(dependant: Dependant) -> set[str]:
    return {field.alias for field in dependant.query_params}.union(*map(_declared, dependant.dependencies))


async def known_query(request: Request) -> None:
    """A filter that was ignored would give everyone's data to someone who asked for one person's."""
    known, query = _declared(request.scope["route"].dependant), request.query_params
    for name in query:
        if name not in known:
            takes = ", ".join(sorted(known)) or "none"
            raise HTTPException(422, f"Unknown parameter '{printable(name[:40])}'. This route takes {takes}.")
        if len(query.getlist(name)) > 1:
            raise HTTPException(422, f"The parameter '{name}' is given more than once.")
