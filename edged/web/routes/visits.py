"""Recent visits, and correcting them."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from edged.api import UserError
from edged.gallery import Applicant, Shot
from edged.gallery.photo import Photo
from edged.web.body import Body
from edged.web.console import Admin, Console, Shared
from edged.web.routes.photos import enrol, portrait
from edged.web.visits import MAX_VISITS, Visit

router = APIRouter()


class Correction(Body):
    """With neither a person nor a name: it was a stranger."""

    person_id: str | None = Field(default=None, description="Who it was. The picture joins their photos.")
    name: str | None = Field(default=None, description="Or the name of someone to enrol from this picture.")
    consent: str | None = Field(default=None, description="With `name`: how and when they agreed.")
    force: bool = Field(default=False, description="Even if the picture looks like someone else.")


def _visit(console: Console, visit_id: str) -> Visit:
    if visit := console.visits.find(visit_id):
        return visit
    raise HTTPException(404, "This visit is no longer kept.")


def _picture(visit: Visit) -> Photo:
    if photo := visit.photo:
        return photo
    raise HTTPException(404, "No picture of this visit is kept. For unknown visitors, see keep_unknown_h.")


@router.get("/visits")
def visits(console: Shared, limit: Annotated[int, Query(ge=1)] = MAX_VISITS) -> JSONResponse:
    """The last 200 visits since the node started, newest first, with the scores that decided each."""
    return JSONResponse(console.visits.listed(limit))


@router.get("/visits/{visit_id}/picture")
def picture(visit_id: str, console: Shared) -> Response:
    """A small JPEG of the visitor, where one is kept."""
    return portrait(_picture(_visit(console, visit_id)))


@router.post("/visits/{visit_id}/correction")
def correct(visit_id: str, body: Correction, console: Shared, caller: Admin) -> JSONResponse:
    """Say who a visitor really was."""
    visit, gallery = _visit(console, visit_id), console.node.gallery
    if body.person_id is None and body.name is None:
        console.doors.audit.change(
            caller.actor, "visit corrected", "it was a stranger", person_id=visit.person_id
        )
        console.visits.correct(visit, None)
        return JSONResponse({"status": "corrected", "person_id": None})
    shots = [Shot("picture", _picture(visit).face(console.node.recogniser))]
    if body.person_id is not None:
        applicant = Applicant(console.person(body.person_id).name, shots, person_id=body.person_id)
    elif gallery.named(body.name or ""):
        raise UserError("Someone of that name is enrolled already. Choose them, or give another name.")
    else:
        applicant = Applicant(body.name or "", shots, details={"consent": body.consent})
    person_id = enrol(console, caller, applicant, body.force)["person_id"]
    console.doors.audit.change(caller.actor, "visit corrected", "it was this person", person_id=person_id)
    console.visits.correct(visit, person_id)
    return JSONResponse({"status": "corrected", "person_id": person_id})
