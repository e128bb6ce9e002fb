"""Brings the gallery into line with a roster."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from edged.api import UserError
from edged.gallery.enrolment import Applicant, Enroller, Enrolment
from edged.gallery.expiry import DateOrder
from edged.gallery.person import Person
from edged.gallery.pins import hash_pin
from edged.gallery.report import Line, line_for
from edged.gallery.roster import cells
from edged.gallery.roster.photos import PhotoFolder
from edged.gallery.roster.sheet import Row
from edged.gallery.shots import Shot
from edged.gallery.store import Gallery
from edged.gallery.text import fold
from edged.parallel import parallel_map


class _Plan(NamedTuple):
    applicant: Applicant
    old: Person | None
    perhaps: Person | None = None
    """Someone of this name who was enrolled without an id. Only a photo can say whether this is them."""


def _key(row: Row) -> tuple[str, str]:
    """Whom a row is about: its id or, without one, its name."""
    try:
        external_id = cells.external_id_in(row.cells)
        return ("id", fold(external_id)) if external_id else ("name", fold(cells.name_in(row.cells)))
    except UserError:
        return "row", str(row.number)


def _as_number(external_id: str) -> str:
    """Spreadsheets drop leading zeros and group thousands."""
    return cells.ungrouped(external_id).lstrip("0")


def _name(row: Row) -> str:
    with suppress(UserError):
        return cells.name_in(row.cells)
    return ""


class _Planner:
    def __init__(
        self, gallery: Gallery, rows: list[Row], photos: PhotoFolder | None, order: DateOrder | None
    ) -> None:
        self._gallery, self._photos = gallery, photos
        self._order = order or cells.date_order(row.cells.get("expires", "") for row in rows)
        self._rows_about: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
        for row in rows:
            self._rows_about[_key(row)].append(row)
        self._namesakes = Counter(fold(_name(about[0])) for about in self._rows_about.values())
        # Several rows for one person may differ only in their photos.
        self._conflicts = {
            key: ", ".join(str(row.number) for row in about[:5])
            for key, about in self._rows_about.items()
            if any({**row.cells, "photo": ""} != {**about[0].cells, "photo": ""} for row in about)
        }

    def plan(self, row: Row) -> _Plan | Line:
        try:
            return self._plan(row)
        except UserError as error:
            return Line(f"row {row.number}", _name(row), "failed", str(error))

    def _known(self, name: str, external_id: str | None) -> Person | None:
        if external_id is None and self._namesakes[fold(name)] > 1:
            raise UserError("another row has the same name, so this one needs an id")
        if (person := self._gallery.match(name, external_id)) or external_id is None:
            return person
        for other in self._gallery.named(name):
            same = other.external_id and _as_number(other.external_id) == _as_number(external_id)
            if same and ("id", fold(other.external_id or "")) not in self._rows_about:
                return other
        return None

    def _shots(self, row: Row, name: str, external_id: str | None) -> list[Shot]:
        if self._photos is None:
            return []
        if not cells.blank(row.cells.get("photo", "")):
            paths = self._photos.listed(row.cells["photo"])
        else:
            paths = self._photos.of(external_id) if external_id else []
            if not paths and self._namesakes[fold(name)] == 1:
                paths = self._photos.of(name)
        return [Shot(str(path.relative_to(self._photos.folder)), path) for path in paths]

    def _plan(self, row: Row) -> _Plan:
        if row.fault:
            raise UserError(row.fault)
        name, external_id = cells.name_in(row.cells), cells.external_id_in(row.cells)
        if conflict := self._conflicts.get(_key(row)):
            raise UserError(f"rows {conflict} have the same {_key(row)[0]} but differ; none was applied")
        old = self._known(name, external_id)
        if cells.withholds_consent(row.cells):
            if old is None:
                raise UserError("they have not consented")
            return _Plan(Applicant(name, person_id=old.id, details={"consent": row.cells["consent"]}), old)
        details = {"name": name, **cells.details_in(row.cells, self._order)}
        if (pin := cells.pin_in(row.cells)) and not (old and old.check_pin(pin)):
            details["pin_hash"] = hash_pin(pin)
        try:
            shots = self._shots(row, name, external_id)
        except UserError:
            if old is None or not old.photos:  # Once enrolled, the originals may well have been deleted.
                raise
            shots = []
        if old is None and not shots and self._photos is not None:
            raise UserError(f"found no photo of them in {self._photos.folder}")
        applicant = Applicant(name, shots, external_id, old.id if old else None, details)
        idless = [person for person in self._gallery.named(name) if person.external_id is None]
        if old is None and idless and not shots:
            raise UserError(
                "someone of this name is enrolled without an id; if this is them, "
                "give them the id with `edged people set NAME --new-id ID`"
            )
        return _Plan(applicant, old, idless[0] if old is None and idless else None)


def _line(row: Row, plan: _Plan, done: Enrolment) -> Line:
    where = f"row {row.number}"
    faults = [f"{o.label}: {o.reason}" for o in done.outcomes if o.status in ("refused", "failed")]
    if done.error or done.person is None:
        return Line(where, plan.applicant.name, "failed", done.error or "; ".join(faults))
    line = line_for(where, done.before, done.person)
    notes = [line.detail, *faults, "no photo yet" * (not done.person.photos)]
    if cells.withholds_consent(row.cells):
        notes.append("no consent, so disabled: erase them with `edged people remove`")
    elif not done.person.enabled:
        notes.append("disabled")
    return line._replace(detail="; ".join(filter(None, notes)), partly_failed=bool(faults))


def apply_roster(
    gallery: Gallery,
    enroller: Enroller,
    rows: list[Row],
    photos: PhotoFolder | None,
    order: DateOrder | None = None,
    disable_missing: bool = False,
    force: bool = False,
) -> Iterator[Line]:
    """A line for each row, in order, and then one for each person disabled."""
    gallery.check_editable()
    plans = list(parallel_map(_Planner(gallery, rows, photos, order).plan, rows))
    enrolments = enroller.enrol_all((plan.applicant for plan in plans if isinstance(plan, _Plan)), force)
    listed: set[str] = set()
    for row, plan in zip(rows, plans, strict=True):
        if isinstance(plan, Line):
            line = plan
        else:
            done = next(enrolments)
            if plan.perhaps and not done.person and any(o.other_id == plan.perhaps.id for o in done.outcomes):
                details = {**plan.applicant.details, "external_id": plan.applicant.external_id}
                done = enroller.enrol(replace(plan.applicant, person_id=plan.perhaps.id, details=details))
            listed.update([done.person.id] if done.person else [])
            line = _line(row, plan, done)
        if line.status == "failed":  # A slip in someone's row does not make them missing.
            kind, key = _key(row)
            holder = gallery.match("", key) if kind == "id" else None
            listed.update(person.id for person in ([holder] if holder else gallery.named(_name(row))))
        yield line
    for person in gallery.people() if disable_missing else ():
        if person.enabled and person.id not in listed:
            gallery.update(person.id, enabled=False)
            yield Line("", person.label, "disabled", "not in the roster")
