"""A request for one person's PIN, which lasts only while that person is at the door."""

from edged.api import Identity, new_id
from edged.pipeline import Look

WAIT_S = 20.0
UNSEEN_S = 6.0
"""Long enough to look down and type. It also ends a prompt whose camera has stopped."""
RESEMBLES, RESEMBLES_AFTER_JUMP = 2.0, 3.0
"""Scores that one stranger's look in 100, and in 1,000, reaches. They only keep a proven face's prompt."""
MOST_MISSES = 3
"""Looks in a row that are not the owner, where the track shows no jump."""


class PinPrompt:
    def __init__(self, owner: Identity, look: Look, now_s: float) -> None:
        self.id, self.owner = new_id(), owner
        self._asked_s = self._seen_s = now_s
        self._stretch, self._misses = look.stretch, 0
        self.in_doubt = False
        """The track may have jumped to another face, and no look has shown the owner since."""

    def see(self, look: Look, facing: bool, now_s: float) -> None:
        """Take a look at the owner's visit."""
        self.in_doubt = look.stretch != self._stretch
        best = max(look.verdict.candidates, key=lambda candidate: candidate.look_score, default=None)
        if best is None or look.verdict.refusal:
            return
        needed = RESEMBLES_AFTER_JUMP if self.in_doubt else RESEMBLES
        if best.identity.id == self.owner.id and best.look_score >= needed:
            self._seen_s, self._stretch, self._misses, self.in_doubt = now_s, look.stretch, 0, False
        elif facing:  # A turned head may fail for that reason alone.
            self._misses += MOST_MISSES if self.in_doubt else 1

    def timed_out(self, now_s: float) -> bool:
        return now_s - self._asked_s > WAIT_S

    def abandoned(self, now_s: float) -> bool:
        return self._misses >= MOST_MISSES or now_s - self._seen_s > UNSEEN_S
