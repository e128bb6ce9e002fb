"""Visits as the command, the API and spreadsheets show them, with people's names of today."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, tzinfo
from itertools import islice
from typing import Any

from edged.api import UserError, timestamp
from edged.clock import utc_now
from edged.enrolment.expiry import parse_when
from edged.gallery import Gallery
from edged.history import HistoryStore, VisitRecord
from edged.history.record import milliseconds, moment
from edged.services.history.words import explain
from edged.spreadsheet import BOM, csv_text, local_time

COUNTED_DAYS = 30
_CSV_COLUMNS = (
    "started",
    "ended",
    "camera",
    "person",
    "person_id",
    "probably",
    "doors",
    "why",
    "score",
    "id",
)


def period(
    since: str | None, until: str | None, zone: tzinfo | None = None
) -> tuple[datetime | None, datetime | None]:
    start = None if since is None else parse_when(since, zone=zone)
    end = None if until is None else parse_when(until, end=True, zone=zone)
    if start and end and start >= end:
        raise UserError("The period ends before it begins.")
    return start, end


class Listing:
    def __init__(self, gallery: Gallery) -> None:
        self._people = {person.id: person for person in gallery.people()}

    def person(self, person_id: str | None) -> dict[str, Any] | None:
        person = self._people.get(person_id or "")
        return person.identity._asdict() if person else None

    def visit(self, visit: VisitRecord) -> dict[str, Any]:
        details, started = visit.details, timestamp(moment(visit.started_ms))
        likely = None if visit.correction else self.person(visit.likely_id)
        if likely and self._people[likely["id"]].withdrawn:
            likely = None
        candidates = ((self.person(person_id), score) for person_id, score in details["candidates"])
        return {
            "id": visit.id,
            "camera": visit.camera,
            "started": started,
            "ended": timestamp(moment(visit.ended_ms)),
            "time": started,
            "person": self.person(visit.person_id),
            "likely": likely,
            **explain(visit, likely["name"] if likely else None)._asdict(),
            **{key: details[key] for key in ("reason", "score", "threshold", "scores", "looks", "doors")},
            "candidates": [person | {"score": score} for person, score in candidates if person],
            "open": bool(visit.open),
            "distant": bool(visit.distant),
            "failed_liveness": details.get("failed_liveness", False),
            "corrected": visit.correction is not None,
            "correction": visit.correction,
            "enrolled": visit.photo_key is not None,
        }

    def csv(self, visits: Iterable[VisitRecord], zone: tzinfo | None = None) -> Iterator[str]:
        """In pieces. Times are local: the node's, unless there is a `zone`."""

        def row(visit: dict[str, Any]) -> tuple[object, ...]:
            person, likely = visit["person"] or {}, visit["likely"] or {}
            doors = "; ".join(f"{d['door']}: {d['event_type']} ({d['reason']})" for d in visit["doors"])
            times = (local_time(visit[key], zone) for key in ("started", "ended"))
            who = person.get("name"), person.get("id"), likely.get("name")
            return *times, visit["camera"], *who, doors, visit["why"], visit["score"], visit["id"]

        yield BOM + csv_text([_CSV_COLUMNS])
        rows = map(row, map(self.visit, visits))
        while piece := csv_text(islice(rows, 1000)):
            yield piece


def attendance(store: HistoryStore, person_id: str) -> dict[str, Any] | None:
    """When someone was last seen and, of the last days, their visits and near misses."""
    try:
        last_ms = store.last_seen_ms(person_id)
        visits, near_misses = store.counts(person_id, milliseconds(utc_now() - timedelta(days=COUNTED_DAYS)))
    except UserError:  # It is in health, and people must still be managed.
        return None
    return {"last_seen": last_ms and timestamp(moment(last_ms)), "visits": visits, "near_misses": near_misses}
