"""What the looks of one visit have shown a door: who it is, and that they are still there in person."""

from dataclasses import replace

from edged.api import Identity, Look, Verdict, VisitCosts, new_id
from edged.recognition.decision import threshold
from edged.services.door.screen import Reason

MAX_GAP_S = 2.0
WAIT_S = 20.0
UNSEEN_S = 6.0
"""Long enough to look down and type. It also ends a prompt whose camera has stopped."""
IN_VIEW_S = 0.3
RESEMBLES, RESEMBLES_AFTER_JUMP = 2.0, 3.0
"""Scores that one stranger's look in 100, and in 1,000, reaches. They only keep a proven face's prompt."""
MOST_MISSES = 3
"""Looks in a row that are not the owner, where the track shows no jump."""


class Proof:
    """Needs an unbroken run of looks, each of which is live and names the same person all by itself.

    The camera's pooled score is of no use here: a picture shown earlier in the visit may have fed it.
    """

    def __init__(self, looks: int, false_match_rate: float, costs: VisitCosts) -> None:
        self._needed, self._rate, self._costs = looks, false_match_rate, costs
        self._looks = self._run = self._spoofed = 0
        self._last_s = 0.0
        self.named: Identity | None = None
        """Whom the visit last looked like at the door's rate, live or not."""
        self.failed_liveness = False
        """Of the latest look."""

    def identify(self, verdict: Verdict) -> Verdict:
        """The camera's verdict on the next look, as the door sees it."""
        self._looks += 1
        alone = verdict.alone or verdict
        needed = threshold(alone.log_gallery, self._rate, self._costs.of_run(self._looks, self._needed))
        return replace(alone, threshold=alone.threshold and needed)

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


class PinPrompt:
    def __init__(self, owner: Identity, look: Look, now_s: float) -> None:
        self.id, self.owner = new_id(), owner
        self._asked_s = self._seen_s = now_s
        self._stretch, self._misses = look.tracklet, 0
        self._in_frame = True
        self.in_doubt = False
        """The track may have jumped to another face, and no look has shown the owner since."""

    def see(self, look: Look, facing: bool, now_s: float) -> None:
        """Take a look at the owner's visit."""
        self.in_doubt = look.tracklet != self._stretch
        best = max(look.verdict.candidates, key=lambda candidate: candidate.look_score, default=None)
        if best is None or look.verdict.refusal:
            return
        needed = RESEMBLES_AFTER_JUMP if self.in_doubt else RESEMBLES
        if best.identity.id == self.owner.id and best.look_score >= needed:
            self._seen_s, self._stretch, self._misses, self.in_doubt = now_s, look.tracklet, 0, False
            self._in_frame = True
        elif facing:  # A turned head may fail for that reason alone.
            self._misses += MOST_MISSES if self.in_doubt else 1

    def next_frame(self) -> None:
        self._in_frame = False

    def in_view(self, now_s: float) -> bool:
        """Whether the newest frame shows the owner, and the camera has not stalled since."""
        return self._in_frame and now_s - self._seen_s <= IN_VIEW_S

    def restart(self, now_s: float) -> None:
        self._asked_s = self._seen_s = now_s

    def left_s(self, now_s: float) -> float:
        return self._asked_s + WAIT_S - now_s

    def abandoned(self, now_s: float) -> bool:
        return self._misses >= MOST_MISSES or now_s - self._seen_s > UNSEEN_S
