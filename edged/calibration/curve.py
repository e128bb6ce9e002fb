"""From a raw score to -log10 of the chance that a stranger scores as high."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edged.api import Floats

LEVELS = np.array([0.001, 0.05, 0.15, 0.3, 0.6, 1, 1.5, 2, 3, 4, 5, 6, 8])
COUNTED = 2
"""Up to this level, the top 1% of stranger pairs, each set's own scores are counted."""
MIN_PAIRS = 10 * 10**COUNTED
TAIL_PAIRS = 100
"""The tail is extrapolated from this many of the highest pairs."""


@dataclass(frozen=True, slots=True)
class Curve:
    """The raw score at each of `LEVELS`. Straight between them and beyond the last."""

    knots: tuple[float, ...]

    def __call__(self, raw: Floats) -> Floats:
        first, second, *_, before_last, last = self.knots
        beyond = np.maximum(raw - last, 0) * (LEVELS[-1] - LEVELS[-2]) / (last - before_last)
        # Below the first knot it keeps falling towards 0, so that poor scores still rank.
        falling = 1 + np.maximum(first - raw, 0) / (second - first)
        return np.asarray(np.interp(raw, self.knots, LEVELS) / falling + beyond)

    def raw_at(self, levels: Floats) -> Floats:
        """The inverse, from the first knot upwards."""
        slope = (self.knots[-1] - self.knots[-2]) / (LEVELS[-1] - LEVELS[-2])
        return np.asarray(np.interp(levels, LEVELS, self.knots) + slope * np.maximum(levels - LEVELS[-1], 0))

    def standard(self, raw: Floats) -> Floats:
        """Raw scores on a common linear scale: 0 for the median stranger and 1 for the one in a hundred."""
        median, high = np.interp([0.3, COUNTED], LEVELS, self.knots)
        return np.asarray((raw - median) / (high - median))


def _at(levels: Floats | float, scores: Floats) -> Floats:
    return np.asarray(np.quantile(scores, 1 - 10.0**-levels, method="higher"))


def _shape(scores: Floats) -> Floats:
    """Counted while there are enough pairs, then exponential with the top pairs' mean excess."""
    last = max(COUNTED, np.log10(len(scores) / TAIL_PAIRS))
    start = _at(last, scores)
    excess = scores[scores > start] - start
    # With whole-number scores the top pairs may all be equal; the spread then stands in for the tail.
    scale = excess.mean() if len(excess) else scores.std()
    return np.asarray(
        _at(np.minimum(LEVELS, last), scores) + scale * np.log(10) * np.maximum(LEVELS - last, 0)
    )


def fit_curve(stranger_sets: Iterable[Floats]) -> Curve:
    """The curve that holds on the worst of these sets of stranger scores, level by level.

    One set's top pairs are a handful of look-alikes, too few to give a slope. So all sets share one shape of
    tail, found on their pooled scores, and each has its own position and width.
    """
    sets = [np.asarray(scores, np.float64) for scores in stranger_sets]
    medians = [np.median(scores) for scores in sets]
    widths = [_at(COUNTED, s) - median or s.std() or 1.0 for s, median in zip(sets, medians, strict=True)]
    shape = _shape(np.concatenate([(s - m) / w for s, m, w in zip(sets, medians, widths, strict=True)]))
    knots = [
        np.where(LEVELS <= COUNTED, _at(LEVELS, scores), median + width * shape)
        for scores, median, width in zip(sets, medians, widths, strict=True)
    ]
    worst = np.maximum.accumulate(np.max(knots, axis=0))
    # Nudged upwards, so that a score that many strangers share gets the lowest level that it reaches.
    nudge = 1e-6 * (worst[-1] - worst[0] or 1.0)
    return Curve(tuple((worst + nudge * np.arange(1, len(worst) + 1)).tolist()))
