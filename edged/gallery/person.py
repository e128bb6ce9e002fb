"""A person's record, as it is stored, exported and sent to a fleet."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import Any, TypedDict

from edged.api import Identity, UserError, timestamp
from edged.clock import written_day
from edged.gallery.consent import agrees
from edged.storage.passwords import SECRET_HASH, check_secret
from edged.text import fold, tidy

MAX_PHOTOS = 100
MAX_GROUPS = 100
FORMAT = 2
"""The newest format of a record. Format 2 has a first day, which a node must not ignore."""


class Details(TypedDict, total=False):
    """What can be set about a person."""

    name: str
    external_id: str | None
    groups: Iterable[str]
    expires: datetime | None
    consent: str | None
    enabled: bool
    pin_hash: str | None
    card: str | None
    starts: datetime | None


_RECORD_KEYS = {"id", "photos", *Details.__annotations__}


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    external_id: str | None = None
    groups: tuple[str, ...] = ()
    expires: datetime | None = None
    consent: str | None = None
    """A note on how and when they agreed, or that they do not."""
    enabled: bool = True
    pin_hash: str | None = None
    card: str | None = None
    """The number by which the building's controller knows them, in decimal digits."""
    starts: datetime | None = None
    """The first moment at which a door may admit them."""
    photos: tuple[str, ...] = ()
    """The keys of their photos. A key always stands for the same crop."""
    revision: int = 0
    """The gallery's revision when they last changed."""
    unknown: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """What a later release added to their record. It is kept, so that a fleet's nodes agree on the record."""

    @property
    def identity(self) -> Identity:
        return Identity(self.id, self.name)

    @property
    def label(self) -> str:
        return self.name if self.external_id is None else f"{self.name} ({self.external_id})"

    @property
    def withdrawn(self) -> bool:
        """Whether their consent note says no. Then no camera names them and no door admits them."""
        return self.consent is not None and agrees(self.consent) is False

    def expired(self, now: datetime) -> bool:
        return self.expires is not None and now >= self.expires

    def upcoming(self, now: datetime) -> bool:
        return self.starts is not None and now < self.starts

    def check_pin(self, pin: str) -> bool:
        return self.pin_hash is not None and check_secret(pin, self.pin_hash)

    def record(self) -> dict[str, Any]:
        """All but the revision, as JSON values."""
        return {**self.added_keys(), **self.first_release_record()}

    def added_keys(self) -> dict[str, Any]:
        """The part of the record that the first release does not know. What is not set is left out."""
        added = {**self.unknown, **({"card": self.card} if self.card else {})}
        return {"format": 2, **added, "starts": timestamp(self.starts)} if self.starts else added

    def first_release_record(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "external_id": self.external_id,
            "groups": list(self.groups),
            "expires": self.expires and timestamp(self.expires),
            "consent": self.consent,
            "enabled": self.enabled,
            "pin_hash": self.pin_hash,
            "photos": list(self.photos),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any], revision: int = 0) -> "Person":
        converted: dict[str, Any] = {key: tuple(record[key]) for key in ("groups", "photos")}
        for key, text in (("expires", record["expires"]), ("starts", record.get("starts"))):
            converted[key] = text and datetime.fromisoformat(text.replace("Z", "+00:00"))
        known = {key: value for key, value in record.items() if key in _RECORD_KEYS}
        unknown = {key: value for key, value in record.items() if key not in (*_RECORD_KEYS, "format")}
        return cls(**{**known, **converted}, revision=revision, unknown=unknown)

    def public(self) -> dict[str, Any]:
        """What commands and the web API show."""
        shown = {key: value for key, value in self.record().items() if key in _RECORD_KEYS}
        shown = {"card": None, "starts": None} | shown
        shown["has_pin"] = shown.pop("pin_hash") is not None
        return shown | {"photos": len(self.photos), "withdrawn": self.withdrawn, "revision": self.revision}

    def details(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in Details.__annotations__}

    def changed(self, details: Mapping[str, Any]) -> "Person":
        """A copy with these details, tidied and checked."""
        person = replace(self, **details)
        groups = {fold(group): tidy(group, "group") for group in person.groups}
        if len(groups) > MAX_GROUPS:
            raise UserError(f"more than the limit of {MAX_GROUPS} groups for one person")
        if len(person.photos) > MAX_PHOTOS:
            raise UserError(f"more than the limit of {MAX_PHOTOS} photos for one person")
        if person.pin_hash is not None and not re.fullmatch(SECRET_HASH, person.pin_hash):
            raise UserError("the PIN's hash is damaged")
        person = replace(
            person,
            name=tidy(person.name, "name"),
            external_id=tidy(person.external_id, "external id") if person.external_id else None,
            consent=tidy(person.consent, "consent note") if person.consent else None,
            groups=tuple(groups[key] for key in sorted(groups)),
            expires=_in_whole_seconds(person.expires),
            starts=_in_whole_seconds(person.starts),
            card=_card(person.card, self.card) if person.card else None,
        )
        # An earlier last day is always taken: it is how a visit is called off.
        if person.starts and person.starts != self.starts and person.expired(person.starts):
            raise UserError("the first day is after the last day")
        if self.withdrawn and person.consent and agrees(person.consent) is None:
            raise UserError(
                f"{self.label} withdrew consent, and this note does not say that they agree again; "
                "if they do, begin it with yes"
            )
        if person.withdrawn and "consent" in details:
            return replace(person, enabled=False)  # Followers of the first release read only this.
        if person.withdrawn and details.get("enabled"):
            raise UserError(f"{self.label} withdrew consent; record their new consent before enabling them")
        return person


def _in_whole_seconds(moment: datetime | None) -> datetime | None:
    return moment and moment.astimezone(timezone.utc).replace(microsecond=0)


def _card(typed: str, present: str | None) -> str:
    card = unicodedata.normalize("NFKC", typed).replace(" ", "")
    if not re.fullmatch(r"[0-9]{1,20}", card) or not 0 < int(card) < 2**64:
        raise UserError("a card number is a whole number in decimal digits, above 0 and of at most 64 bits")
    # Spreadsheets drop leading zeros, which leaves it the same card.
    return present if present and present.lstrip("0") == card else card


Check = Callable[[Person, Mapping[str, Any]], None]
"""Raises `UserError` if the person must not be given these details."""


def _photo_changes(before: Person, new: Person) -> dict[str, str]:
    photos = {"+": set(new.photos) - set(before.photos), "-": set(before.photos) - set(new.photos)}
    return {sign: f"{len(keys)} photo{'s' * (len(keys) > 1)}" for sign, keys in photos.items() if keys}


def changed_fields(old: Person | None, new: Person) -> str:
    """As in "groups, +2 photos"."""
    before = old or Person(new.id, new.name)
    parts = [
        key.removesuffix("_hash") for key, value in new.details().items() if value != getattr(before, key)
    ]
    return ", ".join(parts + [sign + count for sign, count in _photo_changes(before, new).items()])


def _phrases(before: Person, new: Person) -> Iterator[str]:
    if new.name != before.name:
        yield "Renamed"
    if new.withdrawn != before.withdrawn:
        yield (
            "Consent withdrawn"
            if new.withdrawn
            else "Consent renewed"
            if new.consent
            else "Withdrawal removed"
        )
    if new.enabled != before.enabled:
        yield "Resumed" if new.enabled else "Paused"
    for verb, one, other in (("Put in", new, before), ("Taken out of", before, new)):
        if groups := [group for group in one.groups if group not in other.groups]:
            yield f"{verb} {', '.join(groups)}"
    for day, was, now in (
        ("First day", before.starts, new.starts),
        ("Last day", before.expires, new.expires),
    ):
        if now != was:
            was_text, text = (moment and written_day(moment, last=day == "Last day") for moment in (was, now))
            yield f"{day} {f'set to {text}' if text else 'removed'}" + f" (was {was_text})" * bool(was)
    private = {"external_id": "Staff number", "card": "Card number", "pin_hash": "PIN"}
    if new.withdrawn == before.withdrawn:
        private["consent"] = "Consent note"
    for key, label in private.items():
        if (value := getattr(new, key)) != (old := getattr(before, key)):
            yield f"{label} {'removed' if value is None else 'set' if old is None else 'changed'}"
    for sign, count in _photo_changes(before, new).items():
        yield f"{count} {'added' if sign == '+' else 'deleted'}"


def difference(old: Person | None, new: Person) -> str:
    """For the log, as in "Paused; Taken out of staff".

    It gives no name, number or note: the log outlasts the person's erasure.
    """
    return "; ".join(_phrases(old or Person(new.id, new.name), new))
