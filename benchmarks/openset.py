"""Open-set protocols: who is named, among the enrolled and among strangers."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edged.api import Face, Floats, Identity, Verdict, assess
from edged.evaluation.features import Features
from edged.evaluation.figures import Rate
from edged.evaluation.samples import Sample
from edged.evaluation.trials import Everyone, Without
from edged.parallel import parallel_map
from edged.recognition import Index
from edged.recognition.decision import SMALLEST_GALLERY, threshold
from edged.visits.evidence import Evidence

Presentation = Sequence[Sample]
"""One person's photos, in the order seen. One photo is judged as `identify` does, several as a visit."""


def _usable(features: Features, trial: Presentation) -> list[Face]:
    faces = (features.probe(sample) for sample in trial)
    return [face for face in faces if face and not assess(face).refusal]


def _verdicts(features: Features, index: Index, trial: Presentation) -> Iterator[Verdict]:
    evidence = Evidence(features.recogniser, single_picture=len(trial) == 1)
    return (evidence.identify(face, index) for face in _usable(features, trial))


def name_given(features: Features, index: Index, trial: Presentation) -> Identity | None:
    """By the recogniser's whole decision, shortlists and margin included."""
    return next((verdict.person for verdict in _verdicts(features, index, trial) if verdict.person), None)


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


class Strangers(NamedTuple):
    """What happened to trials whose own person was taken out of the gallery."""

    trials: Rate
    """Those that got a name, of those with a usable face."""
    people: Rate
    """The same, with each person counted once, by the mean of their trials."""
    among_ten: Rate
    """Like `people`: the most to expect from ten of the enrolled, at the lowest threshold."""
    highest: float
    """The highest score, less what a visit adds to the threshold."""
    pairs: set[tuple[str, str]]
    """Who got whose name, `aside` included."""


def as_strangers(
    features: Features,
    enrolled: Mapping[str, Sequence[Sample]],
    trials: Sequence[Presentation],
    aside: Collection[frozenset[str]] = (),
) -> Strangers:
    """By the recogniser's whole decision. `aside` holds pairs of labels that show one person."""
    everyone, rate = Everyone(features.index(enrolled)), features.recogniser.decision.false_match_rate
    lowest = threshold(math.log10(SMALLEST_GALLERY), rate)
    outcomes, pairs, highest = defaultdict(list), set(), 0.0
    for person, own in groupby(trials, lambda trial: trial[0].person):
        index = Without(everyone, person) if person in everyone.row_of else everyone
        for verdicts in filter(None, (list(_verdicts(features, index, trial)) for trial in own)):
            name = next((verdict.person.id for verdict in verdicts if verdict.person), None)
            scores = [
                (candidate.identity.id, candidate.score - v.threshold + threshold(v.log_gallery, rate))
                for v in verdicts
                for candidate in v.candidates
                if frozenset((person, candidate.identity.id)) not in aside
            ]
            above = len({other for other, score in scores if score >= lowest})
            drawn = min(SMALLEST_GALLERY, len(index.people))
            chance = 1 - math.comb(len(index.people) - above, drawn) / math.comb(len(index.people), drawn)
            outcomes[person].append((name is not None and frozenset((person, name)) not in aside, chance))
            pairs |= {(person, name)} if name else set()
            highest = max([highest, *(score for _, score in scores)])
    each = [wrong for own in outcomes.values() for wrong, _ in own]
    means = np.array([np.mean(own, axis=0) for own in outcomes.values()]).reshape(-1, 2)
    by_person = (Rate(float(total), len(means)) for total in means.sum(axis=0))
    return Strangers(Rate(sum(each), len(each)), *by_person, highest, pairs)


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
            for face in _usable(features, trial):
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
