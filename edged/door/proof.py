"""What the looks of one visit have shown: who it is, and that they are there in person."""

from collections import deque
from typing import NamedTuple

from edged.api import Identity
from edged.door.reasons import Reason
from edged.recognition import Verdict

POOLING_GAIN = 1.0
"""How far under the threshold a single look may score, while every look of the visit was live."""
MAX_GAP_S = 2.0


class Sample(NamedTuple):
    shortfall: float
    """The threshold less this look's own score."""
    live: bool


class Proof:
    """Needs a run of looks, unbroken in time and in tracking, each of which shows the same live person."""

    def __init__(self, looks: int) -> None:
        self._run: deque[Sample] = deque(maxlen=3 * looks)
        self._looks = looks
        self._key: tuple[int, str] | None = None
        self._last_s = 0.0
        self._spoofed = 0
        self.named: Identity | None = None
        """Whom the visit last looked like at the door's rate, live or not."""

    def restart(self) -> None:
        self._run.clear()

    def add(self, verdict: Verdict, live: bool, stretch: int, at_s: float) -> Identity | None:
        """Take a look's verdict at the door's rate. Returns the person once they are proven."""
        self.named = verdict.person or self.named
        self._spoofed += not live
        best = max(verdict.candidates, key=lambda candidate: candidate.look_score, default=None)
        if best is None or verdict.threshold is None:
            self.restart()
            return None
        if (stretch, best.identity.id) != self._key or at_s - self._last_s > MAX_GAP_S:
            self.restart()
        self._key, self._last_s = (stretch, best.identity.id), at_s
        self._run.append(Sample(verdict.threshold - best.look_score, live))
        # A pool that a picture has fed says nothing about the face that took its place.
        allowance = 0 if self._spoofed else POOLING_GAIN
        # A picture that is waved about for long enough gets lucky, so each two failures cost one more look.
        needed = min(self._looks + self._spoofed // 2, 3 * self._looks)
        sound = sum(sample.live and sample.shortfall <= allowance for sample in list(self._run)[-needed:])
        return verdict.person if sound == needed and verdict.person == best.identity else None

    def lacking(self) -> Reason:
        if self.named is None:
            return Reason.UNKNOWN
        return Reason.NOT_LIVE if self._spoofed else Reason.UNSURE
