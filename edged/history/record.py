"""What is remembered of a visit. It holds people's ids, and never a name."""

from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, Literal, NamedTuple

Answer = Literal["person", "stranger", "dismissed"]
"""Who a manager says it was. `dismissed` says only that it was not the likely person."""
TAKEN_BACK = "name taken back"
"""The reason of a visit that was named as someone whom a correction enrolled, once that is undone."""


def milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def moment(posix_ms: int) -> datetime:
    return datetime.fromtimestamp(posix_ms / 1000, timezone.utc)


@dataclass(slots=True)
class VisitRecord:
    id: str
    camera: str
    started_ms: int
    ended_ms: int
    """While it is `open`: so far."""
    open: bool = False
    distant: bool = False
    """Someone unknown who stayed far in the background."""
    named_id: str | None = None
    """Whom the node named."""
    likely_id: str | None = None
    """Whom it nearly named."""
    details: dict[str, Any] = field(default_factory=dict)
    """The scores and the doors' answers, as the API shows them."""
    has_file: bool = False
    """Whether its picture is on the disk."""
    correction: int | None = None
    answer: Answer | None = None
    corrected_id: str | None = None
    created: bool = False
    """Whether a correction enrolled that person."""
    photo_key: str | None = None
    """The photo that the correction made of this visit's picture."""

    @property
    def person_id(self) -> str | None:
        return self.corrected_id if self.correction else self.named_id

    @property
    def most_alike(self) -> tuple[str | None, float]:
        """The best candidate's id and score, at the time."""
        person_id, score = next(iter(self.details.get("candidates", ())), (None, 0.0))
        return person_id, score


class Filter(NamedTuple):
    since: datetime | None = None
    until: datetime | None = None
    """Visits that started before this."""
    person_id: str | None = None
    camera: str | None = None
    unknown: bool = False
    """Only visits without a name."""
    distant: bool = True
    """Also people far in the background."""


class Correction(NamedTuple):
    id: int
    """Also its time, in POSIX milliseconds."""
    answer: Answer
    person_id: str | None
    visits: int
    photos: int
