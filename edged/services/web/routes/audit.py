"""The audit log, and downloading what the node holds about one person."""

import io
import json
import zipfile
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse

from edged.enrolment.expiry import parse_span
from edged.history import Filter
from edged.services.audit import Kind
from edged.services.door.hours import Zone
from edged.services.history.listing import Listing
from edged.services.web.console import Admin, Shared

router = APIRouter()


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _zone(timezone: Zone | None = None) -> ZoneInfo | None:
    return ZoneInfo(timezone) if timezone else None


LocalZone = Annotated[ZoneInfo | None, Depends(_zone)]


def _filters(
    console: Shared,
    zone: LocalZone,
    kind: Kind | None = None,
    person_id: str | None = None,
    door: str | None = None,
    node: str | None = None,
    since: str | None = None,
    until: str | None = None,
    days: Annotated[float | None, Query(gt=0, le=36500)] = None,
) -> dict[str, Any]:
    console.check_person_id(person_id)
    named = {"kind": kind, "person_id": person_id, "door": door, "node": node}
    return {**named, **parse_span(since, until, days, zone)}


Filters = Annotated[dict[str, Any], Depends(_filters)]


@router.get("/audit")
def entries(
    console: Shared,
    filters: Filters,
    before: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[dict[str, Any]]:
    """Newest first. For the next page, give the last entry's id as `before`."""
    return [e._asdict() | {"text": e.text} for e in console.audit.entries(limit, before=before, **filters)]


@router.get("/audit/doors")
def doors(console: Shared) -> list[dict[str, str]]:
    """This node's doors, and every other that has an entry, each with its node."""
    found = {*console.audit.doors(), *((door, console.node.name) for door in console.doors)}
    return [{"door": door, "node": node} for door, node in sorted(found)]


@router.get("/audit.csv")
def export(console: Shared, caller: Admin, filters: Filters, zone: LocalZone) -> StreamingResponse:
    """The log for a spreadsheet."""
    person = console.node.gallery.get(filters["person_id"] or "")
    whose = person.id if person else None
    console.audit.change(caller.actor, "exported", "audit log", person_id=whose)
    headers = _saved_as(f"audit-{whose or console.node.name}.csv")
    return StreamingResponse(console.audit.csv(zone, **filters), media_type="text/csv", headers=headers)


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
        for key in console.node.gallery.photo_keys(person):
            if photo := console.node.gallery.photo(key):
                archive.writestr(f"photos/{key}.jpg", photo.jpeg)
        for visit in records:
            if photo := console.history.picture(visit):
                archive.writestr(f"visits/{visit.id}.jpg", photo.jpeg)
    headers = _saved_as(f"person-{person.id}.zip")
    return Response(file.getvalue(), media_type="application/zip", headers=headers)
