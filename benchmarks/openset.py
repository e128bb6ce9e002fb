"""Open-set protocols: who is named, among the enrolled and among strangers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edged.api import Face, Floats, Identity, assess
from edged.evaluation.features import Features
from edged.evaluation.figures import Rate
from edged.evaluation.samples import Sample
from edged.parallel import parallel_map
from edged.recognition import Index
from edged.recognition.decision import threshold
from edged.visits.evidence import Evidence

Presentation = Sequence[Sample]
"""One person's photos, in the order seen. One photo is judged as `identify` does, several as a visit."""


def _usable(features: Features, trial: Presentation) -> list[Face]:
    faces = (features.probe(sample) for sample in trial)
    return [face for face in faces if face and not assess(face).refusal]


def name_given(features: Features, index: Index, trial: Presentation) -> Identity | None:
    """By the recogniser's whole decision, shortlists and margin included."""
    identify = (Evidence(features.recogniser) if len(trial) > 1 else features.recogniser).identify
    verdicts = (identify(face, index) for face in _usable(features, trial))
    return next((verdict.person for verdict in verdicts if verdict.person), None)


def named(
    features: Features, enrolled: Mapping[str, Sequence[Sample]], trials: Sequence[Presentation]
) -> tuple[Rate, int]:
    """The trials of enrolled people that get their own name, and how many get another's.

    An undetected or refused face is a miss.
    """
    index = features.index(enrolled)
    names = list(parallel_map(lambda trial: name_given(features, index, trial), trials))
    right = sum(
        name is not None and name.id == trial[0].person for name, trial in zip(names, trials, strict=True)
    )
    return Rate(right, len(trials)), sum(name is not None for name in names) - right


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
            best, evidence = np.full(len(index.people), -np.inf), Evidence(recogniser)
            for face in _usable(features, trial):
                scores, _, share = evidence.aggregate(face, index)
                best = np.maximum(best, scores.fused + (np.log10(share) if len(trial) > 1 else 0))
            return best

        visitors = np.array([trial[0].person for trial in trials])
        people = np.array([person.identity.id for person in index.people])
        return cls(np.array(list(parallel_map(reach, trials))), visitors[:, None] == people, visitors)

    @property
    def largest_gallery(self) -> int:
        return int((~self.own).sum(axis=1).min())

    def missed_at(self, strangers_share: float) -> Rate:
        """Trials of the enrolled that miss their name, at the threshold that names this share of strangers.

        Every trial also serves as a stranger, against everyone but its own person.
        """
        others = np.where(self.own, -np.inf, self.scores).max(axis=1)
        limit = np.quantile(others[np.isfinite(others)], 1 - strangers_share, method="higher")
        own = np.where(self.own, self.scores, -np.inf).max(axis=1)
        enrolled = self.own.any(axis=1)
        return Rate(int((own <= np.maximum(limit, others))[enrolled].sum()), int(enrolled.sum()))

    def strangers_named(self, gallery: int, false_match_rate: float) -> Rate:
        """The expected number of strangers named, exactly, over every gallery of that size without them.

        Each distinct person counts once, with the mean of their trials; trials with no usable face do not
        count. The margin between the first two candidates is not applied, so this errs on the high side.
        """
        seen = np.isfinite(self.scores).any(axis=1)
        others = (~self.own[seen]).sum(axis=1, keepdims=True)
        above = (self.scores >= threshold(gallery, false_match_rate)) & ~self.own
        harmless = others - above[seen].sum(axis=1, keepdims=True)
        draws = np.arange(gallery)
        chance = 1 - np.prod(np.maximum(harmless - draws, 0) / (others - draws), axis=1)
        _, person, trials = np.unique(self.visitors[seen], return_inverse=True, return_counts=True)
        return Rate(float((chance / trials[person]).sum()), len(trials))
