"""Looking up visits."""

from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import JSONResponse

from edged.gallery import Photo
from edged.history import Filter, VisitRecord
from edged.services.history.listing import Listing
from edged.services.web.console import Console, Shared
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


def _wanted(
    console: Shared,
    person_id: str | None = None,
    camera: str | None = None,
    unknown: bool = False,
    distant: bool = True,
) -> Filter:
    console.history.flush()
    return Filter(None, None, person_id, camera, unknown, distant)


Wanted = Annotated[Filter, Depends(_wanted)]


@router.get("/visits")
def visits(
    console: Shared, wanted: Wanted, before: str | None = None, limit: Annotated[int, Query(ge=1)] = PAGE
) -> JSONResponse:
    """Newest first, at most 1,000. For the next page, give the last visit's id as `before`."""
    last = None if before is None else find_visit(console, before)
    page = console.history.store.page(wanted, min(limit, LONGEST_PAGE), last)
    return JSONResponse(shown(console, Listing(console.node.gallery), page))


@router.get("/visits/{visit_id}/picture")
def picture(visit_id: str, console: Shared) -> Response:
    """A small JPEG of the visitor, where one is kept."""
    return portrait(find_picture(console, visit_id))
