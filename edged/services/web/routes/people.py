"""People."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse
from pydantic import Field

from edged.clock import utc_now, written_day
from edged.enrolment.consent import understood
from edged.enrolment.expiry import parse_expiry, parse_start
from edged.gallery import Person
from edged.services.door.keypad import keypad_number, shared_numbers
from edged.services.door.rules import renaming_effects
from edged.services.history.listing import attendance
from edged.services.web.console import Admin, Body, Conflict, Console, Overrulable, Shared, Staff
from edged.storage.passwords import hash_pin
from edged.text import fold, unaccented

router = APIRouter()
_Readable = Literal["name", "external_id", "groups", "card", "starts", "expires", "consent", "enabled"]


class Fields(Body):
    name: str = ""
    external_id: str | None = None
    groups: tuple[str, ...] = ()
    card: str | None = Field(default=None, description="Their card number, in decimal digits.")
    starts: str | None = Field(default=None, description="A first day (2027-06-01), or an ISO 8601 moment.")
    expires: str | None = Field(default=None, description="A last day (2027-06-30), or an ISO 8601 moment.")
    consent: str | None = Field(default=None, description="A note on how and when they agreed.")
    enabled: bool = True
    pin: str | None = Field(default=None, description="4 to 12 digits.")
    force: bool = Field(default=False, description="Even if a name, id or group changes whom `allow` means.")

    def details(self) -> dict[str, Any]:
        details = self.model_dump(exclude_unset=True, include=set(Fields.model_fields) - {"force"})
        if self.consent is not None:
            understood(self.consent)
        if self.starts is not None:
            details["starts"] = parse_start(self.starts)
        if self.expires is not None:
            details["expires"] = parse_expiry(self.expires)
        if "pin" in details:
            details["pin_hash"] = None if (pin := details.pop("pin")) is None else hash_pin(pin)
        return details

    def check_access(self, console: Console, person: Person, details: dict[str, Any]) -> None:
        doors = {name: door.options for name, door in console.doors.items()}
        if not self.force and (effects := renaming_effects(doors, console.node.gallery, person, details)):
            raise Overrulable(" ".join(effects), "changes access")


class NewPerson(Fields):
    name: str


class Changes(Fields):
    """What is left out stays as it is; null clears."""

    add_groups: tuple[str, ...] = ()
    remove_groups: tuple[str, ...] = ()
    was: dict[_Readable, Any] = Field(
        default={}, description="Fields as they were read. If one has changed since, nothing is stored."
    )

    def check_seen(self, person: Person) -> None:
        now = person.public()
        if changed := [key for key, value in self.was.items() if now[key] != value]:
            raise Conflict(f"Someone else has changed this person's {', '.join(changed)}.", summary(person))

    def groups_of(self, person: Person) -> list[str]:
        groups = self.groups if "groups" in self.model_fields_set else person.groups
        removed = set(map(fold, self.remove_groups))
        return [*self.add_groups, *(group for group in groups if fold(group) not in removed)]


def _day(moment: datetime | None, last: bool) -> str | None:
    """If the moment is the node's midnight, as it is after a command or a roster gave a day."""
    written = moment and written_day(moment, last=last)
    return written if written and " " not in written else None


def summary(person: Person) -> dict[str, Any]:
    return person.public() | {
        "photo_keys": person.photos,
        "expired": person.expired(utc_now()),
        "upcoming": person.upcoming(utc_now()),
        "first_day": _day(person.starts, last=False),
        "last_day": _day(person.expires, last=True),
    }


def _with_attendance(console: Console, person: Person) -> dict[str, Any]:
    return summary(person) | {"attendance": attendance(console.history.store, person.id)}


def _identity(person: Person) -> dict[str, Any]:
    """All that a receptionist needs to look up someone's visits."""
    return {"id": person.id, "name": person.name, "external_id": person.external_id}


def _in_full(console: Console, person: Person) -> dict[str, Any]:
    refusals = {name: door.rules.refusal(person) for name, door in console.doors.items()}
    people = console.node.gallery.people()
    photos = filter(None, map(console.node.gallery.photo, person.photos))
    return _with_attendance(console, person) | {
        "photo_defects": {photo.key: defect for photo in photos if (defect := photo.defect())},
        "learned": [entry.public() for entry in console.node.gallery.learned(person.id)],
        "locked_out": any(door.store.locked_out(person, utc_now()) for door in console.doors.values()),
        "keypads": [name for name, door in console.doors.items() if door.options.keypad],
        "keypad_number": keypad_number(person, people),
        "keypad_problem": shared_numbers(people).get(person.id),
        "doors": {name: refusal.value if refusal else "allowed" for name, refusal in refusals.items()},
    }


_WITHOUT_ACCENT_FORM = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i"}
    | {"'": "", ",": " ", "-": " "}
)


def _as_typed(text: str) -> str:
    """As someone would type it in a hurry, on an English keyboard."""
    return unaccented(fold(text)).translate(_WITHOUT_ACCENT_FORM)


@router.get("/people")
def people(
    console: Shared,
    caller: Staff,
    q: Annotated[str, Query(max_length=200)] = "",
    group: Annotated[str, Query(max_length=200)] = "",
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int | None, Query(ge=1)] = None,
) -> JSONResponse:
    """People by name. `q` searches names and external ids; the header X-Total-Count counts all who match."""
    found, wanted, in_group = console.node.gallery.people(), _as_typed(q).split(), fold(group)
    if wanted:
        found = [person for person in found if all(map(_as_typed(person.label).__contains__, wanted))]
    if in_group:
        found = [person for person in found if in_group in map(fold, person.groups)]
    page = sorted(found, key=lambda person: (_as_typed(person.name), person.id))[offset:][:limit]
    shown = partial(_with_attendance, console) if caller.role == "administrator" else _identity
    return JSONResponse([shown(person) for person in page], headers={"X-Total-Count": str(len(found))})


@router.post("/people", status_code=201)
def add(body: NewPerson, console: Shared, caller: Admin) -> dict[str, Any]:
    """Add a person. They are recognised once they have a photo."""
    details = body.details()
    body.check_access(console, Person("", body.name, body.external_id), details)
    return _in_full(console, console.node.gallery.add(actor=caller.actor, **details))


@router.get("/people/{person_id}")
def person(person_id: str, console: Shared) -> dict[str, Any]:
    """One person, with what each door would answer them now."""
    return _in_full(console, console.person(person_id))


@router.patch("/people/{person_id}")
def change(person_id: str, body: Changes, console: Shared, caller: Admin) -> dict[str, Any]:
    """Change a person's details."""
    gallery, details = console.node.gallery, body.details()  # Hashing a PIN is too slow for a transaction.
    with gallery.transaction():
        old = console.person(person_id)
        body.check_seen(old)
        details["groups"] = body.groups_of(old)
        body.check_access(console, old, details)
        changed = gallery.update(old.id, actor=caller.actor, **details)
    return _in_full(console, changed)


@router.delete("/people/{person_id}", status_code=204)
def remove(person_id: str, console: Shared, caller: Admin) -> None:
    """Erase a person: their name, photos and templates."""
    console.node.gallery.remove(console.person(person_id).id, actor=caller.actor)
    for door in console.doors.values():
        door.store.forgive(person_id)


@router.delete("/people/{person_id}/lockout", status_code=204)
def end_lockout(person_id: str, console: Shared, caller: Admin) -> None:
    """Let someone who was locked out try their PIN again."""
    console.audit.change(caller.actor, "lock-out ended", person_id=console.person(person_id).id)
    for door in console.doors.values():
        door.store.forgive(person_id)
