"""The audit log."""

from datetime import timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from edged.door.audit import Kind
from edged.door.clock import utc_now
from edged.web.console import Admin, Shared

router = APIRouter()


@router.get("/audit")
def entries(
    console: Shared,
    kind: Kind | None = None,
    person_id: str | None = None,
    before: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[dict[str, Any]]:
    """Newest first. For the next page, give the last entry's id as `before`."""
    return [
        e._asdict() for e in console.doors.audit.entries(limit, before=before, kind=kind, person_id=person_id)
    ]


@router.get("/audit.csv")
def export(
    console: Shared,
    caller: Admin,
    kind: Kind | None = None,
    days: Annotated[float | None, Query(gt=0, le=36500)] = None,
) -> StreamingResponse:
    """The log for a spreadsheet."""
    console.doors.audit.change(caller.actor, "exported", "audit log")
    pieces = console.doors.audit.csv(utc_now() - timedelta(days=days) if days else None, kind)
    name = f"audit-{console.node.config.node}.csv"
    return StreamingResponse(
        pieces, media_type="text/csv", headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )
