"""The open-set protocol: each probe meets the gallery twice, once with its person and once without."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edged.api import Face, Floats, Template, UserError, Verdict, load_photo
from edged.evaluation.features import Features
from edged.evaluation.samples import Sample, by_person, spread
from edged.parallel import parallel_map
from edged.recognition import ChainStage, Index
from edged.text import fold
from edged.visits.evidence import Evidence, closeness

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
Presentation = Sequence[Sample]
"""One person's photos, in the order seen. One is judged as `identify` does, several as a visit."""
TIMED_PHOTOS = 5


class Everyone(Index):
    """Remembers the scores of each thread's latest probe."""

    def __init__(self, index: Index) -> None:
        super().__init__(index.stages, index.people, index.load, index)
        self._latest: dict[tuple[int, ChainStage], tuple[Template, Floats]] = {}

    def raw_scores(self, stage: ChainStage, probe: Template, rows: NDArray[np.intp]) -> Floats:
        if stage.shortlist is not None:
            return super().raw_scores(stage, probe, rows)
        key = threading.get_ident(), stage
        if key not in self._latest or self._latest[key][0] is not probe:
            self._latest[key] = probe, super().raw_scores(stage, probe, rows)
        return self._latest[key][1]


class Without(Index):
    """A raw score does not depend on who else is enrolled, so only votes need an index of their own."""

    def __init__(self, everyone: Everyone, person: str) -> None:
        self._everyone, self._row = everyone, everyone.row_of[person]
        others = [subject for subject in everyone.people if subject.identity.id != person]
        super().__init__([s for s in everyone.stages if s.whole_gallery], others, everyone.load, None)
        first = everyone.first_column[self._row]
        self._columns = slice(first, first + everyone.column_counts[self._row])
        self.weights = np.delete(everyone.weights, self._columns)

    def raw_scores(self, stage: ChainStage, probe: Template, rows: NDArray[np.intp]) -> Floats:
        if stage.whole_gallery:
            return super().raw_scores(stage, probe, rows)
        return np.delete(self._everyone.raw_scores(stage, probe, rows + (rows >= self._row)), self._columns)


class Split(NamedTuple):
    enrolled: dict[str, list[Sample]]
    probes: list[Sample]

    @classmethod
    def of(cls, samples: Sequence[Sample], pattern: str | None, most: int | None) -> "Split":
        """Enrol the first `most` of each person's photos whose path ends in a match for `pattern`."""
        if pattern and not PurePath(fold(pattern)).parts:
            raise UserError(f"{pattern!r} is not a pattern for file names.")
        chosen = by_person(s for s in samples if PurePath(fold(str(s.path))).match(fold(pattern or "*")))
        enrolled = {person: photos[:most] for person, photos in chosen.items()}
        probes = [sample for sample in samples if sample not in enrolled.get(sample.person, ())]
        if len(enrolled) < 2:
            matching = f" that matches {pattern!r}" if pattern else ""
            raise UserError(f"At least two people need a photo{matching}; found {len(enrolled)}.")
        if not probes:
            raise UserError(
                "Every photo is enrolled, so none is left to test with. Add more, or enrol fewer."
            )
        return cls(enrolled, probes)


@dataclass(frozen=True, slots=True)
class Trial:
    probe: Sample
    """The photo, or a visit's first."""
    known: bool
    """Whether the probe's person is among the enrolled."""
    verdict: Verdict | None = None
    """Against everyone; for a visit, the one that named it or came closest. None if no face was found."""
    as_stranger: Verdict | None = None
    """Against everyone else."""
    rank: int | None = None
    """Of the right person, behind anyone who ties. None if they got no score, and for a visit."""


class StageTimes(NamedTuple):
    """Median CPU time, without the cache."""

    detect_ms: float
    describe_ms: float
    compare_ms: float


class Run(NamedTuple):
    trials: list[Trial]
    unusable: list[Sample]
    """Enrolment photos that gave no template."""
    timing: StageTimes | None


class OpenSet:
    def __init__(
        self,
        features: Features,
        enrolled: Mapping[str, Sequence[Sample]],
        progress: Progress = lambda work, label, total: work,
        name: str = "",
    ) -> None:
        self._features, self._recogniser = features, features.recogniser
        photos = [sample for own in enrolled.values() for sample in own]
        made = parallel_map(lambda s: {stage: features.template(stage, s) for stage in self._stages}, photos)
        shown = progress(made, f"Enrolling: {name}", len(photos))
        self._templates: dict[str, dict[ChainStage, Template | None]] = dict(
            zip(map(_key, photos), shown, strict=True)
        )
        self.unusable = [sample for sample in photos if not any(self._templates[_key(sample)].values())]
        self._everyone = Everyone(self._recogniser.index_of(enrolled, self._template))

    @property
    def _stages(self) -> Sequence[ChainStage]:
        return self._recogniser.stages

    def _template(self, stage: ChainStage, sample: Sample) -> Template | None:
        return self._templates[_key(sample)][stage]

    def trials(self, shown: Iterable[Presentation]) -> Iterable[Trial]:
        """In the same order. It is quickest if each person's come together."""
        groups = ((own, self._without(person)) for person, own in groupby(shown, lambda each: each[0].person))
        jobs = ((each, others) for own, others in groups for each in own)
        return parallel_map(lambda job: self._trial(*job), jobs)

    def _without(self, person: str) -> Index:
        return Without(self._everyone, person) if person in self._everyone.row_of else self._everyone

    def _trial(self, shown: Presentation, others: Index) -> Trial:
        probe, known = shown[0], others is not self._everyone
        faces = [face for sample in shown if (face := self._features.probe(sample))]
        if not faces:
            return Trial(probe, known)

        def judge(index: Index) -> Verdict:
            if len(shown) == 1:
                return self._recogniser.identify(faces[0], index)
            evidence = Evidence(self._recogniser)
            verdicts = [evidence.identify(face, index) for face in faces]
            return next((each for each in verdicts if each.person), max(verdicts, key=closeness))

        verdict = judge(self._everyone)
        if not known:
            return Trial(probe, known, verdict, verdict)
        rank = self._rank(probe.person, faces[0], verdict) if len(shown) == 1 else None
        return Trial(probe, known, verdict, judge(others), rank)

    def _rank(self, person: str, face: Face, verdict: Verdict) -> int | None:
        if not verdict.candidates:
            return None
        listed = {candidate.identity.id: candidate.score for candidate in verdict.candidates}
        if listed.get(person, -np.inf) > min(listed.values()):
            return sum(score >= listed[person] for score in listed.values())
        fused = self._recogniser.scores(face, self._everyone).fused
        own = fused[self._everyone.row_of[person]]
        return int((fused >= own).sum()) if np.isfinite(own) else None

    def time(self, probe: Sample) -> list[float]:
        bgr = self._features.picture(probe)
        self._recogniser.detector()
        marks = [time.process_time()]
        face = self._recogniser.find_faces(bgr)[0]
        marks.append(time.process_time())
        self._recogniser.probes(face)
        marks.append(time.process_time())
        self._recogniser.identify(face, self._everyone)
        return [1000 * float(seconds) for seconds in np.diff([*marks, time.process_time()])]


def _key(sample: Sample) -> str:
    return str(sample.path)


def pictures(
    features: Features, files: Sequence[Sample], progress: Progress
) -> tuple[list[Sample], list[str]]:
    """The files that are pictures, and what is wrong with each of the others. Each is opened only once."""

    def fault(file: Sample) -> str | None:
        def load() -> None:
            load_photo(file.path)

        try:
            if not file.path.is_file():
                raise UserError("cannot be opened")
            features.cached(["readable", file.key], load)
        except UserError as error:
            return f"{file.path}: {error}"
        return None

    faults = list(progress(parallel_map(fault, files), "Reading", len(files)))
    return [file for file, fault in zip(files, faults, strict=True) if not fault], list(filter(None, faults))


def run_trials(features: Features, split: Split, progress: Progress, name: str) -> Run:
    bench = OpenSet(features, split.enrolled, progress, name)
    judged = bench.trials([probe] for own in by_person(split.probes).values() for probe in own)
    trials = list(progress(judged, f"Testing: {name}", len(split.probes)))
    scored = [trial.probe for trial in trials if trial.verdict and trial.verdict.candidates]
    times = [bench.time(probe) for probe in spread(scored, TIMED_PHOTOS)]
    return Run(trials, bench.unusable, StageTimes(*np.median(times, axis=0).tolist()) if times else None)
