"""The audit log, and downloading what the node holds about one person."""

import io
import json
import zipfile
from datetime import timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from edged.clock import utc_now
from edged.history import Filter
from edged.services.audit import Kind
from edged.services.history.listing import Listing
from edged.services.web.console import Admin, Shared

router = APIRouter()


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


@router.get("/audit")
def entries(
    console: Shared,
    kind: Kind | None = None,
    person_id: str | None = None,
    before: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[dict[str, Any]]:
    """Newest first. For the next page, give the last entry's id as `before`."""
    return [e._asdict() for e in console.audit.entries(limit, before=before, kind=kind, person_id=person_id)]


@router.get("/audit.csv")
def export(
    console: Shared,
    caller: Admin,
    kind: Kind | None = None,
    person_id: str | None = None,
    days: Annotated[float | None, Query(gt=0, le=36500)] = None,
) -> StreamingResponse:
    """The log for a spreadsheet."""
    # What is not an id may be a name, and the log holds none.
    whose = person_id if person_id and console.node.gallery.get(person_id) else None
    console.audit.change(caller.actor, "exported", "audit log", person_id=whose)
    pieces = console.audit.csv(utc_now() - timedelta(days=days) if days else None, kind, person_id)
    name = f"audit-{whose or console.node.name}.csv"
    return StreamingResponse(pieces, media_type="text/csv", headers=_saved_as(name))


@router.get("/people/{person_id}/export")
def export_person(person_id: str, console: Shared, caller: Admin) -> Response:
    """A ZIP of one person's details, photos, log entries and visits, with nothing of anyone else's."""
    person, file = console.person(person_id), io.BytesIO()
    console.audit.change(caller.actor, "exported", "their data", person_id=person.id)
    console.history.flush()
    records = list(console.history.store.all(Filter(person_id=person.id)))
    visits = [
        {key: visit[key] for key in ("id", "time", "ended", "camera", "score", "doors")}
        for visit in map(Listing(console.node.gallery).visit, records)
    ]
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (("person.json", person.public()), ("visits.json", visits)):
            archive.writestr(name, json.dumps(content, ensure_ascii=False, indent=2))
        archive.writestr("log.csv", "".join(console.audit.csv(person_id=person.id)))
        for key in person.photos:
            if photo := console.node.gallery.photo(key):
                archive.writestr(f"photos/{key}.jpg", photo.jpeg)
        for visit in records:
            if photo := console.history.picture(visit):
                archive.writestr(f"visits/{visit.id}.jpg", photo.jpeg)
    headers = _saved_as(f"person-{person.id}.zip")
    return Response(file.getvalue(), media_type="application/zip", headers=headers)
