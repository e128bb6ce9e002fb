"""From trials to error rates, with their counts and confidence intervals."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv

from edged.api import Floats, Verdict
from edged.evaluation.trials import Trial


class Rate(NamedTuple):
    """`hits` of `total` independent trials. The hits may be an expectation, and so not whole."""

    hits: float
    total: int

    @property
    def share(self) -> float:
        return self.hits / self.total if self.total else 0.0

    def upper(self, confidence: float = 0.95) -> float:
        """The one-sided Clopper-Pearson bound."""
        if self.hits >= self.total:
            return 1.0
        return float(betaincinv(self.hits + 1, self.total - self.hits, confidence))

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        one_sided = (1 + confidence) / 2
        return 1 - Rate(self.total - self.hits, self.total).upper(one_sided), self.upper(one_sided)

    def __str__(self) -> str:
        return f"{self.share:.1%} ({self.hits:g}/{self.total})"


class RateWithInterval(NamedTuple):
    rate: Rate
    people: int
    interval: tuple[float, float]

    @classmethod
    def of(cls, outcomes: Iterable[tuple[Trial, bool]]) -> "RateWithInterval":
        """Photos of one person succeed or fail together, so the interval counts them for less.

        It is Clopper-Pearson at Korn and Graubard's effective number of trials. Where every photo went the
        same way nothing shows how alike they are, and each person counts once.
        """
        pairs = list(outcomes)
        _, person, photos = np.unique([t.probe.person for t, _ in pairs], False, True, True)
        hits = np.bincount(person, [hit for _, hit in pairs], len(photos))
        rate, people = Rate(int(hits.sum()), len(pairs)), len(photos)
        effective = people
        if 0 < rate.share < 1 and people > 1:
            variance = ((hits - rate.share * photos) ** 2).sum() / rate.total**2 * people / (people - 1)
            effective = round(np.clip(rate.share * (1 - rate.share) / (variance + 1e-12), people, rate.total))
        return cls(rate, people, Rate(rate.share * effective, effective).interval())

    def payload(self) -> dict[str, Any]:
        return {
            "count": self.rate.hits,
            "of": self.rate.total,
            "people": self.people,
            "rate": round(self.rate.share, 6) if self.rate.total else None,
            "interval": [round(bound, 6) for bound in self.interval],
        }


def top_score(verdict: Verdict | None) -> float:
    """The best score, if the quality gate let the face through. The margin is for one threshold only."""
    if verdict is None or verdict.score is None or verdict.refusal:
        return -np.inf
    return verdict.score


def genuine_score(trial: Trial) -> float:
    return top_score(trial.verdict) if trial.rank == 1 else -np.inf


def strangers(trials: Iterable[Trial]) -> list[Trial]:
    """A stranger who is never seen, or never matched, would only flatter the rate."""
    return [t for t in trials if t.as_stranger and t.as_stranger.candidates and not t.as_stranger.refusal]


def stranger_scores(trials: Iterable[Trial]) -> Floats:
    """Highest first."""
    return -np.sort([-top_score(trial.as_stranger) for trial in strangers(trials)])


def threshold_at_fpir(trials: Iterable[Trial], share: float) -> float | None:
    """The score that at most this share of strangers exceed; None if they are too few to tell."""
    scores = stranger_scores(trials)
    allowed = int(share * len(scores) + 1e-9)
    return float(scores[allowed]) if 0 < allowed < len(scores) else None


def _name(verdict: Verdict | None) -> str | None:
    return verdict.person.id if verdict and verdict.person else None


def misnamed(trial: Trial) -> bool:
    return _name(trial.verdict) not in (None, trial.probe.person)


def figures(trials: Sequence[Trial]) -> dict[str, RateWithInterval]:
    """An undetected face is a miss."""
    known = [trial for trial in trials if trial.known]
    return {
        "rank_1": RateWithInterval.of((t, t.rank == 1) for t in known),
        "rank_5": RateWithInterval.of((t, t.rank is not None and t.rank <= 5) for t in known),
        "named": RateWithInterval.of((t, _name(t.verdict) == t.probe.person) for t in known),
        "misnamed": RateWithInterval.of((t, misnamed(t)) for t in known),
        "strangers_named": RateWithInterval.of(
            (t, _name(t.as_stranger) is not None) for t in strangers(trials)
        ),
        "undetected": RateWithInterval.of((t, t.verdict is None) for t in trials),
        "refused": RateWithInterval.of((t, bool(t.verdict and t.verdict.refusal)) for t in trials),
    }


def misses(trials: Iterable[Trial], threshold: float) -> RateWithInterval:
    return RateWithInterval.of((trial, genuine_score(trial) <= threshold) for trial in trials if trial.known)


def cmc(trials: Iterable[Trial], people: int) -> Floats:
    """For each rank from 1, the share of probes whose person is at that rank or better."""
    ranks = [trial.rank or people + 1 for trial in trials if trial.known]
    return np.cumsum(np.bincount(ranks, minlength=people + 1)[1 : people + 1]) / max(1, len(ranks))


def trade_off(trials: Sequence[Trial]) -> tuple[Floats, Floats]:
    """Shares of strangers named, and of the enrolled missed, as the threshold falls."""
    thresholds = stranger_scores(trials)
    own = np.sort([genuine_score(trial) for trial in trials if trial.known])
    missed = np.searchsorted(own, thresholds, side="right") / max(1, len(own))
    return np.arange(len(thresholds)) / max(1, len(thresholds)), missed
