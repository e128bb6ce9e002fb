"""What a batch says about each of its items."""

from typing import Literal, NamedTuple

from edged.gallery.person import Person

Status = Literal["added", "updated", "unchanged", "disabled", "failed"]


class Line(NamedTuple):
    where: str
    who: str
    status: Status
    detail: str = ""
    partly_failed: bool = False

    @property
    def failed(self) -> bool:
        return self.partly_failed or self.status == "failed"

    def noting(self, *notes: str) -> "Line":
        return self._replace(detail="; ".join(filter(None, (self.detail, *notes))))

    def __str__(self) -> str:
        text = ": ".join(filter(None, (self.where, self.who, self.status)))
        return f"{text} ({self.detail})" if self.detail else text


def difference(old: Person | None, new: Person) -> str:
    """The fields that changed, as in "groups, +2 photos". No values, so no name."""
    before = old or Person(new.id, new.name)
    parts = [
        key.removesuffix("_hash") for key, value in new.details().items() if value != getattr(before, key)
    ]
    photos = {"+": set(new.photos) - set(before.photos), "-": set(before.photos) - set(new.photos)}
    parts += [f"{sign}{len(keys)} photo{'s' * (len(keys) > 1)}" for sign, keys in photos.items() if keys]
    return ", ".join(parts)


def line_for(where: str, old: Person | None, new: Person) -> Line:
    changes = difference(old, new)
    line = Line(where, new.label, "added" if old is None else "updated" if changes else "unchanged", changes)
    return line.noting("no consent, so disabled and not recognised" * new.withdrawn)
