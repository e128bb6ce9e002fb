"""Brings the gallery into line with a roster."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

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
from edged.text import fold, likeness, name_words, same_name

USUAL_LEAVERS = 5
USUAL_LEAVING_SHARE = 0.1
"""More leavers at once than both of these are more likely a filtered or cut-off file."""
CORRECTED = 0.9
"""Names this alike are one name, corrected. Tom Hill and Tom Hall, at 0.88, are not."""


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
        renaming_confirmed: bool = False,
    ) -> None:
        gallery.check_editable()
        self._renaming_confirmed = renaming_confirmed
        self._gallery, self._rows, self._photos, self._check_renaming = gallery, rows, photos, check_renaming
        self._order = order or cells.date_order(
            row.cells.get(field, "") for row in rows for field in ("starts", "expires", "leaves")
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
        if self._matching.ids_moved or not (many or most or (missing and self._may_be_cut_off())):
            return None
        return (
            f"{missing} of the {len(enabled)} people who are enabled are not in the roster, and would be "
            "disabled. Is the file cut off, or filtered?"
        )

    def _may_be_cut_off(self) -> bool:
        """Whether the file ends without a line break, in a row that is not known to be whole."""
        row, plan = self._rows[-1], self._plans[-1]
        if row.open_end is None:
            return row.fault == CUT_OFF
        if isinstance(plan, ReportLine) or plan.old is None:
            return True
        try:
            unchanged = plan.old.changed(plan.request.details) == plan.old
        except UserError:
            return True
        return not unchanged or (row.ends_short and not row.open_end)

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
                if row.meant:
                    meant = Row(row.number, row.meant, row.fault)
                    found = self._matching.as_meant(meant)
                    listed.update(person.id for person in found)
                    if cells.has_left(meant.cells, self._order):
                        line = line.noting(*self._disable(found))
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
        if not cells.has_left(row.cells, self._order):
            return
        withdrawal = cells.withdrawal_in(row.cells)
        if withdrawal and not row.fault and (person := self._matching.surely(row)):
            self._gallery.update(person.id, consent=withdrawal)
            yield f"no consent, so {person.label} is disabled and not recognised"
            return
        resembling = [] if row.fault or row.meant else self._matching.resembling(row)
        yield from self._disable(self._matching.possibly(row) or resembling)

    def _disable(self, people: list[Person]) -> Iterator[str]:
        for person in people:
            self._gallery.update(person.id, enabled=False)
            yield f"{person.label} is disabled, because of the row's status, last day or consent"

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
        if old is None and cells.has_left(row.cells, self._order):
            self._check_is_nobody(row)
        if withdrawal := cells.withdrawal_in(row.cells):
            if old is None:
                raise UserError("this matches nobody who is enrolled; not added, as they have not consented")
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
        if old is not None and _cut_short(row, old):
            raise UserError(CUT_OFF)
        self._check_renaming(old or Person("", name, external_id), details)
        if (pin := cells.pin_in(row.cells)) and not (old and old.check_pin(pin)):
            details["pin_hash"] = hash_pin(pin)
        try:
            images = self._images(row, name, external_id)
        except UserError:
            if old is None or not old.photos:  # Once enrolled, the originals may well have been deleted.
                raise
            images = []
        request = EnrolmentRequest(name, images, external_id, old.id if old else None, details)
        if old is None:
            return self._plan_newcomer(row, request, images)
        if self._renaming_confirmed or _is_correction(old, details):
            return _Plan(request, old)
        if _regrouped(old, details) and cells.blank(row.cells.get("photo", "")):
            # ID.jpg may have been left in the folder by the id's last holder.
            images = [
                image
                for image in images
                if not any(old.id in self._gallery.owners_of(source) for source in _sources([image]))
            ]
        return _Plan(replace(request, images=images, name_in_doubt=True), old)

    def _check_is_nobody(self, row: Row) -> None:
        """Else a leaver whose name has a slip is added as someone new, and the real one stays."""
        if near := self._matching.resembling(row) or self._matching.sharing_surname(row):
            labels = " or ".join(person.label for person in near[:5])
            raise UserError(
                f"this matches nobody who is enrolled, but may be {labels}; write the name and id as enrolled"
            )

    def _plan_newcomer(self, row: Row, request: EnrolmentRequest, images: list[InputImage]) -> _Plan:
        if was_erased(self._gallery.setting, request.name, request.external_id, _sources(images)):
            raise UserError(
                "someone of this name or with this photo was erased; take the row out or, "
                "if they agree to be enrolled, use `edged enroll`"
            )
        by_keypad = request.external_id and cells.pin_in(row.cells)
        if not (images or by_keypad) and self._photos is not None:
            raise UserError(
                f"found no photo of them in {self._photos.folder}; "
                "to add them without one, give them an id and a PIN, or leave out --photos"
            )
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
        if unlisted and cells.has_left(row.cells, self._order):
            raise UserError(f"this may be {unlisted[0].label}, under another id")
        return _Plan(request, None, idless[0] if idless else None)


def _regrouped(old: Person, details: dict[str, Any]) -> bool:
    return set(map(fold, details.get("groups", old.groups))) != set(map(fold, old.groups))


def _is_correction(old: Person, details: dict[str, Any]) -> bool:
    """Whether the name is the old one written otherwise, and not perhaps that of the id's next holder."""
    if sorted(name_words(old.name)) == sorted(name_words(details["name"])):
        return True
    return likeness(old.name, details["name"]) >= CORRECTED and not _regrouped(old, details)


def _cut_short(row: Row, old: Person) -> bool:
    """Whether the file's last cell, with no line break after it, is only the start of what is stored."""
    if row.open_end not in ("name", "groups", "card", "starts", "expires"):
        return False
    cell, stored = row.cells[row.open_end], getattr(old, row.open_end)
    if not cell:
        return bool(stored)
    last = fold(["", *cells.items(cell)][-1])
    whole = [fold(str(value)) for value in (stored if isinstance(stored, tuple) else [stored or ""])]
    is_text = row.open_end not in ("starts", "expires")
    return is_text and last not in whole and any(value.startswith(last) for value in whole)


def _line(row: Row, plan: _Plan, done: Enrolment) -> ReportLine:
    where = f"row {row.number}"
    faults = [f"{o.label}: {o.reason}" for o in done.outcomes if o.status in ("refused", "failed")]
    if done.error or done.person is None:
        return ReportLine(where, plan.request.name, "failed", done.error or "; ".join(faults))
    line = line_for(where, done.before, done.person)._replace(partly_failed=bool(faults))
    if (old := done.before) and not same_name(old.name, done.person.name):
        line = line.noting(f"was {old.name}")
    if old and done.person.enabled and not old.enabled:
        line = line.noting("they were disabled, and the row lets them in again")
    if not done.person.withdrawn:
        return line.noting(
            *faults, "no photo yet" * (not done.person.photos), "disabled" * (not done.person.enabled)
        )
    if cells.withdrawal_in(row.cells):
        return line.noting("erase them with `edged people remove`")
    return line.noting("if they agree again, use `edged people set NAME --consent NOTE --enable`")
