"""From a raw score to -log10 of the chance that a stranger scores as high."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edged.api import Floats

LEVELS = np.array([0.001, 0.05, 0.15, 0.3, 0.6, 1, 1.5, 2, 3, 4, 5, 6, 8])
TAIL_FROM = 2
"""The level above which scores are modelled and not counted: the top 1% of stranger pairs."""
MIN_PAIRS = 10 * 10**TAIL_FROM


@dataclass(frozen=True, slots=True)
class Curve:
    """The raw score at each of `LEVELS`. Straight between them and beyond the last."""

    knots: tuple[float, ...]

    def __call__(self, raw: Floats) -> Floats:
        slope = (LEVELS[-1] - LEVELS[-2]) / (self.knots[-1] - self.knots[-2])
        beyond = np.maximum(raw - self.knots[-1], 0) * slope
        return np.asarray(np.interp(raw, self.knots, LEVELS) + beyond)


def _knots(strangers: Floats) -> Floats:
    """Quantiles, then an exponential tail with the mean excess of the top 1%."""
    counted = np.quantile(strangers, 1 - 10.0 ** -LEVELS[LEVELS <= TAIL_FROM], method="higher")
    excess = strangers[strangers > counted[-1]] - counted[-1]
    # With whole-number scores the top 1% may all be equal; the spread then stands in for the tail.
    scale = excess.mean() if len(excess) else strangers.std()
    return np.concatenate(
        [counted, counted[-1] + scale * np.log(10) * (LEVELS[LEVELS > TAIL_FROM] - TAIL_FROM)]
    )


def fit_curve(stranger_sets: Iterable[Floats]) -> Curve:
    """The curve that holds on the worst of these sets of stranger scores, level by level."""
    worst = np.max([_knots(np.asarray(scores, np.float64)) for scores in stranger_sets], axis=0)
    # Nudged upwards, so that a score that many strangers share gets the lowest level that it reaches.
    nudge = 1e-6 * (worst[-1] - worst[0] or 1.0)
    return Curve(tuple((worst + nudge * np.arange(1, len(worst) + 1)).tolist()))
