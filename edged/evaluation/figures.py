"""From trials to error rates, with their counts and confidence intervals."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from edged.api import Floats
from edged.evaluation.rates import Rate
from edged.evaluation.trials import Trial
from edged.recognition import Verdict


class Figure(NamedTuple):
    rate: Rate
    people: int
    interval: tuple[float, float]

    @classmethod
    def of(cls, outcomes: Iterable[tuple[Trial, bool]]) -> "Figure":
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


def claim(verdict: Verdict | None) -> float:
    """The best score, if the quality gate let the face through. The margin is for one threshold only."""
    if verdict is None or verdict.score is None or verdict.refusal:
        return -np.inf
    return verdict.score


def own_claim(trial: Trial) -> float:
    return claim(trial.verdict) if trial.rank == 1 else -np.inf


def strangers(trials: Iterable[Trial]) -> list[Trial]:
    """A stranger who is never seen, or never matched, would only flatter the rate."""
    return [t for t in trials if t.as_stranger and t.as_stranger.candidates and not t.as_stranger.refusal]


def stranger_claims(trials: Iterable[Trial]) -> Floats:
    """Highest first."""
    return -np.sort([-claim(trial.as_stranger) for trial in strangers(trials)])


def bar_for(trials: Iterable[Trial], share: float) -> float | None:
    """The score that at most this share of strangers exceed; None if they are too few to tell."""
    claims = stranger_claims(trials)
    allowed = int(share * len(claims) + 1e-9)
    return float(claims[allowed]) if 0 < allowed < len(claims) else None


def _name(verdict: Verdict | None) -> str | None:
    return verdict.person.id if verdict and verdict.person else None


def misnamed(trial: Trial) -> bool:
    return _name(trial.verdict) not in (None, trial.probe.person)


def figures(trials: Sequence[Trial]) -> dict[str, Figure]:
    """An undetected face is a miss."""
    known = [trial for trial in trials if trial.known]
    return {
        "rank_1": Figure.of((t, t.rank == 1) for t in known),
        "rank_5": Figure.of((t, t.rank is not None and t.rank <= 5) for t in known),
        "named": Figure.of((t, _name(t.verdict) == t.probe.person) for t in known),
        "misnamed": Figure.of((t, misnamed(t)) for t in known),
        "strangers_named": Figure.of((t, _name(t.as_stranger) is not None) for t in strangers(trials)),
        "undetected": Figure.of((t, t.verdict is None) for t in trials),
        "refused": Figure.of((t, bool(t.verdict and t.verdict.refusal)) for t in trials),
    }


def misses(trials: Iterable[Trial], bar: float) -> Figure:
    return Figure.of((trial, own_claim(trial) <= bar) for trial in trials if trial.known)


def cmc(trials: Iterable[Trial], people: int) -> Floats:
    """For each rank from 1, the share of probes whose person is at that rank or better."""
    ranks = [trial.rank or people + 1 for trial in trials if trial.known]
    return np.cumsum(np.bincount(ranks, minlength=people + 1)[1 : people + 1]) / max(1, len(ranks))


def trade_off(trials: Sequence[Trial]) -> tuple[Floats, Floats]:
    """Shares of strangers named, and of the enrolled missed, as the threshold falls."""
    bars = stranger_claims(trials)
    own = np.sort([own_claim(trial) for trial in trials if trial.known])
    missed = np.searchsorted(own, bars, side="right") / max(1, len(own))
    return np.arange(len(bars)) / max(1, len(bars)), missed
