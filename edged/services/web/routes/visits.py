"""Recent visits, and correcting them."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from edged.api import UserError
from edged.enrolment.enroller import EnrolmentRequest
from edged.enrolment.images import InputImage
from edged.gallery import Person, Photo
from edged.services.history import MAX_VISITS, Enrolled, VisitRecord
from edged.services.web.accounts import Caller
from edged.services.web.console import Admin, Body, Console, Overrulable, Shared
from edged.services.web.routes.photos import NOT_LIVE, enrol, portrait

router = APIRouter()


class Correction(Body):
    """With neither a person nor a name: it was a stranger."""

    person_id: str | None = Field(default=None, description="Who it was. The picture joins their photos.")
    name: str | None = Field(default=None, description="Or the name of someone to enrol from this picture.")
    consent: str | None = Field(default=None, description="With `name`: how and when they agreed.")
    force: bool = Field(default=False, description="Even if it looks like someone else, or not live.")
    accept_not_live: bool = Field(default=False, description="Even if it failed liveness, and only that.")


def _visit(console: Console, visit_id: str) -> VisitRecord:
    if visit := console.visits.find(visit_id):
        return visit
    raise HTTPException(404, "This visit is no longer kept.")


def _picture(visit: VisitRecord) -> Photo:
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


def _applicant(console: Console, visit: VisitRecord, body: Correction) -> EnrolmentRequest:
    gallery, images = (
        console.node.gallery,
        [InputImage("picture", _picture(visit).face(console.node.recogniser))],
    )
    if body.person_id is not None:
        return EnrolmentRequest(console.person(body.person_id).name, images, person_id=body.person_id)
    if gallery.named(body.name or ""):
        raise UserError("Someone of that name is enrolled already. Choose them, or give another name.")
    if Person("", "").changed({"name": body.name, "consent": body.consent}).withdrawn:
        raise UserError("This note says that they do not agree, so they are not enrolled.")
    return EnrolmentRequest(body.name or "", images, details={"consent": body.consent})


def _take_back(console: Console, caller: Caller, enrolled: Enrolled) -> None:
    """Erase a correction's photo, and the person too if it made them and nobody has edited them since."""
    gallery = console.node.gallery
    with gallery.transaction():
        if (person := gallery.get(enrolled.person_id)) is None:
            return
        if person.revision == enrolled.created_at:
            gallery.remove(person.id, actor=caller.actor, mistake=True)
        else:
            for key in enrolled.photo_keys:
                gallery.remove_photo(person.id, key, actor=caller.actor)
    console.node.gallery_index.refresh(within_s=0)  # The visitor may still be standing at the door.


def _name(console: Console, caller: Caller, visit: VisitRecord, body: Correction) -> Enrolled:
    wanted, earlier = _applicant(console, visit, body), visit.enrolled
    if visit.failed_liveness and not (body.force or body.accept_not_live):
        raise Overrulable(NOT_LIVE, "not live")
    if earlier and earlier.person_id != wanted.person_id:
        # First, or the picture would be refused as that person's. It is wrong there whatever follows.
        _take_back(console, caller, earlier)
        console.visits.correct(visit, None, keep_picture=True)
    person = console.person(enrol(console, caller, wanted, body.force)["person_id"])
    source, gallery = wanted.images[0].content_hash(), console.node.gallery
    keys = tuple(key for key in person.photos if (photo := gallery.photo(key)) and photo.source == source)
    if visit.enrolled:  # The same answer again.
        return visit.enrolled._replace(photo_keys=keys)
    return Enrolled(person.id, keys, None if wanted.person_id else person.revision)


@router.post("/visits/{visit_id}/correction")
def correct(visit_id: str, body: Correction, console: Shared, caller: Admin) -> JSONResponse:
    """Say who a visitor really was. What an earlier correction of this visit enrolled is erased."""
    with console.editing:
        visit, enrolled = _visit(console, visit_id), None
        if body.person_id is not None or body.name is not None:
            enrolled = _name(console, caller, visit, body)
        elif visit.enrolled:
            _take_back(console, caller, visit.enrolled)
        about, was = (enrolled.person_id, "this person") if enrolled else (visit.person_id, "a stranger")
        console.visits.correct(visit, enrolled, keep_picture=enrolled is not None)
        console.audit.change(caller.actor, "visit corrected", f"it was {was}", person_id=about)
    return JSONResponse({"status": "corrected", "person_id": visit.person_id})
