"""When scores become a name."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from edged.api import Identity, rounded

SMALLEST_GALLERY = 10
"""A smaller gallery gets this one's threshold: a margin for cameras that the calibration never saw."""


def visit_share(test: int) -> float:
    """The part of a visit's allowance that its n-th test may use. The parts add up to 1, however many."""
    return 2 / ((test + 1) * (test + 2))


def threshold(people: int, false_match_rate: float, share: float = 1.0) -> float:
    return math.log10(max(people, SMALLEST_GALLERY) / (false_match_rate * share))


def recheck_threshold(false_match_rate: float, check: int) -> float:
    """The score that keeps a name, at the n-th check since the face was last confirmed.

    Whoever took the named person's place has two chances in each: that person's photos, and the anchor.
    """
    return -math.log10(false_match_rate * visit_share(check) / 2)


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
                {**each.identity._asdict(), "score": rounded(each.score)} for each in self.candidates
            ],
            "reason": self.reason,
        }
