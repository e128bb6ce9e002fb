"""The figures that the accuracy tables take from `edged eval`'s open-set protocol."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import SAME_PERSON
from edged.api import Floats, assess
from edged.evaluation.features import Features
from edged.evaluation.figures import Rate
from edged.evaluation.samples import Sample
from edged.evaluation.trials import OpenSet, Presentation
from edged.parallel import parallel_map
from edged.recognition.decision import SMALLEST_GALLERY, threshold
from edged.visits.evidence import Evidence


class Figures(NamedTuple):
    """Names between two labels of one person, `SAME_PERSON`, count as misses but not as wrong."""

    named: Rate
    """The trials of enrolled people that get their own name. An undetected or refused face is a miss."""
    wrong: int
    """And those that get another's."""
    strangers: Rate
    """The trials with a usable face that get a name once their own person is out of the gallery."""
    by_person: Rate
    """The same, with each person counted once, by the mean of their trials."""
    among_ten: Rate
    """Like `by_person`: what to expect from ten of the enrolled, at the lowest threshold."""
    highest: float
    """A stranger's highest score, less what a visit adds to the threshold."""


def measure(
    features: Features, enrolled: Mapping[str, Sequence[Sample]], shown: Sequence[Presentation]
) -> Figures:
    trials = list(OpenSet(features, enrolled).trials(shown))
    rate = features.recogniser.decision.false_match_rate
    lowest = threshold(math.log10(SMALLEST_GALLERY), rate)
    right = wrong = 0
    outcomes, highest = defaultdict(list), 0.0
    for trial in trials:
        person, verdict = trial.probe.person, trial.as_stranger
        if trial.known and trial.verdict and (name := trial.verdict.person):
            right += name.id == person
            wrong += name.id != person and frozenset((person, name.id)) not in SAME_PERSON
        if verdict is None or verdict.refusal or not verdict.candidates:
            continue
        cost = verdict.threshold - threshold(verdict.log_gallery, rate)
        scores = {
            each.identity: each.score - cost
            for each in verdict.candidates
            if frozenset((person, each.identity.id)) not in SAME_PERSON
        }
        others = len(enrolled) - trial.known
        drawn, harmless = min(SMALLEST_GALLERY, others), others - sum(s >= lowest for s in scores.values())
        outcomes[person].append(
            (verdict.person in scores, 1 - math.comb(harmless, drawn) / math.comb(others, drawn))
        )
        highest = max([highest, *scores.values()])
    each = [named for own in outcomes.values() for named, _ in own]
    means = np.reshape([np.mean(own, axis=0) for own in outcomes.values()], (-1, 2))
    by_person, among_ten = (Rate(float(total), len(means)) for total in means.sum(axis=0))
    known = sum(trial.known for trial in trials)
    return Figures(Rate(right, known), wrong, Rate(sum(each), len(each)), by_person, among_ten, highest)


@dataclass(frozen=True, slots=True, eq=False)
class ScoreMatrix:
    """How high each trial gets against each person, in terms of the threshold for one photo."""

    scores: Floats
    """(trials, people); -inf for a trial with no usable face."""
    own: NDArray[np.bool_]
    """(trials, people): where the person is the trial's own."""
    visitors: NDArray[np.str_]
    """(trials,)"""

    @classmethod
    def of(
        cls, features: Features, enrolled: Mapping[str, Sequence[Sample]], trials: Sequence[Presentation]
    ) -> "ScoreMatrix":
        """Give it a chain without shortlists: they depend on who is enrolled, and only ever remove names."""
        index, recogniser = features.index(enrolled), features.recogniser

        def reach(trial: Presentation) -> Floats:
            best, evidence = np.full(len(index.people), -np.inf), Evidence(recogniser, len(trial) == 1)
            for face in (f for f in map(features.probe, trial) if f and not assess(f).refusal):
                for scores, cost in evidence.aggregate(face, index):
                    best = np.maximum(best, scores.fused - cost)
            return best

        visitors = np.array([trial[0].person for trial in trials])
        people = np.array([person.identity.id for person in index.people])
        return cls(np.array(list(parallel_map(reach, trials))), visitors[:, None] == people, visitors)

    def missed_at(self, strangers_share: float) -> Rate:
        """Trials of the enrolled that miss their name, at the threshold that names this share of strangers.

        Every trial also serves as a stranger, against everyone but its own person.
        """
        others = np.where(self.own, -np.inf, self.scores).max(axis=1)
        limit = np.quantile(others[np.isfinite(others)], 1 - strangers_share, method="higher")
        own = np.where(self.own, self.scores, -np.inf).max(axis=1)
        enrolled = self.own.any(axis=1)
        return Rate(int((own <= np.maximum(limit, others))[enrolled].sum()), int(enrolled.sum()))
