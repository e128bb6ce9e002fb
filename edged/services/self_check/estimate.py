"""From strangers' trials to the site's rate, and to how much its thresholds must rise."""

import math
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from edged.calibration.tightening import MOST_TIGHTENING

STEP = 0.1
SHOWN, TO_TIGHTEN, TO_STAY_TIGHT = 0.05, 0.01, 0.2
"""How often a bound may be wrong. The gap between the last two keeps the threshold from going to and fro."""
MUTUAL = 1.5
"""The weight of a pair whose two people are taken for each other in three trials of four."""

Pair = frozenset[str]


class Trial(NamedTuple):
    """An enrolled person's face, against the gallery without them."""

    other: str
    """Who would have been named at the calibration's own threshold; empty for nobody."""
    margin: float = 0.0
    """By how much they passed it."""


def bound(share: float, count: float, error: float, towards: float) -> float:
    """Chernoff's bound on the mean of `count` values between 0 and 1; `towards` is 0 or 1.

    Unlike a binomial bound it holds for fractions, such as the share of a person's trials that gave a name.
    """
    inside, outside = share, towards
    while abs(inside - outside) > 1e-12:
        middle = (inside + outside) / 2
        divergence = sum(p * math.log(p / q) for p, q in ((share, middle), (1 - share, 1 - middle)) if p)
        inside, outside = (middle, outside) if count * divergence < -math.log(error) else (inside, middle)
    return inside


class Estimate:
    def __init__(self, trials: Mapping[str, Sequence[Trial]]) -> None:
        """By person. Each person weighs 1, however often they come."""
        self.people = sum(map(bool, trials.values()))
        self._named = [
            (frozenset((person, other)), margin, 1 / len(own))
            for person, own in trials.items()
            for other, margin in own
            if other
        ]
        self.look_alikes = {pair: margin for pair, margin, _ in sorted(self._named, key=itemgetter(1))}
        """Each pair's highest margin."""
        self.doubles = {pair for pair, margin in self.look_alikes.items() if margin >= MOST_TIGHTENING}
        """One person enrolled twice, or twins. They are no strangers, and no tightening would part them."""
        # A double with unlike photos passes for two people who are nearly always taken for each other.
        # One such pair is given the benefit of the doubt, and one more for each clear double.
        weights = self._weights(0)
        mutual = [
            pair for pair in sorted(weights, key=lambda pair: -weights[pair]) if weights[pair] >= MUTUAL
        ]
        self._spared = 0 if mutual else 1
        """No single pair proves anything."""
        self.doubles.update(mutual[: 1 + len(self.doubles)])

    def _weights(self, tightening: float) -> dict[Pair, float]:
        """How much each pair adds to the number of people named: up to 2."""
        weights: dict[Pair, float] = {}
        for pair, margin, weight in self._named:
            if margin >= tightening and pair not in self.doubles:
                weights[pair] = weights.get(pair, 0) + weight
        return weights

    def rate(self, tightening: float) -> float:
        return min(1.0, sum(self._weights(tightening).values()) / max(1, self.people))

    def interval(self, tightening: float) -> tuple[float, float]:
        # If Ada is taken for Bo then Bo may be taken for Ada, so at worst two people make one trial.
        return self._at_least(tightening, SHOWN), bound(self.rate(tightening), self.people / 2, SHOWN, 1)

    def _at_least(self, tightening: float, error: float, spared: int = 0) -> float:
        """Pairs are what is independent. Those of unequal weight count by Kish's effective number."""
        weights = sorted(self._weights(tightening).values(), reverse=True)[spared:]
        if not weights:
            return 0.0
        typical = sum(weight**2 for weight in weights) / sum(weights)
        return bound(min(1.0, sum(weights) / self.people), self.people / typical, error, 0)

    def tightening(self, promised: float, present: float) -> float:
        """What should follow `present`. It rises only on proof, and to where the promise is just kept."""
        if self._at_least(0, TO_STAY_TIGHT, self._spared) <= promised:
            return 0.0
        steps = (round(step * STEP, 1) for step in range(round(MOST_TIGHTENING / STEP)))
        needed = next((step for step in steps if self.rate(step) <= promised), MOST_TIGHTENING)
        broken = self._at_least(present, TO_TIGHTEN, self._spared) > promised
        return max(present, needed) if broken else min(present, needed)
