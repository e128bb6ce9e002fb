"""Picks the lit frames of a camera whose infrared lamp lights only every second one."""

from collections import deque
from itertools import pairwise

from edged.api import Frame

_SAMPLES_ACROSS = 32
_REMEMBERED, _COMPARED = 8, 4
_LEAST_REVERSALS = 2
"""One flash, or a light that is switched, reverses the brightness at most once."""
_LEAST_STEP, _LEAST_STEP_LEVELS = 0.05, 1.5
"""The lamp may reach only the face, so this share of the whole picture's brightness is enough."""


class LitFrames:
    """Each frame spoils the tracking of the other kind, and a steady look at every second may see no face."""

    def __init__(self) -> None:
        self._levels: deque[float] = deque(maxlen=_REMEMBERED)

    def keeps(self, frame: Frame) -> bool:
        luma = frame.luma
        stride = max(1, luma.shape[1] // _SAMPLES_ACROSS)
        sample = luma[::stride, ::stride]
        level = int(sample.sum(where=sample < 250)) / sample.size  # What is burnt out shows nothing.
        self._levels.append(level)
        recent = list(self._levels)[-_COMPARED:]
        least = max(_LEAST_STEP_LEVELS, _LEAST_STEP * max(recent))
        if max(recent) - level < max(least, level - min(recent)):
            return True
        rises = [after > before for before, after in pairwise(self._levels) if abs(after - before) >= least]
        return sum(one != other for one, other in pairwise(rises)) < _LEAST_REVERSALS
