"""The live view and the node's health."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter

from edged.services.web.console import RECEPTION, Shared

router = APIRouter()
VERSION = version("edged")


@router.get("/cameras/{camera}/view", dependencies=RECEPTION)
def view(camera: str, console: Shared, after: int | None = None) -> dict[str, Any]:
    """The newest frame and the faces in it; only `frame` if that is still `after`."""
    return console.live.view(camera, console.newest(camera), after, names=True)


@router.get("/health", dependencies=RECEPTION)
def health(console: Shared) -> dict[str, Any]:
    """This node's health and, in a fleet, every node's."""
    state = console.node.health()
    return {**asdict(state), "ok": state.ok, "version": VERSION, "fleet": console.fleet.status()}
