"""Exports: JSON Lines, a header and then one person a line, so that neither side holds more than one."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO

from edged.api import UserError, load_photo, new_id
from edged.enrolment.report import ReportLine, line_for
from edged.gallery import Gallery, Person
from edged.gallery.erased import was_erased
from edged.gallery.person import Check
from edged.gallery.photo import MAX_CROP_PIXELS
from edged.gallery.record import MAX_RECORD_BYTES, PersonRecord

FORMAT = 1
SIGNATURE = b'{"edged_export"'
MAX_PEOPLE = 100_000
_END = b'{"end": true}'


def write_export(gallery: Gallery, file: IO[bytes], people: Sequence[Person] | None = None) -> int:
    """Of these people, or of everyone. Returns how many it holds."""
    people, written = gallery.people() if people is None else people, 0
    file.write(json.dumps({"edged_export": FORMAT, "people": len(people)}).encode() + b"\n")
    for listed in people:
        while (person := gallery.get(listed.id)) and (record := PersonRecord.of(person, gallery)) is None:
            if gallery.get(listed.id) == person:
                raise UserError(f"{gallery.path} is damaged: a photo of {person.label} is missing.")
        if person and record:
            file.write(record.encode() + b"\n")
            written += 1
    file.write(_END + b"\n")
    return written


def read_header(file: IO[bytes]) -> int:
    """Returns how many people to expect."""
    try:
        header = json.loads(file.readline(1000))
        if header["edged_export"] > FORMAT:
            raise UserError(
                f"this export has format {header['edged_export']}, from a newer edged; "
                f"this one reads up to {FORMAT}. Upgrade edged."
            )
        if header["people"] > MAX_PEOPLE:
            raise UserError(f"more than the limit of {MAX_PEOPLE:,} people in one import")
        return int(header["people"])
    except (ValueError, KeyError, TypeError):
        raise UserError("the export's first line is damaged") from None


def _counterpart(gallery: Gallery, record: PersonRecord) -> Person | None:
    """A name alone is not enough: a namesake's face would inherit the other's groups."""
    person = record.person
    if found := gallery.get(person.id):
        return found
    owners = {owner for photo in record.photos for owner in gallery.owners_of(photo.source)}
    same = [
        other
        for other in gallery.named(person.name)
        if other.external_id == person.external_id and (other.external_id or other.id in owners)
    ]
    return same[0] if same else None


def import_people(
    gallery: Gallery, file: IO[bytes], expected: int, check_renaming: Check
) -> Iterator[ReportLine]:
    """After `read_header`. People already here take the export's details and gain its photos."""
    gallery.check_editable()
    for number in range(2, expected + 3):
        where, line = f"line {number}", file.readline(MAX_RECORD_BYTES + 1)
        if line.strip() == _END:
            return
        if not line:
            break
        try:
            record = PersonRecord.decode(line)
            old = _counterpart(gallery, record)
            fresh = [p for p in record.photos if old is None or old.id not in gallery.owners_of(p.source)]
            for photo in fresh:
                picture = load_photo(photo.jpeg, MAX_CROP_PIXELS)
                if not photo.box.within(picture).area:
                    raise UserError("damaged (a face lies outside its crop)")
            photos = [replace(photo, key=new_id()) for photo in fresh]
            details = record.person.details()
            check_renaming(old or replace(record.person, groups=()), details)
            if old is not None and old.withdrawn:  # The export may be older than the withdrawal.
                details, photos = details | {"consent": old.consent}, []
            gallery.check_details(
                old, {**details, "photos": (*(old.photos if old else ()), *(p.key for p in photos))}
            )
        except UserError as error:
            yield ReportLine(where, "", "failed", str(error))
            if len(line) > MAX_RECORD_BYTES:
                return
            continue
        if old is None:
            person = gallery.add(photos, person_id=record.person.id, **details)
            erased = was_erased(gallery.setting, person.name, person.external_id, [p.source for p in photos])
            yield line_for(where, None, person).noting("they had been erased here" * erased)
        else:
            yield line_for(where, old, gallery.update(old.id, photos, **details))
    yield ReportLine("", "", "failed", "the export is cut short or was edited; some people may be missing")
