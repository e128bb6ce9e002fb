"""What the looks of one visit have shown about who it is. It lives in memory and goes with the visit."""

from dataclasses import replace
from typing import NamedTuple

from edged.api import Face, Identity, Verdict, assess
from edged.recognition import Index, Recogniser
from edged.recognition.chain import Probes, Scores
from edged.recognition.decision import recheck_threshold, threshold
from edged.recognition.recogniser import SUPPORT

POOLED_LOOKS = 5
FAR_BELOW = 2.0
"""A look this far below the threshold counts as the matcher's `far_look`."""
SOME_LIKENESS = 1.5
"""Too little to keep a name, but more than nearly all strangers reach."""
NEAR_MISS = 0.3
"""A score this close to a limit misses it by less than a factor of two."""
SAME_POSE = 0.75
"""As a share of the matcher's `max_yaw`: two looks whose turns differ by less show the same pose."""


class Anchor(NamedTuple):
    face: Face
    person_id: str
    score: float
    """Against that person's photos, from this look alone."""


class Test(NamedTuple):
    scores: Scores
    cost: float
    """What it needs beyond a single picture's threshold."""


def closeness(verdict: Verdict) -> tuple[bool, bool, float]:
    """Sorts verdicts by how close they come to a name."""
    margin = (verdict.score or 0) - (verdict.threshold or 0)
    return verdict.person is not None, verdict.refusal is None, margin


class Evidence:
    def __init__(self, recogniser: Recogniser, single_picture: bool = False) -> None:
        self._single_picture = single_picture
        self._recogniser, self._lead = recogniser, recogniser.lead.matcher
        self.person: Identity | None = None
        """Set once the visit has a name."""
        self._looks: list[tuple[float, Probes]] = []
        """The newest and the best of the earlier ones, with their weights."""
        self._counted = 0.0
        """The looks so far, of which some count for less than 1."""
        self._anchor: Anchor | None = None
        """The look that best showed who this is. After the name, only one that earns it alone takes over."""
        self._checks = 0
        """How often the name has been checked since it was last confirmed."""

    def identify(self, face: Face, index: Index, before_jump: Face | None = None) -> Verdict:
        """The verdict after one more look. The track may have moved on to this face from `before_jump`."""
        if self.person:  # They may have been renamed or removed since.
            row = index.row_of.get(self.person.id)
            self.person = None if row is None else index.people[row].identity
        if assess(face).refusal:
            return self._recogniser.blank(face)
        return self._recogniser.guarded(face, index, lambda: self._compare(face, index, before_jump))

    def aggregate(self, face: Face, index: Index) -> list[Test]:
        """Add a look. Returns its scores and then, if the matchers can pool, those of the best looks."""
        look = self._recogniser.scores(face, index)
        earlier = sorted(self._looks, key=lambda each: -each[0])[: POOLED_LOOKS - 1]
        self._looks = [(assess(face).weight, self._recogniser.probes(face)), *earlier]
        if self._single_picture and not self._counted:  # If a burst follows, its pictures pay as looks do.
            self._counted = 1
            return [Test(look, 0.0)]
        costs = self._lead.visit_costs
        looks, needed = self._counted + 1, self._recogniser.threshold(look.fused, len(index.people))
        self._counted += costs.far_look if needed and look.fused.max() < needed - FAR_BELOW else 1
        tests = [Test(look, costs.of_look(looks))]
        # The pool may speak only for someone whom this look supports: the face may have changed.
        pooled = self._recogniser.pooled_scores(self._looks, index) if look.fused.max() >= SUPPORT else None
        if pooled and look.fused[pooled.fused.argmax()] >= SUPPORT:
            tests.append(Test(pooled, costs.of_pool(looks)))
        return tests

    def _compare(self, face: Face, index: Index, before_jump: Face | None) -> Verdict:
        tests = self.aggregate(face, index)
        look = tests[0].scores
        verdict, *pooled = (self._recogniser.decide(face, t.scores, look, index, t.cost) for t in tests)
        if pooled and verdict.person in (None, pooled[0].person):
            verdict = max(verdict, replace(pooled[0], alone=verdict), key=closeness)
        if self.person:
            verification_score = float(look.fused[index.row_of[self.person.id]])
            return self._recheck(verdict, Anchor(face, self.person.id, verification_score))
        if before_jump:
            verdict = self._check_jump(verdict, face, before_jump)
        if verdict.candidates and verdict.same_face is not False:
            # Up to the name, keep the strongest look: the one that tips the pool over may be a weak one.
            first, held = verdict.candidates[0], self._anchor
            other = verdict.person and held and held.person_id != first.identity.id
            if held is None or first.look_score > held.score or other:
                self._anchor = Anchor(face, first.identity.id, first.look_score)
        return verdict

    def _too_turned(self, *faces: Face) -> bool:
        return any(abs(assess(face).yaw) > self._lead.max_yaw for face in faces)

    def _other_pose(self, face: Face, other: Face) -> bool:
        return abs(assess(face).yaw - assess(other).yaw) >= SAME_POSE * self._lead.max_yaw

    def _check_jump(self, verdict: Verdict, face: Face, earlier: Face) -> Verdict:
        """Adds whether a visit without a name still shows the same face, if the matcher can tell."""
        if self._too_turned(face, earlier) or (likeness := self._recogniser.likeness(face, earlier)) is None:
            return verdict
        shortfall = self._lead.other_face_score - likeness
        inconclusive = shortfall < NEAR_MISS or self._other_pose(face, earlier)
        return replace(verdict, same_face=shortfall <= 0, inconclusive=inconclusive)

    def _recheck(self, verdict: Verdict, look: Anchor) -> Verdict:
        """Adds whether the look keeps the visit's name."""
        self._checks += 1
        needed = recheck_threshold(self._recogniser.decision.false_match_rate, self._checks)
        needed += self._recogniser.tightening
        score, turned = look.score, False
        if score < needed and self._anchor:
            faces = look.face, self._anchor.face
            score = max(score, self._recogniser.likeness(*faces) or 0)
            turned = self._too_turned(*faces) and self._other_pose(*faces)
        if score < needed:
            return replace(verdict, same_face=False, inconclusive=turned or score >= SOME_LIKENESS)
        self._checks = 0
        # A face always matches itself, so a stranger who became the anchor would keep the name for good.
        rate, first = self._recogniser.decision.false_match_rate, self._lead.visit_costs.first
        if look.score >= threshold((verdict.alone or verdict).log_gallery, rate, first):
            self._anchor = look
        return replace(verdict, same_face=True)
