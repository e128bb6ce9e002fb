"""Near misses and unknown visitors, and correcting visits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path
from fastapi.responses import JSONResponse
from pydantic import Field

from edged.api import timestamp
from edged.enrolment.consent import understood
from edged.history.record import Answer, moment
from edged.services.history.corrections import Doubt, Naming, Overtaken
from edged.services.history.listing import Listing
from edged.services.history.review import MOST_GROUPED
from edged.services.web.accounts import Caller
from edged.services.web.console import Admin, Body, Conflict, Console, Overrulable, Shared
from edged.services.web.routes.visits import find_picture, find_visit, shown

router = APIRouter()
NEAR_MISSES, CORRECTIONS = 200, 20
COMPARE_S = 2.0


class Correction(Body):
    """With neither a person nor a name: it was a stranger."""

    person_id: str | None = Field(default=None, description="Who it was. The picture joins their photos.")
    name: str | None = Field(default=None, description="Or the name of someone to enrol from this picture.")
    consent: str | None = Field(default=None, description="With `name`: how and when they agreed.")
    force: bool = Field(default=False, description="Even if it looks like someone else, or not live.")
    accept_not_live: bool = Field(default=False, description="Even if it failed liveness, and only that.")
    was: dict[str, int | None] = Field(default={}, description="By visit, the `correction` that you read.")


class CorrectionOfMany(Correction):
    visits: list[str] = Field(min_length=1, max_length=max(MOST_GROUPED, NEAR_MISSES))
    dismiss: bool = Field(default=False, description="Say only that it was not the likely person.")


class Pictures(Body):
    keep_unknown_h: float = Field(ge=0, le=720, description="0 keeps none, and deletes those that are kept.")


@router.get("/review")
def review(console: Shared) -> JSONResponse:
    """Near misses, unknown visits grouped by person, and the latest corrections."""
    history, listing = console.history, Listing(console.node.gallery)
    history.flush()
    console.review.compare(COMPARE_S)
    near_misses = shown(console, listing, history.store.near_misses(NEAR_MISSES))
    near_misses = [visit for visit in near_misses if visit["likely"]]
    suggested = filter(None, map(console.node.gallery.get, {visit["likely"]["id"] for visit in near_misses}))
    corrections = [
        each._asdict() | {"time": timestamp(moment(each.id)), "person": listing.person(each.person_id)}
        for each in history.store.corrections(CORRECTIONS)
    ]
    return JSONResponse(
        {
            "keep_unknown_h": history.keep_unknown_h,
            "near_misses": near_misses,
            "photos": {person.id: person.photos[0] for person in suggested if person.photos},
            "groups": [shown(console, listing, group) for group in console.review.groups()],
            "corrections": corrections,
        }
    )


@router.put("/review/pictures", status_code=204)
def keep_pictures(body: Pictures, console: Shared, caller: Admin) -> None:
    """Set how long unknown visitors' pictures are kept."""
    hours = body.keep_unknown_h
    console.audit.change(
        caller.actor, "unknown visitors' pictures", f"kept for {hours:g} h" if hours else "off"
    )
    console.history.keep_unknown(hours)


@contextmanager
def _answerable() -> Iterator[None]:
    """Turns the refusals that a page can act on into the API's."""
    try:
        yield
    except Doubt as doubt:
        raise Overrulable(str(doubt), doubt.refusal) from None
    except Overtaken as error:
        raise Conflict(str(error), None) from None


def _correct(console: Console, caller: Caller, body: CorrectionOfMany) -> dict[str, Any]:
    corrections, first = console.corrections, find_visit(console, body.visits[0])
    wrong = len(body.visits) == 1 and first.named_id not in (None, body.person_id)
    causes = corrections.causes(first) if wrong else []
    if body.person_id is None and body.name is None:
        answer: Answer = "dismissed" if body.dismiss else "stranger"
        with _answerable():
            visits = corrections.reject(body.visits, answer, caller.actor, body.was)
        was, about = "not this person" if body.dismiss else "a stranger", first.person_id or first.likely_id
    else:
        person = None if body.person_id is None else console.person(body.person_id)
        naming = Naming(
            person,
            body.name or "",
            body.consent and understood(body.consent),
            body.force,
            body.accept_not_live,
        )
        with _answerable():
            visits = corrections.name(body.visits, naming, caller.actor, body.was)
        was, about = "this person", visits[0].person_id if visits else None
    if not visits:
        raise HTTPException(404, "These visits are no longer kept.")
    detail = f"it was {was}" + f" ({len(visits)} visits)" * (len(visits) > 1)
    console.audit.change(caller.actor, "visit corrected", detail, person_id=about)
    return {
        "status": "corrected",
        "person_id": visits[0].person_id,
        "correction": visits[0].correction,
        "photos": sum(visit.photo_key is not None for visit in visits),
        "causes": [{"visit": v.id, "person_id": v.person_id, "photo": v.photo_key} for v in causes],
    }


@router.post("/visits/{visit_id}/correction")
def correct(visit_id: str, body: Correction, console: Shared, caller: Admin) -> dict[str, Any]:
    """Say who a visitor really was. What an earlier correction of this visit enrolled is erased."""
    if body.person_id is None and body.name is not None:
        find_picture(console, visit_id)
    return _correct(console, caller, CorrectionOfMany(visits=[visit_id], **body.model_dump()))


@router.post("/corrections")
def correct_many(body: CorrectionOfMany, console: Shared, caller: Admin) -> dict[str, Any]:
    """Say who several visits were, as one correction."""
    return _correct(console, caller, body)


@router.delete("/corrections/{correction}", status_code=204)
def undo(correction: Annotated[int, Path(ge=0, lt=2**63)], console: Shared, caller: Admin) -> None:
    """Undo a correction: its names, its photos, and a person whom it enrolled and nobody has edited."""
    if not (visits := console.corrections.undo(correction, caller.actor)):
        raise HTTPException(404, "This correction has been undone or replaced already.")
    console.audit.change(caller.actor, "correction undone", person_id=visits[0].person_id)
