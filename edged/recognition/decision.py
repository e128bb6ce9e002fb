"""When scores become a name."""

import math

import numpy as np

from edged.api import Floats

SMALLEST_GALLERY = 10
"""No gallery counts as smaller: a margin for look-alikes too few to show among the runners-up."""
RUNNERS_UP = 5


def log_gallery(scores: Floats, line: tuple[float, float]) -> Floats:
    """log10 of the gallery's effective size for a probe with these scores, which lie along the last axis.

    The runners-up show how many enrolled people resemble the probe, and so how high the best would
    score by chance. `line` is the matcher's `runners_up_line`. A missing runner-up counts as 0.
    """
    kept = min(RUNNERS_UP + 1, scores.shape[-1])
    best = np.sort(np.partition(scores, -kept)[..., -kept:]) if kept else scores
    offset, slope = line
    mean = np.maximum(best[..., :-1], 0).sum(axis=-1) / RUNNERS_UP
    return np.asarray(np.maximum(offset + slope * mean, math.log10(SMALLEST_GALLERY)))


def threshold(log_size: float, false_match_rate: float, cost: float = 0.0) -> float:
    """`log_size` is from `log_gallery`. `cost` is 0 for a single picture."""
    return log_size - math.log10(false_match_rate) + cost


def recheck_threshold(false_match_rate: float, check: int) -> float:
    """The score that keeps a name, at the n-th check since the face was last confirmed.

    Whoever took the named person's place has two chances in each: that person's photos, and the anchor.
    The checks' shares of the rate add up to 1, however many there are.
    """
    share = 2 / ((check + 1) * (check + 2))
    return -math.log10(false_match_rate * share / 2)


def strictest_rate(people: int, gallery: int) -> float:
    """The lowest `false_match_rate` that so many people can confirm, at 95%, if no pair of them matches."""
    return min(1.0, 3 / (people * (people - 1) / 2) * max(gallery, SMALLEST_GALLERY))
