"""One person with their crops as one JSON object: a line of an export, and a record of a fleet.

A later release may add keys, and leaves them out while they have their defaults. If an older node
that ignored one could let in someone whom it should not, that record also gets a higher `format`.
The first release refuses a record with any added key, so in a fleet those travel in the manifest.
"""

import base64
import json
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import AwareDatetime, Base64Bytes, BaseModel, ConfigDict, Field, ValidationError

from edged.api import Box, UserError
from edged.gallery.person import FORMAT, MAX_PHOTOS, Person
from edged.gallery.photo import MAX_CROP_BYTES, Photo
from edged.gallery.store import Gallery

MAX_RECORD_BYTES = 14 * 2**20
_MAX_VALUES = 20_000

_Id = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
_Place = Annotated[float, Field(ge=-2000, le=2000)]
_Offset = Annotated[int, Field(ge=-2000, le=2000)]
_Side = Annotated[int, Field(ge=1, le=2000)]


class _Checked(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Photo(_Checked):
    key: _Id
    jpeg: Base64Bytes
    source: str = Field(pattern=r"^[0-9a-f]{64}$")
    box: tuple[_Offset, _Offset, _Side, _Side]
    landmarks: Annotated[tuple[tuple[_Place, _Place], ...], Field(min_length=5, max_length=5)] | None
    confidence: float = Field(allow_inf_nan=False)
    detector: str = Field(max_length=100)


class _Person(_Checked):
    model_config = ConfigDict(extra="allow")

    id: _Id
    name: str
    external_id: str | None
    groups: tuple[str, ...]
    expires: AwareDatetime | None
    consent: str | None
    enabled: bool
    pin_hash: str | None
    card: str | None = None
    starts: AwareDatetime | None = None
    photos: list[_Photo] = Field(max_length=MAX_PHOTOS)


def _check_format(record: Mapping[str, Any]) -> None:
    if record.get("format", 1) not in range(1, FORMAT + 1):
        raise UserError("from a newer edged")


class PersonRecord(NamedTuple):
    person: Person
    photos: tuple[Photo, ...]

    @classmethod
    def of(cls, person: Person, gallery: Gallery) -> "PersonRecord | None":
        """None if one of the photos has just been removed."""
        photos = tuple(photo for key in person.photos if (photo := gallery.photo(key)))
        return cls(person, photos) if len(photos) == len(person.photos) else None

    def encode(self, *, added_keys: bool = True) -> bytes:
        photos = [
            {"key": photo.key, **photo.record(), "jpeg": base64.b64encode(photo.jpeg).decode()}
            for photo in self.photos
        ]
        record = self.person.record() if added_keys else self.person.first_release_record()
        return json.dumps({**record, "photos": photos}, ensure_ascii=False).encode()

    def with_keys(self, added: Mapping[str, Any]) -> "PersonRecord":
        _check_format(added)
        return self._replace(person=Person.from_record({**self.person.record(), **added}))

    @classmethod
    def decode(cls, encoded: bytes) -> "PersonRecord":
        # Parsed, a value takes many times its size, so their number is limited as well.
        if len(encoded) > MAX_RECORD_BYTES or encoded.count(b",") > _MAX_VALUES:
            raise UserError(f"larger than the limit for one person ({MAX_PHOTOS} photos, 14 MB)")
        try:
            parsed = _Person.model_validate_json(encoded)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            place = ".".join(map(str, first["loc"]))[:80]
            raise UserError(f"damaged ({place}{': ' if place else ''}{first['msg']})") from None
        photos = tuple(Photo(**{**dict(photo), "box": Box(*photo.box)}) for photo in parsed.photos)
        if any(len(photo.jpeg) > MAX_CROP_BYTES for photo in photos):
            raise UserError(f"a crop is larger than the limit of {MAX_CROP_BYTES // 1000} kB")
        _check_format(unknown := dict(parsed.model_extra or {}))
        unknown.pop("format", None)
        known = {key: getattr(parsed, key) for key in _Person.model_fields}
        person = Person(**{**known, "photos": tuple(photo.key for photo in photos)}, unknown=unknown)
        return cls(person.changed({}), photos)
