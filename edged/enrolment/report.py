"""What a batch says about each of its items."""

from typing import Literal, NamedTuple

from edged.gallery import Person
from edged.gallery.person import changed_fields

Status = Literal["added", "updated", "unchanged", "disabled", "failed"]


class ReportLine(NamedTuple):
    where: str
    who: str
    status: Status
    detail: str = ""
    partly_failed: bool = False

    @property
    def failed(self) -> bool:
        return self.partly_failed or self.status == "failed"

    def noting(self, *notes: str) -> "ReportLine":
        return self._replace(detail="; ".join(filter(None, (self.detail, *notes))))

    def __str__(self) -> str:
        text = ": ".join(filter(None, (self.where, self.who, self.status)))
        return f"{text} ({self.detail})" if self.detail else text


def line_for(where: str, old: Person | None, new: Person) -> ReportLine:
    changes = changed_fields(old, new)
    line = ReportLine(
        where, new.label, "added" if old is None else "updated" if changes else "unchanged", changes
    )
    return line.noting("no consent, so disabled and not recognised" * new.withdrawn)
