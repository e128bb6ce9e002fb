"""Looking up visits."""

from collections.abc import Iterable
from datetime import tzinfo
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import JSONResponse, StreamingResponse

from edged.gallery import Photo
from edged.history import Filter, VisitRecord
from edged.services.door.hours import Zone
from edged.services.history.listing import Listing, period
from edged.services.web.console import RECEPTION, Console, Shared, Staff
from edged.services.web.routes.photos import portrait

router = APIRouter()
PAGE, LONGEST_PAGE = 200, 1000


def find_visit(console: Console, visit_id: str) -> VisitRecord:
    console.history.flush()
    if visit := console.history.store.get(visit_id):
        return visit
    raise HTTPException(404, "This visit is no longer kept.")


def find_picture(console: Console, visit_id: str) -> Photo:
    if photo := console.history.picture(find_visit(console, visit_id)):
        return photo
    raise HTTPException(404, "No picture of this visit is kept.")


def shown(console: Console, listing: Listing, visits: Iterable[VisitRecord]) -> list[dict[str, Any]]:
    return [listing.visit(visit) | {"has_picture": console.history.has_picture(visit)} for visit in visits]


def _zone(timezone: Zone | None = None) -> tzinfo | None:
    return ZoneInfo(timezone) if timezone else None


def _wanted(
    console: Shared,
    zone: Annotated[tzinfo | None, Depends(_zone)],
    since: Annotated[str | None, Query(max_length=100)] = None,
    until: Annotated[str | None, Query(max_length=100)] = None,
    person_id: str | None = None,
    camera: str | None = None,
    unknown: bool = False,
    distant: bool = True,
) -> Filter:
    console.check_person_id(person_id)
    console.history.flush()
    return Filter(*period(since, until, zone), person_id, camera, unknown, distant)


Wanted = Annotated[Filter, Depends(_wanted)]


@router.get("/visits", dependencies=RECEPTION)
def visits(
    console: Shared, wanted: Wanted, before: str | None = None, limit: Annotated[int, Query(ge=1)] = PAGE
) -> JSONResponse:
    """Newest first, at most 1,000. For the next page, give the last visit's id as `before`."""
    last = None if before is None else find_visit(console, before)
    page = console.history.store.page(wanted, min(limit, LONGEST_PAGE), last)
    return JSONResponse(shown(console, Listing(console.node.gallery), page))


@router.get("/visits.csv")
def export(
    console: Shared, caller: Staff, wanted: Wanted, zone: Annotated[tzinfo | None, Depends(_zone)]
) -> StreamingResponse:
    """Visits for a spreadsheet, in local time."""
    console.history.store.database.require()
    whose = console.node.gallery.get(wanted.person_id or "")
    console.audit.change(caller.actor, "exported", "visits", person_id=whose.id if whose else None)
    pieces = Listing(console.node.gallery).csv(console.history.store.all(wanted), zone)
    headers = {"Content-Disposition": f'attachment; filename="visits-{console.node.name}.csv"'}
    return StreamingResponse(pieces, media_type="text/csv", headers=headers)


@router.get("/visits/{visit_id}/picture", dependencies=RECEPTION)
def picture(visit_id: str, console: Shared) -> Response:
    """A small JPEG of the visitor, where one is kept."""
    return portrait(find_picture(console, visit_id))
