"""Brings the gallery into line with a roster."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from edged.api import UserError
from edged.clock import utc_now
from edged.enrolment.enroller import Enroller, Enrolment, EnrolmentRequest
from edged.enrolment.expiry import DateOrder
from edged.enrolment.images import InputImage
from edged.enrolment.report import ReportLine, line_for
from edged.enrolment.roster import cells
from edged.enrolment.roster.matching import Matching, name_of
from edged.enrolment.roster.photos import PhotoFolder
from edged.enrolment.roster.sheet import CUT_OFF, Row
from edged.gallery import Gallery, Person
from edged.gallery.erased import was_erased
from edged.gallery.person import Check
from edged.parallel import parallel_map
from edged.storage.passwords import hash_pin

USUAL_LEAVERS = 5
USUAL_LEAVING_SHARE = 0.1
"""More leavers at once than both of these are more likely a filtered or cut-off file."""


class _Plan(NamedTuple):
    request: EnrolmentRequest
    old: Person | None
    perhaps: Person | None = None
    """Someone of this name who was enrolled without an id. Only a photo can say whether this is them."""


def _sources(images: list[InputImage]) -> Iterator[str]:
    for image in images:
        with suppress(UserError):  # Enrolling it says what is wrong.
            yield image.content_hash()


class RosterImport:
    """Making one plans every row and changes nothing."""

    def __init__(
        self,
        gallery: Gallery,
        rows: list[Row],
        photos: PhotoFolder | None,
        order: DateOrder | None,
        check_renaming: Check,
    ) -> None:
        gallery.check_editable()
        self._gallery, self._rows, self._photos, self._check_renaming = gallery, rows, photos, check_renaming
        self._order = order or cells.date_order(
            row.cells.get(field, "") for row in rows for field in ("starts", "expires")
        )
        self._matching = Matching(gallery, rows)
        self._plans = list(parallel_map(self._plan_or_failure, rows))

    def doubt_about_missing(self) -> str | None:
        """Why to ask before disabling those who are not listed."""
        listed = {person.id for row in self._rows for person in self._matching.possibly(row)}
        enabled = [person for person in self._gallery.people() if person.enabled]
        missing = sum(person.id not in listed for person in enabled)
        many = missing > max(USUAL_LEAVERS, USUAL_LEAVING_SHARE * len(enabled))
        most = missing > max(1, len(enabled) / 2)
        if self._matching.ids_moved or not (many or most or (missing and self._rows[-1].fault == CUT_OFF)):
            return None
        return (
            f"{missing} of the {len(enabled)} people who are enabled are not in the roster, and would be "
            "disabled. Is the file cut off, or filtered?"
        )

    def apply(
        self, enroller: Enroller, disable_missing: bool = False, force: bool = False
    ) -> Iterator[ReportLine]:
        """A line for each row, in order, and then one for each person disabled."""
        requests = (plan.request for plan in self._plans if isinstance(plan, _Plan))
        enrolments = enroller.enrol_all(requests, force)
        listed: set[str] = set()
        for row, plan in zip(self._rows, self._plans, strict=True):
            if isinstance(plan, ReportLine):
                line = plan
            else:
                done = next(enrolments)
                if (
                    plan.perhaps
                    and not done.person
                    and plan.perhaps.id in (o.other_id for o in done.outcomes)
                ):
                    details = {**plan.request.details, "external_id": plan.request.external_id}
                    done = enroller.enrol(replace(plan.request, person_id=plan.perhaps.id, details=details))
                listed.update([done.person.id] if done.person else [])
                line = _line(row, plan, done)
            if (
                line.status == "failed"
            ):  # A slip in someone's row neither makes them missing nor lets them in.
                listed.update(person.id for person in self._matching.possibly(row))
                line = line.noting(*self._keep_out(row))
            yield line
        if disable_missing and self._matching.ids_moved:
            yield ReportLine("", "", "failed", "nobody was disabled as missing, since ids have moved")
        elif disable_missing:
            for person in self._gallery.people():
                if person.enabled and person.id not in listed:
                    self._gallery.update(person.id, enabled=False)
                    yield ReportLine("", person.label, "disabled", "not in the roster")

    def _keep_out(self, row: Row) -> Iterator[str]:
        """Applies only as much of a failed row as closes doors, and says what it did."""
        if not cells.keeps_out(row.cells):
            return
        withdrawal = cells.withdrawal_in(row.cells)
        if withdrawal and not row.fault and (person := self._matching.surely(row)):
            self._gallery.update(person.id, consent=withdrawal)
            yield f"no consent, so {person.label} is disabled and not recognised"
            return
        for person in self._matching.possibly(row):
            self._gallery.update(person.id, enabled=False)
            yield f"{person.label} is disabled, because of the row's status or consent"

    def _plan_or_failure(self, row: Row) -> _Plan | ReportLine:
        try:
            return self._plan(row)
        except UserError as error:
            return ReportLine(f"row {row.number}", name_of(row), "failed", str(error))

    def _images(self, row: Row, name: str, external_id: str | None) -> list[InputImage]:
        if self._photos is None:
            return []
        if not cells.blank(row.cells.get("photo", "")):
            paths = self._photos.listed(row.cells["photo"])
        else:
            paths = self._photos.of(external_id) if external_id else []
            if not paths and self._matching.alone_with_name(row):
                paths = self._photos.of(name)
        return [InputImage(str(path.relative_to(self._photos.folder)), path) for path in paths]

    def _plan(self, row: Row) -> _Plan:
        if row.fault:
            raise UserError(row.fault)
        name, external_id = cells.name_in(row.cells), cells.external_id_in(row.cells)
        old = self._matching.person(row)
        if withdrawal := cells.withdrawal_in(row.cells):
            if old is None:
                raise UserError("they have not consented")
            if old != self._matching.surely(row):
                raise UserError(f"this is the id of {old.label}")
            return _Plan(EnrolmentRequest(name, person_id=old.id, details={"consent": withdrawal}), old)
        if old is not None and old.withdrawn:  # The roster may be older than the withdrawal.
            return _Plan(EnrolmentRequest(name, person_id=old.id), old)
        details = {"name": name, **cells.details_in(row.cells, self._order)}
        self._matching.check_card(row)
        # Personnel files give everyone the day they were hired. It closes no door, and stored it would make
        # each of them depend on the clock.
        if (starts := details.get("starts")) and starts <= utc_now() and not (old and old.starts == starts):
            details["starts"] = None
        if old is not None:
            self._check_renaming(old, details)
        if (pin := cells.pin_in(row.cells)) and not (old and old.check_pin(pin)):
            details["pin_hash"] = hash_pin(pin)
        try:
            images = self._images(row, name, external_id)
        except UserError:
            if old is None or not old.photos:  # Once enrolled, the originals may well have been deleted.
                raise
            images = []
        request = EnrolmentRequest(name, images, external_id, old.id if old else None, details)
        return _Plan(request, old) if old else self._plan_newcomer(row, request, images)

    def _plan_newcomer(self, row: Row, request: EnrolmentRequest, images: list[InputImage]) -> _Plan:
        if was_erased(self._gallery.setting, request.name, request.external_id, _sources(images)):
            raise UserError(
                "someone of this name or with this photo was erased; take the row out or, "
                "if they agree to be enrolled, use `edged enroll`"
            )
        if not images and self._photos is not None:
            raise UserError(f"found no photo of them in {self._photos.folder}")
        unlisted = self._matching.possibly(row)
        if withdrawn := [person for person in unlisted if person.withdrawn]:
            raise UserError(
                f"this may be {withdrawn[0].label}, who withdrew consent; if not, use `edged enroll`"
            )
        idless = [person for person in self._gallery.named(request.name) if person.external_id is None]
        if idless and not images:
            raise UserError(
                "someone of this name is enrolled without an id; if this is them, "
                "give them the id with `edged people set NAME --new-id ID`"
            )
        if unlisted and cells.keeps_out(row.cells):
            raise UserError(f"this may be {unlisted[0].label}, under another id")
        return _Plan(request, None, idless[0] if idless else None)


def _line(row: Row, plan: _Plan, done: Enrolment) -> ReportLine:
    where = f"row {row.number}"
    faults = [f"{o.label}: {o.reason}" for o in done.outcomes if o.status in ("refused", "failed")]
    if done.error or done.person is None:
        return ReportLine(where, plan.request.name, "failed", done.error or "; ".join(faults))
    line = line_for(where, done.before, done.person)._replace(partly_failed=bool(faults))
    if not done.person.withdrawn:
        return line.noting(
            *faults, "no photo yet" * (not done.person.photos), "disabled" * (not done.person.enabled)
        )
    if cells.withdrawal_in(row.cells):
        return line.noting("erase them with `edged people remove`")
    return line.noting("if they agree again, use `edged people set NAME --consent NOTE --enable`")
