"""How `edged door open` reaches the running daemon: one line each way, on a socket in the data folder."""

import json
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from edged.api import Event, Unavailable, UserError
from edged.services.door.door import Door
from edged.services.door.screen import Reason
from edged.storage.sockets import LocalServer, connect

_SOCKET = "doors.sock"
_WHY = {
    Reason.STALE.value: "this node is out of touch with its fleet's authority",
    Reason.LATE.value: "the node was too slow",
}


class _Request(BaseModel):
    door: str
    actor: str = Field(min_length=1, max_length=200)
    asked_s: float = Field(allow_inf_nan=False)
    """On the machine's monotonic clock, so that a daemon that wakes from a stall does not open late."""


def require_grant(event: Event) -> Event:
    if event.event_type != "granted":
        why = _WHY.get(event.reason or "", "something has failed, and the node's health says what")
        raise Unavailable(f"Door {event.door} stays shut: {why}.")
    return event


def serve(data_dir: Path, doors: Mapping[str, Door]) -> LocalServer:
    return LocalServer(data_dir / _SOCKET, partial(_answer, doors))


def _answer(doors: Mapping[str, Door], link: socket.socket) -> None:
    link.settimeout(5)
    with link, link.makefile("rb") as lines, suppress(OSError, ValidationError):
        request, refusal = _Request.model_validate_json(lines.readline(4096)), None
        try:
            if request.door not in doors:
                raise UserError(f"The running daemon has no door {request.door}. Reload it first.")
            if request.asked_s > time.monotonic():
                raise UserError("The request is from before the machine was last started.")
            require_grant(doors[request.door].open(request.actor, request.asked_s))
        except (UserError, Unavailable) as error:
            refusal = str(error)
        link.sendall(json.dumps(refusal).encode() + b"\n")


def ask_to_open(data_dir: Path, door: str, actor: str) -> None:
    """Returns once the daemon has opened it."""
    if (link := connect(data_dir / _SOCKET)) is None:
        raise Unavailable(f"No daemon answers in {data_dir}. Is it running, and may you read that folder?")
    with link, link.makefile("rb") as lines:
        try:
            link.sendall(
                _Request(door=door, actor=actor, asked_s=time.monotonic()).model_dump_json().encode() + b"\n"
            )
            refusal = json.loads(lines.readline())
        except (OSError, ValueError):
            raise Unavailable(
                "The daemon did not answer. `edged audit` shows whether the door opened."
            ) from None
    if refusal:
        raise Unavailable(refusal)
