"""When scores become a name."""

import math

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


def strictest_rate(people: int, gallery: int) -> float:
    """The lowest `false_match_rate` that so many people can confirm, at 95%, if no pair of them matches."""
    return min(1.0, 3 / (people * (people - 1) / 2) * max(gallery, SMALLEST_GALLERY))
