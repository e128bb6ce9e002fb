"""The one recogniser that the daemon, the commands, the evaluator and the console all call."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from edged.api import (
    UNCLEAR,
    Candidate,
    Context,
    DetectorOptions,
    Face,
    Floats,
    Identity,
    MatcherOptions,
    Pixels,
    Template,
    Verdict,
    assess,
)
from edged.calibration.store import OUTDATED, Calibration
from edged.calibration.tightening import read_tightening
from edged.parallel import parallel_map, per_thread
from edged.recognition.chain import MatcherFailed, Probes, Scores, run_chain
from edged.recognition.decision import RUNNERS_UP, log_gallery, threshold
from edged.recognition.fusion import Fusion, paper_weights
from edged.recognition.index import ChainStage, Index, Subject, TemplateLoader
from edged.recognition.options import RecognitionConfig

log = logging.getLogger(__name__)
T = TypeVar("T")

CANDIDATES = RUNNERS_UP + 1
SURE_FACE = 0.8
"""A confidence that needs no second opinion. Most people reach it even in profile."""
TOO_CLOSE = "two people are too close to tell apart"
SUPPORT = 2.0
"""A score that backs a name without being enough for one: a stranger in a hundred reaches it."""


def stage_fingerprint(detector: DetectorOptions, matcher: MatcherOptions) -> str:
    return f"{detector.use}-{detector.fingerprint()}/{matcher.use}-{matcher.fingerprint()}"


def _call(stage: ChainStage, work: Callable[..., T], *arguments: object) -> T:
    try:
        return work(*arguments)
    except Exception as error:
        raise MatcherFailed(stage) from error


class Recogniser:
    """Faces in, verdicts out. One instance serves any number of threads."""

    def __init__(
        self, config: RecognitionConfig, context: Context, calibration: Calibration | None = None
    ) -> None:
        self.decision = config.decision
        self.detector = per_thread(lambda: config.detector.build(context))
        self.detector_fingerprint = config.detector.fingerprint()
        options = list(config.matcher.values())
        # If every stage has a shortlist, the first has nothing to draw one from.
        opener = options[0] if all(stage.shortlist for stage in options) else None
        self.stages = tuple(
            ChainStage(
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
            calibration or Calibration.for_site(config.data_dir, config.matcher.values()),
            paper_weights(config),
        )
        self.uses = sorted(stage.use for stage in self.stages)
        self.tightening = read_tightening(config.data_dir, self.uses)
        """What the self-check adds to every threshold."""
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

    def index_of(
        self, people: Mapping[str, Sequence[T]], template: Callable[[ChainStage, T], Template | None]
    ) -> Index:
        """Of people who are in no gallery. A name is also the id, and a photo is what `template` takes."""
        photos = {f"{name}/{n}": photo for name, own in people.items() for n, photo in enumerate(own)}
        subjects = [
            Subject(Identity(name, name), tuple(f"{name}/{n}" for n in range(len(own))))
            for name, own in people.items()
        ]
        return self.index(
            subjects, lambda stage, keys: list(parallel_map(lambda key: template(stage, photos[key]), keys))
        )

    def probes(self, face: Face) -> Probes:
        def describe(stage: ChainStage) -> Template | None:
            return face.once(stage.fingerprint, lambda: _call(stage, stage.matcher.describe, face))

        return [describe(stage) for stage in self.stages]

    def vetted(self, face: Face) -> Face:
        """The face, made unclear if the detector is unsure of it and a matcher doubts it, as with a dog."""
        if face.confidence >= SURE_FACE or assess(face).refusal == UNCLEAR:
            return face
        with suppress(MatcherFailed):  # The look itself fails again, and reports it.
            for stage, probe in zip(self.stages, self.probes(face), strict=True):
                if probe is not None and _call(stage, stage.matcher.doubts, probe):
                    return replace(face, confidence=0.0)
        return face

    def template(self, stage: ChainStage, face: Face) -> Template | None:
        """Of a face as if it were enrolled."""
        return face.once(("enrolled", stage.fingerprint), lambda: _call(stage, stage.matcher.enrol, face))

    def scores(self, face: Face, index: Index) -> Scores:
        """Against everyone in an index that is not empty."""
        return run_chain(self.stages, self.fusion, self.probes(face), index)

    def identify(self, face: Face, index: Index) -> Verdict:
        """The verdict on a single picture. A face that the quality gate refuses still gets its candidates."""

        def compare() -> Verdict:
            look = self.scores(face, index)
            return self.decide(face, look, look, index)

        return self.guarded(face, index, compare)

    def blank(self, face: Face) -> Verdict:
        """The verdict on a face that was compared with nobody. It has the lowest threshold."""
        return Verdict(self._no_scores, (), self.threshold(np.empty(0), 0), assess(face).refusal)

    def guarded(self, face: Face, index: Index, compare: Callable[[], Verdict]) -> Verdict:
        """`compare()`, unless nobody is enrolled or a matcher fails."""
        try:
            return compare() if index.people else self.blank(face)
        except MatcherFailed as failure:
            level = logging.DEBUG if str(failure) in self._reported else logging.ERROR
            log.log(level, "The %s, so this look gives no name.", failure, exc_info=failure.__cause__)
            self._reported.add(str(failure))
            return replace(self.blank(face), veto=str(failure))

    def log_gallery(self, scores: Floats, people: int) -> float:
        """log10 of the gallery's effective size, from a probe's scores. The best six of them are enough.

        It includes the tightening, which so reaches doors as well as cameras.
        """
        size = float(log_gallery(scores, self.lead.matcher.runners_up_line))
        # A shortlist this short leaves the runners-up half compared, so their scores say too little.
        short = any(stage.shortlist and stage.shortlist < min(people, CANDIDATES) for stage in self.stages)
        return (max(size, math.log10(people)) if short else size) + self.tightening

    def threshold(self, scores: Floats, people: int, cost: float = 0.0) -> float | None:
        """What the best of a probe's scores needs for a name; None if the chain is uncalibrated."""
        if not self.fusion.can_name:
            return None
        return threshold(self.log_gallery(scores, people), self.decision.false_match_rate, cost)

    def pooled_scores(self, looks: Sequence[tuple[float, Probes]], index: Index) -> Scores | None:
        """Of several weighted looks as one probe, or None if no stage can combine them.

        A stage that cannot combine them uses the first.
        """

        def pool(number: int, stage: ChainStage) -> Template | None:
            own = [(weight, probe) for weight, probes in looks if (probe := probes[number]) is not None]
            if len(own) < 2 or looks[0][1][number] is None:
                return None
            weights = np.array([weight for weight, _ in own], np.float32)
            return _call(stage, stage.matcher.pool, [probe for _, probe in own], weights / weights.sum())

        pooled = [pool(*each) for each in enumerate(self.stages)]
        if all(probe is None for probe in pooled):
            return None
        probes = [own if probe is None else probe for probe, own in zip(pooled, looks[0][1], strict=True)]
        return run_chain(self.stages, self.fusion, probes, index)

    @property
    def lead(self) -> ChainStage:
        """The strongest stage."""
        return self.stages[self.fusion.lead]

    def likeness(self, face: Face, other: Face) -> float | None:
        """The strongest stage's calibrated score between two faces; None if it cannot say."""
        stage, curve = self.lead, self.fusion.curves[self.fusion.lead]
        probe = self.probes(face)[self.fusion.lead]
        template = self.template(stage, other)
        if curve is None or probe is None or template is None:
            return None
        raw = _call(stage, lambda: stage.matcher.score(probe, stage.matcher.index([template])))
        return float(curve(raw)[0])

    def decide(self, face: Face, best: Scores, look: Scores, index: Index, cost: float = 0.0) -> Verdict:
        """`look` is from this face alone; `cost` is what a visit adds to a single picture's threshold."""
        top = np.argpartition(-best.fused, min(CANDIDATES, len(best.fused) - 1))[:CANDIDATES]
        verdict = replace(
            self.blank(face),
            threshold=self.threshold(best.fused[top], len(index.people), cost),
            log_gallery=self.log_gallery(best.fused[top], len(index.people)),
        )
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
            return TOO_CLOSE
        for stage, curve, own in zip(self.stages, self.fusion.curves, scores.per_stage, strict=True):
            needed = np.fmax.reduce(own, initial=SUPPORT if curve else -np.inf)
            if stage.name in self.decision.must_agree and not own[rows[0]] >= needed:
                return f"{stage.name} does not agree"
        return None
