"""A person's photos."""

from typing import Any

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Request, Response

from edged.api import UserError, load_photo
from edged.api.photos import jpeg
from edged.enrolment.enroller import Enroller, EnrolmentRequest
from edged.enrolment.images import InputImage, usable_frame
from edged.gallery import Photo
from edged.services.history.corrections import NOT_LIVE
from edged.services.web.accounts import Caller
from edged.services.web.console import Admin, Console, Overrulable, Shared
from edged.services.web.live import MAX_SIDE_PX, data_url

router = APIRouter()
PORTRAIT_PX = 200
RAW_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {"image/*": {"schema": {"type": "string", "format": "binary"}}},
    }
}


async def picture_in(request: Request) -> bytes:
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise UserError("send the picture itself as the body, not a form: curl --data-binary @FILE")
    return await request.body()


def portrait(photo: Photo) -> Response:
    bgr = load_photo(photo.jpeg)
    return Response(jpeg(photo.box.scaled(1.6).cut(bgr), PORTRAIT_PX, 85), media_type="image/jpeg")


def enrol(
    console: Console, caller: Caller, wanted: EnrolmentRequest, force: bool, face: int | None = None
) -> dict[str, str]:
    console.node.gallery.check_editable()
    result = Enroller(console.node.gallery_index, caller.actor).enrol(wanted, force=force, face=face)
    outcome = result.outcomes[0] if result.outcomes else None
    if outcome and result.person and outcome.status in ("added", "unchanged"):
        return {"status": outcome.status, "person_id": result.person.id}
    reason = (outcome and outcome.reason) or result.error or "the photo cannot be used"
    if outcome and outcome.faces and isinstance(file := wanted.images[0].picture, bytes):
        # The picture goes back as it was decoded: a browser may not know its format.
        picture = data_url(load_photo(file, min_side_px=MAX_SIDE_PX))
        raise Overrulable(reason, outcome.refusal, faces=outcome.faces, picture=picture)
    raise Overrulable(reason, outcome and outcome.refusal)


@router.post("/people/{person_id}/photos", openapi_extra=RAW_BODY)
async def upload(
    person_id: str,
    request: Request,
    console: Shared,
    caller: Admin,
    force: bool = False,
    face: int | None = None,
) -> dict[str, str]:
    """Enrol the photo that is the request's body. `face` picks one of several, from 1 on the left."""
    image = InputImage("photo", await picture_in(request))

    def work() -> dict[str, str]:
        person = console.person(person_id)
        wanted = EnrolmentRequest(person.name, [image], person_id=person.id, choose_again=True)
        return enrol(console, caller, wanted, force, face)

    return await to_thread.run_sync(work, limiter=request.app.state.enrolling)


@router.post("/people/{person_id}/capture")
def capture(
    person_id: str,
    camera: str,
    console: Shared,
    caller: Admin,
    force: bool = False,
    accept_not_live: bool = False,
) -> dict[str, str]:
    """Enrol the face that a camera sees now, unless the quality gate refuses it."""
    person, step = console.person(person_id), console.newest(camera)
    doors = console.doors.values()
    if not (force or accept_not_live) and any(d.failed_liveness(s.visit) for d in doors for s in step.faces):
        raise Overrulable(NOT_LIVE, "not live")
    image = usable_frame(step.frame.bgr, console.node.recogniser)
    return enrol(console, caller, EnrolmentRequest(person.name, [image], person_id=person.id), force)


def _photo(console: Console, person_id: str, key: str) -> Photo:
    gallery = console.node.gallery
    if key in gallery.photo_keys(console.person(person_id)) and (photo := gallery.photo(key)):
        return photo
    raise HTTPException(404, "There is no such photo.")


@router.get("/people/{person_id}/photos/{key}")
def photo(person_id: str, key: str, console: Shared) -> Response:
    """A small JPEG of an enrolled or a learned face."""
    return portrait(_photo(console, person_id, key))


@router.delete("/people/{person_id}/photos/{key}", status_code=204)
def remove_photo(person_id: str, key: str, console: Shared, caller: Admin) -> None:
    """Erase one photo."""
    console.node.gallery.remove_photo(person_id, _photo(console, person_id, key).key, actor=caller.actor)
