"""The one recogniser that the daemon, the commands, the evaluator and the console all call."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from edged.api import Context, DetectorOptions, Face, MatcherOptions, Pixels, Template
from edged.config import Config
from edged.parallel import per_thread
from edged.recognition.calibration import OUTDATED, Calibration
from edged.recognition.chain import MatcherFailed, Probes, Scores, run_chain
from edged.recognition.decision import Candidate, Verdict, recheck_threshold, threshold, visit_share
from edged.recognition.evidence import Anchor, Evidence
from edged.recognition.fusion import Fusion, paper_weights
from edged.recognition.index import Index, Stage, Subject, TemplateLoader
from edged.recognition.quality import UNCLEAR, assess

log = logging.getLogger(__name__)
T = TypeVar("T")

CANDIDATES = 5
SUPPORT = 2.0
"""A score that backs a name without being enough for one: a stranger in a hundred reaches it."""
SOME_LIKENESS = 1.5
"""Too little to keep a name, but more than nearly all strangers reach."""
NEAR_MISS = 0.3
"""A score this close to a limit misses it by less than a factor of two."""
SAME_POSE = 0.75
"""As a share of the matcher's `max_turn`: two looks whose turns differ by less show the same pose."""


class Weighed(NamedTuple):
    visit: Scores
    look: Scores
    share: float
    """The part of the visit's allowance for strangers that this look may use."""


def stage_fingerprint(detector: DetectorOptions, matcher: MatcherOptions) -> str:
    return f"{detector.use}-{detector.fingerprint()}/{matcher.use}-{matcher.fingerprint()}"


def _call(stage: Stage, work: Callable[..., T], *arguments: object) -> T:
    try:
        return work(*arguments)
    except Exception as error:
        raise MatcherFailed(stage) from error


class Recogniser:
    """Faces in, verdicts out. One instance serves any number of threads."""

    def __init__(self, config: Config, context: Context, calibration: Calibration | None = None) -> None:
        self.decision = config.decision
        self.detector = per_thread(lambda: config.detector.build(context))
        self.detector_fingerprint = config.detector.fingerprint()
        options = list(config.matcher.values())
        # If every stage has a shortlist, the first has nothing to draw one from.
        opener = options[0] if all(stage.shortlist for stage in options) else None
        self.stages = tuple(
            Stage(
                name,
                stage.use,
                stage.build(context),
                stage_fingerprint(config.detector, stage),
                None if stage is opener or stage.whole_gallery else stage.shortlist or None,
                stage.whole_gallery,
            )
            for name, stage in config.matcher.items()
        )
        self.fusion = Fusion(
            [stage.fingerprint for stage in self.stages],
            calibration or Calibration.for_site(config.data_dir),
            paper_weights(config) if config.fusion.use == "paper" else None,
        )
        self._lead = self.stages[self.fusion.lead].matcher
        self._no_scores = dict.fromkeys(config.matcher)
        self._reported: set[str] = set()

    @property
    def warnings(self) -> list[str]:
        """What start-up should say."""
        warnings = [
            f"The matcher {stage.name} is not calibrated for this detector and these options: it ranks "
            "people but cannot cause a name. "
            + ("It is for evaluation only." if stage.whole_gallery else "Run `edged calibrate`.")
            for stage, curve in zip(self.stages, self.fusion.curves, strict=True)
            if curve is None
        ]
        if not warnings and not self.fusion.can_name:
            return ["This fusion is not calibrated: it ranks people but names nobody. Run `edged calibrate`."]
        return warnings + [OUTDATED] * bool(self.fusion.outdated)

    def find_faces(self, bgr: Pixels) -> list[Face]:
        """The faces in a still photo, largest first. Doubtful ones count only if there is no clear one."""
        detector = self.detector()
        faces = [detector.refine(face) for face in detector.survey(bgr)]
        clear = [face for face in faces if assess(face).refusal != UNCLEAR]
        return sorted(clear or faces, key=lambda face: -face.box.area)

    def index(self, people: Sequence[Subject], load: TemplateLoader, previous: Index | None = None) -> Index:
        return Index(self.stages, people, load, previous)

    def probes(self, face: Face) -> Probes:
        def describe(stage: Stage) -> Template | None:
            return face.once(stage.fingerprint, lambda: _call(stage, stage.matcher.describe, face))

        return [describe(stage) for stage in self.stages]

    def scores(self, face: Face, index: Index) -> Scores:
        """Against everyone in an index that is not empty."""
        return run_chain(self.stages, self.fusion, self.probes(face), index)

    def judge(self, face: Face, index: Index, evidence: Evidence | None = None) -> Verdict:
        """A photo's verdict or, with `evidence`, a visit's after one more look.

        In a photo a refused face still gets its candidates; in a visit it is not worth matching.
        """
        refusal = assess(face).refusal
        if evidence and evidence.person:  # They may have been renamed or removed since.
            row = index.row_of.get(evidence.person.id)
            evidence.person = None if row is None else index.people[row].identity
        blank = Verdict(self._no_scores, (), self._threshold(index, 1.0), refusal)
        if not index.people or (refusal and evidence):
            return blank
        try:
            if evidence:
                return self._judge_visit(blank, face, index, evidence)
            look = self.scores(face, index)
            return self._decide(blank, look, look, index)
        except MatcherFailed as failure:
            level = logging.DEBUG if str(failure) in self._reported else logging.ERROR
            log.log(level, "The %s, so this look gives no name.", failure, exc_info=failure.__cause__)
            self._reported.add(str(failure))
            return replace(blank, veto=str(failure))

    def _threshold(self, index: Index, share: float) -> float | None:
        rate = self.decision.false_match_rate
        return threshold(len(index.people), rate, share) if self.fusion.can_name else None

    def weigh(self, face: Face, index: Index, evidence: Evidence) -> Weighed:
        """Add a look to a visit's evidence, and score both against everyone in an index that is not empty."""
        look = self.scores(face, index)
        evidence.add(assess(face).weight, self.probes(face))
        evidence.tests += 1
        share = visit_share(evidence.tests)
        pooled_probes = self._pool(face, evidence)
        if pooled_probes is None:
            return Weighed(look, look, share)
        pooled = run_chain(self.stages, self.fusion, pooled_probes, index)
        # The pool may speak only for someone whom this look supports: the face may have changed.
        better = (pooled.fused > look.fused) & (look.fused >= SUPPORT)
        best = Scores(
            np.where(better, pooled.fused, look.fused), np.where(better, pooled.per_stage, look.per_stage)
        )
        return Weighed(best, look, share / 2)  # two tests

    def _judge_visit(self, blank: Verdict, face: Face, index: Index, evidence: Evidence) -> Verdict:
        best, look, share = self.weigh(face, index, evidence)
        verdict = replace(blank, threshold=self._threshold(index, share))
        verdict = self._decide(verdict, best, look, index)
        if evidence.person:
            own = float(look.fused[index.row_of[evidence.person.id]])
            return self._recheck(verdict, Anchor(face, evidence.person.id, own), index, evidence)
        if evidence.before_jump:
            verdict = self._check_jump(verdict, face, evidence.before_jump)
        if verdict.candidates and verdict.same_face is not False:
            first = verdict.candidates[0]
            evidence.offer(Anchor(face, first.identity.id, first.look_score), names=bool(verdict.person))
        return verdict

    def _too_turned(self, *faces: Face) -> bool:
        return any(abs(assess(face).turn) > self._lead.max_turn for face in faces)

    def _other_pose(self, face: Face, other: Face) -> bool:
        return abs(assess(face).turn - assess(other).turn) >= SAME_POSE * self._lead.max_turn

    def _check_jump(self, verdict: Verdict, face: Face, earlier: Face) -> Verdict:
        """Adds whether a visit without a name still shows the same face, if the matcher can tell."""
        if self._too_turned(face, earlier) or (likeness := self.likeness(face, earlier)) is None:
            return verdict
        shortfall = self._lead.other_face_score - likeness
        inconclusive = shortfall < NEAR_MISS or self._other_pose(face, earlier)
        return replace(verdict, same_face=shortfall <= 0, inconclusive=inconclusive)

    def _recheck(self, verdict: Verdict, look: Anchor, index: Index, evidence: Evidence) -> Verdict:
        """Adds whether the look keeps the visit's name."""
        evidence.checks += 1
        needed = recheck_threshold(self.decision.false_match_rate, evidence.checks)
        score, turned = look.score, False
        if score < needed and evidence.anchor:
            faces = look.face, evidence.anchor.face
            score = max(score, self.likeness(*faces) or 0)
            turned = self._too_turned(*faces) and self._other_pose(*faces)
        if score < needed:
            return replace(verdict, same_face=False, inconclusive=turned or score >= SOME_LIKENESS)
        evidence.checks = 0
        # A face always matches itself, so a stranger who became the anchor would keep the name for good.
        if look.score >= (self._threshold(index, visit_share(1)) or np.inf):
            evidence.anchor = look
        return replace(verdict, same_face=True)

    def _pool(self, face: Face, evidence: Evidence) -> Probes | None:
        """The visit's looks as one probe, or None if no stage can combine them."""
        pooled: list[Template | None] = []
        for number, (stage, probe) in enumerate(zip(self.stages, self.probes(face), strict=True)):
            probes, weights = evidence.looks(number) if probe is not None else ([], np.empty(0))
            pooled.append(_call(stage, stage.matcher.pool, probes, weights) if len(probes) > 1 else None)
        if all(probe is None for probe in pooled):
            return None
        return [own if probe is None else probe for probe, own in zip(pooled, self.probes(face), strict=True)]

    def likeness(self, face: Face, other: Face) -> float | None:
        """The strongest stage's calibrated score between two faces; None if it cannot say."""
        stage, curve = self.stages[self.fusion.lead], self.fusion.curves[self.fusion.lead]
        probe = self.probes(face)[self.fusion.lead]
        template = other.once(
            ("enrolled", stage.fingerprint), lambda: _call(stage, stage.matcher.enrol, other)
        )
        if curve is None or probe is None or template is None:
            return None
        raw = _call(stage, lambda: stage.matcher.score(probe, stage.matcher.index([template])))
        return float(curve(raw)[0])

    def _decide(self, verdict: Verdict, best: Scores, look: Scores, index: Index) -> Verdict:
        top = np.argpartition(-best.fused, min(CANDIDATES, len(best.fused) - 1))[:CANDIDATES]
        rows = [
            row for row in top[np.argsort(-best.fused[top], kind="stable")] if np.isfinite(best.fused[row])
        ]
        if not rows:
            return replace(verdict, veto="no matcher could compare this face")
        candidates = tuple(
            Candidate(
                index.people[row].identity,
                float(best.fused[row]),
                float(look.fused[row]),
                {
                    stage.name: None if np.isnan(score) else float(score)
                    for stage, score in zip(self.stages, best.per_stage[:, row], strict=True)
                },
            )
            for row in rows
        )
        return replace(
            verdict, candidates=candidates, scores=candidates[0].scores, veto=self._veto(best, rows)
        )

    def _veto(self, scores: Scores, rows: Sequence[int]) -> str | None:
        if len(rows) > 1 and scores.fused[rows[0]] - scores.fused[rows[1]] < self.decision.margin:
            return "two people are too close to tell apart"
        for stage, curve, own in zip(self.stages, self.fusion.curves, scores.per_stage, strict=True):
            needed = np.fmax.reduce(own, initial=SUPPORT if curve else -np.inf)
            if stage.name in self.decision.must_agree and not own[rows[0]] >= needed:
                return f"{stage.name} does not agree"
        return None
