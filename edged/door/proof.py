"""What the looks of one visit have shown: who it is, and that they are there in person."""

from dataclasses import replace

from edged.api import Identity
from edged.door.reasons import Reason
from edged.recognition import Verdict
from edged.recognition.decision import threshold, visit_share

MAX_GAP_S = 2.0


class Proof:
    """Needs an unbroken run of looks, each of which is live and names the same person all by itself.

    The camera's pooled score is of no use here: a picture shown earlier in the visit may have fed it.
    """

    def __init__(self, looks: int, false_match_rate: float) -> None:
        self._needed, self._rate = looks, false_match_rate
        self._looks = self._run = self._spoofed = 0
        self._last_s = 0.0
        self.named: Identity | None = None
        """Whom the visit last looked like at the door's rate, live or not."""
        self.failed_liveness = False
        """Of the latest look."""

    def judge(self, verdict: Verdict, enrolled: int) -> Verdict:
        """The camera's verdict on the next look, as the door sees it."""
        # Any run of n looks holds one of the 1st, (n+1)th, (2n+1)th..., so only those use up the allowance.
        share = visit_share(self._looks // self._needed + 1)
        self._looks += 1
        alone = sorted((replace(c, score=c.look_score) for c in verdict.candidates), key=lambda c: -c.score)
        agreed = not alone or alone[0].identity == verdict.candidates[0].identity
        return replace(
            verdict,
            candidates=tuple(alone),
            threshold=verdict.threshold and threshold(enrolled, self._rate, share),
            veto=verdict.veto if agreed else "this look and the earlier ones show different people",
        )

    def restart(self) -> None:
        self._run = 0

    def add(self, person: Identity | None, live: bool, at_s: float) -> Identity | None:
        """Take whom a look names. Returns them once they are proven."""
        if person != self.named or at_s - self._last_s > MAX_GAP_S:
            self.restart()
        self.named, self._last_s = person or self.named, at_s
        self._spoofed += not live
        self.failed_liveness = not live
        self._run = self._run + 1 if person and live else 0
        # A picture that is waved about for long enough gets lucky, so each two failures cost one more look.
        return person if self._run >= min(self._needed + self._spoofed // 2, 3 * self._needed) else None

    def lacking(self) -> Reason:
        if self.named is None:
            return Reason.UNKNOWN
        return Reason.NOT_LIVE if self._spoofed else Reason.UNSURE
