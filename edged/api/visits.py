"""What recognition says of a face, and the stream in which a node tells its services of each visit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from edged.api.events import Event, Identity, rounded
from edged.api.values import Box, Face, Frame, Template

UpdateKind = Literal["started", "look", "identified", "ended"]


@dataclass(frozen=True, slots=True)
class Candidate:
    identity: Identity
    score: float
    look_score: float
    """From this look alone, without the visit's earlier ones."""
    scores: Mapping[str, float | None]


@dataclass(frozen=True, slots=True)
class Verdict:
    scores: Mapping[str, float | None]
    """The best candidate's, by matcher."""
    candidates: tuple[Candidate, ...] = ()
    threshold: float | None = None
    """None if the chain is uncalibrated."""
    refusal: str | None = None
    """Why the quality gate refused the face."""
    veto: str | None = None
    """Why no score, however high, would give a name."""
    same_face: bool | None = None
    """In a visit: whether this is still the face that it began with. None if that was not tested."""
    inconclusive: bool = False
    """Whether the same face might have failed that test, as by turning."""
    log_gallery: float = 0.0
    """The gallery's part of the threshold: log10 of its effective size for this probe."""
    alone: "Verdict | None" = None
    """If this verdict rests on a visit's pooled looks: the verdict on the newest by itself."""

    @property
    def score(self) -> float | None:
        return self.candidates[0].score if self.candidates else None

    @property
    def reason(self) -> str | None:
        """Why there is no name."""
        if self.refusal or self.score is None:
            return self.refusal or self.veto or "nobody to compare with"
        if self.threshold is None:
            return "uncalibrated"
        return self.veto if self.score >= self.threshold else "below the threshold"

    @property
    def person(self) -> Identity | None:
        return None if self.reason else self.candidates[0].identity

    def payload(self) -> dict[str, Any]:
        """A face of `identify --json`, less its box."""
        return {
            "person": self.person and self.person._asdict(),
            "score": rounded(self.score),
            "threshold": rounded(self.threshold),
            "scores": {name: rounded(score) for name, score in self.scores.items()},
            "candidates": [
                {**each.identity._asdict(), "score": rounded(each.score)} for each in self.candidates[:5]
            ],
            "reason": self.reason,
        }


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    """One attempt to recognise a tracked face."""

    visit: str
    face: Face
    verdict: Verdict
    tracklet: int
    """Rises whenever the track may have jumped to another face."""
    templates: Mapping[str, Template | None] = field(default_factory=dict)
    """By matcher. Empty if the face was not compared with anyone."""


@dataclass(frozen=True, slots=True, eq=False)
class VisitUpdate:
    """A visit is `started`, gets a `look` or more, may be `identified`, and is always `ended`."""

    kind: UpdateKind
    camera: str
    visit: str
    person: Identity | None
    look: Look | None
    """The newest."""
    best: Look | None
    """The look that gave the name or, without a name, the one that came closest to one."""
    events: tuple[Event, ...]
    """What is published for this update. A visit that ends with none was a detector's false hit."""


@dataclass(frozen=True, slots=True)
class TrackedFace:
    visit: str
    box: Box
    person: Identity | None
    score: float | None
    refusal: str | None


@dataclass(frozen=True, slots=True, eq=False)
class FrameResult:
    camera: str
    frame: Frame
    """After the camera's rotation."""
    updates: list[VisitUpdate]
    faces: list[TrackedFace]

    @property
    def events(self) -> list[Event]:
        return [event for update in self.updates for event in update.events]

    @property
    def looks(self) -> list[Look]:
        return [update.look for update in self.updates if update.kind == "look" and update.look]
